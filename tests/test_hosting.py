"""The recipes of hosting.md: their files' own commands run, without systemd or GitHub."""

import configparser
import csv
import os
import re
import shlex
import shutil
import signal
import site
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

from helpers import BOT, ROOT, needs, needs_sandbox, processes_using, start, write_files
from manual import blocks

UNIT = ROOT / "examples/nanaref-ladder.service"
WORKFLOW = ROOT / "examples/contest-workflow.yml"
JOBS = yaml.safe_load(WORKFLOW.read_text())["jobs"]
PROGRAMS = Path(sys.executable).parent
INSTALLED = "/opt/nanaref/bin"
TOKEN = "the-token-of-the-job"
CRASHES = BOT.replace("return view.legal_plays[0]", "raise ValueError('a crash')")
GIT_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}


def bash(script, folder, **variables):
    """Run a script with the options that GitHub gives `shell: bash`."""
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=inherited | GIT_SETTINGS | {"PATH": path} | variables,
        input="",
        capture_output=True,
        text=True,
        timeout=240,
    )


def output_of(script, folder, **variables):
    done = bash(script, folder, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def service():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    return unit["Service"]


@pytest.mark.slow
def test_systemd_finds_no_fault_in_the_unit():
    analyze = needs(shutil.which("systemd-analyze"), "systemd")
    Path(UNIT.name).write_text(UNIT.read_text().replace(INSTALLED, str(PROGRAMS)))
    done = subprocess.run([analyze, "verify", f"./{UNIT.name}"], capture_output=True, text=True)
    # A misspelt setting is only a warning.
    assert done.returncode == 0 and UNIT.name not in done.stderr, done.stderr


@pytest.mark.slow
def test_the_units_command_serves_a_new_folder_and_stops_as_the_unit_expects(temp_folder):
    needs_sandbox("require")
    setup, _ = (text for _, text in blocks(ROOT / "docs/organisers/hosting.md"))
    init = re.search(rf"{INSTALLED}/(nanaref init .*)", setup)[1]
    output_of(init.replace(service()["WorkingDirectory"], "."), ".")
    command = shlex.split(service()["ExecStart"].replace(INSTALLED, str(PROGRAMS)))

    with start("--port", 0, program=command) as ladder:
        try:
            said = ""
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", said)):
                said += (line := ladder.stderr.readline())
                assert line, said
            with urllib.request.urlopen(address[0], timeout=60) as page:
                assert "Club ladder" in page.read().decode()
            assert "Sandbox on" in said and len(processes_using(temp_folder)) > 1
        finally:
            ladder.send_signal(signal.SIGTERM)
        ladder.communicate(timeout=60)
    assert ladder.returncode == service().getint("SuccessExitStatus")
    assert processes_using(temp_folder) == []


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    """A repository that was set up by the page's commands, and has one entrant, bob."""
    needs(shutil.which("git"), "git")
    needs(bash("((BASH_VERSINFO >= 5))", ROOT).returncode == 0, "bash 5")
    needs(sys.platform == "linux", "Linux")
    folder = tmp_path_factory.mktemp("contest")
    _, setup = (text for _, text in blocks(ROOT / "docs/organisers/hosting.md"))
    output_of(setup.replace("--matches 400", "--matches 8"), folder, NANAREF=str(ROOT))
    write_files(folder, {"bots/bob/bot.py": BOT, "bots/bob/notes.txt": "Bob's notes"})
    output_of("git init -q -b main; git add -A; git commit -q -m Start", folder)
    return folder


@pytest.fixture(scope="module")
def venv(contest, tmp_path_factory):
    """What the workflow's install step makes. It is run once, since it is slow."""
    needs_sandbox("require")
    temp = tmp_path_factory.mktemp("install")
    (step,) = filter(is_the_install_step, JOBS["contest"]["steps"])
    # The wheel's dependencies are borrowed from this environment, to need no network.
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1"}
    output_of("sudo() { :; }\n" + step["run"], contest, RUNNER_TEMP=str(temp), **offline)
    (packages,) = temp.glob("venv/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return temp / "venv"


def is_the_install_step(step):
    return step.get("name", "").startswith("Install")


class GitHub:
    """Holds a copy of the contest's repository, and runs the workflow's job on it."""

    def __init__(self, contest, venv=None):
        self.venv, self.uploaded = venv, []
        output_of(f"git clone -q {shlex.quote(str(contest))} origin", ".")

    def push(self, script):
        return output_of(
            f"{script}\ngit add -A; git commit -q --allow-empty -m Change; git rev-parse HEAD",
            "origin",
            BOT=BOT,
            CRASHES=CRASHES,
        )

    def open_pull_request(self, script):
        """As for a fork, its commit is on no branch of the repository."""
        commit = self.push(f"git switch -q --detach\n{script}")
        output_of("git update-ref refs/pull/1/head HEAD; git switch -q main", "origin")
        return commit

    def run(self, event, login="", commit=""):
        """Whether the job passed, and its log."""
        temp = Path(event).absolute()
        self.checkout = temp / "checkout"
        self.checkout.mkdir(parents=True)
        context = {
            "github.event.pull_request.user.login": login,
            "github.event.pull_request.head.sha": commit,
            "github.token": TOKEN,
            "runner.temp": str(temp),
        }

        def expanded(settings):
            return {
                name: re.sub(r"\$\{\{ (.*?) }}", lambda found: context[found[1]], str(value))
                for name, value in settings.items()
            }

        log = ""
        for step in steps_on(event):
            action, inputs = step.get("uses", "").split("@")[0], expanded(step.get("with", {}))
            if action == "actions/checkout":
                origin = Path("origin").absolute().as_uri()
                output_of(f"git clone -q -b {inputs['ref']} {origin} .", self.checkout)
            elif action == "actions/upload-pages-artifact":
                self.uploaded.append(self.checkout / inputs["path"])
            elif is_the_install_step(step):
                (temp / "venv").symlink_to(self.venv)
            else:
                variables = expanded(JOBS["contest"]["env"] | step.get("env", {}))
                done = bash(step["run"], self.checkout, RUNNER_TEMP=str(temp), **variables)
                assert_commands_are_stopped(done)
                log += done.stdout
                if done.returncode:
                    return False, log
        return True, log


def steps_on(event):
    for step in JOBS["contest"]["steps"]:
        condition = step.get("if", f"github.event_name == '{event}'")
        operator, named = re.fullmatch(r"github\.event_name ([=!]=) '(\w+)'", condition).groups()
        if (named == event) == (operator == "=="):
            yield step


def assert_commands_are_stopped(done):
    """All that a step prints lies where GitHub obeys no command. Its two streams have no order."""
    assert re.fullmatch(r"::stop-commands::([\w-]{36})\n.*::\1::\n", done.stdout, re.DOTALL)
    assert done.stderr == ""


ADD = 'mkdir bots/ada; echo "$BOT" > bots/ada/bot.py\n'
OUTSIDE = "is outside your entry"
REFUSED = {
    "the rules": (ADD + "echo '# mine' >> bots/contest.toml", OUTSIDE),
    "a roster": (ADD + "echo id > bots/roster.csv", OUTSIDE),
    "the workflow": (ADD + "echo >> .github/workflows/contest.yml", OUTSIDE),
    "the wheel": (ADD + "echo >> nanaref-*.whl", OUTSIDE),
    "a rival's bot": (ADD + "echo >> bots/bob/bot.py", OUTSIDE),
    "a rival's file deleted": (ADD + "rm bots/bob/notes.txt", OUTSIDE),
    "a rival's file made executable": (ADD + "chmod +x bots/bob/bot.py", OUTSIDE),
    "a rival's entry renamed": ("mv bots/bob bots/ada", OUTSIDE),
    "an earlier commit": ("echo >> README.md; git commit -qam First\n" + ADD, OUTSIDE),
    "a longer login": (ADD + "cp -r bots/ada bots/adam", OUTSIDE),
    "another case": (ADD + "mv bots/ada bots/Ada", OUTSIDE),
    "a lone file": ('echo "$BOT" > bots/ada.py', OUTSIDE),
    "a name with a space": (ADD + "cp -r bots/ada 'bots/ada '", OUTSIDE),
    "a name with a newline": (ADD + "cp -r bots/ada $'bots/\\nada'", OUTSIDE),
    "a link for a folder": ("ln -s bob bots/ada", OUTSIDE),
    "a link": ("mkdir bots/ada; ln -s ../bob/bot.py bots/ada/bot.py", "is a link"),
    "a submodule": (
        ADD + "git init -q bots/ada/lib; git -C bots/ada/lib commit -q --allow-empty -m Lib",
        "or a submodule",
    ),
    "git's attributes": (ADD + "echo '* -diff' > bots/ada/.gitattributes", "how git checks"),
    "no bot at the top": (ADD + "mv bots/ada/bot.py bots/ada/mine.py", "needs a bot.py"),
    "another history": ("git checkout -q --orphan other\n" + ADD, "needs a rebase"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("change", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_pull_request_is_refused(contest, change, reason):
    github = GitHub(contest)
    passed, log = github.run("pull_request_target", "Ada", github.open_pull_request(change))
    assert not passed and reason in log, log


@pytest.mark.slow
@pytest.mark.parametrize(
    ("login", "reason"),
    [("contest", "would clash"), ("house", "would clash"), ("_starter", "cannot name an entry")],
)
def test_a_login_cannot_take_a_name_of_the_organisers(contest, login, reason):
    github = GitHub(contest)
    github.push('echo "$BOT" > bots/House.py')
    commit = github.open_pull_request(f'mkdir -p bots/{login}; echo "$BOT" > bots/{login}/bot.py')
    passed, log = github.run("pull_request_target", login, commit)
    assert not passed and reason in log, log


@pytest.mark.slow
def test_a_branch_with_two_merge_bases_is_refused(contest):
    github = GitHub(contest)
    first = github.open_pull_request(ADD)
    rules = github.push("echo '# new' >> bots/contest.toml")
    github.push(f"git merge -q --no-edit {first}")
    second = github.open_pull_request(
        f"git reset -q --hard {first}; git merge --no-edit -q {rules}"
    )
    passed, log = github.run("pull_request_target", "ada", second)
    assert not passed and "needs a rebase" in log, log


@pytest.mark.slow
def test_the_trusted_run_passes_an_entry_without_checking_it_out_or_saving_the_token(contest):
    github = GitHub(contest)
    commit = github.open_pull_request(ADD + "touch 'bots/ada/my notes' $'bots/ada/two\\nlines'")
    github.push("echo >> bots/bob/bot.py")  # what main did since is not the entrant's change
    passed, log = github.run("pull_request_target", "Ada", commit)
    assert passed, log
    assert output_of("git status --porcelain --branch", github.checkout) == "## main...origin/main"
    assert "extraheader" not in output_of("git config --list", github.checkout)


@pytest.mark.slow
def test_a_good_entry_is_checked_in_the_sandbox_by_the_newest_rules(contest, venv):
    github = GitHub(contest, venv)
    commit = github.open_pull_request(ADD)
    github.push("echo 'seats = 5' > bots/contest.toml")
    passed, log = github.run("pull_request", "Ada", commit)
    assert passed and "Sandbox off" not in log and "--seats 5" in log, log


@pytest.mark.slow
def test_an_update_that_crashes_fails(contest, venv):
    github = GitHub(contest, venv)
    commit = github.open_pull_request('echo "$CRASHES" > bots/bob/bot.py')
    passed, log = github.run("pull_request", "bob", commit)
    assert not passed and "ValueError: a crash" in log, log


@pytest.mark.slow
def test_an_entrant_may_withdraw(contest, venv):
    github = GitHub(contest, venv)
    passed, log = github.run("pull_request", "bob", github.open_pull_request("rm -r bots/bob"))
    assert passed and "nothing to check" in log, log


@pytest.mark.slow
def test_the_site_has_every_login_and_nothing_private(contest, venv):
    github = GitHub(contest, venv)
    private = "a private remark"
    talks = BOT.replace("return", f"print('{private}', flush=True); return")
    entries = {"bot": BOT, "docs": talks, "results": CRASHES.replace("a crash", private)}
    write_files("origin/bots", {f"{login}/bot.py": code for login, code in entries.items()})
    github.push("")
    passed, log = github.run("push")
    assert passed and "Sandbox on" in log, log

    (public,) = github.uploaded
    with (public / "ranking.csv").open(encoding="utf-8-sig") as table:
        assert {row["name"] for row in csv.DictReader(table)} == {"_starter", "bob", *entries}
    assert any(private in file.read_text() for file in Path("push/results/logs").iterdir())
    for file in filter(Path.is_file, public.rglob("*")):
        assert file.suffix in (".html", ".css", ".js", ".csv", ".json")
        assert private not in file.read_text("utf-8")


def test_strangers_text_reaches_no_script_and_their_code_no_job_that_can_write():
    steps = JOBS["contest"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert steps[0]["with"]["persist-credentials"] is False
    assert JOBS["contest"]["permissions"] == {"contents": "read"}
    assert JOBS["publish"]["if"] == "github.event_name == 'push'"
    assert [step["uses"].split("@")[0] for step in JOBS["publish"]["steps"]] == [
        "actions/deploy-pages"
    ]

"""The installed command on Windows' Python, under Wine. .ci/windows sets that up and runs these."""

import contextlib
import csv
import hashlib
import io
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import manual
from helpers import (
    BOT,
    PATIENT,
    ROOT,
    field,
    nanaref,
    needs,
    ranking,
    start,
    stdout_of,
    wait_until,
    write_bot,
    write_files,
    zipped,
)

pytestmark = pytest.mark.every_core

ONE_JOB = ("--jobs", 1)
STDIO_BOT = """
import json, sys
for line in sys.stdin:
    [(name, call)] = json.loads(line).items()
    reply = {"protocolVersion": 1} if name == "hello" else {}
    if name == "decide":
        reply["answers"] = [
            {"discard": {}} if "offered" in asked else {"play": asked["legalPlays"][0]}
            for asked in call["decisions"]
        ]
    print(json.dumps({name: reply}), flush=True)
"""


class Windows:
    """Runs commands in the folder C:\\Users\\José N, with a temporary folder of the test's own."""

    def __init__(self, folder, name):
        self.python = ["wine", os.environ["WINDOWS_PYTHON"]]
        self.program = [*self.python, "-m", "nanaref"]
        self.home = f"C:\\Users\\{name}"
        self.temp = folder / ".temp"
        self.temp.mkdir()

    def run(self, *arguments, exit_code=0, typed="", program=None):
        command = [*(program or self.program), *map(str, arguments)]
        done = subprocess.run(command, input=typed.encode(), capture_output=True, timeout=600)
        said = (done.stdout + done.stderr).decode()
        assert done.returncode == exit_code, said
        assert "site-packages\\nanaref\\" not in said, said
        return done.stdout.decode() if exit_code == 0 else said

    def processes(self):
        """Those of this test that still run, by the folder that each was started in."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_python = "python.exe" in " ".join(process.cmdline())
                if is_python and Path(process.cwd()).is_relative_to(self.temp.parent):
                    found.append(process)
        return found


@pytest.fixture
def windows(monkeypatch):
    needs(os.environ.get("WINDOWS_PYTHON"), "Windows' Python: run .ci/windows")
    name = f"José {os.urandom(3).hex()}"
    folder = Path(os.environ["WINEPREFIX"], "drive_c/users", name)
    folder.mkdir()
    monkeypatch.chdir(folder)
    windows = Windows(folder, name)
    # Wine sets TEMP itself, and keeps its own files under TMPDIR.
    temp = f"{windows.home}\\.temp"
    write_files(".patch", {"sitecustomize.py": f"import os; os.environ['TEMP'] = {temp!r}"})
    monkeypatch.setenv("PYTHONPATH", f"{windows.home}\\.patch")
    yield windows
    wait_until(lambda: not windows.processes(), seconds=30)
    assert list(windows.temp.iterdir()) == []


def test_the_tutorial(windows, tmp_path, monkeypatch):
    with Path(".patch/sitecustomize.py").open("a") as patch:
        patch.write("\nos.cpu_count = lambda: 1")  # a second job would start every bot again
    command = tmp_path / "nanaref"
    # Calls and starts are slow under Wine, and one opponent needs far fewer than four.
    one_opponent = '[ "$1" != compare ] || set -- "$@" --against sample/counter'
    command.write_text(f'#!/bin/sh\n{one_opponent}\nexec {shlex.join(windows.program)} "$@"\n')
    command.chmod(0o755)
    monkeypatch.setattr(manual, "sys", SimpleNamespace(executable=command))
    assert "Verdict: better" in manual.follow(ROOT / "docs/authors/tutorial.md")


def test_each_bad_bot_is_blamed_alone(windows):
    field("bots", "hogs_memory", "lowest")
    # Not in the practice round, where it would have the whole start time.
    write_bot("bots/hangs.py", "time.sleep(600 * (view.round > 1))\nreturn view.legal_plays[0]")
    write_bot("bots/crashes.py", "faulthandler._read_null()", "import faulthandler")
    manifest = 'protocol = "stdio"\nbuild = "echo 1 > built"\nrun = "python bot.py"'
    write_files("bots/pipes", {"bot.toml": manifest, "bot.py": f"open('built')\n{STDIO_BOT}"})
    write_files("bots", {"devices.zip": zipped({"bot.py": BOT, "aux.txt": "", "con/a": ""})})
    flags = ("--seats", 5, "--matches", 1, "--move-time", "3s", "--memory", "200MB", *ONE_JOB)
    assert "--sandbox off" in windows.run("tournament", "bots", *flags, exit_code=2)
    windows.run("tournament", "bots", *flags, "--sandbox", "off")
    table = ranking("results/bots")
    assert table.pop("devices")["matches"] == 0  # Windows has no file of such a name
    faults = {name: bot["faults"] for name, bot in table.items()}
    assert faults == {"hangs": 1, "hogs_memory": 1, "crashes": 1, "lowest": 0, "pipes": 0}
    told = {name: stdout_of("ranking", "results/bots", "--bot", name) for name in faults}
    assert re.search(r'hangs\.py", line \d+ in play', told["hangs"])
    assert "using more than 200 MB of memory" in told["hogs_memory"]
    assert "crashed with an access violation" in told["crashes"]
    assert "nanaref_sdk" not in told["crashes"] + told["hangs"]


def test_a_seed_gives_the_same_results_and_each_system_reads_the_others(windows):
    field("bots", "Zoë=dice", "győző=greedy")
    write_files("bots/ada", {"bot.py": f"import lib.part\n{BOT}", "lib/part.py": "", "Z.txt": ""})
    write_files("bots", {"packed.zip": zipped({"bot.py": BOT, "data/a.txt": ""})})
    flags = ("--matches", 8, "--seed", 1, "--sandbox", "off", *PATIENT, *ONE_JOB)
    nanaref("tournament", "bots", *flags, "--out", "linux")
    assert "±" in windows.run("tournament", f"{windows.home}\\bots", *flags, "--out", "wine")

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()  # pytest takes minutes over a long diff

    assert digest(windows.run("export", "wine")) == digest(stdout_of("export", "linux"))
    nanaref("verify", "wine")
    windows.run("verify", "linux")
    table = windows.run("ranking", "linux", "--format", "csv")
    assert "győző" in [row["name"] for row in csv.DictReader(io.StringIO(table))]
    assert windows.run("replay", "linux", 1) == nanaref("replay", "linux", 1).stdout
    windows.run("report", "linux")  # over the pages that are there
    # The entries hash the same, so the tournament goes on with them as they were.
    windows.run("tournament", "bots", *flags, "--matches", 12, "--out", "linux")
    assert {bot["matches"] for bot in ranking("linux").values()} == {12}
    nanaref("verify", "linux")


def test_a_variant_behind_a_drive_letter_with_a_package_fails_and_is_debugged(windows, monkeypatch):
    info = "tiny-1.0.dist-info"
    wheel = {
        "tiny.py": "VALUE = 7",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    write_files("wheels", {"tiny-1.0-py3-none-any.whl": zipped(wheel)})
    monkeypatch.setenv("UV_FIND_LINKS", "wheels")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", f"{windows.home}\\.cache")
    fails = "    depth = 1\n    def play(self, view):\n        raise KeyError(self.depth * VALUE)\n"
    source = f"from tiny import VALUE\nfrom nanaref_sdk import Bot\nclass Mine(Bot):\n{fails}"
    write_files("my bot", {"bot.py": source, "requirements.txt": "tiny\r\n"})
    said = windows.run("check", f"{windows.home}\\my bot:depth=3", exit_code=1)
    suggested = re.search(r"See it again: nanaref (debug .*)", said)[1]
    assert "\\" not in suggested
    assert "KeyError: 21" in windows.run(*shlex.split(suggested), exit_code=1)


def test_a_file_that_is_open_is_left_whole(windows):
    script = (
        "from pathlib import Path; from nanaref.files import write_atomically; import nanaref\n"
        "with open('table.csv'):\n"
        "    try: write_atomically(Path('table.csv'), 'new')\n"
        "    except nanaref.Error as error: print(error)"
    )
    write_files(".", {"table.csv": "old"})
    assert "Close any program that has it open" in windows.run(
        "-Xutf8", "-c", script, program=windows.python
    )
    assert [file.read_text() for file in Path().glob("*table*")] == ["old"]


def test_a_person_can_play(windows):
    assert "hand" in windows.run("play", "--seats", 3, "--seed", 1, typed="1\n1\nq\n").lower()


def test_the_sdk_plays_a_match_in_this_process(windows):
    script = (
        "from nanaref_sdk.testing import play_match\n"
        "print(play_match(['sample/dice', 'sample/counter', 'sample/vector'], seed=1))"
    )
    on_linux = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert windows.run("-c", script, program=windows.python).split() == on_linux.split()


def test_a_bot_is_submitted_to_a_ladder_on_linux_and_serve_refuses(windows):
    write_files("bots", {"roster.csv": "id,name\nada,Ada\n"})
    assert "it needs Linux" in windows.run("serve", "bots", "--port", 0, exit_code=2)
    ladder = start("serve", "bots", "--port", 0, *ONE_JOB)
    try:
        assert any("secret link" in line for line in ladder.stderr)
        [entrant] = csv.DictReader(stdout_of("links", "results/bots").splitlines())
        write_files("mine", {"bot.py": f"import lib.part\n{BOT}", "lib/part.py": ""})
        windows.run("submit", "mine", "--to", entrant["link"])
        assert any(path.name.startswith("ada") for path in Path("bots").iterdir())
    finally:
        ladder.terminate()
        ladder.communicate()


def test_bench(windows):
    flags = ("--against", "sample/lowest", "--matches", 4, *PATIENT, *ONE_JOB)
    assert "Wins" in windows.run("bench", "sample/dice", *flags)


def test_tune(windows):
    tunable = "    greed = 0.5\n    def play(self, view):\n        return view.legal_plays[0]\n"
    write_files(".", {"ada.py": f"from nanaref_sdk import Bot\nclass Ada(Bot):\n{tunable}"})
    short_matches = ("--seats", 3, "--mode", "basic")
    flags = ("--against", "sample/lowest", "--seed", 1, *short_matches, *PATIENT, *ONE_JOB)
    assert "Verdict" in windows.run("tune", "ada.py", "greed=0..1", "--matches", 1600, *flags)


@pytest.mark.parametrize("ending", ["Ctrl-C", "a kill", "a kill of the worker too"])
def test_no_process_outlives_its_run(windows, ending):
    thinking = Path("thinking").absolute()
    # The child says when it runs. Killed as it is being created, it would leave a part of Wine.
    mark = f"{windows.home}\\thinking"
    child = f"import time; open({mark!r}, 'w'); time.sleep(600)"
    starts_it = f"subprocess.Popen([sys.executable, '-c', {child!r}])"
    write_bot("slow.py", f"{starts_it}; time.sleep(600)", "import subprocess")
    flags = ("--seats", 3, "--start-time", "10m", "--move-time", "1m")
    run = start("match", *["slow.py"] * 3, *flags, program=windows.program, stdin=subprocess.PIPE)
    wait_until(thinking.exists, run)
    commands = {process: " ".join(process.cmdline()) for process in windows.processes()}
    referee = [process for process, command in commands.items() if "-m nanaref match" in command]
    workers = [process for process, command in commands.items() if "pool.worker" in command]
    if ending == "Ctrl-C":
        max(referee, key=psutil.Process.create_time).send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate(timeout=60)[1]
        assert run.returncode == 130
        return
    for process in referee if ending == "a kill" else workers + referee:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    run.wait(60)
    wait_until(lambda: not windows.processes(), seconds=30)
    if ending != "a kill":  # the next run removes what they left
        windows.run("match", "sample/dice", "sample/dice", "sample/dice", "--seats", 3, *PATIENT)

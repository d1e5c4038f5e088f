"""What commands may replace, who may read what they write, and repeating one that was killed."""

import errno
import fcntl
import itertools
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from course.classes import bot, imported, people
from helpers import KILLED, Killed, field, nanaref, refused, write_bot, write_files
from nanaref import files
from nanaref.cli.report import report
from nanaref.outputs import is_output_of
from nanaref.results.logs import append_to_log
from nanaref.settings.declarations import FOR_A_CHECK
from nanaref.workbench.contest import settings_for

pytestmark = pytest.mark.usefixtures("no_processes")
OUT = Path("results/bots")
GRADEBOOK = "Student,ID,Section,Status,Cup\nAda,ada,1,in,55\n"


@pytest.fixture
def played():
    field("bots", "ada=greedy", "bo=lowest", "cy=dice")
    write_files("bots", {"contest.toml": "[marks]\nplays = 40"})
    nanaref("tournament", "bots", "--matches", 3)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_output_replaces_any_earlier_output_of_its_command_and_nothing_else(played):
    views = [[], ["--head-to-head"], ["--bot", "ada"]]
    forms = {
        "ranking": [
            [*v, "--format", f] for v in views for f in ("csv", "table", "json", "markdown")
        ],
        "export": [[], ["--format", "csv"]],
        "grade": [[], ["--format", "csv"], ["--format", "json"]],
    }
    forms["ranking"].remove(["--bot", "ada", "--format", "csv"])
    Path("book.csv").write_text(GRADEBOOK)
    for command, options in forms.items():
        output = Path(f"{command}.txt")
        for flags in options:
            nanaref(command, OUT, *flags, "--output", output)
            makers = [each for each in (*forms, "check", "links") if is_output_of(each, output)]
            assert makers == [command], flags
        assert "not an earlier output" in refused(command, OUT, "--output", "book.csv")
    assert "not an earlier output" in refused("check", "bots", "--output", "book.csv")
    assert Path("book.csv").read_text() == GRADEBOOK


def test_what_is_private_is_its_owners_and_a_rewritten_file_keeps_its_permissions(played):
    nanaref("report", OUT, "--private")
    nanaref("report", OUT, "--private", "--out", "all.zip")
    nanaref("grade", OUT, "--output", "grades.csv")
    append_to_log(OUT / "logs/ada.log", b"hello", 100)
    page = OUT / "private/ada/index.html"
    private = [OUT / "results.sqlite", OUT / "logs/ada.log", page, "all.zip", "grades.csv"]
    assert set(map(mode, private)) == {0o600} and mode(OUT / "private") == 0o700
    assert mode(OUT / "report/index.html") == mode("bots/contest.toml")
    for path in (page, OUT / "report/index.html"):
        path.chmod(0o640)
    nanaref("report", OUT)
    assert mode(page) == mode(OUT / "report/index.html") == 0o640


def test_a_run_makes_the_store_of_an_earlier_release_private(stored):
    (stored / "results.sqlite").chmod(0o644)
    nanaref("tournament", "sample/", "--out", stored, "--matches", 1)
    assert mode(stored / "results.sqlite") == 0o600


@pytest.fixture
def kill_after(monkeypatch):
    """Has the next command killed once it has put this many files in place."""
    replace = files._replace

    def arrange(count):
        calls = itertools.count()

        def replace_or_die(target, draft):
            if next(calls) == count:
                raise Killed
            replace(target, draft)

        monkeypatch.setattr(files, "_replace", replace_or_die)

    return arrange


@pytest.mark.parametrize("files_written", range(4))
def test_a_killed_import_loses_no_late_flag(kill_after, files_written):
    download = {"kitered_LATE_11_901_bot.py": bot(1), "wrenblue_12_902_bot.py": bot(2)}
    kill_after(files_written)
    with pytest.raises(Killed):
        imported(download)
    imported(download)
    assert {id_: row["late"] for id_, row in people().items()} == {"11": "yes", "12": "no"}


@pytest.mark.parametrize("flags", [[], ["--private"]])
def test_a_killed_report_can_be_repeated(played, kill_after, flags):
    kill_after(2)
    nanaref("report", OUT, "--out", "pages", *flags, exit_code=KILLED)
    nanaref("report", OUT, "--out", "pages", *flags)


@pytest.mark.parametrize("ruling", [("--void", 1), ("--replay", "ada")])
def test_a_killed_appeal_reaches_the_site_when_it_is_repeated(played, kill_after, ruling):
    kill_after(0)
    appeal = ("appeal", OUT, *ruling, "--reason", "A storm")
    nanaref(*appeal, exit_code=KILLED)
    assert "Ruling 1 " in nanaref(*appeal).stdout
    assert (OUT / "report/index.html").read_text().count("A storm") == 1


def test_reports_at_once_all_succeed(played):
    with ThreadPoolExecutor() as threads:
        list(threads.map(report, [OUT] * 3))
    assert not list(OUT.rglob(".*"))


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_with_no_locks_is_named(monkeypatch, code):
    def flock(*arguments):
        raise OSError(code, "")

    monkeypatch.setattr(fcntl, "flock", flock)
    assert "has no locks" in refused("tournament", "sample/")


@pytest.mark.parametrize("others", [[], ["ada=greedy"]])
@pytest.mark.parametrize("named", ["bots/slow.py", "bots/slow.py:Mine", "bots"])
def test_an_entry_in_a_contests_folder_is_played_by_its_rules(named, others):
    write_bot(field("bots", *others) / "slow.py")
    write_files(".", {"bots/contest.toml": 'move-time = "100ms"', "contest.toml": "seats = 5"})
    assert settings_for([Path(named)], {}, FOR_A_CHECK, print).move_time == 0.1

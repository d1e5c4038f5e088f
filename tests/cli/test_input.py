"""Input means what people mean, or is refused by name. A failed write spoils nothing."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import FORMAT_1, NANAREF, field, nanaref, refused, refused_on_a_small_disk
from nanaref import BadInput
from nanaref.settings.declarations import Settings


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("1h30", 5400), ("1h 30m", 5400), ("2m30", 150), ("1d12", 129_600), ("90", 90), ("1.5M", 90)],
)
def test_a_time_is_read_as_it_is_meant(typed, seconds):
    assert Settings.read({"budget": typed}).budget == seconds


@pytest.mark.parametrize(
    "typed", ["1.2.3", "1.5.5s", "1 30", "5s5s", "30m1h", "1s500", "1,5s", "-2", "s"]
)
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(BadInput, match=f"--move-time: cannot read '{re.escape(typed)}'"):
        Settings.read({"move_time": typed})


@pytest.mark.parametrize(
    ("words", "what"),
    [
        (["verify", FORMAT_1, "--digest", ""], "--digest"),
        (["tournament", "sample/", "--seed="], "--seed"),
        (["tournament", "sample/", "--out", " "], "--out"),
        (["check", ""], "An argument"),
    ],
)
def test_an_unset_shell_variable_is_refused(words, what):
    assert refused(*words).startswith(f"{what} is empty")
    with pytest.raises(BadInput, match="--seed is empty"):
        Settings.read({"seed": ""})


def test_a_store_may_be_named_by_its_file_and_a_match_taken_from_an_audit(stored):
    for command, *rest in (["ranking"], ["verify"], ["replay", 3]):
        by_file = nanaref(command, stored / "results.sqlite", *rest).stdout
        assert by_file == nanaref(command, stored, *rest).stdout
    audit = FORMAT_1 / "audit.jsonl"
    assert (
        nanaref("replay", audit, 3).stdout == nanaref("replay", FORMAT_1 / "export.jsonl", 3).stdout
    )
    assert "Say which match" in refused("replay", audit)
    assert "a file of another kind" in refused("ranking", audit)


def test_a_loop_of_links_is_no_traceback(stored):
    Path("loop").symlink_to("loop")
    for words in (
        ["tournament", "loop"],
        ["tournament", "sample/", "--out", "loop"],
        ["ranking", "loop"],
    ):
        assert "loop" in refused(*words)
    assert "loop" in refused("report", stored, "--private", "--out", "loop")


@pytest.mark.parametrize("redirection", [">&-", ">&- <&-", ">/dev/full"])
def test_a_result_that_cannot_be_printed_is_a_failure(stored, redirection):
    for command in ("ranking", "export"):
        line = ["sh", "-c", f'"$@" {redirection}', "sh", *NANAREF, command, stored]
        run = subprocess.run(line, stderr=subprocess.PIPE, text=True)
        assert (run.returncode, run.stderr.count("\n")) == (1, 1), run.stderr


@pytest.mark.parametrize("module", ["typer", "numpy", "sqlite3"])
def test_ctrl_c_during_imports_is_quiet(stored, module):
    code = f"""
import signal, sys
from nanaref.__main__ import main
class Interrupter:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
main()"""
    run = subprocess.run([sys.executable, "-c", code, "verify", stored], capture_output=True)
    assert (run.returncode, run.stderr.strip()) == (130, b"")


@pytest.mark.slow
def test_the_printed_debug_command_finds_a_bot_whose_name_is_not_utf_8():
    bots = field("bots", os.fsdecode(b"caf\xe9=raises"), "dice", "lowest")
    shown = nanaref("tournament", bots, "--matches", 1).stdout
    line = " ".join([*NANAREF, re.search("nanaref (debug .*)", shown)[1]])
    assert "IndexError" in subprocess.run(line, shell=True, capture_output=True, text=True).stdout


def test_a_failed_write_leaves_the_last_good_output(stored):
    commands = (
        ["report", stored],
        ["report", stored, "--private"],
        ["export", stored, "--audit", stored / "audit"],
        ["export", stored, "-o", stored / "all.jsonl"],
        ["replay", stored, 1, "--html", stored / "match.html"],
    )

    def files():
        return {path: path.read_bytes() for path in stored.rglob("*") if path.is_file()}

    for words in commands:
        nanaref(*words)
    before = files()
    for words in commands:
        assert "disk is full" in refused_on_a_small_disk(*words)
    assert files() == before


def test_a_csv_file_has_the_mark_that_excel_needs_and_stdout_has_none(stored):
    for command in ("ranking", "export"):
        nanaref(command, stored, "-o", f"{command}.csv")
        printed = nanaref(command, stored, "--format", "csv").stdout
        assert Path(f"{command}.csv").read_text("utf-8") == "\ufeff" + printed
    assert "not an earlier output" in refused("ranking", stored, "-o", stored / "results.sqlite")

"""Where there is no sandbox, other people's bots run only if the user agrees."""

from pathlib import Path

import pytest

from helpers import field, nanaref, on_a_terminal, patch_referee, refused, write_bot

NO_SANDBOX = """
import sys
if "nanaref.runner.pool.worker" in sys.orig_argv:
    from nanaref.runner.process.sandbox import choice
    choice.find_bubblewrap = lambda: "bubblewrap is missing."
    choice.find_landlock = lambda: "there is no Landlock."
"""
SHORT = ("--seats", "3", "--matches", "1")


@pytest.fixture(autouse=True)
def has_run(monkeypatch):
    """A file that the entry bots/ada.py makes as it starts."""
    patch_referee(monkeypatch, NO_SANDBOX)
    mark = Path("has-run").absolute()
    write_bot(field("bots", "lowest") / "ada.py", top=f"open({str(mark)!r}, 'w')")
    return mark


def test_with_no_terminal_a_folder_of_entries_is_refused_until_sandbox_off(has_run):
    assert "give --sandbox off" in refused("tournament", "bots", *SHORT, input="y\n")
    assert "give --sandbox off" in refused("check", "bots")
    assert not has_run.exists()
    nanaref("tournament", "bots", *SHORT, "--sandbox", "off")
    assert has_run.exists()


@pytest.mark.slow
def test_debug_needs_consent_for_a_contests_entry_but_not_for_an_authors_own_bot(has_run, stored):
    debug = ("debug", stored, 1, "--seat", 0, "--move", 5, "--bot")
    assert "give --sandbox off" in refused(*debug, "bots/ada.py")
    assert "there is no sandbox" in refused(
        *debug, "bots/ada.py", "--sandbox", "require", exit_code=1
    )
    assert not has_run.exists()
    nanaref(*debug, write_bot("mine.py"))
    nanaref(*debug, "bots/ada.py", "--sandbox", "off")
    assert has_run.exists()


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 2)])
@pytest.mark.slow
def test_on_a_terminal_it_asks(has_run, typed, status):
    exit_code, shown = on_a_terminal(typed, "tournament", "bots", *SHORT)
    assert "Run these entries with your own rights? [y/N]" in shown
    assert (exit_code, has_run.exists()) == (status, status == 0), shown


@pytest.mark.parametrize(
    "command",
    [("tournament", "sample/", *SHORT), ("match", "bots/ada.py", "--seats", "3")],
    ids=["the samples", "a bot that an author names"],
)
@pytest.mark.slow
def test_what_needs_no_consent(command):
    assert "Sandbox off, because bubblewrap is missing" in nanaref(*command).stderr

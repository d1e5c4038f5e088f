"""A command prints what its reader needs, and prints it once."""

import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import BOT, field, nanaref, stdout_of, write_bot, write_files
from nanaref.cli import app
from nanaref.cli.help import MACHINE, RULES, USUAL
from nanaref.cli.terminal import difference_in_words
from nanaref.entries.hints import advice_on_siblings
from nanaref.report.leaderboard import rating
from nanaref.text import over_limit


@pytest.mark.parametrize("command", app.commands)
def test_help_has_a_few_usual_options_and_then_the_others_under_headings(command):
    _, *parts = re.split(f"\n({USUAL}|{RULES}|{MACHINE}):\n", stdout_of(command, "--help"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert list(sections) == [each for each in (USUAL, RULES, MACHINE) if each in sections]
    assert len(re.findall(r"^  -", sections[USUAL], re.MULTILINE)) <= 8
    for flag, heading in (("--move-time ", RULES), ("--sandbox ", MACHINE)):
        assert all(flag not in text for name, text in sections.items() if name != heading)


def test_a_repeated_run_shows_only_its_own_troubles_and_secret(no_processes):
    bots = field("bots", "raises", "missing_import", "greedy", "lowest", "dice")
    first = stdout_of("tournament", bots, "--matches", 2)
    assert "IndexError" in first and "no_such_package" in first and first.count("Secret  ") == 1

    again = stdout_of("tournament", bots)
    assert "IndexError" not in again and "no_such_package" not in again
    assert "Secret" not in again and "Digest  " in again
    command = re.search(r"as before: raises and missing_import. To see it: nanaref (.*)", again)[1]
    assert "IndexError" in stdout_of(*command.split())

    write_bot("bots/late.py", "return 1 / 0")
    later = stdout_of("tournament", bots)
    assert later.count("Traceback") == 1 and "ZeroDivisionError" in later
    assert later.count("Secret  ") == 1 and re.search("Secret  .*", first)[0] not in later


def test_a_contest_file_gets_a_line_only_if_it_changes_a_rule(no_processes):
    write_files("bots", {"a.py": BOT, "b.py": BOT, "contest.toml": 'title = "Cup"\nseats = 4'})
    bench = ("bench", "bots/a.py", "--matches", 1)
    assert "contest.toml" not in nanaref("tournament", "bots", "--matches", 1).stderr
    assert "contest.toml" not in nanaref(*bench).stderr
    write_files("bots", {"contest.toml": "seats = 5"})
    assert "contest.toml: --seats 5" in nanaref(*bench).stderr


def test_a_first_entry_has_not_changed(no_processes):
    write_files("bots", {"a.py": BOT, "b.py": BOT, "roster.csv": "id\na\nb\nlate\n"})
    nanaref("tournament", "bots", "--matches", 1)
    write_files("bots", {"late.py": BOT, "a.py": BOT + "# better"})
    said = nanaref("tournament", "bots").stderr
    assert re.findall(r"(\w+) has changed", said) == ["a"]


def test_an_absentee_is_not_said_to_be_left_out(no_processes):
    write_files("bots", {"a.py": BOT, "b.py": BOT, "roster.csv": "id\na\nb\naway\n"})
    run = nanaref("tournament", "bots", "--matches", 1)
    assert "away" not in run.stderr and "away did not start: it handed in nothing" in run.stdout


def test_a_zip_is_not_told_that_it_is_one_file():
    folder = write_files("bots", dict.fromkeys(("a.py", "b.zip", "helper.py"), ""))
    assert advice_on_siblings(folder / "a.py", "No module named 'helper'")
    assert not advice_on_siblings(folder / "b.zip", "No module named 'helper'")


@given(st.floats(1e-6, 0.01), st.sampled_from([1, -1]))
def test_a_bound_that_decides_a_verdict_never_looks_like_zero(size, sign):
    low = re.search(r"95%: (\S+)", difference_in_words(0.5, [sign * size, 1]))[1]
    assert sign * float(low) > 0


@given(st.floats(-0.049, 0))
def test_a_rating_is_never_minus_zero(mu):
    assert rating(SimpleNamespace(mu=mu, margin=1)) == "0.0 ± 1.0"


@pytest.mark.parametrize(
    ("excess", "words"), [(1, "1 byte"), (900, "900 bytes"), (5000, "4 KB"), (3 << 19, "1.5 MB")]
)
def test_a_file_is_told_by_how_much_it_is_too_large(excess, words):
    assert over_limit((20 << 20) + excess, 20 << 20) == f"{words} over the limit of 20 MB"

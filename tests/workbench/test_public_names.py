"""A contest's entries in `match` and `play`."""

import json
import re
from pathlib import Path

import pytest

from helpers import BOT, PATIENT, field, nanaref, write_bot, write_files
from nanaref import BadInput
from nanaref.progress import ignore
from nanaref.settings.declarations import FOR_A_MATCH
from nanaref.workbench.contest import settings_for
from nanaref.workbench.naming import find_bots, find_one_bot
from nanaref.workbench.public_names import PublicNames, resolve_public_name
from workbench.commands import suggested

ROSTER = """\
id,name,role
s1001,Ada's Army,
s1002,AC/DC: live,
s1003,,
s1004,Twin,
s1005,twin,
s1006,Absent,
7,Lucky,
sample/greedy,Bronze,baseline
"""
AN_ID = re.compile(r"s10\d\d")


@pytest.fixture(autouse=True)
def bots(in_a_folder_of_its_own):
    files = ("s1001.py", "s1002/bot.py", "s1003.py", "s1004.py", "s1005.py", "s1099.py", "7.py")
    return write_files("bots", dict.fromkeys(files, BOT) | {"roster.csv": ROSTER})


def shown(*typed):
    paths = list(map(Path, typed))
    names = PublicNames(paths)
    return [names.name_of(bot) for bot in find_bots(paths, ignore)]


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("bots/Ada's Army", "bots/s1001.py"),
        ("bots/ada\u2019s  army", "bots/s1001.py"),
        ("bots/Ada's Army:depth=3", "bots/s1001.py:depth=3"),
        ("bots/AC/DC: live", "bots/s1002"),
        ("bots/twin", "bots/s1005.py"),
        ("bots/Bronze", "sample/greedy"),
        ("bots/s1001.py:depth=3", "bots/s1001.py:depth=3"),
        ("elsewhere/Twin", "elsewhere/Twin"),
    ],
)
def test_a_public_name_stands_for_its_entry(typed, path):
    assert resolve_public_name(Path(typed)) == Path(path)


def test_a_real_file_wins_over_a_name(bots):
    field(bots / "Twin", "bot=dice")
    assert find_one_bot(bots / "Twin", ignore).path == bots / "Twin"


def test_names_and_samples_work_from_inside_the_folder(bots, monkeypatch):
    monkeypatch.chdir(bots)
    assert shown("Lucky", "s1001.py", "sample/dice") == ["Lucky", "Ada's Army", "sample/dice"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("bots/Adas Army", """Did you mean "bots/Ada's Army"?"""),
        ("bots/zzz", "The names are AC/DC: live, Absent,"),
        ("bots/TWIN", "any of 2 entries, named Twin and twin"),
        ("bots/Absent", "on the roster, but has no file"),
    ],
)
def test_an_unknown_or_ambiguous_name_is_refused_without_ids(typed, said):
    with pytest.raises(BadInput, match=re.escape(said)) as refusal:
        resolve_public_name(Path(typed))
    assert not AN_ID.search(str(refusal.value))


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        (["bots/s1001.py:depth=3", "bots/s1002"], ["Ada's Army:depth=3", "AC/DC: live"]),
        (["bots/s1002/bot.py", "bots/Bronze"], ["AC/DC: live", "Bronze"]),
        (["mine.py", "bots/7.py"], ["mine", "Lucky"]),
    ],
)
def test_an_entry_is_shown_by_its_public_name(typed, names):
    write_bot("mine.py")
    assert shown(*typed) == names


def test_an_entry_with_no_public_name_has_the_same_number_in_every_match():
    both = shown("bots/s1003.py", "bots/s1099.py")
    assert sorted(both) == ["entry 1", "entry 2"]
    assert shown("bots/s1003.py") + shown("bots/s1099.py") == both


def test_a_name_is_one_bot_even_if_its_folder_holds_two(bots):
    field(bots / "s1006", "dice", "greedy")
    assert shown("bots/Absent") == ["Absent"]


def test_a_folder_of_bots_beside_a_roster_is_not_one_of_its_entries(bots):
    field(bots / "mine", "dice", "greedy")
    assert shown("bots/mine", "bots/Lucky") == ["dice", "greedy", "Lucky"]


def test_ids_are_public_if_the_roster_has_no_names(bots):
    (bots / "roster.csv").write_text("id,role\ns1001,\n")
    assert shown("bots/s1001.py") == ["s1001"]


def test_a_folder_that_import_filled_needs_no_roster(bots):
    (bots / "roster.csv").unlink()
    write_files(bots, {".imported/names.json": json.dumps({"s1001": "Amber Wren"})})
    assert shown("bots/s1001.py", "bots/Amber Wren") == ["Amber Wren"] * 2


def test_an_entry_that_is_named_plays_by_its_contests_rules(bots):
    (bots / "contest.toml").write_text("seats = 5")
    assert settings_for([bots / "Lucky"], {}, FOR_A_MATCH, ignore).rules.seats == 5


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ('File "s1001.py", line 7', """File "Ada's Army", line 7"""),
        ("bots/7.py and bots/s1002/bot.py", "bots/Lucky and bots/AC/DC: live/bot.py"),
        ("by s1004, not s10045 or sample/dice", "by Twin, not s10045 or sample/dice"),
    ],
)
def test_ids_are_replaced_in_text_but_ordinary_numbers_are_not(bots, text, redacted):
    assert PublicNames([bots]).redact(text) == redacted


@pytest.mark.slow
def test_match_shows_no_id_and_its_debug_commands_work(bots):
    write_bot(bots / "s1001.py", "print(__file__)\nraise ValueError('oh')")
    write_bot(bots / "s1003.py", "raise ValueError('no')")
    write_bot(bots / "s1004.py", "self.say('I am s1004')\nreturn view.legal_plays[0]")
    command = ("match", "bots/s1001.py", "bots/s1003.py", "bots/Twin", "--seed", 1, *PATIENT)
    run = nanaref(*command)
    paged = nanaref(*command, "--html", "final.html")
    for text in (run.stdout + run.stderr, paged.stdout + Path("final.html").read_text("utf-8")):
        assert "I am Twin" in text and not AN_ID.search(text)
    assert "--bot ITS_FILE --seat" in run.stdout
    command = suggested(run.stdout.partition("\nAda's Army raised")[2])
    assert command[2:] == ["--bot", "bots/Ada's Army"]
    assert "ValueError: oh" in nanaref(*command, exit_code=1).stdout


def test_an_entry_that_does_not_start_is_told_by_its_name(bots):
    (bots / "s1001.py").write_text("import no_such_package")
    said = nanaref("match", "bots/s1001.py", exit_code=1).stderr
    assert "bots/Ada's Army did not start" in said and not AN_ID.search(said)


def test_play_takes_and_shows_public_names():
    run = nanaref("play", "bots/s1001.py", "bots/Lucky", "--seats", 3, *PATIENT, input="q\n")
    held = re.search("Cards held: .*", run.stdout)[0]
    assert "Ada's Army" in held and "Lucky" in held
    assert not AN_ID.search(run.stdout + run.stderr)

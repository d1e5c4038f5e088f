import re
from pathlib import Path

import pytest

from helpers import BOT, refused, stdout_of, write_files
from nanaref import BadInput
from nanaref.entries.discovery import find_entries
from nanaref.settings.contest import authors_settings, read_contest
from nanaref.settings.contest_writer import update_contest
from nanaref.settings.declarations import FOR_A_CONTEST_FILE, FOR_A_SERIES, Settings
from nanaref.tournament.field import find_contest_file

FILE = Path("contest.toml")
CUP = """\
title = "Coupe d'été"
seats = 5
move-time = "3s"
highest-wins = true
packages = ["scikit-learn"]   # for everyone
matches = 40
closes = "2027-03-01 17:00 Europe/London"

[marks]
plays = 40
Pass = 60
"""


def read(content):
    write_files(".", {FILE: content})
    return read_contest(FILE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_contest_reads_the_same_however_it_was_saved(encoding):
    settings = read(CUP.replace("\n", "\r\n").replace(" = ", "\xa0= ").encode(encoding))
    assert settings.chosen() == {
        "matches": 40,
        "title": "Coupe d'été",
        "seats": 5,
        "move_time": 3.0,
        "highest_wins": True,
        "packages": ("scikit-learn",),
        "closes": "2027-03-01 17:00 Europe/London",
        "marks": {"plays": 40, "Pass": 60},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('move_time = "3s"', "unknown key 'move_time'. Did you mean move-time?"),
        ("seat = 4", "Did you mean seats?"),
        ("zzz = 4", "The keys are matches, title"),
        ('sandbox = "off"', "cannot set sandbox: that concerns this machine"),
        ("online-builds = true", "give --online-builds to the command"),
        ("offline_builds = false", "that concerns this machine"),
        ('python = "./evil"', "that concerns this machine"),
        ('share = ["/"]', "that concerns this machine"),
        ("seed = 1", "that concerns this machine"),
        ('highest-wins = "no"', "contest.toml: highest-wins is true or false"),
        ('seats = "5"', "a whole number, with no quotes"),
        ('title = ""', "title is empty"),
        (f"move-time = 1{'0' * 400}", "must be from 10ms to 1h"),
        ("title = {a = 1}", "a line of text"),
        ("seats = 7", "3 to 6 seats"),
        ("move-time = 3s", "is not valid TOML: .*line 1"),
        ("title = “Cup”", "with plain quotes"),
        ('packages = ["--index-url=x"]', "is not a package's name"),
        ('packages = ["a @ file:///a"]', "is not a package's name"),
        ('packages = "numpy, scipy"', "Give each on its own"),
        ('[marks]\nPass = "60%"', "Pass needs a number"),
        ("[marks]\nPass = 60\nfinals = 3", r"has finals under \[marks\]. Move it above"),
        ('\ntitle = "été"'.encode("cp1252"), "line 2: this is not UTF-8 text"),
        ("#" * 70_000, "over 64 KB"),
    ],
    ids=lambda value: repr(value[:25]),
)
def test_a_mistake_is_refused_with_its_cause(content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


def test_an_author_takes_the_rules_but_not_the_aims_and_a_flag_wins():
    read(CUP)
    notes = []
    settings = authors_settings({"seats": 3}, FOR_A_SERIES, notes.append)
    assert (settings.seats, settings.move_time, settings.matches) == (3, 3.0, None)
    assert notes == [
        "Rules from contest.toml: --move-time 3s --highest-wins --packages scikit-learn"
    ]
    write_files(".", {"other.toml": "seats = 6"})
    other = authors_settings({"contest": "other.toml"}, FOR_A_SERIES, notes.append)
    assert other.chosen() == {"seats": 6}
    with pytest.raises(BadInput, match=r"no contest file gone\.toml"):
        authors_settings({"contest": "gone.toml"}, FOR_A_SERIES, notes.append)


def test_init_writes_every_key_and_sets_only_those_given():
    stdout_of("init", "bots", "--move-time", "250ms", "--title", 'The "cup"')
    file = Path("bots/contest.toml")
    assert read_contest(file).chosen() == {"move_time": 0.25, "title": 'The "cup"'}
    assert Path("bots/roster.csv").read_text() == "id,name,role\n"
    assert read(re.sub(r"(?m)^#(?=\S)", "", file.read_text())).given == set(FOR_A_CONTEST_FILE)
    assert "exists already" in refused("init", "bots")


def test_an_update_leaves_the_rest_of_the_file():
    before = read(CUP)
    update_contest(FILE, {"seats": 4, "memory": 1500 << 20})
    assert read_contest(FILE) == before.changed(seats=4, memory=1500 << 20)
    assert "# for everyone" in FILE.read_text("utf-8")
    FILE.unlink()
    update_contest(FILE, {"seats": 5})
    assert read_contest(FILE) == Settings(seats=5)


@pytest.mark.parametrize(
    ("named", "found"),
    [
        ("bots", "bots/contest.toml"),
        ("sample/ bots", "bots/contest.toml"),
        ("bots/ada.py sample/dice", "bots/contest.toml"),
        ("bots/ben sample/dice", "bots/contest.toml"),
        ("bots/ben/bot.py sample/dice", "bots/contest.toml"),
        ("bots/cy", "bots/contest.toml"),
        ("bots/di/player.py sample/dice", None),
        ("sample/", None),
    ],
)
def test_the_contest_is_that_of_the_folder_of_bots_and_never_an_entrys(named, found):
    entries = {"ada.py": BOT, "ben/bot.py": BOT, "di/player.py": BOT}
    entries |= {"cy/player.py": f"import helper\n{BOT}", "cy/helper.py": ""}
    copies = {f"{folder}/contest.toml": "" for folder in (".", "ben", "cy", "di")}
    write_files("bots", entries | copies)
    paths = list(map(Path, named.split()))
    file = find_contest_file(paths, find_entries(paths, print))
    assert (file and file.absolute()) == (found and Path(found).absolute())

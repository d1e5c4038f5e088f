import re
from pathlib import Path

import pytest

from helpers import PATIENT, field, nanaref, write_bot
from nanaref.entries.discovery import find_one_bot
from nanaref.progress import ignore
from nanaref.results.replay import own_decisions
from nanaref.settings.declarations import Settings
from nanaref.workbench import checkup
from nanaref.workbench.checkup import Checkup, failure_location
from nanaref.workbench.positions import find_setup, positions_under
from nanaref_sdk import Game, Mode, Rules
from workbench.commands import suggested


def test_a_new_bot_passes_every_step_of_check():
    assert "Next: nanaref check 'my bot'" in nanaref("new", "my bot").stdout
    done = nanaref("check", "my bot")
    passed, advice = done.stdout.splitlines()
    assert re.fullmatch(r"Passed: class MyBot in bot.py. Its slowest move took .* allowed.", passed)
    assert advice == "Watch it play: nanaref match 'my bot'" and "Sandbox on" not in done.stderr
    shown = nanaref("check", "my bot", "--format", "json").stdout
    steps = ("one card left", "a huge hand", "an empty pile", "a forced lead", "3 seats", "6 seats")
    for step in (*steps, "basic mode", "a batch", "4 matches", "repeats itself", "slowest move"):
        assert f'"name": "{step}' in shown


@pytest.mark.slow
def test_check_shows_a_failure_at_the_end_of_a_match():
    bot = write_bot("ada.py")
    bot.write_text(bot.read_text() + "    def on_match_end(self, outcome): outcome.score\n")
    shown = nanaref("check", bot, exit_code=1).stdout
    assert re.search(r"FAIL  ada.py, .*the end of a match.\n(?s:.*)AttributeError", shown)
    again = nanaref(*suggested(shown), exit_code=1).stdout
    assert re.search(r"The match ends.\n(?s:.*)AttributeError", again)
    assert "The match ends" not in nanaref(*suggested(shown), "--move", 20).stdout


@pytest.mark.slow
def test_a_one_file_bot_that_needs_a_sibling_is_told_why_it_fails():
    Path("helper.py").touch()
    shown = nanaref("check", write_bot("early.py", top="import helper"), exit_code=1).stdout
    assert "A one-file bot sees no other file" in shown
    late = write_bot("late.py", "import helper\nreturn view.legal_plays[0]")
    again = nanaref(*suggested(nanaref("check", late, exit_code=1).stdout), exit_code=1).stdout
    assert re.search("No module named 'helper'(?s:.*)A one-file bot sees no other file", again)
    Path("weights.json").touch()
    beside = write_bot("beside.py", top="open(os.path.dirname(__file__) + '/weights.json')")
    assert "A one-file bot sees no other file" in nanaref("check", beside, exit_code=1).stdout


@pytest.mark.slow
def test_check_asks_for_a_play_before_it_asks_where_the_beaten_cards_go():
    bot = write_bot("ada.py", "self.plan = 0\nreturn view.legal_plays[0]")
    place = "    def place(self, view, cards): return DISCARD if view.drawn else self.plan\n"
    bot.write_text(bot.read_text() + place)
    assert "Passed" in nanaref("check", bot).stdout
    bot.write_text(bot.read_text().replace("self.plan = 0", "pass"))
    shown = nanaref("check", bot, exit_code=1).stdout
    assert re.search(
        r"FAIL  ada.py, .*beating several cards(?s:.*)beat  (\d) \1(?s:.*)new instance", shown
    )


@pytest.mark.every_core
def test_a_folder_gets_a_line_for_each_bot_and_details_only_for_failures():
    bots = field("bots", "lowest", "fails_on_batches", "no_bot_class")
    write_bot("bots/fickle.py", "return random.choice(view.legal_plays)", top="import random")
    write_bot(
        "bots/small.py",
        "print('hand', len(view.hand))\nassert len(view.hand) < 16\nreturn view.legal_plays[0]",
    )
    shown = nanaref("check", bots, *PATIENT, exit_code=1).stdout
    assert re.findall(r"^\S.*", shown, re.M) == [
        'FAIL  bots/fails_on_batches.py, in the test "a batch of 10"',
        "note  bots/fickle.py: does not repeat itself under a seed",
        "ok    bots/lowest.py",
        "FAIL  bots/no_bot_class.py",
        'FAIL  bots/small.py, in the test "a huge hand"',
        "3 of 5 bots failed: fails_on_batches, no_bot_class, small",
    ]
    assert "no move to debug" in shown and "  ok " not in shown
    assert re.search(r"small.py raised.*\n +hand ( \d){18}(?s:.*)AssertionError", shown)
    again = nanaref(*suggested(shown), exit_code=1).stdout
    assert re.search(r"hand 18\n(?s:.*)AssertionError", again)


@pytest.mark.slow
def test_it_tries_only_the_contests_rules_where_there_are_any():
    write_bot("four.py", "a, b, c, d = view.hand_sizes\nreturn view.legal_plays[0]")
    assert 'FAIL  four.py, in the test "3 seats"' in nanaref("check", "four.py", exit_code=1).stdout
    Path("contest.toml").write_text("seats = 4")
    assert "Passed" in nanaref("check", "four.py").stdout
    shown = nanaref("check", "four.py", "--seats", 5, exit_code=1).stdout
    assert 'four.py, in the test "a forced lead"' in shown


@pytest.mark.parametrize("seats", [3, 4, 5, 6])
@pytest.mark.parametrize("mode", Mode)
def test_the_positions_reach_the_end_of_a_match_under_any_rules(seats, mode):
    views = []
    for position in positions_under(Rules(seats, mode)):
        deal, opening, _ = find_setup(position)
        game = Game(Rules(seats, mode), deal.deck)
        for choice in opening:
            game.apply(choice)
        views.append(game.view())
    assert max(view.round for view in views) == (seats if mode is Mode.BASIC else 4)
    assert any(view.points[view.seat] == 8 or view.penguins[view.seat] == 1 for view in views)
    assert any(view.pile_size == 0 for view in views)
    assert any(len(view.out) == seats - 2 for view in views)


def checked(runner, path, **options):
    [added] = runner.add_bots([find_one_bot(Path(path), ignore)])
    return Checkup(runner, added, Settings().changed(move_time=20), Path("kept"), **options)


def test_a_slow_bot_meets_match_point_and_can_be_watched(runner, monkeypatch):
    monkeypatch.setattr(checkup, "_SECONDS_FOR_A_MATCH", 0)  # as if every bot were very slow
    write_bot("late.py", "max(view.points) < 8 or self.endgame()\nreturn view.legal_plays[0]")
    *_, last = checked(runner, "late.py").steps()
    assert not last.passed and "endgame" in last.message and "restart" not in last.message

    check = checked(runner, write_bot("ada.py", "self.say('hm')\nreturn view.legal_plays[0]"))
    assert "4 matches, its first 1 moves of each" in [step.name for step in check.steps()]
    match = check.whole_match()
    plays = [len(game.moves) + 1 for game, _ in own_decisions(match, [0]) if not game.offered]
    assert len(plays) > 10 and match.notes == dict.fromkeys(plays, "hm")


def test_a_failure_is_told_in_its_authors_terms(runner):
    upload = write_bot("server/u17.py", "return view.legal_plays[99]").absolute()
    *_, last = steps = list(checked(runner, upload, known_as="my bot.py").steps())
    said = "\n".join(map(str, steps))
    assert "u17" not in said and "server" not in said
    _, file, _, bot, *_ = suggested(said)
    assert bot == "my bot.py" and "u17" not in Path("kept/faults", file).read_text()
    assert (last.file, last.line) == ("my bot.py", 6)


@pytest.mark.parametrize(
    ("detail", "place"),
    [
        ('File "/bot/bot.py", line 3\nFile "/bot/lib/bot.py", line 9', ("lib/bot.py", 9)),
        ('File "/bot/bot.py", line 3\nFile "/x/site-packages/y/bot.py", line 9', ("bot.py", 3)),
        ('File "C:\\Temp\\ab\\lib\\bot.py", line 4, in play', ("lib/bot.py", 4)),
        ("bot.cpp:12:5: error: expected ';'\nbot.cpp:20:1: error", ("bot.cpp", 12)),
        ("\tat Bot.play(Bot.java:7)\n\tat Bot.main(Bot.java:30)", ("Bot.java", 7)),
        ('File "/usr/lib/robot.py", line 3', None),
    ],
)
def test_the_place_of_a_failure_is_in_the_authors_own_code(detail, place):
    assert failure_location(detail, ["bot.py", "lib/bot.py", "bot.cpp", "Bot.java"]) == place


def test_a_bot_whose_matches_disturb_each_other_is_shown_a_position():
    bot = write_bot(
        "ada.py",
        "view.round and OPEN.add(self)\nassert len(OPEN) <= 1\nreturn view.legal_plays[0]",
        top="OPEN = set()",
    )
    bot.write_text(bot.read_text() + "    def on_match_end(self, outcome): OPEN.discard(self)\n")
    shown = nanaref("check", bot, exit_code=1).stdout
    assert re.search(r"FAIL  .*\n\n +ada.py raised.*\n +hand  \d (?s:.*)AssertionError", shown)
    assert "state that its matches share" in nanaref(*suggested(shown)).stdout

"""new, check, match, replay, debug, compare and play."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from helpers import (
    BAD_BOTS,
    FORMAT_1,
    PATIENT,
    SAMPLES,
    export,
    field,
    nanaref,
    refused,
    write_bot,
)
from nanaref_sdk import play_match
from nanaref_sdk.serving.loading import load_bot


def suggested(text):
    return shlex.split(re.search(r"nanaref (debug .*)", text)[1])


def test_a_new_bot_passes_every_step_of_check():
    assert "Next: nanaref check 'my bot'" in nanaref("new", "my bot").stdout
    shown = nanaref("check", "my bot").stdout
    steps = ("one card left", "a huge hand", "an empty pile", "a forced lead", "3 seats", "6 seats")
    for step in (*steps, "basic mode", "a batch", "4 matches", "repeats itself", "slowest move"):
        assert f"  ok    {step}" in shown


@pytest.mark.parametrize("arguments", [["old.py"], ["old"], ["old", "--lang", "node"], ["notes"]])
def test_new_never_writes_over_a_file(tmp_path, arguments):
    (tmp_path / "old").mkdir()
    files = [tmp_path / name for name in ("old.py", "old/bot.py", "notes")]
    for file in files:
        file.write_text("mine")
    assert "left as it is" in refused("new", *arguments)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"] * 3


@pytest.mark.parametrize("arguments", [["bots"], ["bots/bot.py"], ["bots", "--lang", "node"]])
def test_new_does_not_turn_a_folder_of_bots_into_one_bot(arguments):
    bots = field("bots", "dice")
    assert "such as bots/mine" in refused("new", *arguments)
    assert [path.name for path in bots.iterdir()] == ["dice.py"]


def test_check_shows_a_failure_at_the_end_of_a_match():
    bot = write_bot("ada.py")
    bot.write_text(bot.read_text() + "    def on_match_end(self, outcome): outcome.score\n")
    shown = nanaref("check", bot, exit_code=1).stdout
    assert re.search(r"FAIL  the end of a match\n(?s:.*)AttributeError", shown)
    again = nanaref(*suggested(shown), exit_code=1).stdout
    assert re.search(r"The match ends.\n(?s:.*)AttributeError", again)
    assert "The match ends" not in nanaref(*suggested(shown), "--move", 20).stdout


def test_check_shows_the_position_in_which_a_bot_fails_only_in_a_batch():
    bot = write_bot(
        "ada.py",
        "view.round and OPEN.add(self)\nassert len(OPEN) <= 1\nreturn view.legal_plays[0]",
        top="OPEN = set()",
    )
    bot.write_text(bot.read_text() + "    def on_match_end(self, outcome): OPEN.discard(self)\n")
    shown = nanaref("check", bot, exit_code=1).stdout
    assert re.search(r"FAIL  a batch.*\n\nada.py raised.*\n  hand  \d (?s:.*)AssertionError", shown)
    assert "its other matches" in nanaref(*suggested(shown)).stdout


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


def test_check_asks_for_a_play_before_it_asks_where_the_beaten_cards_go():
    bot = write_bot("ada.py", "self.plan = 0\nreturn view.legal_plays[0]")
    place = "    def place(self, view, cards): return DISCARD if view.drawn else self.plan\n"
    bot.write_text(bot.read_text() + place)
    assert "ok    beating several cards" in nanaref("check", bot).stdout
    bot.write_text(bot.read_text().replace("self.plan = 0", "pass"))
    shown = nanaref("check", bot, exit_code=1).stdout
    assert re.search(r"FAIL  beating several cards(?s:.*)beat  (\d) \1(?s:.*)new instance", shown)


def test_debug_gives_a_bot_the_surroundings_that_it_had_in_the_match():
    write_bot(
        "ada/bot.py",
        """
        if view.round:
            json.dumps(view.history)
        return view.legal_plays[hash(code.WORD) % len(view.legal_plays)]
        """,
        top="import argparse, code, json; argparse.ArgumentParser().parse_args()",
    )
    Path("ada/code.py").write_text("WORD = 'nana'")
    told = nanaref("match", "ada", "--seed", 1, *PATIENT).stdout
    again = nanaref(*suggested(told), "--pdb", input="p 6 * 7\nq\n", exit_code=1).stdout
    assert re.search(r"Here it forfeited(?s:.*)not JSON serializable(?s:.*)\(Pdb\) 42", again)
    assert "departs" not in again
    write_bot("ada/bot.py", top="import absent")
    assert "--python" in nanaref(*suggested(told), exit_code=1).stderr


def test_check_tries_a_whole_folder_and_shows_each_failure():
    bots = field("bots", "lowest", "fails_on_batches", "no_bot_class")
    write_bot("bots/fickle.py", "return random.choice(view.legal_plays)", top="import random")
    write_bot(
        "bots/small.py",
        "print('hand', len(view.hand))\nassert len(view.hand) < 16\nreturn view.legal_plays[0]",
    )
    shown = nanaref("check", bots, exit_code=1).stdout
    assert "3 of 5 bots failed: fails_on_batches, no_bot_class, small" in shown
    assert re.search("FAIL  a batch(?s:.*)no move to debug", shown)
    assert "note  does not repeat itself" in shown
    assert re.search(
        r"FAIL  a huge hand\n\nbots/small.py raised.*\n  hand ( \d){18}(?s:.*)AssertionError", shown
    )
    again = nanaref(*suggested(shown), exit_code=1).stdout
    assert re.search(r"hand 18\n(?s:.*)AssertionError", again)


def test_match_makes_the_same_moves_as_the_sdk_does_in_process(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    paths = [SAMPLES / f"{name}.py" for name in ("dice", "counter", "dice")]
    story = nanaref("match", *paths, "--seed", 7).stdout
    played = play_match([load_bot(path) for path in paths], seed=7)
    told = re.findall(
        r"^ *\d+  .*?  (play|pass|has to pass|keep|discard)(?:.*?  +([\d \[\]]+))?$", story, re.M
    )
    assert [verb.split()[-1] for verb, _ in told] == [move[0] for move in played.moves]
    for (_, hand), move in zip(told, played.moves, strict=True):
        if len(move) > 2:
            assert hand.index("[") // 2 == move[2]
    assert f"counter {played.points[1]}" in story.rpartition("Points:")[2]
    assert story.count("dice (") > 100


def test_match_fills_seats_shows_output_and_explains_a_forfeit():
    write_bot("ada.py", "print('thinking')\nreturn PASS")
    run = nanaref("match", "ada.py", "--seed", 1, "--mode", "basic")
    assert "Sample bots fill the empty seats" in run.stderr
    assert "ada printed:\n  thinking" in run.stderr
    write_bot("ada.py", "return Play(0, 8, 0)")
    run = nanaref("match", "ada.py", "--seed", 1)
    assert "ada forfeits (illegal: it played 8 cards at position 0" in run.stdout
    assert "not one value" in nanaref(*suggested(run.stdout), exit_code=1).stdout
    assert "7 bots for 6 seats" in refused("match", "sample/", "ada.py")


def test_replay_shows_all_hands_or_only_what_one_seat_saw(stored):
    match = export(stored)[2]
    hands = [" ".join(map(str, match["rounds"][0]["deck"][at : at + 8])) for at in range(0, 32, 8)]
    everything, one_seat = (
        nanaref("replay", stored, 3, *flags).stdout for flags in ((), ("--seat", 1))
    )
    assert [hand in everything for hand in hands] == [True] * 4
    assert [hand in one_seat for hand in hands] == [False, True, False, False]
    private = re.findall(r"^ *\d+  (\S+) .*(?:has to|draws a \d|at \d|\[)", one_seat, re.M)
    assert set(private) == {match["bots"][1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_replay_takes_a_one_match_file_however_it_was_saved(stored, encoding):
    line = nanaref("export", stored, "--match", 3).stdout
    Path("match.json").write_text(json.dumps(json.loads(line), indent=2), encoding, newline="\r\n")
    shown = nanaref("replay", "match.json").stdout
    assert shown == nanaref("replay", FORMAT_1 / "export.jsonl", 3).stdout
    assert shown.startswith("Match 3,")


def test_bad_matches_are_explained(stored):
    assert "numbered 1 to 24" in refused("replay", stored, 99)
    assert "give its number" in refused("replay", stored)
    assert "no seat 4" in refused("replay", stored, 1, "--seat", 4)
    assert "holds 24 matches" in refused("replay", FORMAT_1 / "export.jsonl")
    assert "not a match file" in refused("replay", SAMPLES / "dice.py")
    match = export(stored)[0]
    del match["rounds"][-1]["moves"][-1]
    Path("short.json").write_text(json.dumps(match))
    assert "stops before its end" in refused("replay", "short.json")


def test_debug_retraces_a_random_bot_and_says_where_other_code_departs(stored):
    match = next(m for m in export(stored) if "dice" in m["bots"] and not m["faults"])
    debug = ("debug", stored, match["id"], "--bot")
    assert "as in the record" in nanaref(*debug, SAMPLES / "dice.py").stdout
    other = write_bot("other.py", "print('asked')\nreturn view.legal_plays[0]")
    assert "with --seat" in refused(*debug, other)
    shown = nanaref(*debug, other, "--seat", match["bots"].index("dice"), "--move", 40).stdout
    assert "asked" in shown
    assert re.search(r"first departing at move \d+", shown)
    assert 30 < int(re.findall(r"Move (\d+)", shown)[-1]) <= 40


def test_debug_stops_at_the_fault_where_breakpoints_and_post_mortems_work(stored):
    match = next(m for m in export(stored) if "raises" in m["bots"])
    debug = ("debug", stored, match["id"], "--bot")
    run = nanaref(
        *debug, BAD_BOTS / "raises.py", "--pdb", input="p view.seat + 100\nq\n", exit_code=1
    )
    assert "Here it forfeited (error" in run.stdout
    assert f"(Pdb) {match['bots'].index('raises') + 100}" in run.stdout
    fixed = write_bot("fixed.py", "breakpoint()\nreturn view.legal_plays[0]")
    stopped = nanaref(*debug, fixed, input="p view.move_time\nc\n").stdout
    assert "(Pdb) 1.0" in stopped
    assert "one-file bot" not in stopped
    assert "retrace.py" not in run.stdout
    assert "legal answer" in nanaref(*debug, BAD_BOTS / "wrapped").stdout
    advice = refused(*debug, "sample/node").partition("nanaref ")[2]
    assert "raises forfeits" in nanaref(*advice.split()).stdout


def compare(*arguments, against="sample/collector"):
    flags = ("--against", against, "--seed", 1, "--format", "json", *PATIENT)
    return json.loads(nanaref("compare", *arguments, *flags).stdout)


def test_compare_tells_two_versions_with_one_name_apart_whatever_the_jobs():
    new, old = field("new", "ada=builder") / "ada.py", field("old", "ada=lowest") / "ada.py"
    better, worse = compare(new, old, "--jobs", 1), compare(old, new, "--jobs", 2)
    assert (better["verdict"], worse["verdict"]) == ("better", "worse")
    assert 0 < better["interval"][0] < better["difference"] < better["interval"][1]
    assert (worse["difference"], worse["matches"]) == (-better["difference"], better["matches"])


def test_compare_gives_both_versions_the_same_deals_and_seeds():
    answer = compare(
        "sample/dice", "sample/dice", "--margin", 30, "--seats", 3, against="sample/dice"
    )
    assert (answer["verdict"], answer["difference"]) == ("equal", 0)
    assert answer["win_rates"]["new"] > 0


def test_compare_is_undecided_at_the_cap_and_explains_forfeits():
    run = nanaref(
        "compare",
        BAD_BOTS / "raises.py",
        "sample/lowest",
        "--against",
        "sample/dice",
        "sample/lowest",
        "--matches",
        3,
    )
    assert re.search(
        r"raises.py +0.0% +3\n(?s:.*)over 3 matches each.\nVerdict: undecided", run.stdout
    )
    assert "IndexError" in nanaref(*suggested(run.stderr), exit_code=1).stdout


def test_the_debug_command_takes_the_faulty_seat_when_an_opponent_has_the_bots_name():
    new = field("new", "ada=raises") / "ada.py"
    old = field("old", "ada=lowest") / "ada.py"
    run = nanaref("compare", new, old, "--against", old, "--matches", 1)
    assert "Here it forfeited" in nanaref(*suggested(run.stderr), exit_code=1).stdout


def test_a_person_can_play_to_the_end_and_a_typo_asks_again():
    shown = nanaref("play", "--seed", 1, input="huh?\n99\n" + "1\nD\n" * 400).stdout
    assert shown.count("That is not one of the choices") >= 2
    assert re.search(r" wins?\.\n", shown)
    assert set(re.findall(r"\d+  (\S+) .*\[", shown, re.M)) == {"Player"}
    assert "You left" in nanaref("play", "sample/dice", "--seats", 3).stdout


def test_debug_fails_a_decision_that_takes_longer_than_the_move_time():
    write_bot("slow.py", "time.sleep(0.5 * (view.round == 1))\nreturn view.legal_plays[0]")
    told = nanaref("match", "slow.py", "--move-time", "300ms", "--seed", 1).stdout
    again = nanaref(*suggested(told), exit_code=1).stdout
    assert re.search(r"Here it forfeited \(timeout.*\n.*of 300 ms\n.*a time-out.\n$", again)
    write_bot("slow.py", "view.round and breakpoint()\nreturn view.legal_plays[0]")
    paused = nanaref(*suggested(told), input="!time.sleep(0.5)\nc\n").stdout
    assert "It did not fail this time" in paused

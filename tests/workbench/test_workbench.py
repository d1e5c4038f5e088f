"""new, match, replay, compare and play."""

import importlib
import json
import re
import shutil
import subprocess
import time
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
    needs,
    refused,
    write_bot,
)
from nanaref import BadInput
from nanaref.progress import ignore
from nanaref.workbench.naming import bot_path, find_versions
from nanaref_sdk import Bot, play_match
from workbench.commands import suggested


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


def test_match_makes_the_same_moves_as_the_sdk_does_in_process():
    paths = [SAMPLES / f"{name}.py" for name in ("dice", "counter", "dice")]
    story = nanaref("match", *paths, "--seed", 7).stdout
    played = play_match(paths, seed=7)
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


def compare(*arguments, against="sample/collector"):
    flags = ("--against", against, "--seed", 1, "--format", "json", *PATIENT)
    return json.loads(nanaref("compare", *arguments, *flags).stdout)


@pytest.mark.usefixtures("no_processes")
@pytest.mark.slow
def test_compare_tells_two_versions_with_one_name_apart():
    new, old = field("new", "ada=builder") / "ada.py", field("old", "ada=lowest") / "ada.py"
    better, worse = compare(new, old), compare(old, new)
    assert (better["verdict"], worse["verdict"]) == ("better", "worse")
    assert 0 < better["interval"][0] < better["difference"] < better["interval"][1]
    assert (worse["difference"], worse["matches"]) == (-better["difference"], better["matches"])


@pytest.mark.usefixtures("no_processes")
def test_compare_gives_both_versions_the_same_deals_and_seeds():
    answer = compare(
        "sample/dice", "sample/dice", "--margin", 30, "--seats", 3, against="sample/dice"
    )
    assert (answer["verdict"], answer["difference"]) == ("equal", 0)
    assert answer["win_rates"]["new"] > 0


@pytest.mark.usefixtures("no_processes")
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


@pytest.mark.usefixtures("no_processes")
def test_the_debug_command_takes_the_faulty_seat_when_an_opponent_has_the_bots_name():
    new = field("new", "ada=raises") / "ada.py"
    old = field("old", "ada=lowest") / "ada.py"
    run = nanaref("compare", new, old, "--against", old, "--matches", 1)
    assert "Here it forfeited" in nanaref(*suggested(run.stderr), exit_code=1).stdout


def test_a_person_can_play_to_the_end_and_a_typo_asks_again():
    write_bot("ada.py", "self.say('take that')\nreturn view.legal_plays[0]")
    typed = "huh?\n99\n" + "1\nD\n" * 400
    shown = nanaref("play", "ada.py", "--seed", 1, *PATIENT, input=typed).stdout
    assert re.search(r'ada +plays.*"take that"(?s:.*)Choose a play', shown)
    assert shown.count("That is not one of the choices") >= 2
    assert re.search(r" wins?\.\n", shown)
    assert set(re.findall(r"\d+  (\S+) .*\[", shown, re.M)) == {"Player"}
    assert "You left" in nanaref("play", "sample/dice", "--seats", 3, input="").stdout


def commit_all():
    git = [needs(shutil.which("git"), "git"), "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "A version"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)


@pytest.mark.usefixtures("no_processes")
def test_compare_takes_an_earlier_commit_of_the_same_bot():
    for version in ("lowest", "builder"):
        field("bots", f"ada={version}")
        write_bot("bots/ben/bot.py", top=f"# {version}")
        commit_all()
    assert compare("bots/ada.py", "git:HEAD~1")["verdict"] == "better"
    then, now = find_versions("git:HEAD~1", "bots/ben", ignore)
    assert "# lowest" in (then.path / "bot.py").read_text() and now.path == Path("bots/ben")
    write_bot("fresh.py")
    for pair in (("fresh.py", "git:HEAD"), ("bots/ben", "git:HEAD~2"), ("bots/ben", "git:--all")):
        with pytest.raises(BadInput, match="Name a commit that has it"):
            find_versions(*pair, ignore)


def test_the_api_takes_a_class_that_comes_from_a_file(monkeypatch):
    from nanaref import bench

    class Local(Bot):
        pass

    write_bot("two_classes.py", top="class Unfinished(Bot): pass")
    monkeypatch.syspath_prepend(Path.cwd())
    mine = importlib.import_module("two_classes").Mine
    told = []
    result = bench(mine, against=mine, matches=2, move_time=20, budget="1h", progress=told.append)
    assert told[-1].deadline < time.monotonic() + 3600  # the ETA goes by it
    assert result.bot.endswith("two_classes.py:Mine") and (result.matches, result.faults) == (2, {})
    for given, advice in ((Local, "at the top level of a file"), (mine(), "not an instance")):
        with pytest.raises(BadInput, match=advice):
            bot_path(given)

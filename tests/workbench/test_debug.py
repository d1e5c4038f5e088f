import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import BAD_BOTS, PATIENT, SAMPLES, export, nanaref, needs, refused, write_bot
from workbench.commands import suggested


@pytest.mark.slow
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
    assert "requirements.txt" in nanaref(*suggested(told), exit_code=1).stderr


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
    served = write_bot("served/player.py", top="from nanaref_sdk.serving.server import serve")
    served.write_text(served.read_text() + "\nserve(Mine)\n")
    Path("served/bot.toml").write_text('run = "python player.py"')
    assert "legal answer" in nanaref(*debug, "served").stdout


@pytest.mark.slow
def test_debug_fails_a_decision_that_takes_longer_than_the_move_time():
    write_bot("slow.py", "time.sleep(0.5 * (view.round == 1))\nreturn view.legal_plays[0]")
    told = nanaref("match", "slow.py", "--move-time", "300ms", "--seed", 1).stdout
    again = nanaref(*suggested(told), exit_code=1).stdout
    assert re.search(r"Here it forfeited \(timeout.*\n.*of 300 ms\n.*a time-out.\n$", again)
    write_bot("slow.py", "view.round and breakpoint()\nreturn view.legal_plays[0]")
    paused = nanaref(*suggested(told), input="!time.sleep(0.5)\nc\n").stdout
    assert "It did not fail this time" in paused


@pytest.mark.slow
def test_debug_runs_on_another_python_which_needs_only_what_a_bot_needs(stored):
    import google.protobuf
    import grpc
    import typing_extensions

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    [packages] = Path("venv").glob("lib/*/site-packages")
    for module in (Path(grpc.__file__).parent, Path(google.protobuf.__file__).parents[1]):
        (packages / module.name).symlink_to(module)
    (packages / "typing_extensions.py").symlink_to(typing_extensions.__file__)
    (packages / "only_here.py").touch()
    command = ("debug", stored, 1, "--seat", 0, "--bot", write_bot("a.py", top="import only_here"))
    assert "requirements.txt" in nanaref(*command, exit_code=1).stderr
    assert "legal answers" in nanaref(*command, "--python", "venv").stdout


@pytest.mark.slow
def test_a_bot_in_another_language_is_retraced_with_its_notes_and_its_standard_error():
    needs(shutil.which("node"), "Node.js")
    nanaref("new", "ada", "--lang", "node")
    source = Path("ada/bot.js")
    starter = source.read_text()

    def begin_play_with(code):
        source.write_text(starter.replace("function play(view) {", f"function play(view) {{{code}"))

    talk = "say('why not'); console.error('holding ' + view.hand.join(' '));"
    begin_play_with(talk + "if (view.round === 1) throw new Error('round two');")
    told = nanaref("match", "ada", "--seed", 1, *PATIENT).stdout
    assert '"why not"' in told
    again = nanaref(*suggested(told), exit_code=1).stdout
    assert re.search(r'hand  ([\d ]+?)  +table.*\n  holding \1\n  Play.*"why not"', again)
    assert re.search(r"Here it forfeited(?s:.*)round two", again) and "departs" not in again

    begin_play_with("if (view.canPass) return PASS;")
    mended = nanaref(*suggested(told)).stdout
    assert mended.count("Move ") == again.count("Move ") and mended.count("It departs") == 1
    assert "It did not fail this time" in mended


def test_a_folder_stands_for_its_newest_match_and_notes_are_shown(stored):
    Path("faults").mkdir()
    for age, match in enumerate(export(stored)[:2]):
        Path(f"faults/match-{age}.json").write_text(json.dumps(match))
        os.utime(f"faults/match-{age}.json", (100 - age, 100 - age))
    write_bot("ada.py", "self.say(self.time_left() > 0)\nreturn view.legal_plays[0]")
    shown = nanaref("debug", "faults", "--bot", "ada.py", "--seat", 0, "--move", 1).stdout
    assert re.search(r'^Match 1, seat 0.*\nMove 1.*\n  Play.*  "True"', shown)

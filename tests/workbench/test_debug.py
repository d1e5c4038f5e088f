import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import (
    BAD_BOTS,
    PATIENT,
    SAMPLES,
    export,
    nanaref,
    needs,
    needs_sandbox,
    on_a_terminal,
    refused,
    start,
    write_bot,
    write_files,
)
from nanaref.workbench.debug.transcript import Transcript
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
    assert "as in the saved match" in nanaref(*debug, SAMPLES / "dice.py").stdout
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
    assert "Here it forfeited in the saved match (error" in run.stdout
    assert f"(Pdb) {match['bots'].index('raises') + 100}" in run.stdout
    fixed = write_bot("fixed.py", "breakpoint()\nreturn view.legal_plays[0]")
    stopped = nanaref(*debug, fixed, input="p view.move_time\nc\n").stdout
    assert "(Pdb) 1.0" in stopped
    assert "one-file bot" not in stopped
    assert "server.py" not in run.stdout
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
    assert re.search(r"Here it forfeited .* \(timeout.*\n.*of 300 ms\n(?s:.*)a time-out.\n$", again)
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
    shared = ("--share", Path(grpc.__file__).parents[1])  # where those links lead
    command = ("debug", stored, 1, "--seat", 0, "--bot", write_bot("a.py", top="import only_here"))
    assert "requirements.txt" in nanaref(*command, exit_code=1).stderr
    assert "legal answers" in nanaref(*command, "--python", "venv", *shared).stdout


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


def test_a_bots_output_is_indented_however_it_is_cut_and_a_failure_does_not_repeat_it():
    output = "één\r\n\nTraceback\n(Pdb) ".encode()
    for cut in range(len(output)):
        written = []
        transcript = Transcript(written.append, echoes_input=False)
        transcript.write(output[:cut])
        transcript.write(output[cut:])
        assert transcript.not_yet_shown("Traceback\nA hint") == "  A hint"
        transcript.say("Ours", "")
        assert re.sub(" +\n", "\n", "".join(written)) == "  één\n\n  Traceback\n  (Pdb)\nOurs\n"


ESCAPES = """
for file in ({gradebook!r}, "/dev/tty"):
    with contextlib.suppress(OSError), open(file, "w") as opened:
        opened.write("\\x1b[2J")
print("\\x1b]0;title\\x07", os.isatty(0), os.isatty(1))
breakpoint()
return view.legal_plays[0]
"""


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_on_a_terminal_a_bot_reaches_neither_the_terminal_nor_the_users_files(stored, sandbox):
    needs_sandbox(sandbox)
    gradebook = write_files(".", {"grades.csv": "ada,40"}).absolute() / "grades.csv"
    write_bot("bots/ada.py", ESCAPES.format(gradebook=str(gradebook)), "import contextlib")
    debug = ("debug", stored, "1", "--seat", "0", "--move", "1", "--bot", "bots/ada.py")
    exit_code, shown = on_a_terminal(b"p 6 * 7\nc\n", *debug, "--sandbox", sandbox)
    assert (exit_code, gradebook.read_text()) == (0, "ada,40")
    assert "\x1b" not in shown and "\\x1b]0;title\\x07 False False" in shown and "42" in shown


@pytest.mark.slow
def test_a_slow_first_move_is_no_time_out_if_warming_up_would_absorb_it(stored):
    Path("match.json").write_text(json.dumps(export(stored)[0] | {"move_time": 0.3}))
    load = "import functools\nload = functools.cache(lambda: time.sleep(0.6))"
    write_bot("lazy.py", "load()\nreturn view.legal_plays[0]", load)
    shown = nanaref("debug", "match.json", "--seat", 0, "--bot", "lazy.py", "--move", 9).stdout
    assert "asked again" in shown and "time-out" not in shown


@pytest.mark.slow
def test_ctrl_c_shows_where_a_bot_is_stuck(stored):
    # One line prints and loops, since Ctrl-C may come before the print has returned.
    write_bot("stuck.py", "from itertools import repeat\nfor _ in repeat(print('in')): pass")
    run = start("debug", stored, 1, "--seat", 0, "--bot", "stuck.py")
    while run.stdout.readline() != "  in\n":
        assert run.poll() is None
    run.send_signal(signal.SIGINT)
    assert re.search(r'It was here.*\n  File ".*stuck.py", line 7 in play', run.communicate()[0])
    assert run.returncode == 130


@pytest.mark.slow
def test_a_cpp_crash_is_located_and_its_requests_are_saved_for_a_debugger():
    needs(shutil.which("c++"), "c++")
    nanaref("new", "ada", "--lang", "cpp")
    source = Path("ada/bot.cpp")
    crash = "if (view.round) *(volatile int*)0 = 1;"
    source.write_text(source.read_text().replace("View& view) {", "View& view) {" + crash))
    line = source.read_text().partition(crash)[0].count("\n") + 1
    command = suggested(nanaref("match", "ada", "--seed", 1, *PATIENT).stdout)
    shown = nanaref(*command, "--requests", "sent.jsonl", exit_code=1).stdout
    assert f"bot.cpp:{line} in play" in shown
    subprocess.run(["c++", "-std=c++17", "-o", "bot", source], check=True)
    again = subprocess.run("./bot", input=Path("sent.jsonl").read_bytes(), capture_output=True)
    assert again.returncode == -signal.SIGSEGV
    assert again.stdout.count(b"\n") == len(re.findall("^Move ", shown, re.M))
    assert "Give --requests another name" in refused(*command, "--requests", source)
    assert "speaks gRPC" in refused(*command[:3], "sample/dice", "--seat", 0, "--requests", "new")

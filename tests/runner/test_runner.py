"""What only the runner of real processes does."""

import contextlib
import math
import threading
from pathlib import Path

import psutil
import pytest

from helpers import BOT, ROOT, wait_until, write_bot, write_files
from nanaref import Error
from nanaref.entries.discovery import find_bots
from nanaref.progress import ignore
from nanaref.runner.spec import MatchSpec
from nanaref.tournament.disqualification import Disqualifier
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Rules

PLAIN_ONLY = (ROOT / "tests/sdk/plain_wire.py").read_text("utf-8")
SERVE = "from bot import Mine; from nanaref_sdk.serving.server import serve; serve(Mine)"


def source(path):
    [found] = find_bots([Path(path)], ignore)
    return found


def spec(number, *lineup, **options):
    return MatchSpec(number, Rules(), (*lineup, None, None, None)[:4], Deal(b"", number), **options)


def add_bot(runner, path):
    return runner.add_all([source(path)])[0].snapshot


def play(runner, specs):
    runner.submit(specs, len(specs))
    return [record for update in runner.results(Disqualifier()) for record in update.records]


def files_of(runner, bot):
    return list(runner._files.workspace.path.glob(f"**/*{bot.files_hash}*"))


def built(folder, build):
    manifest = f'build = ["sh", "-c", "{build}"]\nrun = ["python", "-c", "{SERVE}"]'
    return write_files(folder, {"bot.py": BOT, "bot.toml": manifest})


def test_a_sibling_shares_its_build_and_files_go_with_the_last_holder(runner):
    folder = built("built", "echo building")
    with runner.open_sibling() as other:
        [first] = other.add_all([source(folder)])
        [second] = runner.add_all([source(folder)])
        alone = add_bot(other, write_bot("alone.py"))
        assert files_of(runner, alone)
    assert b"building" in first.output and b"building" not in second.output
    assert files_of(runner, second.snapshot) and not files_of(runner, alone)
    assert not runner.play_synchronously([spec(1, second.snapshot)]).records[0].faults
    runner.remove_bot(second.snapshot)
    assert not files_of(runner, second.snapshot)


def test_leaving_a_sibling_ends_a_build_that_hangs(runner):
    def builds():
        found = []
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if child.cmdline() == ["sleep", "9999"]:
                    found.append(child)
        return found

    def use(other):
        try:
            add_bot(other, built("hangs", "sleep 9999"))
        except Error as error:
            errors.append(error)

    errors, before = [], psutil.Process().children()
    with runner.open_sibling() as other:
        thread = threading.Thread(target=use, args=[other])
        thread.start()
        wait_until(builds)
    thread.join()
    assert "were stopped" in str(errors[0])
    assert psutil.Process().children() == before and not builds()


@pytest.mark.slow
def test_a_quick_newcomer_plays_while_a_slow_bots_matches_go_on(runner):
    slow = add_bot(runner, write_bot("slow.py", "time.sleep(0.15)\nreturn view.legal_plays[0]"))
    runner.submit([spec(1, slow, max_decisions=24)], 1)
    updates, played = runner.results(Disqualifier()), []
    next(updates)
    quick = add_bot(runner, write_bot("quick.py"))
    assert runner.seconds_per_match(quick) < runner.seconds_per_match(slow) < math.inf
    runner.submit([spec(n, quick) for n in range(2, 12)], 10, priority=1)
    played = [record for update in updates for record in update.records]
    assert len(played) == 11 and played[-1].id == 1 and not any(each.faults for each in played)


def test_a_match_that_waits_for_a_person_has_its_notes_so_far(runner):
    bot = add_bot(runner, write_bot("hi.py", "self.say('hi')\nreturn view.legal_plays[0]"))
    waits = spec(1, bot, bot, bot, manual_seats=(3,), keeps_notes=True)
    assert not runner.play_synchronously([waits]).records
    assert set(runner.notes_so_far(1).values()) == {"hi"}
    runner.remove_bot(bot)


NOTES = """
class Mine(Bot):
    def play(self, view):
        self.say(f"play \\x1b{len(view.hand)}" + "." * 500)
        return view.legal_plays[0]
    def place(self, view, cards):
        self.say("place")
        return DISCARD
"""


@pytest.mark.parametrize("wire", ["", PLAIN_ONLY], ids=["packed", "plain"])
def test_notes_are_filed_under_their_moves_only_where_they_are_kept(runner, wire):
    write_files(".", {"says.py": f"{wire}\nfrom nanaref_sdk import *\n{NOTES}"})
    bot = add_bot(runner, "says.py")
    specs = [spec(number, bot, keeps_notes=number > 2) for number in range(1, 5)]
    records = play(runner, specs)
    assert len(records) == 4
    for record in records:
        moves = [move for each in record.rounds for move in each.moves]
        own = {
            number: "play" if kind == "play" else "place"
            for number, (kind, seat, *_) in enumerate(moves, 1)
            if seat == 0 and kind != "pass" and record.id > 2
        }
        assert {number: note.split()[0] for number, note in record.notes.items()} == own
        assert all(note.isprintable() and len(note) < 210 for note in record.notes.values())

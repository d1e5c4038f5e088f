"""The packed wire, with real bots."""

import shutil

import pytest

from helpers import PATIENT, ROOT, SAMPLES, field, nanaref, write_bot
from in_process_runner import bots_in_process
from runner.transport.playing import play

# It writes down all that it is shown, and plays by it.
WITNESS = """
import hashlib, sys
import nanaref_sdk.serving.server
from nanaref_sdk import *
%s
class Witness(Bot):
    told = ()
    def on_event(self, event):
        self.told += (event,)
    def play(self, view):
        assert type(view) is View and view.history == self.told and "numpy" not in sys.modules
        digest = hashlib.sha256(repr((view, self.rng.random())).encode()).digest()
        return view.legal_plays[digest[0] %% len(view.legal_plays)]
"""
PLAIN_ONLY = (ROOT / "tests/sdk/plain_wire.py").read_text("utf-8")
VECTOR = "extras/vector.py"
IN_ARRAYS = """
from nanaref_sdk import Bot
from nanaref_sdk.arrays import *
class Mine(Bot):
    @classmethod
    def play_batch(cls, views):
        actions, doomed = weakest(views), (views.seed %% 100 == 0)
        %s
        return actions
"""


def test_a_bot_sees_the_same_over_the_packed_wire_as_in_plain_messages(runner):
    packed, plain = (play(runner, WITNESS % change, 30) for change in ("", PLAIN_ONLY))
    assert packed.rounds == plain.rounds and not packed.faults


@pytest.mark.parametrize("wire", ["", PLAIN_ONLY], ids=["packed", "plain"])
def test_a_bot_that_is_restarted_midway_is_sent_each_history_whole(runner, wire):
    body = """
    assert view.history[0].kind == "round_start" and view.history[0].seat == 0
    assert sum(event.kind == "round_start" for event in view.history) == view.round + 1
    if next(asked) == 150:
        os._exit(1)
    return view.legal_plays[0]
    """
    top = f"import nanaref_sdk.serving.server\n{wire}\nasked = iter(range(10**9))"
    played = play(runner, write_bot("dies.py", body, top).read_text(), 12)
    assert played.restarts or played.faults
    assert {kind for _, _, kind in played.faults} <= {"crash"}


def test_a_bot_that_answers_in_arrays_plays_as_its_twin(runner):
    one, many = (play(runner, (SAMPLES / file).read_text()) for file in ("greedy.py", VECTOR))
    assert one.rounds == many.rounds and not many.faults


@pytest.mark.slow
def test_a_bot_that_answers_in_arrays_can_be_checked_and_debugged():
    shutil.copy(SAMPLES / VECTOR, field("bots", "dice", "lowest") / "a.py")
    with bots_in_process():
        nanaref("tournament", "bots", "--matches", 1, *PATIENT)
    assert "Passed" in nanaref("check", "bots/a.py").stdout
    assert (
        "as in the saved match" in nanaref("debug", "results/bots", 1, "--bot", "bots/a.py").stdout
    )


@pytest.mark.slow
def test_a_fault_in_a_batch_of_arrays_costs_only_its_own_match(runner):
    faults = (
        "assert not doomed.any()",
        "actions[doomed] = KEEP_ACTION + 62",
        "actions = actions * 0.5 if doomed.any() else actions",
    )
    played = [play(runner, IN_ARRAYS % fault, 30) for fault in faults]
    raises, illegal, shapeless = ([fault[:2] for fault in each.faults] for each in played)
    assert raises == illegal == shapeless and 0 < len(raises) < 30
    assert "must return an integer from 0 to 631" in played[2].details

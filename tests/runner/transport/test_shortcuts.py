"""Placings that come with their plays, which must change nothing but the speed."""

import pytest

from helpers import ROOT
from runner.transport.playing import play

BOT = """
import os, time
from nanaref_sdk import *
from nanaref_sdk.serving import server
%s
class Mine(Bot):
    def play(self, view):
        return PASS if view.can_pass and self.rng.random() < 0.2 else view.legal_plays[0]
    def place(self, view, cards):
        if not view.drawn and self.rng.random() < 0.03:
            %s
        return self.rng.choice([DISCARD, DISCARD, DISCARD, 0])
"""
PLAIN_ONLY = (ROOT / "tests/sdk/plain_wire.py").read_text("utf-8")
SAYS_WHEN_IT_PLACES_EARLY = """
def after_beating(*position, usual=server.packed.after_beating):
    print("placed early")
    return usual(*position)
server.packed.after_beating = after_beating
"""
# The referee must take only the placings that turn out to be due.
PLACES_AFTER_EVERYTHING = """
def decide(service, request, context, usual=server._Service.decide):
    reply = server.pb.DecideResponse.FromString(usual(service, request, context))
    placed = memoryview(reply.placings.actions or bytes(len(reply.actions))).cast("H")
    is_offered = bool(reply.placings.actions)
    reply.placings.actions = server.array("H", [p or 569 for p in placed]).tobytes()
    print("made some up" * is_offered)
    return reply.SerializeToString()
server._Service.decide = decide
server.time = type("Stopped", (), {"perf_counter": int})  # so it leaves out none that is due
"""


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("raise ValueError", "error"),
        ("return 62", "illegal"),
        ("return None", "illegal"),
        ("os._exit(1)", "crash"),
    ],
)
@pytest.mark.slow
def test_a_fault_in_an_early_placing_is_blamed_as_if_it_had_been_asked_alone(runner, fault, kind):
    alone = play(runner, BOT % (PLAIN_ONLY, fault), 12)
    early = play(runner, BOT % (SAYS_WHEN_IT_PLACES_EARLY, fault), 12)
    assert (early.rounds, early.faults) == (alone.rounds, alone.faults)
    assert "placed early" in early.output and early.restarts == alone.restarts == 0
    assert {found for _, _, found in early.faults} == {kind}


def test_placings_that_are_not_due_change_no_move(runner):
    expected = play(runner, BOT % (PLAIN_ONLY, "pass"))
    eager = play(runner, BOT % (PLACES_AFTER_EVERYTHING, "pass"))
    assert (eager.rounds, eager.faults, eager.restarts) == (expected.rounds, [], 0)
    assert "made some up" in eager.output

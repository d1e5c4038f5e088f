"""Placings that come with their plays, which must change nothing but the speed."""

from pathlib import Path

import pytest

from helpers import PATIENT, ROOT, export, field, nanaref, write_files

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


def play(name, change, fault="pass"):
    """Every move and fault of a tournament, and the bot's log."""
    write_files(field(name, "greedy", "lowest"), {"mine.py": BOT % (change, fault)})
    run = nanaref("tournament", name, "--matches", 16, "--seed", 1, *PATIENT)
    assert "restarted" not in run.stdout  # which is said of a failure that no decision explains
    out = Path("results", name)
    matches = [(m["rounds"], [(f["kind"], f["move"]) for f in m["faults"]]) for m in export(out)]
    return matches, "".join(log.read_text() for log in out.rglob("*.log"))


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("raise ValueError", "error"),
        ("return 62", "illegal"),
        ("return None", "illegal"),
        ("os._exit(1)", "crash"),
    ],
)
def test_a_fault_in_an_early_placing_is_blamed_as_if_it_had_been_asked_alone(fault, kind):
    alone, _ = play("plain", PLAIN_ONLY, fault)
    early, log = play("packed", SAYS_WHEN_IT_PLACES_EARLY, fault)
    assert early == alone and "placed early" in log
    assert {found for _, faults in early for found, _ in faults} == {kind}


def test_placings_that_are_not_due_change_no_move():
    expected, _ = play("plain", PLAIN_ONLY)
    matches, log = play("eager", PLACES_AFTER_EVERYTHING)
    assert matches == expected and "made some up" in log

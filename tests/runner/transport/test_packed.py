"""The packed wire, with real bots."""

import shutil

import pytest

from helpers import PATIENT, ROOT, SAMPLES, export, field, nanaref, ranking, write_bot, write_files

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


def moves(out):
    return [(match["rounds"], match["faults"]) for match in export(out)]


def test_a_bot_sees_the_same_over_the_packed_wire_as_in_plain_messages():
    for name, change in (("packed", ""), ("plain", PLAIN_ONLY)):
        write_files(field(name, "dice", "greedy"), {"witness.py": WITNESS % change})
        nanaref("tournament", name, "--matches", 30, "--seed", 1, *PATIENT)
    assert moves("results/packed") == moves("results/plain")
    assert ranking("results/packed")["witness"]["faults"] == 0


@pytest.mark.parametrize("wire", ["", PLAIN_ONLY], ids=["packed", "plain"])
def test_a_bot_that_is_restarted_midway_is_sent_each_history_whole(wire):
    play = """
    assert view.history[0].kind == "round_start" and view.history[0].seat == 0
    assert sum(event.kind == "round_start" for event in view.history) == view.round + 1
    if next(asked) == 150:
        os._exit(1)
    return view.legal_plays[0]
    """
    top = f"import nanaref_sdk.serving.server\n{wire}\nasked = iter(range(10**9))"
    write_bot(field("bots", "dice", "greedy") / "dies.py", play, top)
    run = nanaref("tournament", "bots", "--matches", 20, "--seed", 1, *PATIENT)
    assert "restarted" in run.stdout or "crash" in run.stdout
    assert {f["kind"] for match in export("results/bots") for f in match["faults"]} <= {"crash"}


def test_a_bot_that_answers_in_arrays_plays_as_its_twin_and_works_with_every_tool():
    field("one", "a=greedy", "dice", "lowest")
    shutil.copy(SAMPLES / "extras/vector.py", field("many", "dice", "lowest") / "a.py")
    for folder in ("one", "many"):
        nanaref("tournament", folder, "--matches", 30, "--seed", 1, *PATIENT)
    assert moves("results/one") == moves("results/many")
    assert "Passed" in nanaref("check", "many/a.py").stdout
    assert "as in the record" in nanaref("debug", "results/many", 1, "--bot", "many/a.py").stdout


def test_a_fault_in_a_batch_of_arrays_costs_only_its_own_match():
    faults = {
        "raises": "assert not doomed.any()",
        "illegal": "actions[doomed] = KEEP_ACTION + 62",
        "shapeless": "actions = actions * 0.5 if doomed.any() else actions",
    }
    played = {}
    for name, fault in faults.items():
        write_files(field(name, "dice", "lowest"), {"a.py": IN_ARRAYS % fault})
        said = nanaref("tournament", name, "--matches", 30, "--seed", 1, *PATIENT).stdout
        played[name] = [
            (m["id"], f["move"]) for m in export(f"results/{name}") for f in m["faults"]
        ]
    assert played["raises"] == played["illegal"] == played["shapeless"]
    assert 0 < len(played["raises"]) < 30
    assert "must return an integer from 0 to 631" in said

"""State on `self` is safe: real bots whose matches together would pass the memory limit."""

from pathlib import Path

import pytest

import nanaref
from helpers import write_files

pytestmark = pytest.mark.slow


BOT = """
from nanaref_sdk import Bot
print("started")
class Mine(Bot):
    table = None
    def __init__(self):
        %s
    def play(self, view):
        if view.round == 1 and not self.table:
            %s
        return view.legal_plays[0]
    %s
"""
TABLE = "self.table = b'x' * 30_000_000"
BOTS = {
    "table.py": BOT % (TABLE, "pass", ""),
    "listens.py": BOT % (f"{TABLE}; self.me = self", "pass", "def on_match_end(self, _): pass"),
    "later.py": BOT % ("pass", TABLE, ""),
}
FLAGS = {"memory": "170MB", "move_time": 20}


def test_bots_with_a_table_on_self_play_clean():
    write_files("bots", BOTS)
    results = nanaref.run_tournament("bots", matches=14, seed=1, jobs=1, **FLAGS)
    assert [len(match.faults) for match in results.matches()] == [0] * 14
    for name in ("table", "listens"):
        [log] = Path("results/bots/logs").glob(f"{name}-*")
        assert log.read_text("utf-8").count("started") == 1


def test_check_passes_a_table_that_fits_and_fails_one_that_does_not():
    too_much = BOT % ("pass", "self.table = b'x' * 200_000_000", "")
    write_files(".", {"table.py": BOTS["table.py"], "too_much.py": too_much})
    fits, does_not = nanaref.check(["table.py", "too_much.py"], **FLAGS)
    assert fits.passed
    assert "more than 170 MB of memory" in does_not.steps[-1].message

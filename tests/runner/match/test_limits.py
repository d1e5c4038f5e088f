"""Every limit is for one match: real bots whose matches together would pass one."""

from pathlib import Path

import pytest

import nanaref
from helpers import nanaref as command
from helpers import needs_sandbox, patch_referee, query, refused, write_bot, write_files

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


OWN_FOLDER, TEMP = "open('log', 'a')", "open(tempfile.gettempdir() + '/log', 'a')"
FOR_EACH_MATCH = {  # a bot that fits for one match, and one that does not
    "processes": ("self.pool = multiprocessing.Pool({})", 4, 40),
    "threads": (
        "self.ends = threading.Event()\n        for _ in range({}): "
        "threading.Thread(target=self.ends.wait, daemon=True).start()",
        60,
        300,
    ),
    "files": (f"{TEMP}.write('x' * ({{}} << 20))", 9, 70),
    "own files": (f"{OWN_FOLDER}.write('x' * ({{}} << 20))", 9, 70),
}
CLEANS_UP = """def on_match_end(self, _):
        hasattr(self, 'pool') and self.pool.terminate()
        hasattr(self, 'ends') and self.ends.set()"""


@pytest.mark.parametrize(("line", "fits", "too_much"), FOR_EACH_MATCH.values(), ids=FOR_EACH_MATCH)
def test_a_bot_forfeits_only_for_what_one_match_alone_does(line, fits, too_much):
    needs_sandbox()
    for name, amount, matches in (("fits", fits, 16), ("too_much", too_much, 1)):
        source = BOT % (line.format(amount), "time.sleep(0.002)", CLEANS_UP)
        write_files(
            name, {f"{name}.py": f"import multiprocessing, tempfile, threading, time{source}"}
        )
        results = nanaref.run_tournament(name, matches=matches, seed=1, move_time=20)
        faults = query(results.folder, "SELECT reason FROM faults")
        assert len(faults) == (name == "too_much")
        assert all(reason.startswith("was stopped for") for (reason,) in faults)


def test_a_write_that_fails_for_what_other_matches_left_forfeits_nothing():
    needs_sandbox()
    brief = "with tempfile.TemporaryFile() as file: file.write(bytes(30 << 20))"
    source = BOT % (f"{brief}\n        {TEMP}.write('x' * (9 << 20))", "pass", "")
    write_files("bots", {"mine.py": f"import tempfile{source}"})
    results = nanaref.run_tournament("bots", matches=8, seed=1, move_time=20)
    assert query(results.folder, "SELECT reason FROM faults") == []


def test_a_full_disk_stops_the_run_and_a_bots_word_for_it_does_not(monkeypatch):
    write_bot("bots/writes.py", "raise OSError(28, os.strerror(28))")
    flags = ("--matches", 4, "--move-time", 20)
    command("tournament", "bots", "--out", "claimed", *flags)
    assert query("claimed", "SELECT count(*) FROM faults") == [(4,)]
    patch_referee(
        monkeypatch,
        "import shutil as s; u = s.disk_usage('.'); s.disk_usage = lambda _: u._replace(free=0)",
    )
    assert "temporary disk" in refused("tournament", "bots", *flags, exit_code=1)
    assert query("results/bots", "SELECT count(*) FROM faults") == [(0,)]
    monkeypatch.delenv("PYTHONPATH")
    assert "Resuming" in command("tournament", "bots", *flags).stderr

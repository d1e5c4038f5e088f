"""Saying how long a run will take, and how far it has got."""

from pathlib import Path

import pytest

import nanaref
from helpers import field, write_bot
from in_process_runner import run_until_killed
from nanaref.tournament import results

pytestmark = pytest.mark.usefixtures("no_processes")


def test_the_plan_says_how_long_and_for_a_long_run_who_is_slow_and_what_would_help():
    bots = field("bots", "dice", "lowest", "greedy", "builder")
    assert "each bot. It should take under a minute.\n" in run_until_killed("tournament", bots)
    write_bot(bots / "slow.py", top="class Bot(Bot): seconds_per_match = 36")
    said = run_until_killed("tournament", bots, "--out", "long")
    assert "It should take about 4.0 h." in said and "Most of that is for slow (36 s a" in said
    assert "--budget 30m would give each bot about 49 matches." in said
    assert "With --move-time 100ms and a new --out, it would take about 37 min" in said


def test_progress_is_the_share_of_the_work_and_the_site_is_written_meanwhile(monkeypatch):
    monkeypatch.setattr(results, "_SECONDS_BETWEEN_SITES", 0)
    bots, shares, pages = field("bots", "dice", "lowest", "greedy", "builder"), [], []
    write_bot(bots / "slow.py", top="class Bot(Bot): seconds_per_match = 36")

    def progress(update):
        if update.task == "Playing":
            shares.append(update.done / update.total)
            pages.extend(page.read_text() for page in Path().glob("results/*/report/index.html"))

    played = list(nanaref.run_tournament(bots, matches=8, seed=1, progress=progress).matches())
    with_slow = [sum("slow" in match.bots for match in played[:end]) for end in (4, 8, 10)]
    assert shares == pytest.approx([count / 8 for count in with_slow], abs=0.001)
    assert pages and all("provisional" in page for page in pages)

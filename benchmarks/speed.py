"""Whole tournaments, timed from outside: start-up, sandbox, storage, rating and report included.

    python benchmarks/speed.py             everything
    python benchmarks/speed.py six sixty   only these

Timings drift on shared machines, so each throughput is set against the baseline as measured just
before and after it, and the median ratio is given.
"""

import argparse
import contextlib
import itertools
import platform
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from baseline import calls_per_second
from nanaref.audit.damage import read_store, write_store
from nanaref.entries.discovery import samples_folder
from nanaref.pool.machine import usable_cores
from nanaref.rating.standings import Standings, fresh_standings
from nanaref.results import schema

QUICK = ("greedy", "collector", "lowest")
THINKER = """
import time
from nanaref_sdk import DISCARD, Bot

class Thinker(Bot):
    def play(self, view):
        self.think()
        return view.legal_plays[0]

    def place(self, view, cards):
        self.think()
        return DISCARD

    def think(self):
        until = time.process_time() + 0.020
        while time.process_time() < until:
            pass
"""
NANAREF = [sys.executable, "-m", "nanaref"]
_numbers = itertools.count()


@dataclass
class Measured:
    out: Path
    seconds: float
    matches: int
    decisions: int
    referee_megabytes: float
    most_bots: int


def field(quick=0, thinkers=0):
    folder = Path(f"bots{next(_numbers)}")
    folder.mkdir()
    for number, name in zip(range(quick), itertools.cycle(QUICK)):
        shutil.copy(samples_folder() / f"{name}.py", folder / f"{name}{number}.py")
    for number in range(thinkers):
        (folder / f"thinker{number}.py").write_text(THINKER)
    return folder


def tournament(bots, matches, *flags):
    """`matches` is for the whole field."""
    out = Path(f"out{next(_numbers)}")
    per_bot = round(4 * matches / len(list(bots.iterdir())))
    command = [*NANAREF, "tournament", bots, "--out", out, "--matches", str(per_bot), *flags]
    started = time.perf_counter()
    megabytes = most_bots = 0
    with Path("log").open("w+") as log:
        run = subprocess.Popen(command, stdout=log, stderr=log)
        referee = psutil.Process(run.pid)
        while True:
            with contextlib.suppress(psutil.Error):
                workers, everything = referee.children(), referee.children(recursive=True)
                resident = sum(process.memory_info().rss for process in [referee, *workers])
                megabytes = max(megabytes, resident / 2**20)
                bots_alive = sum(p.name() != "bwrap" for p in everything) - len(workers)
                most_bots = max(most_bots, bots_alive)
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(2)
                break
    seconds = time.perf_counter() - started
    if run.returncode:
        sys.exit(Path("log").read_text())
    with read_store(out) as store:
        table = store.table(Standings)
    if any(bot.faults for bot in table.bots):
        sys.exit(f"A bot faulted, so the run measures nothing:\n{Path('log').read_text()}")
    decisions = sum(bot.decisions for bot in table.bots)
    return Measured(out, seconds, table.matches, decisions, megabytes, most_bots)


def timed(*arguments, repeats=5):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run([*NANAREF, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def rating_share(run):
    with read_store(run.out) as store:
        started = time.perf_counter()
        fresh_standings(store)
        return (time.perf_counter() - started) / run.seconds


def throughput(bots, matches, repeats):
    folder = field(quick=bots)
    baselines, runs = [calls_per_second()], []
    for _ in range(repeats):
        runs.append(tournament(folder, matches))
        baselines.append(calls_per_second())
    rates = [run.decisions / run.seconds for run in runs]
    ratios = [
        2 * rate / (a + b)
        for rate, (a, b) in zip(rates, itertools.pairwise(baselines), strict=True)
    ]
    print(
        f"{bots} quick bots, {runs[0].matches:,} matches: "
        f"{statistics.median(run.seconds for run in runs):.0f} s, "
        f"{statistics.median(rates):,.0f} decisions/s, baseline "
        f"{statistics.median(baselines):,.0f} calls/s, ratio {statistics.median(ratios):.1f} "
        f"({', '.join(f'{ratio:.1f}' for ratio in ratios)}); rating is {rating_share(runs[0]):.1%}"
    )
    return runs[0]


def grow(out, matches):
    """Repeat a store's matches under new ids. Reading it then costs what a longer run's would."""
    with contextlib.closing(sqlite3.connect(out / "results.sqlite")) as db, db:
        [(last,)] = db.execute("SELECT max(id) FROM matches")
        for table in ("plan", "matches"):
            rest = ", ".join(row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[0])
            query = f"INSERT INTO {table} SELECT id + ?, {rest} FROM {table} WHERE id <= ?"
            db.execute(query, (last, matches - last))
        schema.seal(db)
    with write_store(out) as store:
        standings = fresh_standings(store)
        with store.transaction():
            store.save_table(standings)
    return standings.matches


def six(repeats):
    throughput(6, 5000, repeats)


def sixty(repeats):
    run = throughput(60, 15_000, repeats)
    matches = grow(run.out, 20_000)
    seconds = timed("report", run.out, repeats=3)
    size = sum(path.stat().st_size for path in (run.out / "report").rglob("*"))
    print(f"The site for 60 bots, {matches:,} matches: {size / 1e6:.1f} MB in {seconds:.1f} s")


def thinking(_):
    for label, folder, matches in (
        ("4 bots that think for 20 ms", field(thinkers=4), 20),
        ("1 such bot and 3 quick ones", field(quick=3, thinkers=1), 100),
    ):
        one, two = (tournament(folder, matches, "--jobs", jobs, "--seed", "1") for jobs in "12")
        print(f"{label}: --jobs 2 is {one.seconds / two.seconds:.2f} times --jobs 1")


def scale(_):
    folder = field(quick=6)
    small, large = tournament(folder, 5000), tournament(folder, 50_000)
    stored = (large.out / "results.sqlite").stat().st_size / large.matches
    print(
        f"10 times the matches ({large.matches:,}): {large.seconds / small.seconds:.1f} times the "
        f"time ({large.seconds:.0f} s), referee {large.referee_megabytes:.0f} MB over all its "
        f"processes, store {stored:,.0f} bytes a match"
    )
    matches = grow(large.out, 100_000)
    print(f"nanaref ranking on {matches:,} matches: {timed('ranking', large.out):.2f} s")


def crowd(_):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    run = tournament(field(quick=200), 1000)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(
        f"200 bots, {run.matches:,} matches, 1,024 open files: {run.seconds:.0f} s, "
        f"at most {run.most_bots} bots alive"
    )


def startup(_):
    print(f"nanaref --help: {timed('--help', repeats=11):.2f} s")


def main():
    parts = {part.__name__: part for part in (startup, six, sixty, thinking, crowd, scale)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3, help="of each throughput")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    print(f"{usable_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in arguments.parts or parts:
            parts[name](arguments.repeats)


if __name__ == "__main__":
    main()

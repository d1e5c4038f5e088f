"""Whole tournaments, timed from outside: start-up, sandbox, storage, rating and report included.

    python benchmarks/speed.py OTHER             everything
    python benchmarks/speed.py OTHER six sixty   only these

OTHER is the Python of an environment that has another release of nanaref. Timings drift on shared
machines, so the two take turns, on the same bots and seed, and the median ratio is given.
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

import numpy as np
import psutil

from nanaref.rating.standings import Standings, fresh_standings
from nanaref.results import schema
from nanaref.results.opening import read_store, write_store
from nanaref.runner.pool.machine import usable_cores
from nanaref_sdk import rl
from nanaref_sdk.serving.loading import samples_folder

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
ONE_AT_A_TIME = """
import numpy as np
env, rng, seconds = rl.env(), np.random.default_rng(1), 0.0
env.reset(seed=1)
seen = env.last()[0]
for _ in range(20_000):
    action = rng.choice(np.flatnonzero(seen["action_mask"]))
    started = time.perf_counter()
    env.step(action)
    if env.game.over:
        env.reset()
    seen = env.last()[0]
    seconds += time.perf_counter() - started
print(20_000 / seconds)
"""
_numbers = itertools.count()


@dataclass
class Measured:
    out: Path
    seconds: float
    matches: int
    decisions: int
    referee_megabytes: float
    most_bots: int
    digest: str


def field(quick=0, thinkers=0, arrays=0, node=0):
    folder = Path(f"bots{next(_numbers)}")
    folder.mkdir()
    for number, name in zip(range(quick), itertools.cycle(QUICK)):
        shutil.copy(samples_folder() / f"{name}.py", folder / f"{name}{number}.py")
    for number in range(thinkers):
        (folder / f"thinker{number}.py").write_text(THINKER)
    for number in range(arrays):
        shutil.copy(samples_folder() / "extras/vector.py", folder / f"vector{number}.py")
    for number in range(node):
        shutil.copytree(samples_folder() / "extras/node", folder / f"node{number}")
    return folder


def tournament(bots, matches, *flags, python=sys.executable):
    """`matches` is for the whole field."""
    out = Path(f"out{next(_numbers)}")
    per_bot = round(4 * matches / len(list(bots.iterdir())))
    command = [python, "-m", "nanaref", "tournament", bots, "--out", out, "--seed", "1"]
    command += ["--matches", str(per_bot), "--sandbox", "require", *flags]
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
        table, digest = store.table(Standings), store.digest
    if any(bot.faults for bot in table.bots):
        sys.exit(f"A bot faulted, so the run measures nothing:\n{Path('log').read_text()}")
    decisions = sum(bot.decisions for bot in table.bots)
    return Measured(out, seconds, table.matches, decisions, megabytes, most_bots, digest)


def timed(*arguments, repeats=5, python=sys.executable):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run([python, "-m", "nanaref", *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def throughput(label, options, matches, ours, theirs=None):
    """Both play `ours`, unless the other release needs another field."""
    pairs = [
        (tournament(theirs or ours, matches, python=options.other), tournament(ours, matches))
        for _ in range(options.repeats)
    ]
    if not theirs and len({run.digest for pair in pairs for run in pair}) > 1:
        sys.exit(f"{label}: the two releases played different moves.")
    old, new = ([run.decisions / run.seconds for run in runs] for runs in zip(*pairs, strict=True))
    ratios = [a / b for a, b in zip(new, old, strict=True)]
    print(
        f"{label}, {matches:,} matches: {statistics.median(r.seconds for _, r in pairs):.1f} s, "
        f"{statistics.median(new):,.0f} decisions/s against {statistics.median(old):,.0f}: "
        f"{statistics.median(ratios):.2f} times ({', '.join(f'{r:.2f}' for r in ratios)})"
    )
    return pairs[0][1]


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


def six(options):
    throughput("6 quick bots", options, 5000, field(quick=6))


def arrays(options):
    throughput("6 bots that answer in arrays", options, 20_000, field(arrays=6), field(quick=6))


def node(options):
    throughput("4 copies of the Node sample", options, 2000, field(node=4))


def single(options):
    pythons = [options.other, sys.executable] * 9
    times = [timed("match", "sample/greedy", "--seed", "1", repeats=1, python=p) for p in pythons]
    old, new = statistics.median(times[::2]), statistics.median(times[1::2])
    print(f"nanaref match: {new:.2f} s against {old:.2f} s")


def vector_steps_a_second():
    env, seconds = rl.vector_env(1024), 0.0
    seen, rng = env.reset(seed=1), np.random.default_rng(1)
    for _ in range(500):
        actions = (seen["action_mask"] * rng.integers(1, 256, rl.ACTIONS, np.uint8)).argmax(axis=1)
        started = time.perf_counter()
        seen, _, _ = env.step(actions)
        seconds += time.perf_counter() - started
    return 500 * 1024 / seconds


def environment(options):
    command = [options.other, "-c", f"from nanaref_sdk import rl\nimport time\n{ONE_AT_A_TIME}"]
    pairs = [(float(subprocess.check_output(command)), vector_steps_a_second()) for _ in range(9)]
    old, new = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(ours / theirs for theirs, ours in pairs)
    print(
        f"The vector environment: {new:,.0f} steps/s against {old:,.0f}: "
        f"{statistics.median(ratios):.1f} times ({ratios[0]:.1f} to {ratios[-1]:.1f})"
    )


def sixty(options):
    run = throughput("60 quick bots", options, 15_000, field(quick=60))
    matches = grow(run.out, 20_000)
    seconds = timed("report", run.out, repeats=3)
    size = sum(path.stat().st_size for path in (run.out / "report").rglob("*"))
    print(f"The site for 60 bots, {matches:,} matches: {size / 1e6:.1f} MB in {seconds:.1f} s")


def thinking(options):
    throughput("4 bots that think for 20 ms", options, 12, field(thinkers=4))
    throughput("1 such bot and 3 quick ones", options, 40, field(quick=3, thinkers=1))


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
    every = (startup, single, six, arrays, environment, node, thinking, sixty, crowd, scale)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=lambda path: Path(path).absolute())
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3, help="of each throughput")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    print(f"{usable_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in arguments.parts or parts:
            parts[name](arguments)


if __name__ == "__main__":
    main()

"""Whole commands, timed from outside: start-up, sandbox, storage, rating and the site included.

    python benchmarks/speed.py                      every part
    python benchmarks/speed.py six sixty            only these
    python benchmarks/speed.py six --against PATH   in turns with another nanaref executable

A tournament is held against its floor: what its decisions cost the bots and the array engine
alone, in one process, spread over the cores. Timings drift on shared machines, so the floor is
measured in turns with the runs, and medians are given.
"""

import argparse
import contextlib
import hashlib
import itertools
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from nanaref.rating.standings import current_standings
from nanaref.results.opening import read_store
from nanaref.runner.runner import usable_cores
from nanaref_sdk import rl
from nanaref_sdk.arrays import Games, weakest
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import PASS, Game, Rules
from nanaref_sdk.serving.loading import samples_folder
from nanaref_sdk.serving.players import load
from nanaref_sdk.serving.seat import Seat

OURS = [sys.executable, "-m", "nanaref"]
SEATS = 4
QUICK = ("greedy", "collector", "lowest")
THOUGHT = 0.020
THINKER = f"""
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
        until = time.process_time() + {THOUGHT}
        while time.process_time() < until:
            pass
"""
SECONDS_BETWEEN_SAMPLES = 0.5
_numbers = itertools.count()


@dataclass
class Run:
    seconds: float
    megabytes: float
    """The most that the referee's own processes held together."""
    referee_cores: float
    """How many cores they kept busy through the middle half of the run."""
    out: Path | None = None
    decisions: int = 0
    digest: str = ""
    """Of the moves alone: a tournament's own covers the bots' files too."""


def new_folder(stem):
    return Path(f"{stem}{next(_numbers)}")


def field(quick=0, thinkers=0, arrays=0):
    folder = new_folder("bots")
    folder.mkdir()
    for number, name in zip(range(quick), itertools.cycle(QUICK)):
        shutil.copy(samples_folder() / f"{name}.py", folder / f"{name}{number}.py")
    for number in range(thinkers):
        (folder / f"thinker{number}.py").write_text(THINKER, "utf-8")
    for number in range(arrays):
        shutil.copy(samples_folder() / "extras/vector.py", folder / f"vector{number}.py")
    return folder


def starters(program, language):
    """Four copies of the starter that `program` itself writes."""
    folder = new_folder("bots")
    for number in range(SEATS):
        command = [*program, "new", folder / f"starter{number}", "--lang", language]
        subprocess.run(command, check=True, capture_output=True)
    return folder


def timed(*command):
    """Run a command, and watch the referee's processes: its own and its children, the workers."""
    is_over = threading.Event()
    resident, cpu_samples = [0], []

    def watch(main):
        while not is_over.wait(SECONDS_BETWEEN_SAMPLES):
            with contextlib.suppress(psutil.Error):
                referee = [main, *main.children()]
                resident.append(sum(each.memory_info().rss for each in referee))
                cpu = sum(each.cpu_times().user + each.cpu_times().system for each in referee)
                cpu_samples.append((time.perf_counter(), cpu))

    started = time.perf_counter()
    with Path("log").open("w", encoding="utf-8") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        status = process.wait()
    seconds = time.perf_counter() - started
    is_over.set()
    if status:
        sys.exit(Path("log").read_text("utf-8"))
    cores = 0.0
    if quarter := len(cpu_samples) // 4:
        elapsed, used = np.subtract(cpu_samples[-quarter], cpu_samples[quarter])
        cores = used / elapsed
    return Run(seconds, max(resident) / 2**20, cores)


def tournament(program, bots, matches):
    """`matches` is for the whole field."""
    out = new_folder("out")
    each = round(SEATS * matches / len(list(bots.iterdir())))
    flags = ["--out", out, "--seed", "1", "--matches", str(each), "--sandbox", "require"]
    run = timed(*program, "tournament", bots, *flags)
    with read_store(out) as store:
        table = current_standings(store)
    if any(bot.faults for bot in table.bots):
        sys.exit(f"A bot faulted, so the run measures nothing:\n{Path('log').read_text('utf-8')}")
    export = subprocess.run([*OURS, "export", out], check=True, capture_output=True).stdout
    run.digest = hashlib.sha256(export).hexdigest()
    run.out = out
    run.decisions = sum(bot.decisions for bot in table.bots)
    return run


def quick_bots_alone():
    """The seconds that a decision costs the quick bots, once its view is made."""
    classes = [load(f"sample/{name}").bot_class for name in QUICK]
    asked = []
    for number in range(200):
        game = Game(Rules(), Deal(b"speed", number).deck)
        seats = [Seat(classes[(number + seat) % len(classes)]) for seat in range(SEATS)]
        while not game.over:
            view = game.view()
            if view.offered or view.legal_plays:
                asked.append((seats[game.turn], view))
                game.apply(seats[game.turn].decide(view, 0))
            else:
                game.apply(PASS)
    started = time.process_time()
    for seat, view in asked:
        seat.decide(view, 0)
    return (time.process_time() - started) / len(asked)


def engine_alone():
    """The seconds that a decision costs the arrays, with 2,000 matches at once and no referee."""
    started = time.process_time()
    games, decisions = Games(Rules(), 2000, 1), 0
    while len(rows := np.flatnonzero(~games.over)):
        games.apply(weakest(games.views(rows)), rows)
        games.pass_while_forced(rows)
        decisions += len(rows)
    return (time.process_time() - started) / decisions


def in_turns(label, options, measure, bots_alone=None):
    """Print the medians of `measure(program)`. Returns our runs.

    `bots_alone()` gives the seconds that a decision costs the bots themselves.
    """
    ours, theirs, floors = [], [], []
    for _ in range(options.repeats):
        if options.against:
            theirs.append(measure([options.against]))
        ours.append(measure(OURS))
        if bots_alone:
            floors.append((bots_alone(), engine_alone()))
    if len({run.digest for run in ours + theirs}) > 1:
        sys.exit(f"{label}: the runs played different moves.")

    seconds, decisions = median(run.seconds for run in ours), ours[0].decisions
    print(f"{label}: {seconds:.2f} s")
    if decisions:
        print(f"  {decisions / seconds:,.0f} decisions/s; the referee has {peak(ours):.0f} MB")
    if floors:
        bots, engine = map(median, zip(*floors, strict=True))
        floor = decisions * (bots + engine) / usable_cores()
        print(
            f"  {seconds / floor:.2f} times its floor of {floor:.2f} s: a decision costs the bots "
            f"{bots * 1e6:,.1f} us and the engine {engine * 1e6:.1f} us"
        )
    if theirs:
        ratios = [old.seconds / new.seconds for old, new in zip(theirs, ours, strict=True)]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(
            f"  {median(ratios):.2f} times as fast as the other ({each}), which takes "
            f"{median(run.seconds for run in theirs):.2f} s and {peak(theirs):.0f} MB"
        )
    return ours


def peak(runs):
    return max(run.megabytes for run in runs)


def tournaments(label, options, bots, matches, bots_alone=None):
    def measure(program):
        return tournament(program, bots(program) if callable(bots) else bots, matches)

    return in_turns(f"{label}, {matches:,} matches", options, measure, bots_alone)


def six(options):
    tournaments("6 quick bots", options, field(quick=6), 5000, quick_bots_alone)


def sixty(options):
    out = tournaments("60 quick bots", options, field(quick=60), 6000, quick_bots_alone)[0].out
    seconds = timed(*OURS, "report", out).seconds
    size = sum(path.stat().st_size for path in (out / "report").rglob("*"))
    print(f"  its site: {size / 1e6:.1f} MB, written again in {seconds:.1f} s")


def check(options):
    bots = field(quick=60)
    in_turns("check on 60 quick bots", options, lambda program: timed(*program, "check", bots))


def cpp(options):
    tournaments("4 C++ starters, with the build", options, partial(starters, language="cpp"), 2000)


def node(options):
    tournaments("4 Node starters", options, partial(starters, language="node"), 2000)


def arrays(options):
    tournaments("6 bots that answer in arrays", options, field(arrays=6), 20_000)


def thinking(options):
    runs = tournaments(
        "4 bots that think for 20 ms", options, field(thinkers=4), 12, lambda: THOUGHT
    )
    share = median(run.referee_cores for run in runs) / usable_cores()
    print(f"  while they play, the referee's processes take {share:.1%} of the cores")


def mixed(options):
    tournaments("1 such bot and 3 quick ones", options, field(quick=3, thinkers=1), 40)


def hanging(options):
    """One bot of six hangs in every real match, until it is disqualified."""
    bots = field(quick=5)
    hangs = THINKER.replace(f"+ {THOUGHT}", "+ 99 * (self.seats == 3)")  # practice has 4 seats
    (bots / "hangs.py").write_text(hangs, "utf-8")

    def measure(program):
        flags = ["--out", new_folder("out"), "--seed", "1", "--matches", "2500", "--seats", "3"]
        return timed(*program, "tournament", bots, *flags)

    in_turns("5 quick bots and one that hangs, 5,000 matches of 3 seats", options, measure)


def crowd(options):
    tournaments("200 quick bots", options, field(quick=200), 1000)


def scale(options):
    matches = 50_000
    out = tournaments("6 quick bots", options, field(quick=6), matches, quick_bots_alone)[0].out
    stored = (out / "results.sqlite").stat().st_size / matches
    seconds = median(timed(*OURS, "ranking", out).seconds for _ in range(5))
    print(f"  the store has {stored:,.0f} bytes a match, and `ranking` takes {seconds:.2f} s")


def single(options):
    command = ("match", "sample/greedy", "--seed", "1")
    in_turns("nanaref match", options, lambda program: timed(*program, *command))


def startup(options):
    in_turns("nanaref --help", options, lambda program: timed(*program, "--help"))


def environment(_):
    count, steps, seconds = 1024, 500, 0.0
    env, rng = rl.vector_env(count), np.random.default_rng(1)
    seen = env.reset(seed=1)
    for _ in range(steps):
        actions = (seen["action_mask"] * rng.integers(1, 256, rl.ACTIONS, np.uint8)).argmax(axis=1)
        started = time.process_time()
        seen, _, _ = env.step(actions)
        seconds += time.process_time() - started
    print(f"The vector environment, {count:,} at once: {steps * count / seconds:,.0f} steps/s")


PARTS = {
    part.__name__: part
    for part in (
        startup,
        single,
        six,
        sixty,
        check,
        cpp,
        node,
        arrays,
        thinking,
        mixed,
        hanging,
        crowd,
        scale,
        environment,
    )
}


def executable(text):
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).absolute()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--against", type=executable, help="another nanaref executable")
    parser.add_argument("--repeats", type=int, default=3, help="of each command")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{usable_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.parts or PARTS:
            PARTS[name](options)


if __name__ == "__main__":
    main()

"""Timing a whole command from outside, and comparing it with its theoretical minimum."""

import contextlib
import hashlib
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from fields import QUICK, SEATS, new_folder
from nanaref.rating.current import current_standings
from nanaref.results.opening import read_store
from nanaref.runner.process_runner import usable_cores
from nanaref_sdk.arrays import Games, weakest
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import PASS, Game, Rules
from nanaref_sdk.serving.players import load
from nanaref_sdk.serving.seat import Seat

OURS = [sys.executable, "-m", "nanaref"]
SECONDS_BETWEEN_SAMPLES = 0.5


@dataclass
class Run:
    seconds: float
    megabytes: float
    """The most that the referee's own processes held together."""
    referee_cores: float
    """How many cores they kept busy through the middle half of the run."""
    all_megabytes: float
    """The most by which the machine's memory in use grew, so with the bots."""
    starts: Sequence[int] = ()
    """Of each bot that logs them."""
    out: Path | None = None
    decisions: int = 0
    digest: str = ""
    """Of the moves alone: a tournament's own covers the bots' files too."""


def timed(*command):
    """Run a command, and watch the referee's processes: its own and its children, the workers."""
    is_over = threading.Event()
    resident, cpu_samples, in_use = [0], [], [psutil.virtual_memory().used]

    def watch(main):
        while not is_over.wait(SECONDS_BETWEEN_SAMPLES):
            in_use.append(psutil.virtual_memory().used)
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
    return Run(seconds, max(resident) / 2**20, cores, (max(in_use) - in_use[0]) / 2**20)


def tournament(program, bots, matches, *more_flags):
    """`matches` is for the whole field."""
    out = new_folder("out")
    each = round(SEATS * matches / len(list(bots.iterdir())))
    flags = ["--out", out, "--seed", "1", "--matches", str(each), "--sandbox", "require"]
    run = timed(*program, "tournament", bots, *flags, *more_flags)
    with read_store(out) as store:
        table = current_standings(store)
    if any(bot.faults for bot in table.bots):
        sys.exit(f"A bot faulted, so the run measures nothing:\n{Path('log').read_text('utf-8')}")
    export = subprocess.run([*OURS, "export", out], check=True, capture_output=True).stdout
    run.digest = hashlib.sha256(export).hexdigest()
    run.out = out
    run.starts = [log.read_text("utf-8").count("starting") for log in out.glob("logs/*")]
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
    ours, theirs, costs = [], [], []
    for _ in range(options.repeats):
        if options.against:
            theirs.append(measure([options.against]))
        ours.append(measure(OURS))
        if bots_alone:
            costs.append((bots_alone(), engine_alone()))
    if len({run.digest for run in ours + theirs}) > 1:
        sys.exit(f"{label}: the runs played different moves.")

    seconds, decisions = median(run.seconds for run in ours), ours[0].decisions
    print(f"{label}: {seconds:.2f} s")
    if decisions:
        print(f"  {decisions / seconds:,.0f} decisions/s; {memory_of(ours)}")
    if any(starts := max((run.starts for run in ours), key=sum)):
        print(f"  {sum(starts)} starts, and at most {max(starts)} of one bot")
    if costs:
        bots, engine = map(median, zip(*costs, strict=True))
        minimum = decisions * (bots + engine) / usable_cores()
        print(
            f"  {seconds / minimum:.2f} times its minimum of {minimum:.2f} s: a decision costs "
            f"the bots {bots * 1e6:,.1f} us and the engine {engine * 1e6:.1f} us"
        )
    if theirs:
        ratios = [old.seconds / new.seconds for old, new in zip(theirs, ours, strict=True)]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(
            f"  {median(ratios):.2f} times as fast as the other ({each}), which takes "
            f"{median(run.seconds for run in theirs):.2f} s; {memory_of(theirs)}"
        )
    return ours


def memory_of(runs):
    referee, in_all = max(run.megabytes for run in runs), median(r.all_megabytes for r in runs)
    return f"{in_all:,.0f} MB, of which the referee has {referee:.0f}"

"""Whole commands, timed from outside: start-up, sandbox, storage, rating and the site included.

    python benchmarks/speed.py                      every part
    python benchmarks/speed.py six sixty            only these
    python benchmarks/speed.py six --against PATH   in turns with another nanaref executable

Each tournament is compared with its theoretical minimum: what its decisions cost the bots and the
array engine alone, divided among the cores. Timings drift on shared machines, so that cost is
measured between the runs, and medians are given.
"""

import argparse
import contextlib
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from fields import THOUGHT, add_models, field, new_folder, plain_grpc_bots, starters, with_a_hanger
from nanaref import open_results
from nanaref.runner.process_runner import usable_cores
from nanaref_sdk import rl
from timing import OURS, in_turns, memory_of, quick_bots_alone, timed, tournament

SECONDS_BEFORE_CTRL_C = (2, 8, 16)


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


def models(options):
    """Another nanaref has one job, since release 0.3 hardly gets on with more."""
    bots = add_models(field(), 30)

    def measure(program):
        return tournament(program, bots, 3000, *(() if program == OURS else ("--jobs", "1")))

    in_turns("30 bots of 500 MB, 3,000 matches", options, measure)


def heats(options):
    with _leaving_available(8 << 30):
        run = tournament(OURS, add_models(field(), 30), 3000)
    print(f"30 bots of 500 MB in 8 GB, 3,000 matches: {run.seconds:.0f} s")
    print(f"  {sum(run.starts)} starts, at most {max(run.starts)} of one; {memory_of([run])}")


@contextlib.contextmanager
def _leaving_available(byte_count):
    taken = b"x" * max(0, psutil.virtual_memory().available - byte_count)
    yield
    del taken


def few_thinkers(options):
    bots = field(quick=20, thinkers=4)
    tournaments("20 quick bots, and 4 that think for 20 ms", options, bots, 240)


def varied(options):
    bots = add_models(field(quick=10, listeners=4, arrays=2), 6, 200, 0.8, thought=0.0005)
    add_models(bots, 2, 700, 2, thought=0.003)
    tournaments("16 quick bots, 6 with small models and 2 with large", options, bots, 1200)


def check(options):
    bots = field(quick=60)
    in_turns("check on 60 quick bots", options, lambda program: timed(*program, "check", bots))


def cpp(options):
    tournaments("4 C++ starters, with the build", options, partial(starters, language="cpp"), 2000)


def node(options):
    tournaments("4 Node starters", options, partial(starters, language="node"), 2000)


def plain(options):
    tournaments("4 bots with their own gRPC server", options, plain_grpc_bots(), 2000)


def listeners(options):
    tournaments("6 quick bots that hear of each match's end", options, field(listeners=6), 3000)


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
    """The first of these is the baseline for the others."""
    for how_often, chance in (("never", 0), ("now and then", 1e-4), ("always", 1)):
        bots = with_a_hanger(chance)

        def measure(program, bots=bots):
            out = new_folder("out")
            flags = ["--out", out, "--seed", "1", "--matches", "2500", "--seats", "3"]
            run = timed(*program, "tournament", bots, *flags)
            run.out = out
            return run

        label = f"5 quick bots and one that hangs {how_often}, 5,000 matches of 3 seats"
        matches = open_results(in_turns(label, options, measure)[0].out).matches()
        kinds = [fault.kind for match in matches for fault in match.faults]
        print(f"  {kinds.count('timeout')} forfeits for a time-out")


def interrupt(_):
    for label, bots in (("60 quick bots", field(quick=60)), ("4 that think", field(thinkers=4))):
        waits = []
        for seconds in SECONDS_BEFORE_CTRL_C:
            command = [*OURS, "tournament", bots, "--out", new_folder("out")]
            run = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(seconds)
            if run.poll() is not None:
                continue
            run.send_signal(signal.SIGINT)
            sent = time.perf_counter()
            run.wait()
            waits.append(f"{time.perf_counter() - sent:.2f} s after {seconds} s")
        print(f"Ctrl-C among {label} returns in: {', '.join(waits)}")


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
        models,
        heats,
        few_thinkers,
        varied,
        check,
        cpp,
        node,
        plain,
        listeners,
        arrays,
        thinking,
        mixed,
        hanging,
        interrupt,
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

"""Is the clock fair? Run: python benchmarks/clock.py

Bots use a fixed share of their move time, on a quiet machine and beside three busy processes for
each core. One under the limit should never time out, and one over it always.
"""

import argparse
import contextlib
import subprocess
import tempfile
from pathlib import Path

from nanaref.entries.discovery import find_bots
from nanaref.runner.pool.machine import usable_cores
from nanaref.runner.process_runner import open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.settings.declarations import Settings
from nanaref_sdk import Rules
from nanaref_sdk.dealing import Deal

BOT = """
import hashlib, os, threading, time
from nanaref_sdk import Bot

def spins(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        hashlib.sha256(bytes(20_000))

sleeps = time.sleep

def threads(seconds):
    started = [threading.Thread(target=spins, args=(seconds / 6,)) for _ in range(6)]
    [thread.start() for thread in started], [thread.join() for thread in started]

def children(seconds):
    started = [os.fork() or spins(seconds / 4) or os._exit(0) for _ in range(4)]
    [os.waitpid(child, 0) for child in started]

class Thinker(Bot):
    def play(self, view):
        if len(view.hand_sizes) == 3:  # not in practice
            {deed}({share} * view.move_time)
        return view.legal_plays[0]
"""


def timeouts(deed, share, decisions, move_time):
    Path("thinker.py").write_text(BOT.format(deed=deed, share=share))
    sources = find_bots([Path("thinker.py")], print)
    with open_runner(Settings(move_time=move_time, jobs=1), sources, lambda _: None) as runner:
        lineup = (runner.add_all(sources)[0].snapshot, None, None)
        specs = [
            MatchSpec(n, Rules(3), lineup, Deal(b"clock", n), max_decisions=1)
            for n in range(1, decisions + 1)
        ]
        news = runner.play_synchronously(specs, batch_size=1)
    return sum(len(record.faults) for record in news.records)


@contextlib.contextmanager
def busy(processes):
    loop = ["sh", "-c", "while :; do :; done"]
    hogs = [subprocess.Popen(loop, start_new_session=True) for _ in range(processes)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--move-time", type=float, default=0.1, help="in seconds")
    parser.add_argument("--decisions", type=int, default=1000)
    arguments = parser.parse_args()
    few = 20
    cases = [("spins", 0.6, arguments.decisions)]
    cases += [(deed, 0.6, few) for deed in ("sleeps", "threads", "children")]
    cases += [(deed, 1.5, few) for deed in ("spins", "sleeps", "threads", "children")]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for each_core, fraction in ((3, 1), (0, 10)):
            with busy(each_core * usable_cores()):
                for deed, share, decisions in cases:
                    decisions = max(few, decisions // fraction)
                    late = timeouts(deed, share, decisions, arguments.move_time)
                    print(
                        f"{each_core} busy processes a core, {deed} for {share:.0%}: "
                        f"{late} time-outs in {decisions}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()

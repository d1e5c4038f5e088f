"""The strong samples, the learning example and the guesses. Run: python benchmarks/strength.py"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import nanaref
from nanaref_sdk import Game, Rules, likely_game, runs, sample_game
from nanaref_sdk.dealing import Deal
from nanaref_sdk.serving.players import load

LEARN = Path(__file__).absolute().parent.parent / "examples/learn.py"


def against_counters(bot, matches):
    result = nanaref.bench(bot, against="sample/counter", matches=matches)
    low, high = result.interval
    print(
        f"{bot} wins {result.win_rate:.1%} ({low:.1%} to {high:.1%}) of {matches:,} matches, at "
        f"{1000 * result.move_time:.2f} ms a move, with faults: {result.faults or 'none'}",
        flush=True,
    )


def learning():
    started = time.monotonic()
    subprocess.run([sys.executable, LEARN, "learner"], check=True, capture_output=True)
    seconds, result = time.monotonic() - started, nanaref.compare("learner", "sample/greedy")
    print(f"After {seconds:.0f} s of training, the learner is {result.verdict} than sample/greedy")


def guesses():
    """At every decision, among counters: the share of rivals' hands with a run of three or more."""
    rng, counter = random.Random(1), load("sample/counter").bot_class()
    found = {"real": [], "likely_game": [], "sample_game": []}
    for number in range(200):
        game = Game(Rules(), Deal(b"guesses", number).deck)
        while not game.over:
            view = game.view()
            guessed = (game, likely_game(view, rng), sample_game(view, rng))
            for shares, each in zip(found.values(), guessed, strict=True):
                hands = [hand for seat, hand in enumerate(each.hands) if hand and seat != view.seat]
                shares += [any(run.count > 2 for run in runs(hand)) for hand in hands]
            game.apply(counter.place(view, view.offered) if view.offered else counter.play(view))
            game.pass_while_forced()
    print(", ".join(f"{name} {statistics.mean(shares):.1%}" for name, shares in found.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        guesses()
        learning()
        for bot, matches in (("counter", 2000), ("expert", 2000), ("montecarlo", 200)):
            against_counters(f"sample/{bot}", matches)
        against_counters("learner", 2000)

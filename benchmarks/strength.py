"""The strong samples, the learning examples, the array policies and the guesses.

Run: python benchmarks/strength.py
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import nanaref
from nanaref_sdk import Game, Rules, likely_game, runs, sample_game
from nanaref_sdk.arrays import Games, shrewdest, tidiest
from nanaref_sdk.dealing import Deal
from nanaref_sdk.serving.players import load

EXAMPLES = Path(__file__).absolute().parent.parent / "examples"


def against_counters(bot, matches, move_time=1.0):
    result = nanaref.bench(bot, against="sample/counter", matches=matches, move_time=move_time)
    low, high = result.interval
    print(
        f"{bot} wins {result.win_rate:.1%} ({low:.1%} to {high:.1%}) of {matches:,} matches, with "
        f"{result.points_per_round:.2f} points a round, at "
        f"{1000 * result.move_time:.2f} ms a move out of {1000 * move_time:.0f}, "
        f"with faults: {result.faults or 'none'}",
        flush=True,
    )


def learning():
    started = time.monotonic()
    subprocess.run(
        [sys.executable, EXAMPLES / "learn.py", "learner"], check=True, capture_output=True
    )
    seconds, result = time.monotonic() - started, nanaref.compare("learner", "sample/greedy")
    print(f"After {seconds:.0f} s of training, the learner is {result.verdict} than sample/greedy")


def imitation():
    bots = ["sample/expert", "sample/counter", "sample/builder", "sample/greedy"]
    nanaref.run_tournament(bots, out="lessons")
    command = [sys.executable, EXAMPLES / "imitate.py", "lessons", "sample/expert", "pupil"]
    subprocess.run(command, check=True)


def policies(rounds=20_000):
    """The points of one shrewdest among three tidiest, in each seat by turns."""
    games, seat = Games(Rules(), rounds, deal=1), np.arange(rounds) % 4
    while len(rows := np.flatnonzero(games.round == 0)):
        views = games.views(rows)
        games.apply(np.where(views.seat == seat[rows], shrewdest(views), tidiest(views)), rows)
        games.pass_while_forced(rows)
    points = games.points[np.arange(rounds), seat]
    margin = 1.96 * points.std() / np.sqrt(rounds)
    print(f"shrewdest scores {points.mean():.2f} +- {margin:.2f} a round, where 2 is even")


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
        policies()
        learning()
        imitation()
        for bot, matches in (("counter", 2000), ("expert", 2000), ("montecarlo", 1000)):
            against_counters(f"sample/{bot}", matches)
        against_counters("sample/montecarlo", 200, move_time=0.1)
        against_counters("learner", 2000)
        against_counters("pupil", 2000)

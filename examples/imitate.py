"""A bot that learns from another's stored matches, in numpy alone.

    nanaref tournament sample/expert sample/counter sample/builder sample/greedy --out lessons
    python imitate.py lessons sample/expert pupil

That writes the folder pupil/, which is a bot. Each choice is scored by a weighted sum of its
features, and the weights are those that make the teacher's choices likeliest.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk import DISCARD, PASS, Bot, Cards, Choice, Play, View, hand_after, hand_with, runs

Array = NDArray[Any]
WEIGHTS = Path(__file__).with_name("weights.npy")


def choices(view: View) -> list[Choice]:
    if view.offered:
        return [DISCARD, *(run.start for run in runs(view.hand)), len(view.hand)]
    return [*view.legal_plays, PASS] if view.can_pass else [*view.legal_plays]


def features(view: View, choice: Choice) -> list[float]:
    """Of the hand that the choice leaves, and of the move itself."""
    hand, played = view.hand, 0.0
    if isinstance(choice, Play):
        hand, played = hand_after(hand, choice), strength(choice)
    elif isinstance(choice, int) and view.offered:
        hand = hand_with(hand, view.offered, choice)
    held = runs(hand)
    values = [run.value for run in held]
    rivals = len(view.hand_sizes) - len(view.out) - 1
    of_the_hand = [
        len(held),
        len(held) == 0,
        len(held) == 1,
        sum(run.count == 1 for run in held),
        sum(run.count == 2 for run in held),
        sum(a == b for a, b in zip(values, values[2:], strict=False)),
        max(map(strength, held), default=0),
    ]
    can_join_the_table = bool(played and view.table and view.table.value in values)
    of_a_play = [played, played > 4, played * (len(held) == 1), can_join_the_table]
    of_a_pass = [1, rivals, view.passes, strength(view.table or Cards(0, 0))]
    return [*of_the_hand, *of_a_play, *(value * (choice is PASS) for value in of_a_pass)]


def strength(cards: Play | Cards) -> float:
    return min(cards.count, 5) + cards.value / 8


class Pupil(Bot):
    weights = np.load(WEIGHTS) if WEIGHTS.exists() else np.zeros(0)

    def play(self, view: View) -> Any:
        return max(choices(view), key=lambda choice: np.dot(features(view, choice), self.weights))

    def place(self, view: View, cards: Cards) -> Any:
        return self.play(view)


def train(results: str, teacher: str) -> Array:
    import nanaref  # only for training: a bot cannot import the referee

    rows, was_chosen, sizes = [], [], []
    for decision in nanaref.open_results(results).decisions(teacher):
        options = choices(decision.view)
        if decision.choice in options:
            rows += [features(decision.view, choice) for choice in options]
            was_chosen += [choice == decision.choice for choice in options]
            sizes.append(len(options))
    print(f"Learning from {len(sizes):,} decisions.")

    # Newton's method, on a softmax over the choices of each decision.
    x, firsts = np.array(rows), np.cumsum(sizes) - sizes
    weights = np.zeros(x.shape[1])
    for _ in range(12):
        odds = np.exp(x @ weights)
        chances = odds / np.repeat(np.add.reduceat(odds, firsts), sizes)
        spread = x - np.repeat(np.add.reduceat(x * chances[:, None], firsts), sizes, axis=0)
        slope = x.T @ (was_chosen - chances) - weights
        curvature = spread.T @ (spread * chances[:, None]) + np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return weights


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit("usage: python imitate.py RESULTS TEACHER FOLDER")
    learnt, folder = train(sys.argv[1], sys.argv[2]), Path(sys.argv[3])
    folder.mkdir(exist_ok=True)
    np.save(folder / WEIGHTS.name, learnt)
    shutil.copy(__file__, folder / "bot.py")
    print(f"Next: nanaref bench {folder} --against sample/counter")

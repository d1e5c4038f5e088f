"""A bot that learns by playing, in numpy alone. To train it: python learn.py learner

That writes the folder learner/, which is a bot. Each choice is scored by a weighted sum of its
features, and the weights start at zero. After each round, REINFORCE moves them towards the choices
that were made if the round went better than usual, and away from them if it went worse.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk import Bot, rl
from nanaref_sdk.arrays import DISCARD_ACTION, KEEP_ACTION, PASS_ACTION, Views, play_actions

Array = NDArray[Any]
FEATURES = 13
MATCHES = 512
STEP_SIZE = 0.05
WEIGHTS = Path(__file__).with_name("weights.npy")


def choices(views: Views) -> tuple[Array, Array, Array]:
    """By row and choice: the action, whether it is legal, and its features.

    There is a choice for each position: to play the run from there, or to keep the cards there.
    The last choice is to pass or to discard.
    """
    hand, count = views.hand, views.most_playable
    positions = np.arange(hand.shape[1])
    before = np.roll(hand, 1, axis=1)
    after = np.take_along_axis(hand, positions + count, axis=1)
    size = views.hand_size[:, None]
    leads = views.table_count[:, None] == 0
    is_placing = views.offered_count[:, None] > 0
    offered = views.offered_value[:, None]
    splits_a_run = before == hand
    joins_runs = (before == after) & (after > 0)
    is_beside_equals = (hand == offered) | (before == offered)

    of_plays = [
        count / 3,
        hand / 7,
        splits_a_run,
        joins_runs,
        count == size,
        leads * count / 3,
        leads * hand / 7,
    ]
    of_keeps = [
        is_beside_equals,
        splits_a_run & ~is_beside_equals,
        views.offered_count[:, None] / 3,
    ]
    features = np.zeros((len(views), len(positions) + 1, FEATURES), np.float32)
    for number, feature in enumerate(of_plays):
        features[:, :-1, number] = feature * ~is_placing
    for number, feature in enumerate(of_keeps, len(of_plays)):
        features[:, :-1, number] = feature * is_placing
    features[:, -1, -3:] = np.hstack([is_placing, ~is_placing, ~is_placing * size / 8])

    actions = np.where(is_placing, KEEP_ACTION + positions, play_actions(positions, count))
    legal = np.where(is_placing, positions <= size, count >= views.fewest_playable)
    actions = np.hstack([actions, np.where(is_placing, DISCARD_ACTION, PASS_ACTION)])
    return actions, np.hstack([legal, ~leads]), features


class Learner(Bot):
    weights = np.load(WEIGHTS) if WEIGHTS.exists() else np.zeros(FEATURES)

    @classmethod
    def play_batch(cls, views: Views) -> Array:
        actions, legal, features = choices(views)
        best = np.where(legal, features @ cls.weights, -np.inf).argmax(axis=1)
        return np.asarray(actions[np.arange(len(views)), best])


def train(steps: int) -> Array:
    env = rl.vector_env(MATCHES, opponents=["sample/vector"] * 3, reward="round")
    env.reset(seed=1)
    rng, rows = np.random.default_rng(1), np.arange(MATCHES)
    weights, this_round = np.zeros(FEATURES), np.zeros((MATCHES, FEATURES))
    usual, typical_square = 0.0, np.ones(FEATURES)
    for step in range(1, steps + 1):
        before = env.views
        actions, legal, features = choices(before)
        scores = np.where(legal, features @ weights, -np.inf)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        chosen = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        this_round += features[rows, chosen] - np.einsum("rc,rcf->rf", chances, features)

        _, rewards, ended = env.step(actions[rows, chosen])
        over = ended | (env.views.round != before.round)
        if over.any():
            slope = (rewards[over, 0] - usual) @ this_round[over]
            typical_square += 0.05 * (slope**2 - typical_square)
            weights += STEP_SIZE * slope / np.sqrt(typical_square + 1e-6)
            usual += 0.02 * (rewards[over, 0].mean() - usual)
            this_round[over] = 0
        if step % 250 == 0:
            print(f"Step {step}: {4 * usual:.2f} points a round", flush=True)
    return weights


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: python learn.py FOLDER [STEPS]")
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    np.save(folder / WEIGHTS.name, train(steps=int(sys.argv[2]) if sys.argv[2:] else 2000))
    shutil.copy(__file__, folder / "bot.py")
    print(f"Next: nanaref compare {folder} sample/greedy")

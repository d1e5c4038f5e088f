"""What all the environments share: whom the learner plays, what it sees and what it earns."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk.rl.encoding import KNOWN_CARDS_SIZE, OBSERVATION_SIZE
from nanaref_sdk.rules import Rules
from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS
from nanaref_sdk.serving.players import Player, local_bots

Reward: TypeAlias = Literal["match", "round"]
Score = TypeVar("Score", int, NDArray[np.int64])

ROUND_SCALE = FIRST_OUT_POINTS


def potential(points: Score, penguins: Score) -> Score:
    """A seat's score as one number. A round's reward is its change, divided by `ROUND_SCALE`."""
    return points + ROUND_SCALE * penguins


class Task:
    """An environment's settings. The learner has the first seats, and the opponents the last."""

    def __init__(
        self, rules: Rules, opponents: Sequence[Player], reward: Reward, known_cards: bool
    ) -> None:
        if reward not in ("match", "round"):
            raise ValueError(f'reward is "match" or "round", not {reward!r}')
        self.rules = rules
        self.reward = reward
        self.known_cards = known_cards
        self.observation_size = OBSERVATION_SIZE + (KNOWN_CARDS_SIZE if known_cards else 0)
        bots = local_bots(opponents)
        self.learners = rules.seats - len(bots)
        """How many seats the learner has."""
        if self.learners < 1:
            raise ValueError(f"{rules.seats} seats have room for {rules.seats - 1} opponents")
        self.opponents = dict(enumerate(bots, self.learners))
        """By seat."""

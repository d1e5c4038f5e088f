"""What the environments reward."""

from typing import Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS

Reward: TypeAlias = Literal["match", "round"]
Score = TypeVar("Score", int, NDArray[np.int64])


def check_reward(reward: str) -> None:
    if reward not in ("match", "round"):
        raise ValueError(f'reward is "match" or "round", not {reward!r}')


def worth(points: Score, penguins: Score) -> Score:
    """A round's reward is the change in this, over `ROUND_SCALE`."""
    return points + ROUND_SCALE * penguins


ROUND_SCALE = FIRST_OUT_POINTS

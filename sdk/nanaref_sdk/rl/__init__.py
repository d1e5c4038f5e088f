"""Reinforcement learning: three environments, and their encoding of views and actions.

`env` and `gym_env` need the extra `nanaref[rl]`. The rest needs only numpy.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nanaref_sdk.actions import ACTIONS, encode_action
from nanaref_sdk.rl.encoding import (
    KNOWN_CARDS_SIZE,
    OBSERVATION_SIZE,
    action_mask,
    decode_action,
    encode_view,
    encode_views,
)
from nanaref_sdk.rl.task import Reward, Task
from nanaref_sdk.rl.vector import VectorEnv
from nanaref_sdk.rules import Mode, Rules
from nanaref_sdk.serving.players import Player

if TYPE_CHECKING:
    from nanaref_sdk.rl.environment import NanaToridoriEnv
    from nanaref_sdk.rl.gym import GymEnv

__all__ = [
    "ACTIONS",
    "KNOWN_CARDS_SIZE",
    "OBSERVATION_SIZE",
    "VectorEnv",
    "action_mask",
    "decode_action",
    "encode_action",
    "encode_view",
    "encode_views",
    "env",
    "gym_env",
    "vector_env",
]


def env(
    seats: int = 4,
    mode: Mode | str = Mode.ADVANCED,
    highest_wins: bool = False,
    render_mode: str | None = None,
    *,
    opponents: Sequence[Player] = (),
    reward: Reward = "match",
    known_cards: bool = False,
) -> "NanaToridoriEnv":
    """An AEC environment in which an episode is a match, and the agents are seat_0 and up."""
    with _explain_missing_extra():
        from nanaref_sdk.rl.environment import NanaToridoriEnv
    task = Task(Rules(seats, Mode(mode), highest_wins), opponents, reward, known_cards)
    return NanaToridoriEnv(task, render_mode)


def gym_env(
    seats: int = 4,
    mode: Mode | str = Mode.ADVANCED,
    highest_wins: bool = False,
    render_mode: str | None = None,
    *,
    opponents: Sequence[Player] = (),
    reward: Reward = "match",
    known_cards: bool = False,
) -> "GymEnv":
    """A Gymnasium environment for one seat. By default sample/counter has all the others."""
    with _explain_missing_extra():
        from nanaref_sdk.rl.gym import GymEnv
    rules = Rules(seats, Mode(mode), highest_wins)
    task = Task(rules, opponents or ["sample/counter"] * (seats - 1), reward, known_cards)
    return GymEnv(task, render_mode)


def vector_env(
    count: int,
    seats: int = 4,
    mode: Mode | str = Mode.ADVANCED,
    highest_wins: bool = False,
    *,
    opponents: Sequence[Player] = (),
    reward: Reward = "match",
    known_cards: bool = False,
) -> VectorEnv:
    """An environment that plays `count` matches at once."""
    task = Task(Rules(seats, Mode(mode), highest_wins), opponents, reward, known_cards)
    return VectorEnv(count, task)


@contextlib.contextmanager
def _explain_missing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{error}. The environment needs nanaref\'s extra: pip install ".[rl]" in its folder.'
        ) from None

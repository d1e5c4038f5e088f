"""Reinforcement learning: two environments, and their encoding of views and actions.

`env` needs the extra `nanaref[rl]`, for PettingZoo. The rest needs only numpy.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nanaref_sdk.players import Player
from nanaref_sdk.rl.encoding import (
    ACTIONS,
    OBSERVATION_SIZE,
    action_mask,
    decode_action,
    encode_action,
    encode_view,
    encode_views,
)
from nanaref_sdk.rl.rewards import Reward
from nanaref_sdk.rl.vector import VectorEnv
from nanaref_sdk.rules import Mode, Rules

if TYPE_CHECKING:
    from nanaref_sdk.rl.environment import NanaToridoriEnv

__all__ = [
    "ACTIONS",
    "OBSERVATION_SIZE",
    "VectorEnv",
    "action_mask",
    "decode_action",
    "encode_action",
    "encode_view",
    "encode_views",
    "env",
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
) -> "NanaToridoriEnv":
    """An AEC environment in which an episode is a match, and the agents are seat_0 and up."""
    try:
        from nanaref_sdk.rl.environment import NanaToridoriEnv
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. The environment needs nanaref's extra: pip install '.[rl]' in its folder."
        ) from None
    return NanaToridoriEnv(Rules(seats, Mode(mode), highest_wins), render_mode, opponents, reward)


def vector_env(
    count: int,
    seats: int = 4,
    mode: Mode | str = Mode.ADVANCED,
    highest_wins: bool = False,
    *,
    opponents: Sequence[Player] = (),
    reward: Reward = "match",
) -> VectorEnv:
    """`count` matches at once."""
    return VectorEnv(count, Rules(seats, Mode(mode), highest_wins), opponents, reward)

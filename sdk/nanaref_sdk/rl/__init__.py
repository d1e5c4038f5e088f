"""Reinforcement learning: a PettingZoo environment, and its encoding of views and actions.

It needs the extra `nanaref[rl]`. The encoding needs only numpy, so a trained bot runs without
PettingZoo.
"""

from typing import TYPE_CHECKING

from nanaref_sdk.rl.encoding import (
    ACTIONS,
    OBSERVATION_SIZE,
    action_mask,
    decode_action,
    encode_action,
    encode_view,
)
from nanaref_sdk.rules import Mode, Rules

if TYPE_CHECKING:
    from nanaref_sdk.rl.environment import NanaToridoriEnv

__all__ = [
    "ACTIONS",
    "OBSERVATION_SIZE",
    "action_mask",
    "decode_action",
    "encode_action",
    "encode_view",
    "env",
]


def env(
    seats: int = 4,
    mode: Mode | str = Mode.ADVANCED,
    highest_wins: bool = False,
    render_mode: str | None = None,
) -> "NanaToridoriEnv":
    """An AEC environment in which an episode is a match, and the agents are seat_0 and up."""
    try:
        from nanaref_sdk.rl.environment import NanaToridoriEnv
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. The environment needs nanaref's extra: pip install '.[rl]' in its folder."
        ) from None
    return NanaToridoriEnv(Rules(seats, Mode(mode), highest_wins), render_mode)

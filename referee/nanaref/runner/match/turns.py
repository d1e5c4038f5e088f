"""Whose turn it is on a core, and which bots make room for another, as pure functions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

SLOW_CALL_SECONDS = 0.1
_SECONDS_UNTIL_OVERDUE = 1.0
_WEIGHT_ON_ANOTHER_CORE = 0.5  # moving a bot costs about as much as calling it


class Claim(NamedTuple):
    """A bot's claim to a turn."""

    decisions: int
    seconds_waited: float = 0.0
    is_on_this_core: bool = True
    is_slow: bool = False


def next_turns(claims: Sequence[Claim], cores: int, owes_the_quick: bool) -> list[int]:
    """The indexes of the bots that a core is to call before the moves are made.

    Calls are dear, so the bots with the most work go first, and none waits for long. Calling few
    lets the others' batches grow, but making the moves costs as much as a call. After a slow
    call a core `owes_the_quick` as much time, so slow bots never take over half from them.
    """
    indexes = list(range(len(claims)))
    if owes_the_quick:
        indexes = [at for at in indexes if not claims[at].is_slow] or indexes

    def weight(at: int) -> float:
        claim = claims[at]
        overdue = claim.seconds_waited / _SECONDS_UNTIL_OVERDUE
        nearness = 1 if claim.is_on_this_core else _WEIGHT_ON_ANOTHER_CORE
        return claim.decisions * (1 + overdue**2) * nearness

    most = min(math.isqrt(len(indexes)) + 1, math.ceil(len(indexes) / cores))
    return sorted(indexes, key=weight, reverse=True)[:most]


def idle_bots_to_stop(idle: Sequence[int], bytes_over: float, bots_over: int) -> int:
    """How many of the idle bots, which take these bytes, must stop to make room. First go first."""
    stopped = 0
    while stopped < len(idle) and (bytes_over > 0 or stopped < bots_over):
        bytes_over -= idle[stopped]
        stopped += 1
    return stopped

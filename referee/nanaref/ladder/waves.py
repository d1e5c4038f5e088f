"""What a ladder plays next, as a pure function of its field."""

from collections.abc import Sequence
from typing import NamedTuple

from nanaref.tournament.tournament import Contender

_MIN_MATCHES_EACH, _MAX_MATCHES_EACH, _GROWTH = 12, 150, 4
_QUICK_SECONDS = 0.5  # for one seat of a match, so about 10 ms a move
_QUICK_GOAL_SHARE, _MIN_QUICK_GOAL = 0.75, 100


class LadderWave(NamedTuple):
    entrants: tuple[int, ...]
    matches: int
    """How many matches each of `entrants` is to have in all when the wave ends."""
    is_interruptible: bool
    """Whether a change in the folder of bots cuts the wave short."""


def next_ladder_wave(field: Sequence[Contender], seats: int, goal: int) -> LadderWave | None:
    """Choose a wave in which the bots with the fewest matches catch up, so newcomers play first.

    A quick bot has most of its matches against other quick bots, before it waits for slow ones.
    """
    quick = [bot for bot in field if bot.seconds_per_match <= _QUICK_SECONDS]
    if len(quick) < len(field):
        quick_goal = max(int(_QUICK_GOAL_SHARE * goal), min(goal, _MIN_QUICK_GOAL))
        min_played = min((bot.played for bot in quick), default=goal)
        if min_played < quick_goal:
            quickest = sorted(field, key=lambda bot: bot.seconds_per_match)[
                : max(seats, len(quick))
            ]
            seated = [bot for bot in field if bot in quickest]
            return _wave(seated, min_played, quick_goal)
    min_played = min(bot.played for bot in field)
    return _wave(field, min_played, goal) if min_played < goal else None


def _wave(bots: Sequence[Contender], min_played: int, goal: int) -> LadderWave:
    matches_each = min(_MAX_MATCHES_EACH, max(_MIN_MATCHES_EACH, _GROWTH * min_played))
    # A quick first wave is never interrupted, so that a stream of uploads leaves nobody unrated.
    is_quick = all(bot.seconds_per_match <= _QUICK_SECONDS for bot in bots)
    return LadderWave(
        entrants=tuple(bot.id for bot in bots),
        matches=min(goal, min_played + matches_each),
        is_interruptible=min_played > 0 or not is_quick,
    )

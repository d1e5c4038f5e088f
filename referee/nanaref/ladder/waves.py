"""What a ladder plays next, as a pure function of its field."""

from collections.abc import Sequence
from typing import NamedTuple

from nanaref.tournament.tournament import Contender

_FIRST_MATCHES, _LONGEST_STAGE, _GROWTH = 12, 150, 4
_QUICK_SECONDS = 0.5  # for one seat of a match, so about 10 ms a move
_SHARE_AMONG_THE_QUICK, _MIN_AMONG_THE_QUICK = 0.75, 100


class LadderWave(NamedTuple):
    entrants: tuple[int, ...]
    matches: int
    """How many each of them is to have by its end."""
    is_interruptible: bool
    """Whether news from the folder cuts it short."""


def next_ladder_wave(field: Sequence[Contender], seats: int, goal: int) -> LadderWave | None:
    """Bring up the bots that are furthest behind, so that a newcomer plays first.

    A quick bot has most of its matches against other quick bots, before it waits for slow ones.
    """
    quick = [bot for bot in field if bot.seconds_per_match <= _QUICK_SECONDS]
    if len(quick) < len(field):
        among_the_quick = max(int(_SHARE_AMONG_THE_QUICK * goal), min(goal, _MIN_AMONG_THE_QUICK))
        fewest = min((bot.played for bot in quick), default=goal)
        if fewest < among_the_quick:
            quickest = sorted(field, key=lambda bot: bot.seconds_per_match)[
                : max(seats, len(quick))
            ]
            seated = [bot for bot in field if bot in quickest]
            return _wave(seated, fewest, among_the_quick)
    fewest = min(bot.played for bot in field)
    return _wave(field, fewest, goal) if fewest < goal else None


def _wave(bots: Sequence[Contender], fewest: int, goal: int) -> LadderWave:
    step = min(_LONGEST_STAGE, max(_FIRST_MATCHES, _GROWTH * fewest))
    # A quick first stage is played out, so that a stream of uploads leaves nobody unrated.
    is_quick = all(bot.seconds_per_match <= _QUICK_SECONDS for bot in bots)
    return LadderWave(
        entrants=tuple(bot.id for bot in bots),
        matches=min(goal, fewest + step),
        is_interruptible=fewest > 0 or not is_quick,
    )

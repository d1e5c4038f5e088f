"""What a ladder plans next, as a pure function of its field and of the matches that are pending."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nanaref.tournament.tournament import Contender

FIRST_MATCHES, _MAX_MATCHES_EACH, _GROWTH = 12, 150, 4
_QUICK_SECONDS = 0.5  # for one seat of a match, so about 10 ms a move
_QUICK_GOAL_SHARE, _MIN_QUICK_GOAL = 0.75, 100


class LadderWave(NamedTuple):
    entrants: tuple[int, ...]
    matches: int
    """How many matches each of `entrants` is then to have in all, pending ones included."""
    priority: int


def next_ladder_wave(
    field: Sequence[Contender], pending: Sequence[tuple[int, ...]], seats: int, goal: int
) -> LadderWave | None:
    """A wave for the bot with the fewest matches, of those that are behind and are not playing.

    A quick bot has most of its matches against other quick bots, before it waits for slow ones.
    """
    quick = [bot for bot in field if bot.seconds_per_match <= _QUICK_SECONDS]
    quick_goal = max(int(_QUICK_GOAL_SHARE * goal), min(goal, _MIN_QUICK_GOAL))
    planned = Counter(id_ for lineup in pending for id_ in lineup)
    if len(quick) < len(field) and (behind := [bot for bot in quick if bot.played < quick_goal]):
        quickest = sorted(field, key=lambda bot: bot.seconds_per_match)[: max(seats, len(quick))]
        seated = {bot.id for bot in quickest}
        # Its matches with a bot that has turned out to be slow must not hold it up.
        playing = {id_ for lineup in pending if seated.issuperset(lineup) for id_ in lineup}
        target, head_start = quick_goal, goal
    else:
        behind = [bot for bot in field if bot.played < goal]
        seated, playing = {bot.id for bot in field}, set(planned)
        target, head_start = goal, 0
    free = [bot for bot in behind if bot.id not in playing]
    if not free:
        return None
    bot = min(free, key=lambda bot: bot.played)
    more = min(target - bot.played, _MAX_MATCHES_EACH, max(FIRST_MATCHES, _GROWTH * bot.played))
    return LadderWave(
        entrants=tuple(each.id for each in field if each.id in seated),
        matches=bot.played + planned[bot.id] + more,
        priority=head_start + goal - bot.played,
    )

"""How many copies of a field run, and how many matches each has in flight, as pure functions.

A copy is a worker with its own process of each bot. Its lanes share one Python, and each bot has
one call at a time. A further copy lifts both bounds, but repeats the starts, the memory and the
calls, which number about the same however few matches a copy has.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nanaref.runner.limits import MAX_IN_FLIGHT, MAX_RUNNING_BOTS
from nanaref_sdk.rules import MAX_SEATS

# What things cost, in seconds of a core. Only their rough proportions matter.
BOT_SECONDS_PER_CALL = 0.0006
REFEREE_SECONDS_PER_CALL = 0.0005
_REFEREE_SECONDS_PER_PACKED_DECISION = 0.0000045
_REFEREE_SECONDS_PER_PLAIN_DECISION = 0.000015
DECISIONS_PER_SEAT = 55
_CALLS_PER_BOT = 200  # to see some matches through, side by side
_SECONDS_TO_START_A_WORKER = 0.4

_SECONDS_FOR_A_BOT = 8.0
SECONDS_FOR_A_CORE = 60.0
"""The most work in flight, which a kill would lose."""
_FIRST_SEATS, _SEATS_PER_DECISION_TIMED = 8, 4
_MIN_MATCHES_TO_RISK = 40


class BotWork(NamedTuple):
    """One bot's part in some matches."""

    seats: float
    seconds_per_match: float
    start_seconds: float = 0.0
    footprint: float = 0.0
    reads_packed: bool = True

    @property
    def referee_seconds(self) -> float:
        """What its decisions cost the referee, apart from the calls."""
        decisions = self.seats * DECISIONS_PER_SEAT
        if self.reads_packed:
            return decisions * _REFEREE_SECONDS_PER_PACKED_DECISION
        return decisions * _REFEREE_SECONDS_PER_PLAIN_DECISION


def calls_per_bot(matches: float, copies: int) -> float:
    """About how many calls a quick bot needs, if it has many seats."""
    return _CALLS_PER_BOT * max(copies, matches / MAX_IN_FLIGHT)


def seconds_to_play(
    work: Sequence[BotWork], matches: float, cores: int, copies: int = 1, running: int = 1
) -> float:
    """About how long so many `copies` take, of which some are `running` already."""
    work = [bot for bot in work if bot.seats]
    thinking = [bot.seats * bot.seconds_per_match for bot in work]
    decisions = DECISIONS_PER_SEAT * sum(bot.seats for bot in work)
    calls = min(decisions, len(work) * calls_per_bot(matches, copies))
    referee = sum(bot.referee_seconds for bot in work) + calls * REFEREE_SECONDS_PER_CALL
    total = sum(thinking) + calls * BOT_SECONDS_PER_CALL + referee
    # Cores that share a copy wait for each other well before either of its bounds is reached.
    bounds = (total / cores, referee / copies, max(thinking, default=0) / copies)
    playing = min(total / copies, math.hypot(*bounds))
    if copies <= running:
        return playing
    starts = [_SECONDS_TO_START_A_WORKER, *(bot.start_seconds for bot in work)]
    return playing + max(*starts, (copies - running) * sum(starts) / cores)


def copies_that_fit(work: Sequence[BotWork], cores: int, memory: float) -> int:
    """At least one, which plays in heats if need be."""
    largest = sorted((bot.footprint for bot in work), reverse=True)[:MAX_RUNNING_BOTS]
    return int(max(1, min(cores, memory // max(1, sum(largest)))))


def best_copies(
    work: Sequence[BotWork], matches: float, cores: int, memory: float, running: int = 1
) -> int:
    """The number of copies that fits and is quickest. Of equals, it is the fewest."""
    choices = range(1, copies_that_fit(work, cores, memory) + 1)
    return min(choices, key=lambda copies: seconds_to_play(work, matches, cores, copies, running))


def shares_of_copies(
    work: Sequence[BotWork], matches: float, cores: int, copies: int, running: int
) -> tuple[float, float]:
    """The share of the matches for a copy that is running, and for one that must start first.

    With those, they end together.
    """
    even = 1 / copies
    if running >= copies or not (playing := seconds_to_play(work, matches, cores, copies, copies)):
        return even, even
    ahead = min(
        1 / running, even * seconds_to_play(work, matches, cores, copies, running) / playing
    )
    return ahead, (1 - running * ahead) / (copies - running)


def bots_that_fit(footprints: Iterable[int], memory: float) -> int:
    """How many of these bots, whichever they are, can run at once. A match's always may."""
    fit = 0
    for footprint in sorted(footprints, reverse=True)[:MAX_RUNNING_BOTS]:
        memory -= footprint
        fit += memory >= 0
    return max(MAX_SEATS, fit)


def seats_in_flight(seconds_per_match: float, decisions_timed: float, cores: int) -> int:
    """The most that one bot has in a copy with so many cores.

    More make larger batches, which are quicker. But a slow bot gets no batches, and should finish
    its matches steadily. And a few decisions say little of a bot's speed.
    """
    by_time = _SECONDS_FOR_A_BOT / max(seconds_per_match, 1e-9)
    by_evidence = _FIRST_SEATS + _SEATS_PER_DECISION_TIMED * decisions_timed
    return max(matches_to_keep_busy(cores), math.floor(min(by_time, by_evidence)))


def matches_to_risk(work: Sequence[BotWork], matches: float) -> int:
    """How many of these matches to begin with, if their results may make the rest needless.

    Their calls cost the same however few they are, so their decisions may as well cost as much.
    """
    deciding = sum(bot.seats * bot.seconds_per_match + bot.referee_seconds for bot in work)
    calling = sum(bot.seats > 0 for bot in work) * _CALLS_PER_BOT * BOT_SECONDS_PER_CALL
    return max(_MIN_MATCHES_TO_RISK, int(matches * calling / deciding) if deciding else 0)


def matches_to_keep_busy(cores: int) -> int:
    """With fewer, they would often all wait for the same bots."""
    return 3 * cores - 2

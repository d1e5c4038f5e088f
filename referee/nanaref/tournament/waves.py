"""What to play next, as a pure function of what has been played.

The round-robin is one wave, or several under a budget. Finals and grades then add waves among the
bots whose place or grade is still open.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nanaref.rating.separation import RISK, RatingGaps, risk_for
from nanaref.rating.updates import Floats, Ints
from nanaref.schedule.finals import weighted_lineups
from nanaref.schedule.round_robin import make_schedule

_FIRST_STAGE = 24
_WAVES = 12
_SMALLEST_WAVE = 24
_LARGEST_GROWTH = 0.25  # of all that has been played, in one wave
_SEATS_IN_A_STAGE = 20_000
_EAGERNESS = 0.4  # 0 would spread a wave evenly over the open bots, and 1 by each one's doubt
_TO_FILL_A_SEAT = 1e-12


@dataclass(frozen=True)
class Targets:
    matches: int
    """For each bot, in the round-robin."""
    is_incremental: bool = False
    """Whether to plan the round-robin a little at a time, because a budget may end it."""
    places: int = 0
    grades: bool = False
    max_further: float = 0
    """Matches in all, after the round-robin."""


@dataclass(frozen=True)
class PlanState:
    """Bots are numbered from 0 here, and all of them may play."""

    seats: int
    meetings: Ints
    """How often each pair has met in the round-robin. The diagonal has each bot's matches."""
    stages: int
    """How many of them this run has planned."""
    further: int
    """The matches that have been played after the round-robin."""
    baselines: Sequence[int]
    gaps: Callable[[], RatingGaps]


class Wave(NamedTuple):
    lineups: Ints
    heats: Ints
    is_further: bool
    description: str


def next_wave(so_far: PlanState, targets: Targets, seed: int) -> Wave | None:
    return _round_robin(so_far, targets, seed) or _further(so_far, targets, seed)


def _round_robin(so_far: PlanState, targets: Targets, seed: int) -> Wave | None:
    played, target = so_far.meetings.diagonal(), targets.matches
    if targets.is_incremental:
        # Larger stages are more even in pairs; smaller ones are quicker to plan.
        largest = math.ceil(_SEATS_IN_A_STAGE / len(played)) + _FIRST_STAGE
        stage = min(_FIRST_STAGE * 2**so_far.stages, largest)
        target = min(target, int(played.min()) + stage)
    needs = np.maximum(0, target - played)
    if not needs.any():
        return None
    schedule = make_schedule(needs.tolist(), so_far.seats, seed, so_far.meetings)
    return Wave(schedule.lineups, schedule.heats, False, schedule.describe())


def _further(so_far: PlanState, targets: Targets, seed: int) -> Wave | None:
    if not (targets.places or targets.grades) or so_far.further >= targets.max_further:
        return None
    gaps = so_far.gaps()
    entrants = [bot for bot in range(len(gaps.lead)) if bot not in so_far.baselines]
    weights = np.zeros(len(gaps.lead))
    if targets.places:
        leaders = sorted(entrants, key=lambda bot: -gaps.lead[bot, 0])[: targets.places]
        weights += _doubts(gaps, leaders, entrants, risk_for(targets.places), _EAGERNESS)
    if targets.grades:
        # Each entrant is owed a grade, and one that is nearly sure is the cheapest to decide.
        weights += _doubts(gaps, so_far.baselines, entrants, RISK, eagerness=0)
    open_bots = np.count_nonzero(weights)
    if not open_bots:
        return None
    # Any seats that are left go to the bots nearest in rating to the one most in doubt.
    distance = np.where(weights > 0, np.inf, np.abs(gaps.lead[weights.argmax()]))
    empty_seats = max(0, so_far.seats - open_bots)
    weights[np.argsort(distance, kind="stable")[:empty_seats]] = _TO_FILL_A_SEAT

    round_robin = int(so_far.meetings.trace()) // so_far.seats
    usual = min(targets.max_further / _WAVES, _LARGEST_GROWTH * (round_robin + so_far.further))
    size = min(math.ceil(max(_SMALLEST_WAVE, usual)), targets.max_further - so_far.further)
    lineups = weighted_lineups(weights, int(size), so_far.seats, seed)
    return Wave(lineups, np.zeros(len(lineups), np.int64), True, f"{open_bots} bots are open")


def _doubts(
    gaps: RatingGaps, some: Sequence[int], others: Sequence[int], risk: float, eagerness: float
) -> Floats:
    """A weight for each bot, by its closest open question between one of `some` and `others`."""
    above = gaps.clearly_above(risk)
    is_asked = np.zeros_like(above)
    is_asked[np.ix_(some, others)] = True
    is_open = (is_asked | is_asked.T) & ~(above | above.T | gaps.are_copies)
    chance = gaps.chance_above
    doubts: Floats = np.where(is_open, np.minimum(chance, chance.T) ** eagerness, 0).max(axis=1)
    return doubts

"""What to play next, as a pure function of what has been played.

The round-robin is one wave, or several under a budget. Finals and grades then add waves among the
bots whose place or grade is still undecided.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nanaref.rating.separation import RISK, RatingGaps, risk_for
from nanaref.rating.updates import Floats, Ints
from nanaref.schedule.finals import weighted_lineups
from nanaref.schedule.heats import MAX_HEAT_SIZE
from nanaref.schedule.round_robin import make_schedule

_FIRST_WAVE_MATCHES_EACH = 24
_TARGET_FURTHER_WAVES = 12
_MIN_FURTHER_WAVE_SIZE = 24
_MAX_GROWTH = 0.25  # of all that has been played, in one wave
_SEATS_PER_WAVE = 20_000
_UNCERTAINTY_EXPONENT = 0.4  # 0 weights all undecided bots equally; 1, in proportion to uncertainty
_FILLER_WEIGHT = 1e-12


@dataclass(frozen=True)
class Targets:
    """What the waves are to achieve: a number of matches, decided places, or decided grades."""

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
    """What has been planned so far. Bots are numbered from 0 here, and all of them may play."""

    seats: int
    meetings: Ints
    """How often each pair has met in the round-robin. The diagonal has each bot's matches."""
    round_robin_waves: int
    """How many waves of the round-robin this run has planned."""
    further: int
    """The matches that have been played after the round-robin."""
    baselines: Sequence[int]
    gaps: Callable[[], RatingGaps]
    bots_at_once: int = MAX_HEAT_SIZE
    """How many fit in memory together."""


class Wave(NamedTuple):
    lineups: Ints
    heats: Ints
    is_further: bool
    undecided_bots: int = 0


def next_wave(state: PlanState, targets: Targets, seed: int) -> Wave | None:
    return _round_robin_wave(state, targets, seed) or _further_wave(state, targets, seed)


def _round_robin_wave(state: PlanState, targets: Targets, seed: int) -> Wave | None:
    played, target = state.meetings.diagonal(), targets.matches
    if targets.is_incremental:
        # Larger waves are more even in pairs; smaller ones are quicker to plan.
        max_matches_each = math.ceil(_SEATS_PER_WAVE / len(played)) + _FIRST_WAVE_MATCHES_EACH
        matches_each = min(_FIRST_WAVE_MATCHES_EACH * 2**state.round_robin_waves, max_matches_each)
        target = min(target, int(played.min()) + matches_each)
    needs = np.maximum(0, target - played)
    if not needs.any():
        return None
    schedule = make_schedule(needs.tolist(), state.seats, seed, state.meetings, state.bots_at_once)
    return Wave(schedule.lineups, schedule.heats, False)


def _further_wave(state: PlanState, targets: Targets, seed: int) -> Wave | None:
    if not (targets.places or targets.grades) or state.further >= targets.max_further:
        return None
    gaps = state.gaps()
    entrants = [bot for bot in range(len(gaps.lead)) if bot not in state.baselines]
    weights = np.zeros(len(gaps.lead))
    if targets.places:
        leaders = sorted(entrants, key=lambda bot: -gaps.lead[bot, 0])[: targets.places]
        weights += _uncertainty_weights(
            gaps, leaders, entrants, risk_for(targets.places), _UNCERTAINTY_EXPONENT
        )
    if targets.grades:
        # Each entrant is owed a grade, and one that is nearly sure is the cheapest to decide.
        weights += _uncertainty_weights(gaps, state.baselines, entrants, RISK, exponent=0)
    undecided_bots = np.count_nonzero(weights)
    if not undecided_bots:
        return None
    # Any seats that are left go to the bots nearest in rating to the most uncertain one.
    distance = np.where(weights > 0, np.inf, np.abs(gaps.lead[weights.argmax()]))
    empty_seats = max(0, state.seats - undecided_bots)
    weights[np.argsort(distance, kind="stable")[:empty_seats]] = _FILLER_WEIGHT

    round_robin = int(state.meetings.trace()) // state.seats
    default_size = min(
        targets.max_further / _TARGET_FURTHER_WAVES, _MAX_GROWTH * (round_robin + state.further)
    )
    size = min(
        math.ceil(max(_MIN_FURTHER_WAVE_SIZE, default_size)), targets.max_further - state.further
    )
    lineups = weighted_lineups(weights, int(size), state.seats, seed)
    return Wave(lineups, np.zeros(len(lineups), np.int64), True, int(undecided_bots))


def _uncertainty_weights(
    gaps: RatingGaps, some: Sequence[int], others: Sequence[int], risk: float, exponent: float
) -> Floats:
    """Weight each bot by its closest undecided comparison between `some` and `others`."""
    above = gaps.clearly_above(risk)
    is_compared = np.zeros_like(above)
    is_compared[np.ix_(some, others)] = True
    is_undecided = (is_compared | is_compared.T) & ~(above | above.T | gaps.are_copies)
    chance = gaps.chance_above
    weights: Floats = np.where(is_undecided, np.minimum(chance, chance.T) ** exponent, 0).max(
        axis=1
    )
    return weights

"""Estimating what a decision cost, by playing its round out on guesses of the hidden cards.

Playouts are noisy, so among many decisions the worst-looking are mostly the unluckiest. Whatever
one set of guesses picks out is therefore measured on a fresh set.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanaref.results.record import MatchRecord
from nanaref.results.replay import own_decisions
from nanaref.runner.parallel import Map
from nanaref.workbench.intervals import Z95
from nanaref_sdk.arrays import Policy, playouts_at, shrewdest
from nanaref_sdk.arrays.playouts import Position
from nanaref_sdk.rules import DISCARD, PASS, Choice, Game, Mode, Play, View, hand_after, hand_with

_GUESSES_TO_FIND, _GUESSES_TO_MEASURE, _GUESSES_TO_CONFIRM = 24, 64, 400
_MAX_CONFIRMED = 24
_SUSPECT_THRESHOLD = 1.0  # in standard errors
_PLAYOUTS_IN_A_PART = 9_000


@dataclass(frozen=True, eq=False)
class ReviewedDecision:
    """One of the bot's decisions in a recorded match, with the choice that it made."""

    record: MatchRecord
    game: Game
    """The game just before the decision, for display. Only `view` is judged."""
    made: Choice

    @property
    def move(self) -> int:
        return len(self.game.moves) + 1

    @property
    def view(self) -> View:
        return self.game.view(self.record.move_time)


class Estimate(NamedTuple):
    mean: float
    variance: float
    """The variance of the mean."""

    @property
    def interval(self) -> list[float]:
        spread = Z95 * math.sqrt(self.variance)
        return [self.mean - spread, self.mean + spread]


class Finding(NamedTuple):
    """A decision, a choice that looks better, and the cost of not making that choice."""

    decision: ReviewedDecision
    better: Choice
    cost: Estimate


class Judgement(NamedTuple):
    """The result of `Evaluator.judge`."""

    suspects: list[Finding]
    """All that looked bad at first. Some then cost nothing or less, so their sum is unbiased."""
    mistakes: list[Finding]
    """The worst suspects whose cost a further measurement confirmed, costliest first."""


def decisions_of(record: MatchRecord, seats: Sequence[int]) -> list[ReviewedDecision]:
    """The decisions of `seats` in which the bot had a real choice."""
    decisions = (
        ReviewedDecision(record, game.copy(), made) for game, made in own_decisions(record, seats)
    )
    return [
        decision
        for decision in decisions
        if len(distinct_choices(decision.view, decision.made)) > 1
    ]


def distinct_choices(view: View, made: Choice) -> list[Choice]:
    """`made`, and then one choice for each other hand that the seat could be left with."""
    possible: list[Choice]
    if view.offered:
        possible = [DISCARD, *range(len(view.hand) + 1)]
    else:
        possible = [*view.legal_plays, PASS] if view.can_pass else [*view.legal_plays]
    by_hand: dict[tuple[int, ...], Choice] = {}
    for choice in (made, *possible):
        by_hand.setdefault(_resulting_hand(view, choice), choice)
    return list(by_hand.values())


def _resulting_hand(view: View, choice: Choice) -> tuple[int, ...]:
    if isinstance(choice, Play):
        return hand_after(view.hand, choice)
    if isinstance(choice, int) and view.offered:
        return hand_with(view.hand, view.offered, choice)
    return view.hand


class Evaluator:
    """Finds costly decisions by playouts, in which every seat follows `policy`."""

    def __init__(
        self,
        rng: random.Random,
        on_progress: Callable[[str, int, int], object],
        policy: Policy = shrewdest,
        map_: Map = map,
    ) -> None:
        """`on_progress` is called with a task's name, the decisions done, and their total."""
        self._rng = rng
        self._on_progress = on_progress
        self._policy = policy
        self._map = map_

    def judge(self, decisions: Sequence[ReviewedDecision]) -> Judgement:
        suspects = self._measure("Measuring", self._find_suspects(decisions), _GUESSES_TO_MEASURE)
        worst = _costliest_first(suspects)[:_MAX_CONFIRMED]
        measured = self._measure("Confirming", worst, _GUESSES_TO_CONFIRM)
        confirmed = [finding for finding in measured if finding.cost.interval[0] > 0]
        return Judgement(suspects, _costliest_first(confirmed))

    def _find_suspects(self, decisions: Sequence[ReviewedDecision]) -> list[Finding]:
        """Try every choice of every decision, and keep those with one that looks better."""
        choices = [distinct_choices(each.view, each.made) for each in decisions]
        tables = self._scores("Judging", decisions, choices, _GUESSES_TO_FIND)
        found = []
        for decision, alternatives, scores in zip(decisions, choices, tables, strict=True):
            best = int(scores.mean(axis=1).argmax())
            cost = _estimate(scores[best] - scores[0])
            if cost.mean > _SUSPECT_THRESHOLD * math.sqrt(cost.variance):
                found.append(Finding(decision, alternatives[best], cost))
        return found

    def _measure(self, task: str, findings: Sequence[Finding], guesses: int) -> list[Finding]:
        decisions = [finding.decision for finding in findings]
        pairs = [[finding.decision.made, finding.better] for finding in findings]
        tables = self._scores(task, decisions, pairs, guesses)
        return [
            finding._replace(cost=_estimate(better - made))
            for finding, (made, better) in zip(findings, tables, strict=True)
        ]

    def _scores(
        self,
        task: str,
        decisions: Sequence[ReviewedDecision],
        choices: list[list[Choice]],
        guesses: int,
    ) -> list[NDArray[np.int64]]:
        """For each decision, an array of scores by choice and guess.

        A score is the points won or, in basic mode, 1 if no penguin is lost.
        """
        parts: list[list[Position]] = []
        playouts = math.inf
        for decision, alternatives in zip(decisions, choices, strict=True):
            if playouts >= _PLAYOUTS_IN_A_PART:
                parts.append([])
                playouts = 0
            parts[-1].append((decision.view, alternatives))
            playouts += guesses * len(alternatives)
        # Each part has its own seed, so the number of jobs changes nothing.
        seeded = [(part, self._rng.getrandbits(64)) for part in parts]
        tables: list[NDArray[np.int64]] = []
        for played in self._map(partial(_play_part, guesses, self._policy), seeded):
            tables += played
            self._on_progress(task, len(tables), len(decisions))
        return [
            np.sign(points) if decision.record.rules.mode is Mode.BASIC else points
            for decision, points in zip(decisions, tables, strict=True)
        ]


def _play_part(
    guesses: int, policy: Policy, seeded: tuple[list[Position], int]
) -> list[NDArray[np.int64]]:
    positions, seed = seeded
    return playouts_at(positions, guesses, random.Random(seed), policy)


def _estimate(differences: NDArray[np.int64]) -> Estimate:
    return Estimate(float(differences.mean()), float(differences.var(ddof=1)) / len(differences))


def _costliest_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.cost.mean)

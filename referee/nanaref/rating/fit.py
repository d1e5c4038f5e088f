"""TrueSkill ratings that do not depend on the order of the matches.

Each iteration rates every match again, with that match's own earlier contribution taken out
(expectation propagation). It ends when no rating moves.
"""

import math
from statistics import NormalDist

import numpy as np

from nanaref.errors import Error
from nanaref.rating import reference
from nanaref.rating.outcomes import Outcomes
from nanaref.rating.reference import BETA, MU, SIGMA
from nanaref.rating.tie_orders import tie_orders
from nanaref.rating.updates import FactorGraphs, Floats, Gaussians, Ints, coupling, normal_tail

_PRIOR = np.array([[1.0], [MU]]) / SIGMA**2
_SPREAD = math.sqrt(2) * BETA  # of the difference between two performances
_MIN_TIE_RATE, _MAX_TIE_RATE = 0.05, 0.9
_MAX_DRAW_MARGIN = _SPREAD * NormalDist().inv_cdf((1 + _MAX_TIE_RATE) / 2)
_TOLERANCE = 2e-5
_MAX_ITERATIONS = 40_000
_ITERATIONS_BETWEEN_CHECKS = 2000
_MAX_STEADY_CHANGE = 0.01  # at a check, a fit that moves more than this is oscillating
# All matches move at once, so updates overshoot. The second is for a fit that still oscillates,
# as one can where a bot has won or lost thousands of matches in a row.
_DAMPINGS = (0.8, 0.2)
_FIRST_NEWTON_ITERATION = 8
_MIN_STEP_SIZE, _STEP_SIZE_GROWTH = 0.02, 1.1
_CHECKED_FOR_A_TABLE, _CHECKED_BY_VERIFY = 12, 200


class NotConverged(Error):
    def __init__(self) -> None:
        super().__init__(
            "The ratings did not converge, so no table was made from them. The matches are safe, "
            "and `nanaref export` prints them. More matches give a new fit: run the tournament "
            "again with a higher --matches."
        )


def tie_rate(tied_pairs: int, pairs: int) -> float:
    """The share of pairs of seats that tied, kept clear of the values that break the model."""
    return min(max((tied_pairs + 1) / (pairs + 4), _MIN_TIE_RATE), _MAX_TIE_RATE)


class Fit:
    """Ratings of bots 0 to `bots - 1`. `lineups` and `ranks` have a row for each match.

    Raises `NotConverged`, so a `Fit` that exists has converged. Only `verify` may ask for one that
    `stops_at_first_check`, as releases up to 0.3 did, since their published tables must verify.
    """

    def __init__(
        self, bots: int, lineups: Ints, ranks: Ints, method: int, stops_at_first_check: bool = False
    ) -> None:
        self._method, self._stops_at_first_check = method, stops_at_first_check
        self._outcomes = outcomes = Outcomes(bots, lineups, ranks)
        tied_pairs, self._pairs = outcomes.tied_pairs()
        self._tie_rate = tie_rate(tied_pairs, self._pairs)
        self._meetings = outcomes.meetings()
        self.iterations = 0
        if not any(self._converge(damping) for damping in _DAMPINGS):
            raise NotConverged
        beliefs = self._beliefs()
        self.mu, self.sigma = _mu(beliefs), _sigma(beliefs)

    def _beliefs(self) -> Gaussians:
        outcomes = self._outcomes
        sums = [outcomes.sum_by_bot(part * outcomes.weights) for part in self._evidence]
        beliefs: Gaussians = _PRIOR + np.array(sums)
        return beliefs

    def _converge(self, damping: float) -> bool:
        """Start from the prior, and iterate until nothing moves. Returns whether that happened."""
        self._evidence: Gaussians = np.zeros((2, *self._outcomes.players.shape))
        self._margin = reference.draw_margin(self._tie_rate)
        self.draw_probability = self._tie_rate
        if not len(self._outcomes):
            return True
        updater = _EvidenceUpdater(self._outcomes, self._method)
        newton = _NewtonStep(self)
        is_centring = True
        beliefs = self._beliefs()
        for iteration in range(1, _MAX_ITERATIONS + 1):
            self.iterations += 1
            before = beliefs
            fresh = updater.evidence(before, self._evidence, self._margin)
            self._evidence += damping * (fresh - self._evidence)
            beliefs = self._beliefs()

            if self._method > 1 and iteration >= _FIRST_NEWTON_ITERATION and not newton.has_stalled:
                self._shift_evidence(newton.shifts(iteration, before, beliefs))
                is_centring = newton.has_stalled
                beliefs = self._beliefs()
            elif is_centring:
                # Results tell only differences, so the mean ends near the prior's. Go there now.
                self._evidence[1] += self._evidence[0] * (MU - _mu(beliefs).mean())
                beliefs = self._beliefs()

            shifts = _mu(beliefs) - _mu(before)
            other_changes = np.abs(_sigma(beliefs) - _sigma(before)).max()
            if self._method > 1:
                other_changes = max(other_changes, self._refit_draws(_mu(beliefs)))
            if max(np.abs(shifts).max(), other_changes) < _TOLERANCE:
                if not is_centring:
                    return True
                is_centring = False  # averaging over ties leaves the true mean a little way off
            if iteration % _ITERATIONS_BETWEEN_CHECKS == 0:
                # The ratings may be drifting all together, which changes nothing in a table.
                change = max(np.ptp(shifts[self._outcomes.players]), other_changes)
                if change < _TOLERANCE or self._stops_at_first_check:
                    return True
                if change > _MAX_STEADY_CHANGE:
                    return False
        return False

    @property
    def went_past_first_check(self) -> bool:
        return self.iterations > _ITERATIONS_BETWEEN_CHECKS

    def _shift_evidence(self, shifts: Floats) -> None:
        """Move each match's evidence as if its bots' ratings had moved by `shifts`."""
        by_seat = shifts[self._outcomes.players]
        self._evidence[1] += np.einsum("abm,bm->am", coupling(self._evidence[0]), by_seat)

    def covariance(self) -> Floats:
        """How the ratings' errors go together. Bots that met mostly each other can all be wrong."""
        players, bots = self._outcomes.players, self._outcomes.bots
        by_outcome = coupling(self._evidence[0]) * self._outcomes.weights
        pairs = players[:, None] * bots + players
        by_pair = np.bincount(pairs.ravel(), by_outcome.ravel(), bots**2).reshape(bots, bots)
        inverse: Floats = np.linalg.inv(np.diag(by_pair.sum(axis=1) + SIGMA**-2) - by_pair)
        return inverse

    def _refit_draws(self, mu: Floats) -> float:
        """Move the draw margin towards the one that gives the ties seen. Returns how far it moved.

        The package's draw probability is for equal players, who tie more often than a mixed field.
        """
        last = self._margin
        first, second = self._outcomes.pairs
        gaps = np.abs(mu[first] - mu[second])
        chances = normal_tail((gaps - last) / _SPREAD) - normal_tail((gaps + last) / _SPREAD)
        expected_rate = max(float(self._meetings @ chances) / self._pairs, 1e-9)
        self._margin = min(_MAX_DRAW_MARGIN, last * self._tie_rate / expected_rate)
        self.draw_probability = 2 * NormalDist().cdf(self._margin / _SPREAD) - 1
        return abs(self._margin - last)

    def check_updates(self) -> None:
        """Raise `Error` unless the `trueskill` package rates some of these matches as we do."""
        if len(self._outcomes):
            sample = self._sample(_CHECKED_FOR_A_TABLE)
            players, ranks = self._outcomes.players[:, sample], self._outcomes.ranks[:, sample]
            reference.check_updates(self.mu[players], ranks, self.draw_probability)

    def disagreement_with_package(self) -> float:
        """The most that the `trueskill` package moves a final mu, by rating some matches again."""
        beliefs = self._beliefs()
        worst = 0.0
        for outcome in self._sample(_CHECKED_BY_VERIFY):
            players = self._outcomes.players[:, outcome]
            ranks = self._outcomes.ranks[:, outcome].tolist()
            cavity = beliefs[:, players] - self._evidence[:, :, outcome]
            total = np.zeros_like(cavity)  # tie orders are averaged by precision, as in the fit
            try:
                for order in map(list, tie_orders(ranks, self._method)):
                    total[:, order] += reference.rate(
                        cavity[:, order], ranks, self.draw_probability
                    )
            except FloatingPointError:
                continue  # an upset too great for the package's arithmetic
            worst = max(worst, float(np.abs(_mu(total) - self.mu[players]).max()))
        return worst

    def _sample(self, size: int) -> Ints:
        return np.unique(np.linspace(0, len(self._outcomes), size, endpoint=False).astype(np.int64))


class _EvidenceUpdater:
    """Rates every outcome once, in each order of its tied seats."""

    def __init__(self, outcomes: Outcomes, method: int) -> None:
        self._players = outcomes.players
        self._orders = outcomes.in_tie_orders(method)
        self._orders_per_seat = np.bincount(self._orders.ravel())
        ranks = outcomes.ranks.take(self._orders)
        self._graphs = FactorGraphs(ranks[1:] == ranks[:-1], BETA)

    def evidence(self, beliefs: Gaussians, last_evidence: Gaussians, margin: float) -> Gaussians:
        """What each outcome says of its bots, given what all the others say."""
        cavity = (beliefs.take(self._players, axis=1) - last_evidence).reshape(2, -1)
        by_order = self._graphs.evidence(cavity.take(self._orders, axis=1), margin)
        totals = [np.bincount(self._orders.ravel(), part.ravel()) for part in by_order]
        means: Gaussians = np.array(totals) / self._orders_per_seat
        return means.reshape(last_evidence.shape)


class _NewtonStep:
    """Newton's method, applied between the iterations.

    Finalists play mostly each other, and would otherwise take a thousand iterations to converge.
    """

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._step_size = 1.0
        self._last_shifts: Floats | None = None

    @property
    def has_stalled(self) -> bool:
        return self._step_size <= _MIN_STEP_SIZE

    def shifts(self, iteration: int, before: Gaussians, after: Gaussians) -> Floats:
        """How far to move each rating, after an iteration that took `before` to `after`."""
        is_a_power_of_two = iteration.bit_count() == 1
        if is_a_power_of_two:
            self._covariance = self._fit.covariance()
        shifts: Floats = self._covariance @ (after[1] - after[0] * _mu(before))
        # It can overshoot where a bot has won or lost nearly all its matches.
        if self._last_shifts is not None and shifts @ self._last_shifts < 0:
            self._step_size /= 2
        else:
            self._step_size = min(1, self._step_size * _STEP_SIZE_GROWTH)
        self._last_shifts = shifts
        return shifts * self._step_size / max(1.0, float(np.abs(shifts).max()))


def _mu(beliefs: Gaussians) -> Floats:
    return np.asarray(beliefs[1] / beliefs[0])


def _sigma(beliefs: Gaussians) -> Floats:
    return np.asarray(beliefs[0] ** -0.5)

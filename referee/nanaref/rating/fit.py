"""TrueSkill ratings that do not depend on the order of the matches.

Every match is rated again and again, each time with its own earlier contribution taken out
(expectation propagation). One such pass over all the matches is a sweep.
"""

import math
from statistics import NormalDist

import numpy as np

from nanaref.rating import package
from nanaref.rating.earlier import Earlier
from nanaref.rating.listings import listings
from nanaref.rating.outcomes import Outcomes
from nanaref.rating.package import BETA, MU, SIGMA
from nanaref.rating.updates import (
    Chains,
    Floats,
    Gaussians,
    normal_tail,
    pulls_by_mean,
    pulls_by_product,
)
from nanaref.rating.updates import Ints as Ints

_PRIOR = np.array([[1.0], [MU]]) / SIGMA**2
_SPREAD = math.sqrt(2) * BETA  # of the difference between two performances
_FEWEST_TIES, _MOST_TIES = 0.05, 0.9
_WIDEST_MARGIN = _SPREAD * NormalDist().inv_cdf((1 + _MOST_TIES) / 2)
_TOLERANCE, _TOLERANCE_OF_AN_ESTIMATE = 2e-5, 1e-3
_MOST_SWEEPS = 2000
_STEP = 0.8  # all matches move at once, and full steps can swing back and forth
_FIRST_LEAP = 8
_SHORTEST_STRIDE, _STRIDE_GROWTH = 0.02, 1.1
_CHECKED_FOR_A_TABLE, _CHECKED_BY_VERIFY = 12, 200


def tie_rate(tied_pairs: int, pairs: int) -> float:
    """The share of pairs of seats that tied, kept clear of the values that break the model."""
    return min(max((tied_pairs + 1) / (pairs + 4), _FEWEST_TIES), _MOST_TIES)


class Fit:
    """Ratings of bots 0 to `bots - 1`. `lineups` and `ranks` have a row for each match.

    With `earlier`, they are an estimate of what its matches and these would give together.
    """

    def __init__(
        self, bots: int, lineups: Ints, ranks: Ints, method: int, earlier: Earlier | None = None
    ) -> None:
        self._method = method
        self._outcomes = outcomes = Outcomes(bots, lineups, ranks)
        self._earlier = (earlier or Earlier.nothing()).for_bots(bots)
        self._earlier_at = self._earlier.mu.copy()
        self._evidence: Gaussians = np.zeros((2, *outcomes.players.shape))
        self._pulls = pulls_by_product if earlier else pulls_by_mean

        tied_pairs, pairs = outcomes.tied_pairs(outcomes.weights)
        self._pairs = pairs + self._earlier.pairs
        self._tie_rate = tie_rate(tied_pairs + self._earlier.tied_pairs, self._pairs)
        self._meetings = outcomes.meetings(outcomes.weights)
        self._margin = package.draw_margin(self._tie_rate)
        self.draw_probability = self._tie_rate

        self.sweeps = self._converge() if len(outcomes) else 0
        beliefs = self._beliefs()
        self.mu, self.sigma = _mu(beliefs), _sigma(beliefs)

    def _beliefs(self) -> Gaussians:
        outcomes = self._outcomes
        own = [outcomes.sum_by_bot(part * outcomes.weights) for part in self._evidence]
        beliefs: Gaussians = _PRIOR + np.array(own) + self._earlier.evidence_at(self._earlier_at)
        return beliefs

    def _converge(self) -> int:
        """Sweep until nothing moves, and return how many sweeps that took."""
        sweeper = _Sweeper(self._outcomes, self._method)
        leaps = _Leaps(self)
        tolerance = _TOLERANCE_OF_AN_ESTIMATE if self._earlier.pairs else _TOLERANCE
        is_centring = True
        beliefs = self._beliefs()
        for sweep in range(1, _MOST_SWEEPS + 1):
            before = beliefs
            fresh = sweeper.evidence(before, self._evidence, self._margin)
            self._evidence += _STEP * (fresh - self._evidence)
            self._earlier_at += _STEP * (_mu(before) - self._earlier_at)
            beliefs = self._beliefs()

            if self._method > 1 and sweep >= _FIRST_LEAP and not leaps.have_given_up:
                self._leap(leaps.shifts(sweep, before, beliefs))
                is_centring = leaps.have_given_up
                beliefs = self._beliefs()
            elif is_centring:
                # Results tell only differences, so the mean ends near the prior's. Go there now.
                shift = MU - _mu(beliefs).mean()
                self._evidence[1] += self._evidence[0] * shift
                self._earlier_at += shift
                beliefs = self._beliefs()

            moved = max(
                np.abs(_mu(beliefs) - _mu(before)).max(),
                np.abs(_sigma(beliefs) - _sigma(before)).max(),
            )
            if self._method > 1:
                moved = max(moved, self._refit_draws(_mu(beliefs)))
            if moved < tolerance:
                if not is_centring:
                    return sweep
                is_centring = False  # averaging over ties leaves it a little way off
        return _MOST_SWEEPS

    def _leap(self, shifts: Floats) -> None:
        """Move each match's evidence as if its bots had shifted so."""
        own = shifts[self._outcomes.players]
        self._evidence[1] += np.einsum("abm,bm->am", self._pulls(self._evidence[0]), own)
        self._earlier_at += shifts

    def _between_bots(self, pulls: Floats) -> Floats:
        """Add up the outcomes' pulls, and the earlier ones, for each two bots."""
        players, bots = self._outcomes.players, self._outcomes.bots
        pairs = players[:, None] * bots + players
        totals = np.bincount(pairs.ravel(), pulls.ravel(), bots**2).reshape(bots, bots)
        return np.asarray(totals + self._earlier.pulls)

    def covariance(self) -> Floats:
        """How the ratings' errors go together. Bots that met mostly each other can all be wrong."""
        pulls = self._between_bots(self._pulls(self._evidence[0]) * self._outcomes.weights)
        inverse: Floats = np.linalg.inv(np.diag(pulls.sum(axis=1) + SIGMA**-2) - pulls)
        return inverse

    def _refit_draws(self, mu: Floats) -> float:
        """Move the draw margin towards the one that gives the ties seen. Returns how far it moved.

        The package's draw probability is for equal players, who tie more often than a mixed field.
        """
        last = self._margin
        ties = self._meetings @ self._chances_to_tie(mu)
        ties += self._earlier.ties_for_a_unit_margin * last
        expected_rate = max(float(ties) / self._pairs, 1e-9)
        self._margin = min(_WIDEST_MARGIN, last * self._tie_rate / expected_rate)
        self.draw_probability = 2 * NormalDist().cdf(self._margin / _SPREAD) - 1
        return abs(self._margin - last)

    def _chances_to_tie(self, mu: Floats) -> Floats:
        """For each pair that met."""
        first, second = self._outcomes.pairs
        gaps, margin = np.abs(mu[first] - mu[second]), self._margin
        return normal_tail((gaps - margin) / _SPREAD) - normal_tail((gaps + margin) / _SPREAD)

    def summary(self, matches: int) -> Earlier:
        """What can stand in for this fit's first so many matches, and for all earlier ones."""
        outcomes, earlier = self._outcomes, self._earlier
        weights = outcomes.weights_of_first(matches)
        own = np.array([outcomes.sum_by_bot(part * weights) for part in self._evidence])
        tied_pairs, pairs = outcomes.tied_pairs(weights)
        ties = float(outcomes.meetings(weights) @ self._chances_to_tie(self.mu))
        return Earlier(
            mu=self.mu,
            evidence=own + earlier.evidence_at(self.mu),
            pulls=self._between_bots(pulls_by_product(self._evidence[0]) * weights),
            pairs=earlier.pairs + pairs,
            tied_pairs=earlier.tied_pairs + tied_pairs,
            ties_for_a_unit_margin=earlier.ties_for_a_unit_margin + ties / self._margin,
        )

    def check_updates(self) -> None:
        """Raise `Error` unless the `trueskill` package rates some of these matches as we do."""
        if len(self._outcomes):
            sample = self._sample(_CHECKED_FOR_A_TABLE)
            players, ranks = self._outcomes.players[:, sample], self._outcomes.ranks[:, sample]
            package.check_updates(self.mu[players], ranks, self.draw_probability)

    def disagreement_with_package(self) -> float:
        """The most that the `trueskill` package moves a final mu, by rating some matches again."""
        beliefs = self._beliefs()
        worst = 0.0
        for outcome in self._sample(_CHECKED_BY_VERIFY):
            players = self._outcomes.players[:, outcome]
            ranks = self._outcomes.ranks[:, outcome].tolist()
            without_it = beliefs[:, players] - self._evidence[:, :, outcome]
            total = np.zeros_like(without_it)  # listings are averaged by precision, as in a sweep
            try:
                for order in map(list, listings(ranks, self._method)):
                    total[:, order] += package.rate(
                        without_it[:, order], ranks, self.draw_probability
                    )
            except FloatingPointError:
                continue  # an upset too great for the package's arithmetic
            worst = max(worst, float(np.abs(_mu(total) - self.mu[players]).max()))
        return worst

    def _sample(self, most: int) -> Ints:
        return np.unique(np.linspace(0, len(self._outcomes), most, endpoint=False).astype(np.int64))


class _Sweeper:
    """Rates every outcome once, in each listing of its tied seats."""

    def __init__(self, outcomes: Outcomes, method: int) -> None:
        self._players = outcomes.players
        self._listed = outcomes.listed(method)
        self._times_listed = np.bincount(self._listed.ravel())
        ranks = outcomes.ranks.take(self._listed)
        self._chains = Chains(ranks[1:] == ranks[:-1], BETA)

    def evidence(self, beliefs: Gaussians, last_evidence: Gaussians, margin: float) -> Gaussians:
        """What each outcome says of its bots, given what all the others say."""
        without_it = (beliefs.take(self._players, axis=1) - last_evidence).reshape(2, -1)
        by_listing = self._chains.evidence(without_it.take(self._listed, axis=1), margin)
        totals = [np.bincount(self._listed.ravel(), part.ravel()) for part in by_listing]
        means: Gaussians = np.array(totals) / self._times_listed
        return means.reshape(last_evidence.shape)


class _Leaps:
    """Steps of Newton's method, between the sweeps.

    Finalists play mostly each other, and would otherwise take a thousand sweeps to settle.
    """

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._stride = 1.0
        self._last_shifts: Floats | None = None

    @property
    def have_given_up(self) -> bool:
        return self._stride <= _SHORTEST_STRIDE

    def shifts(self, sweep: int, before: Gaussians, after: Gaussians) -> Floats:
        """How far to move each rating, after a sweep that changed the beliefs so."""
        is_a_power_of_two = sweep.bit_count() == 1
        if is_a_power_of_two:
            self._covariance = self._fit.covariance()
        shifts: Floats = self._covariance @ (after[1] - after[0] * _mu(before))
        # It can overshoot where a bot has won or lost nearly all its matches.
        if self._last_shifts is not None and shifts @ self._last_shifts < 0:
            self._stride /= 2
        else:
            self._stride = min(1, self._stride * _STRIDE_GROWTH)
        self._last_shifts = shifts
        return shifts * self._stride / max(1.0, float(np.abs(shifts).max()))


def _mu(beliefs: Gaussians) -> Floats:
    return np.asarray(beliefs[1] / beliefs[0])


def _sigma(beliefs: Gaussians) -> Floats:
    return np.asarray(beliefs[0] ** -0.5)

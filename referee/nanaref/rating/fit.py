"""TrueSkill ratings that do not depend on the order of the matches.

Every match is rated again and again, each time with its own earlier contribution taken out
(expectation propagation). This is the only module that imports `trueskill`.
"""

import math
import warnings
from functools import cached_property
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.rating.listings import listings
from nanaref.rating.updates import Chains, Floats, Gaussians, normal_tail

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # its docstrings hold escapes that newer Pythons warn of
    import trueskill

Ints: TypeAlias = NDArray[np.int64]

CENTRE: float = trueskill.MU
_FEWEST_TIES, _MOST_TIES = 0.05, 0.9
_TOLERANCE = 2e-5
_MOST_SWEEPS = 2000
_FIRST_LEAP, _SHORTEST_STRIDE = 8, 0.02
_STEP = 0.8  # all matches move at once, and full steps can swing back and forth


def tie_rate(ranks: Ints) -> float:
    """The share of pairs of seats that tied, kept clear of the values that break the model."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    tied = ranks[:, first] == ranks[:, second]
    return float(np.clip((tied.sum() + 1) / (tied.size + 4), _FEWEST_TIES, _MOST_TIES))


def environment(draw_probability: float) -> Any:
    """A bot's skill does not drift, so tau is 0."""
    return trueskill.TrueSkill(tau=0, draw_probability=draw_probability)


class Fit:
    """Ratings of bots 0 to `bots - 1`. `lineups` and `ranks` have a row for each match."""

    def __init__(self, bots: int, lineups: Ints, ranks: Ints, method: int) -> None:
        self._tie_rate = tie_rate(ranks)
        self._model = environment(self._tie_rate)
        self._bots, self._method = bots, method
        self._group(lineups, ranks)
        self._evidence: Gaussians = np.zeros((2, *self._players.shape))
        self.sweeps = self._converge() if len(lineups) else 0
        self.draw_probability: float = self._model.draw_probability
        beliefs = self._beliefs()
        self.mu: Floats = beliefs[1] / beliefs[0]
        self.sigma: Floats = beliefs[0] ** -0.5

    def _group(self, lineups: Ints, ranks: Ints) -> None:
        """Matches with the same bots in the same finishing order are rated once, with a weight."""
        seats = lineups.shape[1]
        order = np.argsort(ranks, axis=1, kind="stable")
        outcomes = np.hstack([np.take_along_axis(part, order, 1) for part in (lineups, ranks)])
        outcomes, self._weights = np.unique(outcomes, axis=0, return_counts=True)
        self._players = np.ascontiguousarray(outcomes[:, :seats].T)
        self._ranks = np.ascontiguousarray(outcomes[:, seats:].T)

    def _listed(self) -> Ints:
        """A column for each listing of each outcome, of indexes into the flattened players."""
        columns = []
        patterns, pattern_of = np.unique(self._ranks, axis=1, return_inverse=True)
        for number, pattern in enumerate(patterns.T.tolist()):
            outcomes = np.flatnonzero(pattern_of == number)
            for order in listings(pattern, self._method):
                columns.append(np.array(order)[:, None] * len(self._weights) + outcomes)
        return np.hstack(columns)

    def _beliefs(self) -> Gaussians:
        prior = np.array([[1.0], [self._model.mu]]) / self._model.sigma**2
        players = self._players.ravel()
        totals = [
            np.bincount(players, (e * self._weights).ravel(), self._bots) for e in self._evidence
        ]
        beliefs: Gaussians = prior + np.array(totals)
        return beliefs

    def _converge(self) -> int:
        listed = self._listed()
        ranks, places = self._ranks.take(listed), listed.ravel()
        times_listed = np.bincount(places)
        margin = trueskill.calc_draw_margin(self._tie_rate, 2, self._model)
        chains = Chains(ranks[1:] == ranks[:-1], self._model.beta)
        beliefs = self._beliefs()
        is_centring, covariance, stride, last_shifts = True, np.empty(0), 1.0, np.zeros(self._bots)
        for sweep in range(1, _MOST_SWEEPS + 1):
            others = (beliefs[:, self._players] - self._evidence).reshape(2, -1)
            each = chains.evidence(others[:, listed], margin)
            fresh = np.array([np.bincount(places, part.ravel()) / times_listed for part in each])
            self._evidence += _STEP * (fresh.reshape(self._evidence.shape) - self._evidence)

            before, beliefs = beliefs, self._beliefs()
            if self._method > 1 and sweep >= _FIRST_LEAP and stride > _SHORTEST_STRIDE:
                if sweep & (sweep - 1) == 0:
                    covariance = self.covariance()
                shifts = covariance @ (beliefs[1] - beliefs[0] * before[1] / before[0])
                # It can overshoot where a bot has won or lost nearly all its matches.
                stride = stride / 2 if shifts @ last_shifts < 0 else min(1, stride * 1.1)
                last_shifts, is_centring = shifts, stride <= _SHORTEST_STRIDE
                self._leap(shifts * stride / max(1, np.abs(shifts).max()))
                beliefs = self._beliefs()
            elif is_centring:
                # Results tell only differences, so the mean ends near the prior's. Go there now.
                mu = beliefs[1] / beliefs[0]
                self._evidence[1] += self._evidence[0] * (self._model.mu - mu.mean())
                beliefs = self._beliefs()
            moved = np.abs(beliefs[1] / beliefs[0] - before[1] / before[0]).max()
            if self._method > 1:
                last_margin, margin = margin, self._refit_draws(margin, beliefs[1] / beliefs[0])
                moved = max(moved, abs(margin - last_margin))
            if max(moved, np.abs(beliefs[0] ** -0.5 - before[0] ** -0.5).max()) < _TOLERANCE:
                if not is_centring:
                    return sweep
                is_centring = False  # averaging over ties leaves it a little way off
        return _MOST_SWEEPS

    def _leap(self, shifts: Floats) -> None:
        """Move each match's evidence as if its bots had shifted so: a step of Newton's method.

        Finalists play mostly each other, and would otherwise take a thousand sweeps to settle.
        """
        own = shifts[self._players]
        self._evidence[1] += np.einsum("abm,bm->am", self._pulls(), own)

    def _pulls(self) -> Floats:
        """In each outcome, how firmly each two places tie their bots' ratings together."""
        precision, seats = self._evidence[0], len(self._players)
        pulls: Floats = (precision[:, None] + precision) / (2 * (seats - 1))
        pulls[range(seats), range(seats)] = 0
        return pulls

    def covariance(self) -> Floats:
        """Of the ratings. Bots that have played mostly each other can all be wrong together."""
        pairs = self._players[:, None] * self._bots + self._players
        ties = np.bincount(pairs.ravel(), (self._pulls() * self._weights).ravel(), self._bots**2)
        ties = ties.reshape(self._bots, self._bots)
        inverse: Floats = np.linalg.inv(np.diag(ties.sum(axis=1) + self._model.sigma**-2) - ties)
        return inverse

    def _refit_draws(self, margin: float, mu: Floats) -> float:
        """Move the draw margin towards the one at which these ratings give the ties that were seen.

        The package's draw probability is for equal players, who tie more often than a mixed field.
        """
        spread = math.sqrt(2) * self._model.beta
        first, second, shares = self._pairs
        gaps = np.abs(mu[first] - mu[second])
        expected = shares @ (
            normal_tail((gaps - margin) / spread) - normal_tail((gaps + margin) / spread)
        )
        widest = spread * NormalDist().inv_cdf((1 + _MOST_TIES) / 2)
        margin = min(widest, margin * self._tie_rate / max(float(expected), 1e-9))
        self._model.draw_probability = 2 * NormalDist().cdf(margin / spread) - 1
        return margin

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Floats]:
        """Each pair of bots that met, and its share of all meetings."""
        upper, lower = (self._players[rows] for rows in np.triu_indices(len(self._players), 1))
        weights = np.broadcast_to(self._weights, upper.shape).ravel()
        meetings = np.bincount((upper * self._bots + lower).ravel(), weights)
        met = np.flatnonzero(meetings)
        return met // self._bots, met % self._bots, meetings[met] / meetings.sum()

    def disagreement_with_package(self, sample: int = 200) -> float:
        """The most that the `trueskill` package moves a mu, rating some matches again."""
        beliefs = self._beliefs()
        worst = 0.0
        for column in np.unique(
            np.linspace(0, len(self._weights), sample, endpoint=False).astype(int)
        ):
            players = self._players[:, column]
            precision, weighted = beliefs[:, players] - self._evidence[:, :, column]
            priors = [
                trueskill.Rating(w / p, p**-0.5) for p, w in zip(precision, weighted, strict=True)
            ]
            # The listings are averaged as the fit averages them: weighted by precision.
            total, ranks = np.zeros((len(players), 2)), self._ranks[:, column].tolist()
            try:
                for order in listings(ranks, self._method):
                    rated = self._model.rate([(priors[at],) for at in order], ranks)
                    total[list(order)] += [(rating.pi, rating.tau) for (rating,) in rated]
            except FloatingPointError:
                continue  # an upset too great for the package's arithmetic
            mu = total[:, 1] / total[:, 0]
            worst = max(worst, float(np.abs(mu - self.mu[players]).max()))
        return worst

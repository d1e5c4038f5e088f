"""TrueSkill ratings that do not depend on the order of the matches.

Every match is rated again and again, each time with its own earlier contribution taken out
(expectation propagation). This is the only module that imports `trueskill`.
"""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.rating.updates import Chains, Floats, Gaussians

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # its docstrings hold escapes that newer Pythons warn of
    import trueskill

Ints: TypeAlias = NDArray[np.int64]

CENTRE: float = trueskill.MU
_TOLERANCE = 2e-5
_MOST_SWEEPS = 2000
_STEP = 0.8  # all matches move at once, and full steps can swing back and forth


def tie_rate(ranks: Ints) -> float:
    """The share of pairs of seats that tied, kept clear of the values that break the model."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    tied = ranks[:, first] == ranks[:, second]
    return float(np.clip((tied.sum() + 1) / (tied.size + 4), 0.05, 0.9))


def environment(draw_probability: float) -> Any:
    """A bot's skill does not drift, so tau is 0."""
    return trueskill.TrueSkill(tau=0, draw_probability=draw_probability)


class Fit:
    """Ratings of bots 0 to `bots - 1`. `lineups` and `ranks` have a row for each match."""

    def __init__(self, bots: int, lineups: Ints, ranks: Ints) -> None:
        self.draw_probability = tie_rate(ranks)
        self._model = environment(self.draw_probability)
        self._bots = bots
        self._group(lineups, ranks)
        self._evidence: Gaussians = np.zeros((2, *self._players.shape))
        self.sweeps = self._converge() if len(lineups) else 0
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
        # TrueSkill treats tied players unequally by their order, so list them both ways.
        self._ties_reversed = np.argsort(self._ranks * seats - np.arange(seats)[:, None], axis=0)

    def _beliefs(self) -> Gaussians:
        prior = np.array([[1.0], [self._model.mu]]) / self._model.sigma**2
        players = self._players.ravel()
        totals = [
            np.bincount(players, (e * self._weights).ravel(), self._bots) for e in self._evidence
        ]
        beliefs: Gaussians = prior + np.array(totals)
        return beliefs

    def _converge(self) -> int:
        margin = trueskill.calc_draw_margin(self.draw_probability, 2, self._model)
        tied = self._ranks[1:] == self._ranks[:-1]
        as_listed, reversed_ = (Chains(tied, self._model.beta, margin) for _ in range(2))
        swap = self._ties_reversed[None]
        beliefs = self._beliefs()
        is_centring = True
        for sweep in range(1, _MOST_SWEEPS + 1):
            others = beliefs[:, self._players] - self._evidence
            swapped = reversed_.evidence(np.take_along_axis(others, swap, 1))
            fresh = (as_listed.evidence(others) + np.take_along_axis(swapped, swap, 1)) / 2
            self._evidence += _STEP * (fresh - self._evidence)

            before, beliefs = beliefs, self._beliefs()
            # Results tell only differences, so the mean ends near the prior's. Go there at once.
            if is_centring:
                mu = beliefs[1] / beliefs[0]
                self._evidence[1] += self._evidence[0] * (self._model.mu - mu.mean())
                beliefs = self._beliefs()
            moved = np.abs(beliefs[1] / beliefs[0] - before[1] / before[0]).max()
            if max(moved, np.abs(beliefs[0] ** -0.5 - before[0] ** -0.5).max()) < _TOLERANCE:
                if not is_centring:
                    return sweep
                is_centring = False  # averaging over ties leaves it a little way off
        return _MOST_SWEEPS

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
            # The two listings are averaged as the fit averages them: weighted by precision.
            both = np.zeros((len(players), 2))
            try:
                for order in (np.arange(len(players)), self._ties_reversed[:, column]):
                    ranks = self._ranks[:, column].tolist()
                    rated = self._model.rate([(priors[at],) for at in order], ranks)
                    both[order] += [(rating.pi, rating.tau) for (rating,) in rated]
            except FloatingPointError:
                continue  # an upset too great for the package's arithmetic
            mu = both[:, 1] / both[:, 0]
            worst = max(worst, float(np.abs(mu - self.mu[players]).max()))
        return worst

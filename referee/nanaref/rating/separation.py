"""Which bots are clearly better than which, by a test that may be repeated after every wave.

For two bots, it compares "they are equal" with "they differ by a typical amount". If they are
equal, the odds for the second reach 1 / risk with a probability of at most `risk`, however often
the test is repeated (Ville's inequality, on the fit's normal approximation).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.rating.fit import Fit
from nanaref.rating.updates import Floats, Ints, normal_tail

Bools: TypeAlias = NDArray[np.bool_]

RISK = 0.05
_TYPICAL_GAP = 1.0  # in rating, between bots that need telling apart
_MAX_Z_SCORE = 20


@dataclass(frozen=True)
class RatingGaps:
    """Rating differences between bots, and their variances. Bots with the same code have no gap.

    Each array has a row and a column for each bot, unless it is made by `between`.
    """

    lead: Floats
    variance: Floats

    @classmethod
    def of(cls, players: Sequence[int], lineups: Ints, ranks: Ints, method: int) -> Self:
        """Fit these matches. `players` maps each bot to the first bot with the same code."""
        fit = Fit(len(players), np.array(players)[lineups], ranks, method)
        fit.check_updates()
        return cls.from_fit(fit, players)

    @classmethod
    def from_fit(cls, fit: Fit, bots: Sequence[int]) -> Self:
        rows = np.array(bots, np.int64)
        return cls.between(fit, rows[:, None], rows)

    @classmethod
    def between(cls, fit: Fit, first: Sequence[int] | Ints, second: Sequence[int] | Ints) -> Self:
        """The lead of each of `first` over the bot in the same position of `second`."""
        covariance = fit.covariance()
        own = covariance.diagonal()
        variance = own[first] + own[second] - 2 * covariance[first, second]
        return cls(fit.mu[first] - fit.mu[second], variance)

    def reversed(self) -> Self:
        return type(self)(-self.lead, self.variance)

    def among(self, bots: Sequence[int]) -> Self:
        return type(self)(self.lead[np.ix_(bots, bots)], self.variance[np.ix_(bots, bots)])

    @property
    def are_copies(self) -> Bools:
        return self.variance <= 0

    @property
    def chance_above(self) -> Floats:
        deviations = self.lead / np.sqrt(self._safe_variance)
        return normal_tail(-np.clip(deviations, -_MAX_Z_SCORE, _MAX_Z_SCORE))

    def clearly_above(self, risk: float) -> Bools:
        variance = self._safe_variance
        share = _TYPICAL_GAP**2 / (variance + _TYPICAL_GAP**2)
        log_odds = (np.log(1 - share) + share * self.lead**2 / variance) / 2
        clear: Bools = (self.lead > 0) & (log_odds >= -np.log(risk))
        return clear

    @property
    def _safe_variance(self) -> Floats:
        return np.maximum(self.variance, 1e-12)


def bonferroni_above(mu: Floats, sigma: Floats) -> Bools:
    """Whether each bot is clearly above each other, at 95% jointly. Valid only if tested once.

    The 5% is shared among all the pairs (Bonferroni), so a large field needs wider gaps.
    """
    pairs = max(1, len(mu) * (len(mu) - 1) // 2)
    deviations = NormalDist().inv_cdf(1 - RISK / 2 / pairs)
    above: Bools = mu[:, None] - mu > deviations * np.hypot(sigma[:, None], sigma)
    return above


def risk_for(places: int) -> float:
    """The risk for each test of the finals. Each place called decided is a chance to be wrong."""
    return RISK / max(2, places)


def ranges_among(above: Bools, bots: Sequence[int]) -> dict[int, tuple[int, int]]:
    """The best and worst place among `bots` that each of them could hold."""
    among = above[np.ix_(bots, bots)]
    best, worst = 1 + among.sum(axis=0), len(bots) - among.sum(axis=1)
    return {bot: (int(best[at]), int(worst[at])) for at, bot in enumerate(bots)}


def place_ranges(gaps: RatingGaps, bots: Sequence[int], places: int) -> list[tuple[int, int]]:
    """`ranges_among`, using the test for finals that are to decide the top `places`."""
    return list(ranges_among(gaps.clearly_above(risk_for(places)), bots).values())

"""Which bots are clearly better than which, by a test that may be repeated after every wave.

For two bots, it sets "they are equal" against "they differ by an amount of the usual size". If they
are equal, the odds for the second reach 1 / risk with a chance of at most `risk`, however often
they are looked at (Ville's inequality, on the fit's normal approximation).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nanaref.rating.fit import Fit, Ints
from nanaref.rating.updates import Floats, normal_tail

RISK = 0.05
_USUAL_GAP = 1.0  # in rating, between bots that need telling apart


@dataclass(frozen=True)
class Gaps:
    """Each array has a row and a column for each bot. Copies of one code are never apart."""

    lead: Floats
    variance: Floats

    @classmethod
    def of(cls, players: Sequence[int], lineups: Ints, ranks: Ints, method: int) -> Self:
        """`players` has for each bot the first bot with the same code, whose results it shares."""
        player = np.array(players)
        fit = Fit(len(player), player[lineups], ranks, method)
        mu, covariance = fit.mu[player], fit.covariance()[np.ix_(player, player)]
        own = covariance.diagonal()
        return cls(mu[:, None] - mu, own[:, None] + own - 2 * covariance)

    def among(self, bots: Sequence[int]) -> Self:
        return type(self)(self.lead[np.ix_(bots, bots)], self.variance[np.ix_(bots, bots)])

    @property
    def are_copies(self) -> NDArray[np.bool_]:
        return self.variance <= 0

    @property
    def chance_above(self) -> Floats:
        return normal_tail(np.clip(-self.lead / np.sqrt(self._safe_variance), -20, 20))

    def clearly_above(self, risk: float) -> NDArray[np.bool_]:
        variance = self._safe_variance
        share = _USUAL_GAP**2 / (variance + _USUAL_GAP**2)
        log_odds = (np.log(1 - share) + share * self.lead**2 / variance) / 2
        clear: NDArray[np.bool_] = (self.lead > 0) & (log_odds >= -np.log(risk))
        return clear

    @property
    def _safe_variance(self) -> Floats:
        return np.maximum(self.variance, 1e-12)


def risk_for(places: int) -> float:
    """Each place that is called decided is one more chance to be wrong."""
    return RISK / max(2, places)


def place_ranges(gaps: Gaps, bots: Sequence[int], places: int) -> list[tuple[int, int]]:
    """The best and worst place among `bots` that each of them could hold."""
    above = gaps.among(bots).clearly_above(risk_for(places))
    best, worst = 1 + above.sum(axis=0), len(bots) - above.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))

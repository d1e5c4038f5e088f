"""Deciding whether one bot wins more often than another, as soon as the results allow.

Each pair of matches gives a difference of -1, 0 or 1. To test a candidate for their mean, imagine
gamblers who bet fixed shares of their wealth that the differences run above it. If it is the true
mean their game is fair, so the chance that they ever multiply their stake by 40 is at most 2.5%
(Ville's inequality), however often one looks. The interval is the candidates that neither these
gamblers nor their mirror images have refuted.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

_REJECTION_WEALTH = 40
_BET_FRACTIONS = tuple(0.8 / 2**halvings for halvings in range(7))
_BISECTIONS = 30
_MAX_EXPONENT = 50


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUAL = "equal"
    UNDECIDED = "undecided"


@dataclass
class PairedTest:
    """The sequential test. Its counts are of pairs of matches, by which of the two bots won."""

    margin: float
    only_new: int = 0
    only_old: int = 0
    both: int = 0
    neither: int = 0

    def add(self, new_won: bool, old_won: bool) -> None:
        self.only_new += new_won and not old_won
        self.only_old += old_won and not new_won
        self.both += new_won and old_won
        self.neither += not (new_won or old_won)

    @property
    def pairs(self) -> int:
        return self.only_new + self.only_old + self.both + self.neither

    @property
    def win_rates(self) -> tuple[float, float]:
        pairs = self.pairs or 1
        return (self.only_new + self.both) / pairs, (self.only_old + self.both) / pairs

    @property
    def difference(self) -> float:
        return (self.only_new - self.only_old) / (self.pairs or 1)

    @property
    def verdict(self) -> Verdict:
        if self._is_above(0, +1):
            return Verdict.BETTER
        if self._is_above(0, -1):
            return Verdict.WORSE
        if self._is_above(-self.margin, +1) and self._is_above(-self.margin, -1):
            return Verdict.EQUAL
        return Verdict.UNDECIDED

    @property
    def interval(self) -> tuple[float, float]:
        return self._lower_bound(+1), -self._lower_bound(-1)

    def _lower_bound(self, sign: int) -> float:
        low, high = -1.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            if self._is_above(middle, sign):
                low = middle
            else:
                high = middle
        return low

    def _is_above(self, mean: float, sign: int) -> bool:
        """Whether `sign` times the true difference is clearly above `mean`."""
        gains, losses = self.only_new, self.only_old
        if sign < 0:
            gains, losses = losses, gains
        if gains - losses <= mean * self.pairs:
            return False
        log_wealths = (
            losses * math.log1p(-fraction)
            + (self.both + self.neither) * math.log1p(-fraction * mean / (1 + mean))
            + gains * math.log1p(fraction * (1 - mean) / (1 + mean))
            for fraction in _BET_FRACTIONS
        )
        wealths = [math.exp(min(log_wealth, _MAX_EXPONENT)) for log_wealth in log_wealths]
        return sum(wealths) / len(wealths) >= _REJECTION_WEALTH

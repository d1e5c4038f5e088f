"""The scale that the leaderboard draws ratings on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nanaref.rating.standings import Standing

_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 1000)
_MAX_STEPS = 7
_SPARE_SHARE, _MIN_SPARE = 0.02, 0.01
_WITH_NO_RATINGS = (20, 30)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, bots: Sequence[Standing]) -> Self:
        """The axis that just holds these bots' intervals."""
        ends = [end for bot in bots for end in (bot.interval_low, bot.interval_high)]
        known = [end for end in ends if end is not None] or _WITH_NO_RATINGS
        spare = (max(known) - min(known)) * _SPARE_SHARE + _MIN_SPARE
        low, high = min(known) - spare, max(known) + spare
        return cls(low, high, next(step for step in _STEPS if high - low <= _MAX_STEPS * step))

    @property
    def ticks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step), math.floor(self.high / self.step)
        return [number * self.step for number in range(first, last + 1)]

    def at(self, rating: float) -> str:
        """How far along a rating lies, as a CSS length."""
        return f"{(rating - self.low) / (self.high - self.low):.2%}"

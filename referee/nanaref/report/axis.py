"""The scale that the leaderboard draws ratings on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nanaref.rating.standings import Standing

_TICK_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 1000)
_MAX_INTERVALS = 7
_PADDING_SHARE, _MIN_PADDING = 0.02, 0.01
_DEFAULT_RANGE = (20, 30)


@dataclass(frozen=True)
class Axis:
    """A range of ratings, with the distance between its ticks."""

    low: float
    high: float
    step: float

    @classmethod
    def around(cls, bots: Sequence[Standing]) -> Self:
        """The smallest axis that holds these bots' intervals, with a little padding."""
        ends = [end for bot in bots for end in (bot.interval_low, bot.interval_high)]
        known = [end for end in ends if end is not None] or _DEFAULT_RANGE
        padding = (max(known) - min(known)) * _PADDING_SHARE + _MIN_PADDING
        low, high = min(known) - padding, max(known) + padding
        return cls(
            low, high, next(step for step in _TICK_STEPS if high - low <= _MAX_INTERVALS * step)
        )

    @property
    def ticks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step), math.floor(self.high / self.step)
        return [number * self.step for number in range(first, last + 1)]

    def at(self, rating: float) -> str:
        """A rating's position along the axis, as a CSS percentage."""
        return f"{(rating - self.low) / (self.high - self.low):.2%}"

"""How many seats one process of a bot can hold within its limits.

A bot may keep memory, processes, threads and files for each seat that it has been asked in, until
that match ends. So it is asked only in as many of its oldest matches as fit.
"""

import math

from nanaref.runner.limits import MAX_IN_FLIGHT, Usage
from nanaref_sdk.rules import MAX_SEATS

NO_LIMIT = MAX_IN_FLIGHT * MAX_SEATS
_SHARE_TO_FILL = 0.7  # of what its first seat leaves: the rest is for state that grows later
_UNTIL_MEASURED = 2
_CUT = 4


def seats_that_fit(first: Usage, peak: Usage, peak_seats: int, spare_memory: float = 1) -> int:
    """`first` is with one seat, and covers imports and models. All growth is put down to seats.

    `spare_memory` is what the machine can give its matches, as a share of the bot's limit.
    """
    if peak_seats < 2:
        return _UNTIL_MEASURED
    spare = Usage(*(max(0, 1 - share) for share in first))
    spare = spare._replace(memory=min(spare.memory, spare_memory))
    fits = [
        _SHARE_TO_FILL * left * (peak_seats - 1) / (most - base)
        for left, base, most in zip(spare, first, peak, strict=True)
        if most > base
    ]
    return 1 + int(min([NO_LIMIT, *fits]))


def ceiling_after_overflow(held: int, finished: int) -> int:
    """For a process that passed a limit with `held` seats, after finishing with others.

    If it had come through as many seats twice over, the cause is a leak and not their number.
    """
    return max(1, held // _CUT) if finished < 2 * held else NO_LIMIT


class SeatLimit:
    """One bot's, in one worker. What it has learnt outlasts a restart."""

    def __init__(self) -> None:
        self.seats = _UNTIL_MEASURED
        self._first: Usage | None = None
        self._peak, self._peak_seats = Usage(), 1
        self._spare_memory = math.inf
        self._ceiling = NO_LIMIT

    def measure(self, seats: int, usage: Usage) -> None:
        """Count its usage with so many seats. Peaks count, since a process gives little back."""
        if self._first is None:
            self._first, seats = usage, 1
        self._peak = Usage(*map(max, self._peak, usage))
        self._peak_seats = max(self._peak_seats, seats)
        self._update()

    def share_memory(self, spare: float) -> None:
        """Say what the machine can give its matches, as a share of the bot's limit."""
        self._spare_memory = spare
        self._update()

    def overflow(self, held: int, finished: int) -> None:
        self._ceiling = min(self._ceiling, ceiling_after_overflow(held, finished))
        self._update()

    def pardon(self) -> None:
        """Forget the overflows, now that one match alone has explained them."""
        self._ceiling = NO_LIMIT
        self._update()

    def _update(self) -> None:
        fit = seats_that_fit(
            self._first or Usage(), self._peak, self._peak_seats, self._spare_memory
        )
        self.seats = min(fit, self._ceiling)

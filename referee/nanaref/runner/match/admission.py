"""How many seats one process of a bot has the memory to hold.

A bot keeps state for each seat that it has been asked in, until that match ends. So a match is
let in only when all its bots have room for it, and no bot is asked in it until then.
"""

import itertools
import math
from collections.abc import Collection, Mapping

from nanaref.runner.limits import MAX_IN_FLIGHT
from nanaref_sdk.array_views import Bools
from nanaref_sdk.rules import MAX_SEATS

NO_LIMIT = MAX_IN_FLIGHT * MAX_SEATS
_SHARE_TO_FILL = 0.7  # of what its first seat leaves: the rest is for state that grows later
_UNTIL_MEASURED = 2
_CUT = 4


class ConcurrencyLimit:
    """One bot's, in one worker. What it has learnt outlasts a restart."""

    def __init__(self, limit: int) -> None:
        """`limit` is the memory that the bot may use, in bytes."""
        self.taken: dict[int, int] = {}
        """The matches that have been let in: the bot's seats in each, by row."""
        self.seats_taken = 0
        self.machine_share = math.inf
        """The bytes that the machine can spare for its matches, whatever its limit allows."""
        self.is_unlimited = False
        self._capacity = NO_LIMIT  # until the bot has started
        self._limit = limit
        self._with_one_seat: int | None = None
        self._most_memory = 0
        self._most_seats = 1
        self._ceiling = NO_LIMIT

    @property
    def capacity(self) -> int:
        return NO_LIMIT if self.is_unlimited else self._capacity

    def fits(self, row: int, seats: int) -> bool:
        """Whether the match may be let in. One alone always may."""
        return row in self.taken or not self.taken or self.seats_taken + seats <= self.capacity

    def take(self, row: int, seats: int) -> None:
        if row not in self.taken:
            self.taken[row] = seats
            self.seats_taken += seats

    def free(self, row: int) -> None:
        self.seats_taken -= self.taken.pop(row, 0)

    @property
    def is_full(self) -> bool:
        return self.seats_taken >= self.capacity

    @property
    def is_overfull(self) -> bool:
        return self.seats_taken > self.capacity and len(self.taken) > 1

    def measure(self, seats: int, memory: int) -> None:
        """Count the memory that its process uses while it holds so many seats.

        The first figure covers its imports and models. All growth after that is put down to the
        seats. Peaks are compared, since a process seldom gives memory back.
        """
        if self._with_one_seat is None:
            self._with_one_seat = memory
            seats = 1
        self._most_memory = max(self._most_memory, memory)
        self._most_seats = max(self._most_seats, seats)
        self.resize()

    def overflow(self, held: int, finished: int) -> None:
        """Count a process that passed the limit with `held` seats, after finishing with others.

        If it had come through as many seats twice over, the cause is a leak and not their number.
        """
        if finished < 2 * held:
            self._ceiling = max(1, min(self._ceiling, held // _CUT))
            self.resize()

    def pardon(self) -> None:
        """Forget the overflows, now that one match alone has explained them."""
        self._ceiling = NO_LIMIT
        self.resize()

    def resize(self) -> None:
        """Work out the capacity from all that is known."""
        fit = _UNTIL_MEASURED
        if self._with_one_seat is not None and self._most_seats > 1:
            per_seat = (self._most_memory - self._with_one_seat) / (self._most_seats - 1)
            spare = min(self.machine_share, max(0, self._limit - self._with_one_seat))
            fit = 1 + int(_SHARE_TO_FILL * spare / max(1, per_seat))
        self._capacity = min(fit, self._ceiling)


class Admission:
    """Lets matches in, oldest first, as their bots have room."""

    def __init__(self, is_paused: Bools) -> None:
        """It keeps `is_paused` true for the rows that are outside."""
        self._is_paused = is_paused
        self._needs: dict[int, Mapping[ConcurrencyLimit, int]] = {}
        self._arrived: dict[int, int] = {}
        self._arrivals = itertools.count()
        self._outside: set[int] = set()

    def arrive(self, row: int, needs: Mapping[ConcurrencyLimit, int]) -> None:
        """Take on a new match, which needs so many seats in each room."""
        self._needs[row] = needs
        self._arrived[row] = next(self._arrivals)
        self._pause(row)

    def leave(self, row: int) -> None:
        for concurrency in self._needs.pop(row):
            concurrency.free(row)
        del self._arrived[row]
        self._outside.discard(row)

    def resume_paused(self) -> None:
        waiting = sorted(self._outside, key=self._arrived.__getitem__)
        for row in waiting:
            if all(concurrency.fits(row, seats) for concurrency, seats in self._needs[row].items()):
                self._admit(row)
        # Matches that were turned out keep their other seats, and could wait for each other.
        if waiting and len(self._outside) == len(self._needs):
            self._admit(waiting[0])

    def pause_newest(self, concurrency: ConcurrencyLimit, held: Collection[int]) -> None:
        """Pause the newest matches of an overfull room. Those that its bot holds must go on."""
        for row in sorted(
            concurrency.taken.keys() - held, key=self._arrived.__getitem__, reverse=True
        ):
            if not concurrency.is_overfull:
                return
            concurrency.free(row)
            self._pause(row)

    def _admit(self, row: int) -> None:
        for concurrency, seats in self._needs[row].items():
            concurrency.take(row, seats)
        self._outside.remove(row)
        self._is_paused[row] = False

    def _pause(self, row: int) -> None:
        self._outside.add(row)
        self._is_paused[row] = True

"""How many decisions to put in a bot's next call."""

from nanaref.runner.limits import Limits

LARGEST_BATCH = 2000
_LARGEST_PLAIN_BATCH = 300  # each has a whole history, and more would not stay in a core's cache
_MEMORY_IN_DECISIONS = 2000
_FIRST_PENALTY, _PENALTY_GROWTH = 50, 8


class RecentMean:
    """A mean over about the last `memory` items."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._total = 0.0
        self.items = 0.0

    def add(self, total: float, items: float) -> None:
        kept = self._memory / (self._memory + items)
        self._total = self._total * kept + total
        self.items = self.items * kept + items

    @property
    def value(self) -> float:
        return self._total / max(1.0, self.items)


class BatchSizer:
    """A batch is as many decisions as the bot can answer in one time slice.

    A bot must not get extra time by thinking about a whole batch and answering little of it. So a
    slow bot is asked one decision at a time. So is a bot whose batch failed or was mostly left
    unanswered (a strike), for a spell that grows with each strike.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits, self._seconds = limits, limits.time_slice
        self._mean = RecentMean(_MEMORY_IN_DECISIONS)
        self._size, self._largest = 1, LARGEST_BATCH
        self._strikes = 0
        self._singles_owed = 0

    @property
    def batch_size(self) -> int:
        return 1 if self._singles_owed else self._size

    def record(self, asked: int, answered: int, seconds: float) -> None:
        """Count a call. One that failed has answered nothing."""
        self._mean.add(seconds, answered)
        self._singles_owed = max(0, self._singles_owed - answered)
        slowest = max(self._mean.value, seconds / max(1, answered), 1e-9)
        fits = int(self._seconds / slowest) if answered else 1
        self._size = max(1, min(fits, 4 * self._size, self._largest))
        # It has had a long look at the unanswered decisions, and will be asked them again.
        if answered < asked > 1 and (not answered or seconds > self._limits.call_time / 4):
            self._singles_owed = _FIRST_PENALTY * _PENALTY_GROWTH**self._strikes
            self._strikes += 1

    def expect_plain_messages(self) -> None:
        self._largest = _LARGEST_PLAIN_BATCH

    def allow_long_calls(self) -> None:
        """For a bot that answers a batch in one go, and may take longer than a slice over one."""
        self._seconds = self._limits.move_time / 5

    def charge(self, seconds: float) -> None:
        """Count time in which the bot was awake for something other than a decision."""
        self._mean.add(seconds, 0)

    def pardon(self) -> None:
        """The last failed batch is explained: one of its decisions has failed alone."""
        self._strikes = max(0, self._strikes - 1)
        self._singles_owed = 0

"""How many decisions to put in a bot's next call."""

from nanaref.runner.limits import Limits

LARGEST_BATCH = 2000
_MEMORY_IN_DECISIONS = 2000
_QUICKEST_DECISION = 1e-9  # a coarse clock can read zero
_GROWTH = 4
_LONG_LOOK = 1 / 4  # of the time for a call
_LONG_CALL = 1 / 5  # of the move time
_FIRST_PENALTY = 50
_PENALTY_GROWTH = 8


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
    slow bot is asked one decision at a time. So is a bot whose batch failed, drew on a time bank
    or was mostly left unanswered (a strike), for a spell that grows with each strike.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seconds = limits.time_slice
        self._long_call = _LONG_CALL * limits.move_time
        self._per_decision = RecentMean(_MEMORY_IN_DECISIONS)
        self._per_call = limits.time_slice
        """The most that a call itself can cost, going by the calls so far."""
        self._size = 1
        self._strikes = 0
        self._singles_owed = 0

    @property
    def batch_size(self) -> int:
        return 1 if self._singles_owed else self._size

    def record(self, asked: int, answered: int, seconds: float, has_drawn: bool = False) -> None:
        """Count a call that was answered, at least in part. `seconds` leaves out any load."""
        # Were a slow wire taken for slow decisions, batches would never grow to share its cost.
        surely_deciding = min(seconds, self._limits.time_slice) if answered < asked else 0
        self._per_call = min(self._per_call, max(0, seconds - surely_deciding))
        deciding = seconds - self._per_call
        self._per_decision.add(deciding, answered)
        likely = max(self._per_decision.value, deciding / answered, _QUICKEST_DECISION)
        # If that was all thought after all, a bot that ignores the slice must still be in time.
        at_worst = max(seconds / answered, _QUICKEST_DECISION)
        fits = int(min(self._seconds / likely, self._long_call / at_worst))
        self._size = max(1, min(fits, _GROWTH * self._size, LARGEST_BATCH))
        self._singles_owed = max(0, self._singles_owed - answered)
        # It may have had a long look at what it will be asked again, or spent another seat's bank.
        has_looked = answered < asked and seconds > _LONG_LOOK * self._limits.call_time
        if has_looked or (has_drawn and asked > 1):
            self._strike()

    def record_failure(self, asked: int) -> None:
        """Count a call that failed. Its time says nothing of what the bot's decisions take."""
        self._size = 1
        if asked > 1:
            self._strike()

    def allow_long_calls(self) -> None:
        """Let a batch take longer than a slice, for a bot that answers it in one go."""
        self._seconds = self._long_call

    def charge(self, seconds: float) -> None:
        """Count time in which the bot was awake for something other than a decision."""
        self._per_decision.add(seconds, 0)

    def pardon(self) -> None:
        """Take back the last strike, since one of that batch's decisions has failed alone."""
        self._strikes = max(0, self._strikes - 1)
        self._singles_owed = 0

    def _strike(self) -> None:
        self._singles_owed = _FIRST_PENALTY * _PENALTY_GROWTH**self._strikes
        self._strikes += 1

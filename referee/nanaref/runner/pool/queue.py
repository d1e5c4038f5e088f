"""The matches that wait for a worker."""

import math
from collections import deque
from collections.abc import Iterable

from nanaref.runner.spec import MatchSpec


class MatchQueue:
    """Matches go out in order, except that a heat goes to one worker while there are enough."""

    def __init__(
        self, specs: Iterable[MatchSpec], count: int | None = None, may_stop_early: bool = False
    ) -> None:
        self.may_stop_early = may_stop_early
        """Whether the first few results may make the rest needless."""
        self.count = count
        """How many are left, if that is known."""
        self.is_closed = False
        self.abandon_at = math.inf
        """When to give up the matches that have been handed out, by `time.monotonic()`."""
        self._source = iter(specs)
        self._upcoming = next(self._source, None)
        self._taken: dict[object, deque[MatchSpec]] = {}
        self._general: deque[MatchSpec] = deque()

    def peek(self, worker: object) -> MatchSpec | None:
        queue = self._queue_for(worker)
        return queue[0] if queue else None

    def pop(self, worker: object) -> MatchSpec:
        if self.count is not None:
            self.count -= 1
        return self._queue_for(worker).popleft()

    def put_back(self, specs: Iterable[MatchSpec]) -> None:
        if self.is_closed:
            return
        for spec in sorted(specs, key=lambda spec: -spec.id):
            self._general.appendleft(spec)
            if self.count is not None:
                self.count += 1

    def close(self, abandon_at: float = math.inf) -> None:
        """Hand out no more."""
        self.is_closed = True
        self.abandon_at = abandon_at
        self.count = 0
        self._upcoming = None
        self._taken.clear()
        self._general.clear()

    def _queue_for(self, worker: object) -> deque[MatchSpec]:
        if queue := self._general or self._taken.get(worker):
            return queue
        if self._upcoming is None:
            return max(self._taken.values(), key=len, default=self._general)
        heat = self._upcoming.heat
        queue = self._taken.setdefault(worker, deque()) if heat else self._general
        while self._upcoming and self._upcoming.heat == heat and (heat or not queue):
            queue.append(self._upcoming)
            self._upcoming = next(self._source, None)
        return queue

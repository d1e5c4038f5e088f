"""The matches that wait for a worker."""

import math
from collections import deque
from collections.abc import Iterable

from nanaref.runner.spec import MatchSpec


class MatchQueue:
    """Matches go out in order, except that a heat goes to one worker while there are enough."""

    def __init__(
        self,
        specs: Iterable[MatchSpec],
        count: int,
        may_stop_early: bool = False,
        may_be_closed: bool = False,
    ) -> None:
        self.count = count
        """How many are left."""
        self.may_stop_early = may_stop_early
        """Whether the first few results may make the rest needless."""
        self.may_be_cut_short = may_stop_early or may_be_closed
        """If so, matches that are in flight may be wasted or waited for, so they should be few."""
        self.is_closed = False
        self.abandon_at = math.inf
        """When to give up the matches that have been handed out, by `time.monotonic()`."""
        self._source = iter(specs)
        self._upcoming = next(self._source, None)
        self._heats: dict[object, deque[MatchSpec]] = {}
        """What is left of the heat that each worker has taken."""
        self._general: deque[MatchSpec] = deque()

    def peek(self, worker: object) -> MatchSpec | None:
        queue = self._queue_for(worker)
        return queue[0] if queue else None

    def pop(self, worker: object) -> MatchSpec:
        self.count -= 1
        return self._queue_for(worker).popleft()

    def put_back(self, specs: Iterable[MatchSpec]) -> None:
        """These go out next, to any worker."""
        if self.is_closed:
            return
        for spec in sorted(specs, key=lambda spec: spec.id, reverse=True):
            self._general.appendleft(spec)
            self.count += 1

    def close(self, abandon_at: float = math.inf) -> None:
        """Hand out no more."""
        self.is_closed = True
        self.abandon_at = abandon_at
        self.count = 0
        self._upcoming = None
        self._heats.clear()
        self._general.clear()

    def _queue_for(self, worker: object) -> deque[MatchSpec]:
        if self._general:
            return self._general
        if self._heats.get(worker):
            return self._heats[worker]
        if self._upcoming is None:  # so it helps with the longest heat
            return max(self._heats.values(), key=len, default=self._general)
        heat = self._upcoming.heat
        if not heat:
            self._draw_into(self._general)
            return self._general
        self._heats[worker] = deque()
        while self._upcoming and self._upcoming.heat == heat:
            self._draw_into(self._heats[worker])
        return self._heats[worker]

    def _draw_into(self, queue: deque[MatchSpec]) -> None:
        assert self._upcoming
        queue.append(self._upcoming)
        self._upcoming = next(self._source, None)

"""The matches that wait for a worker."""

import math
from collections import deque
from collections.abc import Iterable

from nanaref.runner.spec import MatchSpec


class MatchQueue:
    """Matches go out by priority, and then in the order in which they were submitted."""

    def __init__(self) -> None:
        self.count = 0
        """How many are left."""
        self.may_stop_early = False
        """Whether the first few results may make the rest needless."""
        self.may_be_cut_short = False
        """If so, matches that are in flight may be wasted or waited for, so they should be few."""
        self.is_closed = False
        self.abandon_at = math.inf
        """When to give up the matches that have been handed out, by `time.monotonic()`."""
        self._groups: list[_SubmittedGroup] = []

    def submit(self, specs: Iterable[MatchSpec], count: int, priority: int = 0) -> None:
        if not self.is_closed:
            self._groups.append(_SubmittedGroup(specs, priority))
            self._groups.sort(key=lambda group: -group.priority)
            self.count += count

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
            self._groups[0].for_anyone.appendleft(spec)
            self.count += 1

    def close(self, abandon_at: float = math.inf) -> None:
        """Hand out no more."""
        self.is_closed = True
        self.abandon_at = abandon_at
        self.count = 0
        self._groups.clear()

    def _queue_for(self, worker: object) -> deque[MatchSpec]:
        return next(filter(None, (group.queue_for(worker) for group in self._groups)), deque())


class _SubmittedGroup:
    """Its matches go out in order, except that a heat goes to one worker while there are enough."""

    def __init__(self, specs: Iterable[MatchSpec], priority: int) -> None:
        self.priority = priority
        self.for_anyone: deque[MatchSpec] = deque()
        self._source = iter(specs)
        self._upcoming = next(self._source, None)
        self._heats: dict[object, deque[MatchSpec]] = {}
        """What is left of the heat that each worker has taken."""

    def queue_for(self, worker: object) -> deque[MatchSpec]:
        if self.for_anyone:
            return self.for_anyone
        if self._heats.get(worker):
            return self._heats[worker]
        if self._upcoming is None:  # so it helps with the longest heat
            return max(self._heats.values(), key=len, default=self.for_anyone)
        heat = self._upcoming.heat
        if not heat:
            self._draw_into(self.for_anyone)
            return self.for_anyone
        self._heats[worker] = deque()
        while self._upcoming and self._upcoming.heat == heat:
            self._draw_into(self._heats[worker])
        return self._heats[worker]

    def _draw_into(self, queue: deque[MatchSpec]) -> None:
        assert self._upcoming
        queue.append(self._upcoming)
        self._upcoming = next(self._source, None)

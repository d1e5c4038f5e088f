"""The matches that wait for a worker."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, islice
from typing import Final, Literal, TypeAlias

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.spec import MatchSpec

FULL: Final = "full"
Obstacle: TypeAlias = Snapshot | Literal["full"] | None
_SAMPLE_SIZE = 256
_MAX_OVERTAKEN = 2000


class MatchQueue:
    """Matches go out by priority, and then in the order in which they were submitted."""

    def __init__(self) -> None:
        self._groups: list[_SubmittedGroup] = []

    @property
    def count(self) -> int:
        """How many are left."""
        return sum(group.count for group in self._groups)

    def seats(self) -> dict[Snapshot, float]:
        """About how many seats each bot has, going by the first matches of each submission."""
        seats: dict[Snapshot, float] = defaultdict(float)
        for group in self._groups:
            for bot, share in group.seats_per_match.items():
                seats[bot] += share * group.count
        return seats

    def submit(self, specs: Iterable[MatchSpec], count: int, priority: int = 0) -> None:
        self._groups.append(_SubmittedGroup(specs, count, priority))
        self._groups.sort(key=lambda group: -group.priority)

    def take(
        self, worker: object, obstacle: Callable[[MatchSpec, int], Obstacle]
    ) -> Iterator[tuple[MatchSpec, int]]:
        """Hand out each match that has no obstacle, with its priority."""
        for group in self._groups:
            is_full = yield from group.take(worker, obstacle)
            if is_full:  # what has a lower priority would keep it so
                break
        self._groups = [group for group in self._groups if group.count]

    def put_back(self, specs: Iterable[MatchSpec]) -> None:
        """These go out next, to any worker."""
        if in_order := sorted(specs, key=lambda spec: spec.id):
            priority = self._groups[0].priority if self._groups else 0
            self._groups.insert(0, _SubmittedGroup(in_order, len(in_order), priority))

    def remove_bot(self, bot: Snapshot) -> None:
        """Drop its matches."""
        groups, self._groups = self._groups, []
        for group in groups:
            kept = [spec for spec in group.all() if bot not in spec.bots]
            self.submit(kept, len(kept), group.priority)


class _SubmittedGroup:
    """Its matches go out in order, but for two things.

    A heat goes to one worker while there are enough, and a match that waits for a bot is overtaken.
    """

    def __init__(self, specs: Iterable[MatchSpec], count: int, priority: int) -> None:
        self.count, self.priority = count, priority
        source = iter(specs)
        sample = list(islice(source, _SAMPLE_SIZE))
        seats = Counter(bot for spec in sample for bot in spec.bots)
        self.seats_per_match = {bot: times / len(sample) for bot, times in seats.items()}
        self._source = chain(sample, source)
        self._upcoming = next(self._source, None)
        self._for_anyone: deque[MatchSpec] = deque()
        self._heats: dict[object, deque[MatchSpec]] = {}
        """What is left of the heat that each worker has taken."""
        self._waiting_for: dict[Snapshot, deque[MatchSpec]] = defaultdict(deque)

    def all(self) -> list[MatchSpec]:
        drawn = [*self._waiting_for.values(), self._for_anyone, *self._heats.values()]
        return list(chain(*drawn, filter(None, [self._upcoming]), self._source))

    def take(
        self, worker: object, obstacle: Callable[[MatchSpec, int], Obstacle]
    ) -> Generator[tuple[MatchSpec, int], None, bool]:
        """Returns whether the worker is full."""
        overtaken = sum(map(len, self._waiting_for.values()))
        # First those that were overtaken, as far as their bots now have room, and then the rest.
        for bot in [*self._waiting_for, None]:
            while queue := self._waiting_for[bot] if bot else self._next_for(worker):
                found = obstacle(queue[0], self.priority)
                if isinstance(found, str):
                    return True
                if found is None:
                    self.count -= 1
                    yield queue.popleft(), self.priority
                elif found == bot or (not bot and overtaken >= _MAX_OVERTAKEN):
                    break
                else:
                    overtaken += not bot
                    self._waiting_for[found].append(queue.popleft())
        return False

    def _next_for(self, worker: object) -> deque[MatchSpec]:
        if self._for_anyone:
            return self._for_anyone
        if self._heats.get(worker):
            return self._heats[worker]
        if self._upcoming is None:  # so it helps with the longest heat
            return max(self._heats.values(), key=len, default=self._for_anyone)
        heat = self._upcoming.heat
        if not heat:
            self._draw_into(self._for_anyone)
            return self._for_anyone
        self._heats[worker] = deque()
        while self._upcoming and self._upcoming.heat == heat:
            self._draw_into(self._heats[worker])
        return self._heats[worker]

    def _draw_into(self, queue: deque[MatchSpec]) -> None:
        assert self._upcoming
        queue.append(self._upcoming)
        self._upcoming = next(self._source, None)

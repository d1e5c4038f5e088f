"""Following a store as it grows."""

from collections.abc import Iterator

from nanaref.results.model import Result, State
from nanaref.results.store import Store


class NewResults:
    """Gives each result once. Matches end out of order, so the last id read would not do."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._planned = 0
        self._pending: set[int] = set()

    def read(self) -> Iterator[Result]:
        """The results that have been stored since the last call. Take them all."""
        planned_before, pending_before = self._planned, self._pending
        self._planned = self._store.planned
        self._pending = {planned.id for planned in self._store.plan(State.PENDING)}
        settled = pending_before - self._pending
        for result in self._store.results(after=min(settled, default=planned_before + 1) - 1):
            is_new = result.id > planned_before or result.id in settled
            if is_new and result.id <= self._planned and result.id not in self._pending:
                yield result

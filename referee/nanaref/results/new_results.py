"""Reading a growing store's results incrementally."""

from collections.abc import Iterator

from nanaref.results.model import Result, State
from nanaref.results.store import Store


class NewResults:
    """Yields each result once. Matches end out of order, so tracking the last id is not enough."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._planned = 0
        self._pending: set[int] = set()

    def read(self) -> Iterator[Result]:
        """Yield the results stored since the last call. The caller must exhaust the iterator."""
        planned_before, pending_before = self._planned, self._pending
        self._planned = self._store.planned
        self._pending = {planned.id for planned in self._store.plan(State.PENDING)}
        settled = pending_before - self._pending
        for result in self._store.results(after=min(settled, default=planned_before + 1) - 1):
            is_new = result.id > planned_before or result.id in settled
            if is_new and result.id <= self._planned and result.id not in self._pending:
                yield result

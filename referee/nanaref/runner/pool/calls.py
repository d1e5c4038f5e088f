"""Calling several workers at once."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.pool.worker import Worker, WorkerLost
from nanaref.runner.pool.workers import Workers

T = TypeVar("T")

_MOMENT = 0.25  # seconds


class Calls(Generic[T]):
    """One call at a time to each worker, all workers at once."""

    def __init__(self, workers: Workers) -> None:
        self.busy: set[Worker] = set()
        self._workers = workers
        self._threads: list[threading.Thread] = []
        self._replies: SimpleQueue[tuple[Worker, T | Exception]] = SimpleQueue()

    def send(self, worker: Worker, bots: Iterable[Snapshot], call: Callable[[], T]) -> None:
        """Make a call on a thread of its own, once the worker has these bots' files."""

        def run() -> None:
            try:
                worker.supply(bots)
                self._replies.put((worker, call()))
            except Exception as error:
                self._replies.put((worker, error))

        self.busy.add(worker)
        self._threads = [*filter(threading.Thread.is_alive, self._threads)]
        self._threads.append(threading.Thread(target=run, daemon=True))
        self._threads[-1].start()

    def wait_for_all(self) -> None:
        """Leave every worker free for a call of another kind. The replies are kept."""
        for thread in self._threads:
            while thread.is_alive():
                thread.join(_MOMENT)

    def replies(self) -> Iterator[tuple[Worker, T | None]]:
        """The replies that come within a moment. A lost worker's is None."""
        try:
            waiting = [self._replies.get(timeout=_MOMENT)]
        except Empty:
            return
        waiting += [self._replies.get() for _ in range(self._replies.qsize())]
        for worker, reply in waiting:
            self.busy.remove(worker)
            if isinstance(reply, WorkerLost):
                self._workers.dismiss(worker)
                yield worker, None
            elif isinstance(reply, Exception):
                raise reply
            else:
                yield worker, reply

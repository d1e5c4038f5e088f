"""The workers that play a run's matches."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from nanaref.errors import Error
from nanaref.runner.limits import Limits
from nanaref.runner.pool.machine import memory_for_bots
from nanaref.runner.pool.worker import LocalWorker, Worker
from nanaref.runner.process.workspace import Workspace

_MAX_LOSSES = 3  # for each job, with no match finished in between
CLOSED = "The bots were stopped while they were still in use."


class Machine(NamedTuple):
    """Workers that share their cores and memory."""

    workers: Sequence[Worker]
    memory: float
    """In bytes, for bots."""


class Workers(Protocol):
    is_one_machine: bool

    def machines(self) -> Sequence[Machine]:
        """Those at work now. They may come and go."""

    def dismiss(self, worker: Worker) -> None:
        """Forget a worker that was lost. Several calls may each find that it was."""

    def note_progress(self) -> None:
        """A match has finished, so whatever killed workers before does not stop all play."""

    def close(self) -> None:
        """End them all. Another thread that is still calling them gets an `Error`."""


class LocalWorkers:
    is_one_machine = True

    def __init__(self, limits: Limits, workspace: Workspace, jobs: int) -> None:
        self._memory = memory_for_bots()
        self._start = partial(LocalWorker, limits, workspace.path)
        self._workers = [self._start() for _ in range(jobs)]
        self._losses = 0
        self._is_closed = False
        self._replacing = threading.Lock()

    def machines(self) -> Sequence[Machine]:
        if self._is_closed:
            raise Error(CLOSED)
        return [Machine(self._workers, self._memory)]

    def dismiss(self, worker: Worker) -> None:
        assert isinstance(worker, LocalWorker)
        with self._replacing:
            if self._is_closed:
                raise Error(CLOSED)
            if worker not in self._workers:
                return
            worker.close()
            self._workers[self._workers.index(worker)] = self._start()
        self._losses += 1
        if self._losses > _MAX_LOSSES * len(self._workers):
            raise Error(
                "The referee's worker processes keep being killed: the machine may be out of "
                "memory, or an unconfined bot may be killing them. Try fewer --jobs, or a sandbox."
            )

    def note_progress(self) -> None:
        self._losses = 0

    def close(self) -> None:
        with self._replacing:
            self._is_closed = True
        for worker in self._workers:
            worker.dismiss()
        for worker in self._workers:
            worker.close()

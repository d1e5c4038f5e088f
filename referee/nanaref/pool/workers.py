"""The workers that play a run's matches."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from nanaref.errors import Error
from nanaref.pool.machine import usable_memory
from nanaref.pool.worker import LocalWorker, Worker
from nanaref.process.limits import Limits
from nanaref.process.workspace import Workspace

_MOST_LOSSES = 3


class Workers(Protocol):
    memory_per_worker: float
    is_one_machine: bool

    def current(self) -> Sequence[Worker]:
        """Those at work now. They may come and go."""

    def dismiss(self, worker: Worker) -> None:
        """Forget a worker that was lost."""

    def close(self) -> None: ...


class LocalWorkers:
    is_one_machine = True

    def __init__(self, limits: Limits, workspace: Workspace, jobs: int) -> None:
        self.memory_per_worker = usable_memory() / jobs
        self._start = partial(LocalWorker, limits, workspace.path)
        self._workers = [self._start() for _ in range(jobs)]
        self._losses = 0

    def current(self) -> Sequence[Worker]:
        return self._workers

    def dismiss(self, worker: Worker) -> None:
        assert isinstance(worker, LocalWorker)
        worker.close()
        self._losses += 1
        if self._losses > _MOST_LOSSES:
            raise Error(
                "The referee's worker processes keep being killed: the machine may be out of "
                "memory, or an unconfined bot may be killing them. Try fewer --jobs, or a sandbox."
            )
        self._workers[self._workers.index(worker)] = self._start()

    def close(self) -> None:
        for worker in self._workers:
            worker.dismiss()
        for worker in self._workers:
            worker.close()

"""Running the referee's own computations on several cores, in the runner's worker processes.

multiprocessing would import the script of a caller of the API again.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeAlias

from nanaref.runner.limits import Limits
from nanaref.runner.pool.machine import usable_cores
from nanaref.runner.pool.worker import Worker
from nanaref.runner.pool.workers import LocalWorkers
from nanaref.runner.process.workspace import Workspace
from nanaref.settings.declarations import SandboxPolicy

Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextlib.contextmanager
def parallel_map(jobs: int | None) -> Iterator[Map]:
    """A `map` with so many processes, or one for each core. Its arguments must pickle."""
    jobs = min(jobs or usable_cores(), usable_cores())
    if jobs == 1:
        yield map
        return
    idle: SimpleQueue[Worker] = SimpleQueue()

    def call(function: Callable[[Any], Any], item: Any) -> Any:
        worker = idle.get()
        try:
            return worker.call(_apply, function, item)
        finally:
            idle.put(worker)

    with contextlib.ExitStack() as stack:
        workspace = stack.enter_context(Workspace())
        workers = LocalWorkers(Limits(sandbox=SandboxPolicy.OFF), workspace, jobs)  # it has no bots
        stack.callback(workers.close)
        threads = ThreadPoolExecutor(jobs)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        for worker in workers.machines()[0].workers:
            idle.put(worker)
        yield lambda function, items: threads.map(lambda item: call(function, item), items)


def _apply(loop: object, function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)

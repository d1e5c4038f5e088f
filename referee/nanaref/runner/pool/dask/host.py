"""What runs inside a Dask worker: it keeps one run's loops between that run's tasks.

A task takes the run's key and bytes, and returns a pickled reply, which may be an error.
"""

import io
import pickle
import tarfile
import threading
import time
from collections.abc import Callable

from nanaref.errors import Error
from nanaref.runner.limits import Limits
from nanaref.runner.pool.worker import LocalWorker, WorkerLost
from nanaref.runner.process.workspace import Workspace

# A coordinator that was killed says nothing, so a long silence has to mean the end.
_ABANDONED_AFTER = 60.0


class _HostedRun:
    def __init__(self, limits: Limits, slots: int) -> None:
        self.workspace = Workspace()
        self.workers = [LocalWorker(limits, self.workspace.path) for _ in range(slots)]
        self.in_use = [threading.Lock() for _ in range(slots)]
        self.last_heard = time.monotonic()


_runs: dict[str, _HostedRun] = {}


def open_loops(key: str, request: bytes) -> bytes:
    """Replies with the core of each slot."""
    if key not in _runs:
        _runs[key] = _HostedRun(*pickle.loads(request))
        threading.Thread(target=_close_when_abandoned, args=(key,), daemon=True).start()
    return pickle.dumps([worker.core for worker in _runs[key].workers])


def unpack(key: str, archive: bytes) -> bytes:
    def extract(run: _HostedRun) -> None:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            # A snapshot's links were checked when it was taken.
            tar.extraction_filter = lambda member, _: member
            tar.extractall(run.workspace.snapshots)

    return _reply(key, extract)


def relay(key: str, request: bytes) -> bytes:
    slot, function, args, kwargs = pickle.loads(request)

    def call(run: _HostedRun) -> object:
        with run.in_use[slot]:
            return run.workers[slot].call(function, *args, **kwargs)

    return _reply(key, call)


def close(key: str) -> None:
    if run := _runs.pop(key, None):
        for worker in run.workers:
            worker.close()
        run.workspace.close()


def _reply(key: str, work: Callable[[_HostedRun], object]) -> bytes:
    run = _runs.get(key)
    if run is None:  # the Dask worker was restarted
        return pickle.dumps(WorkerLost())
    try:
        return pickle.dumps(work(run))
    except Error as error:
        return pickle.dumps(error)
    except OSError as error:
        return pickle.dumps(Error(f"A worker cannot store a bot: {error}."))
    finally:
        run.last_heard = time.monotonic()


def _close_when_abandoned(key: str) -> None:
    while run := _runs.get(key):
        is_silent = time.monotonic() - run.last_heard > _ABANDONED_AFTER
        if is_silent and not any(lock.locked() for lock in run.in_use):
            close(key)
        time.sleep(1)

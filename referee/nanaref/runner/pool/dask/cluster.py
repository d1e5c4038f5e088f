"""Workers on a Dask cluster. Each Dask worker is a machine, with a core for each thread.

A step of a loop is a task pinned to its Dask worker. There `host.py` hands it to the same kind of
process that plays matches locally.
"""

import contextlib
import importlib.metadata
import io
import logging
import pickle
import secrets
import tarfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Concatenate, ParamSpec, TypeVar

from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput, Error
from nanaref.progress import OnNote
from nanaref.runner.limits import Limits
from nanaref.runner.match.loop import MatchLoop
from nanaref.runner.pool.dask import host as on_host
from nanaref.runner.pool.machine import memory_for_bots, usable_cores
from nanaref.runner.pool.worker import Worker, WorkerLost
from nanaref.runner.pool.workers import CLOSED, Machine
from nanaref.runner.process.workspace import Workspace
from nanaref.version import __version__

P = ParamSpec("P")
T = TypeVar("T")

_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 10
_NO_WORKERS_SECONDS = 120
_LOOK_EVERY = 1.0
_SAME_VERSIONS = "Give every machine the same versions of Python, Dask and nanaref."


@dataclass(eq=False)
class _Host:
    """One Dask worker, and the snapshots that it has been sent."""

    address: str
    machine: str
    memory: float = 0.0
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    supplied: set[str] = field(default_factory=set)
    supplying: threading.Lock = field(default_factory=threading.Lock)


@dataclass(eq=False)
class _RemoteWorker:
    cluster: "DaskWorkers"
    host: _Host
    slot: int
    core: int

    def __str__(self) -> str:
        return f"the worker {self.host.address}"

    def supply(self, bots: Iterable[Snapshot]) -> None:
        with self.host.supplying:
            for files_hash in {bot.files_hash for bot in bots} - self.host.supplied:
                archive = io.BytesIO()
                with tarfile.open(fileobj=archive, mode="w") as tar:
                    tar.add(self.cluster.workspace.snapshots / files_hash, files_hash)
                self.cluster.run(self.host, on_host.unpack, archive.getvalue())
                self.host.supplied.add(files_hash)

    def call(
        self, function: Callable[Concatenate[MatchLoop, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        # As bytes, or Dask would walk every spec looking for tasks.
        request = pickle.dumps((self.slot, function, args, kwargs))
        reply: T = self.cluster.run(self.host, on_host.relay, request)
        return reply


class DaskWorkers:
    is_one_machine = False

    def __init__(self, address: str, limits: Limits, workspace: Workspace, note: OnNote) -> None:
        self.workspace = workspace
        self._address = address
        self._limits = limits
        self._note = note
        self._client = _connect(address)
        self._workers: list[_RemoteWorker] = []
        self._cores: dict[str, int] = {}
        self._refused: set[str] = set()
        self._sandbox_lines: set[str] = set()
        self._next_look = 0.0
        self._is_closed = False
        try:
            self._wait_for_workers(_FIRST_WORKER_SECONDS, is_strict=True)
        except BaseException:
            self.close()
            raise

    def machines(self) -> Sequence[Machine]:
        if self._is_closed:
            raise Error(CLOSED)
        if not self._workers:
            self._note(f"The cluster has no workers. Waiting {_NO_WORKERS_SECONDS} s for one.")
            self._wait_for_workers(_NO_WORKERS_SECONDS, is_strict=False)
        elif time.monotonic() > self._next_look:
            self._recruit(is_strict=False)
        by_host = groupby(self._workers, key=lambda worker: worker.host)
        return [Machine(list(workers), host.memory) for host, workers in by_host]

    def dismiss(self, worker: Worker) -> None:
        assert isinstance(worker, _RemoteWorker)
        if self._is_closed:
            raise Error(CLOSED)
        if worker not in self._workers:
            return
        self._workers.remove(worker)
        if all(other.host is not worker.host for other in self._workers):
            self._note(f"Lost the worker {worker.host.address}. Others will play its matches.")

    def note_progress(self) -> None:
        """A cluster may lose any number of workers."""

    def close(self) -> None:
        self._is_closed = True
        for address, key in {(w.host.address, w.host.key) for w in self._workers}:
            with contextlib.suppress(Exception):  # a host that is not reached cleans up by itself
                self._client.run(on_host.close, key, workers=[address], callback_timeout=10)
        self._client.close()

    def run(self, host: _Host, task: Callable[[str, bytes], bytes], request: bytes) -> Any:
        """Run one of `on_host`'s tasks on a host."""
        try:
            future = self._client.submit(
                task, host.key, request, workers=[host.address], pure=False, priority=1
            )
            fetched = _fetch(future)
            while not wait([fetched], _LOOK_EVERY).done:
                if host.address not in self._client.nthreads():
                    future.cancel()
                    raise WorkerLost
            encoded = fetched.result()
        except Exception as error:
            if _is_a_loss(error):
                raise WorkerLost from error
            raise Error(f"A task failed on {host.address}: {error!r}. {_SAME_VERSIONS}") from None
        reply = pickle.loads(encoded)
        if isinstance(reply, Error):
            raise reply
        return reply

    def _wait_for_workers(self, seconds: float, is_strict: bool) -> None:
        deadline = time.monotonic() + seconds
        self._recruit(is_strict)
        while not self._workers:
            if time.monotonic() > deadline:
                raise Error(
                    f"The cluster at {self._address} has no workers that can play. "
                    f"Start one with: dask worker {self._address} --nthreads 1\n"
                    "The scheduler needs nanaref installed too."
                )
            time.sleep(0.25)
            self._recruit(is_strict)

    def _recruit(self, is_strict: bool) -> None:
        """Take on the Dask workers that are new. If `is_strict`, an unfit one is an error."""
        try:
            threads = self._client.nthreads(callback_timeout=30)
        except Exception as error:
            raise Error(
                f"The scheduler at {self._address} has stopped answering ({error}). "
                "Start it again, and repeat the command."
            ) from None
        known = {worker.host.address for worker in self._workers} | self._refused
        for address in sorted(threads.keys() - known):
            try:
                self._greet(address, threads[address])
            except (WorkerLost, OSError):
                continue  # it is on its way in or out
            except Error as error:
                if is_strict:
                    raise Error(f"The worker {address}: {error}") from None
                self._refused.add(address)
                self._note(f"Not using the worker {address}: {error}")
        self._next_look = time.monotonic() + _LOOK_EVERY

    def _greet(self, address: str, threads: int) -> None:
        machine = address.rpartition(":")[0]
        if self._room_on(machine) < 1:
            return

        def ask(function: Callable[..., Any], *args: object) -> Any:
            answers = self._client.run(function, *args, workers=[address], on_error="return")
            answer = answers[address]
            if isinstance(answer, OSError):
                raise answer
            return answer

        version = ask(importlib.metadata.version, "nanaref")
        if version != __version__:
            found = f"nanaref {version}" if isinstance(version, str) else "no nanaref"
            raise Error(
                f"it has {found}, and this is nanaref {__version__}. "
                "Install the same version on every worker."
            )
        host = _Host(address, machine)
        cores = max(ask(usable_cores), self._cores.get(machine, 1))
        self._cores[machine] = cores
        slots = min(threads, self._room_on(machine))
        claimed = self.run(host, on_host.open_loops, pickle.dumps((self._limits, slots)))
        workers = [_RemoteWorker(self, host, slot, core) for slot, core in enumerate(claimed)]
        line = workers[0].call(MatchLoop.sandbox_line)
        if line not in self._sandbox_lines:
            self._sandbox_lines.add(line)
            self._note(line)
        host.memory = ask(memory_for_bots) * slots / cores
        self._workers += workers

    def _room_on(self, machine: str) -> int:
        """How many more jobs to put there. Bots that outnumbered its cores would wait for one."""
        there = sum(worker.host.machine == machine for worker in self._workers)
        room = self._cores.get(machine, 1) - there
        jobs = self._limits.jobs
        return min(room, jobs - len(self._workers)) if jobs else room


def _is_a_loss(error: Exception) -> bool:
    """Whether the worker or the way to it has gone, as against a task that raised."""
    from distributed import KilledWorker

    return isinstance(error, WorkerLost | KilledWorker | CancelledError | OSError)


def _fetch(future: Any) -> Future[bytes]:
    """Wait for a task's result on a thread, so that the caller can watch its worker meanwhile.

    A worker can die between finishing a task and handing over the result. Dask then waits for
    ever, and its own time-out leaves a traceback on the terminal.
    """
    fetched: Future[bytes] = Future()

    def fetch() -> None:
        try:
            fetched.set_result(future.result())
        except Exception as error:
            fetched.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    return fetched


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput(
            "--scheduler needs Dask. Install nanaref with its extra: pip install '.[cluster]' in "
            "its folder."
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="distributed")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError) as error:
        raise BadInput(f"--scheduler {address} is not like tcp://HOST:8786 ({error}).") from None
    except OSError:
        raise Error(
            f"No Dask scheduler answers at {address}. Check the address, or start one with: "
            "dask scheduler"
        ) from None

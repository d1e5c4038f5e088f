"""A loop in a process of its own, which cleans up after its bots however its parent ends."""

import contextlib
import ctypes
import gc
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, Protocol, TypeVar

import psutil

from nanaref.entries.snapshot import Snapshot
from nanaref.errors import Error
from nanaref.runner.limits import Limits
from nanaref.runner.pool.machine import claim_core
from nanaref.runner.process.workspace import Workspace

if TYPE_CHECKING:
    from nanaref.runner.match.loop import MatchLoop

P = ParamSpec("P")
T = TypeVar("T")

_PR_SET_CHILD_SUBREAPER = 36
_USUAL_ENVIRONMENT = {
    "GRPC_VERBOSITY": "NONE",
    "OPENBLAS_NUM_THREADS": "1",
    # Or glibc hands the memory of each large array back to the kernel, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}


class WorkerLost(Error):
    """A worker died. Its matches are no bot's fault, and can be played again."""

    def __str__(self) -> str:
        return (
            "A worker process was killed. If the machine is short of memory, free some and retry."
        )


class Worker(Protocol):
    """A loop somewhere else. Its methods block, and raise `WorkerLost` if it dies."""

    def supply(self, bots: Iterable[Snapshot]) -> None:
        """Make sure that it has these bots' files."""

    def call(
        self, function: Callable[Concatenate["MatchLoop", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


class LocalWorker:
    def __init__(self, limits: Limits, workspace: Path) -> None:
        ours, theirs = socket.socketpair()
        watched, lifeline = os.pipe()
        self._lifeline = os.fdopen(lifeline, "wb")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(watched)],
                pass_fds=(theirs.fileno(), watched),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=_USUAL_ENVIRONMENT | os.environ,
                # Away from the terminal: Ctrl-C is for the parent, and bots must not reach it.
                start_new_session=True,
            )
        os.close(watched)
        self._pipe = Connection(ours.detach())
        self._pipe.send((limits, workspace))

    def supply(self, bots: Iterable[Snapshot]) -> None:
        """It shares the workspace, so it has every bot's files already."""

    def call(
        self, function: Callable[Concatenate["MatchLoop", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `function(loop, ...)` in the worker."""
        try:
            self._pipe.send((function, args, kwargs))
            reply: T | Error = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerLost from error
        if isinstance(reply, Error):
            raise reply
        return reply

    def dismiss(self) -> None:
        """Have it end its bots and exit, without waiting for that."""
        self._lifeline.close()

    def close(self) -> None:
        self.dismiss()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if self._process.returncode:  # it had no chance to end its bots
            for pid in psutil.pids():
                with contextlib.suppress(OSError):
                    if pid and os.getsid(pid) == self._process.pid:
                        os.kill(pid, signal.SIGKILL)


def _serve(pipe: Connection, lifeline: int) -> NoReturn:
    claim_core()  # before any thread exists, since each inherits it
    _set_resource_limits()
    limits, path = pipe.recv()
    workspace = Workspace(path)

    def leave_with_parent() -> None:
        os.read(lifeline, 1)
        # The main thread must not start a bot again while they are being killed.
        sys.addaudithook(_hold_launches)
        _kill_descendants()
        workspace.close()
        os._exit(0)

    leaving = threading.Thread(target=leave_with_parent)
    leaving.start()
    with contextlib.suppress(EOFError, OSError):
        _answer_calls(pipe, limits, workspace)
    leaving.join()
    os._exit(1)


def _answer_calls(pipe: Connection, limits: Limits, workspace: Workspace) -> None:
    gc.set_threshold(50_000)  # imports and matches make many objects and hardly any cycles
    from nanaref.runner.match.loop import MatchLoop

    loop = None
    gc.freeze()
    while True:
        function, args, kwargs = pipe.recv()
        reply: Any
        try:
            if loop is None:
                loop = MatchLoop(limits, workspace)
                _adopt_orphans()
            reply = function(loop, *args, **kwargs)
        except Error as error:
            reply = error
        except OSError as error:
            reply = Error(f"Bots cannot be run: {error}. Free some space or use fewer --jobs.")
        except Exception:
            reply = Error(f"This is a bug in nanaref:\n{traceback.format_exc()}")
        pipe.send(reply)


def _adopt_orphans() -> None:
    """Keep what a bot starts and abandons among this process's descendants."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _set_resource_limits() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    files, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(files, min(most_files, 1024)), most_files))


def _hold_launches(event: str, arguments: object) -> None:
    if event == "subprocess.Popen":
        threading.Event().wait()


def _kill_descendants() -> None:
    for _ in range(100):
        descendants = psutil.Process().children(recursive=True)
        if not descendants:
            return
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.05)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, FileNotFoundError):  # the parent has gone already
        _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))

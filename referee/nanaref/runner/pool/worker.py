"""A loop in a process of its own, which cleans up after its bots however its parent ends.

Calls go to it on its standard input, and replies come back on its standard output. The end of its
input tells it that the parent has gone, or wants it gone.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Concatenate, NoReturn, ParamSpec, Protocol, TypeVar

import psutil

from nanaref.entries.snapshot import Snapshot
from nanaref.errors import Error
from nanaref.runner.limits import Limits
from nanaref.runner.match.loop import MatchLoop
from nanaref.runner.process.clock import BACKGROUND_THREAD
from nanaref.runner.process.system import system
from nanaref.runner.process.workspace import Workspace, new_user_id, remove_user_files
from nanaref.runner.spawning import spawn_worker

P = ParamSpec("P")
T = TypeVar("T")

_READY = b"nanaref worker\n"  # whatever its Python prints as it starts comes before this
_LENGTH_BYTES = 8
_SECONDS_TO_LEAVE = 10
_SWITCH_SECONDS = 0.0003  # how long a reply may wait for another lane's Python, on a bot's clock
_SECONDS_DEAF_TO_CTRL_C = 0.25  # on Windows it cannot end a wait
_MAX_ROUNDS_OF_KILLING = 100


class WorkerLost(Error):
    """A worker died. Its matches are no bot's fault, and can be played again."""

    def __str__(self) -> str:
        return (
            "A worker process was killed. If the machine is short of memory, free some and retry."
        )


class Worker(Protocol):
    """A loop somewhere else. Its methods block, and raise `WorkerLost` if it dies."""

    core: int
    """A machine has a worker for each core. One that is not in use lends its core to the others."""

    def supply(self, bots: Iterable[Snapshot]) -> None:
        """Make sure that it has these bots' files."""

    def call(
        self, function: Callable[Concatenate[MatchLoop, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


class LocalWorker:
    def __init__(self, limits: Limits, workspace: Path) -> None:
        """Its process starts with its first call."""
        self._workspace = workspace
        self._user = new_user_id()
        self._claim = contextlib.ExitStack()
        self.core = system.claim_core(self._claim)
        self._process: subprocess.Popen[bytes] | None = None
        self._is_dismissed = False
        self._starting = threading.Lock()
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        self._unsent: list[object] = [(str(workspace), self._user), limits]

    def supply(self, bots: Iterable[Snapshot]) -> None:
        """It shares the workspace, so it has every bot's files already."""

    def call(
        self, function: Callable[Concatenate[MatchLoop, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `function(loop, ...)` in the worker."""
        messages = [pickle.dumps(each) for each in (*self._unsent, (function, args, kwargs))]
        self._unsent.clear()
        calls = self._input()
        try:
            for message in messages:
                _send(calls, message)
        except (OSError, ValueError) as error:  # the second, if it has been dismissed
            raise WorkerLost from error
        reply: T | Error = pickle.loads(self._next_reply())
        if isinstance(reply, Error):
            raise reply
        return reply

    def dismiss(self) -> None:
        """Have it end its bots and builds, and exit. A call on another thread then fails."""
        with self._starting, contextlib.suppress(OSError):
            self._is_dismissed = True
            if self._process and self._process.stdin:
                self._process.stdin.close()

    def close(self) -> None:
        self.dismiss()
        self._claim.close()
        if not self._process:
            return
        try:
            self._process.wait(_SECONDS_TO_LEAVE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if self._process.returncode:  # it had no chance to end its bots
            system.end_bots_of(self._process.pid)
        remove_user_files(self._user, self._workspace)

    def _input(self) -> IO[bytes]:
        with self._starting:
            if self._is_dismissed:
                raise WorkerLost
            if not self._process:
                self._process = spawn_worker()
                threading.Thread(target=self._collect_replies, daemon=True).start()
        assert self._process.stdin
        return self._process.stdin

    def _collect_replies(self) -> None:
        assert self._process and self._process.stdout
        with self._process.stdout as output:
            for line in output:
                if line.endswith(_READY):
                    break
            for reply in _messages(output):
                self._replies.put(reply)
        self._replies.put(None)

    def _next_reply(self) -> bytes:
        while True:
            with contextlib.suppress(Empty):
                reply = self._replies.get(timeout=_SECONDS_DEAF_TO_CTRL_C)
                if reply is None:
                    self._replies.put(None)  # for any later call
                    raise WorkerLost
                return reply


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES) + message)
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[bytes]:
    """Each whole message, until the other end has gone."""
    while len(header := pipe.read(_LENGTH_BYTES)) == _LENGTH_BYTES:
        length = int.from_bytes(header)
        message = pipe.read(length)
        if len(message) == length:
            yield message


def _serve() -> NoReturn:
    system.become_worker()
    sys.setswitchinterval(_SWITCH_SECONDS)
    from_parent, to_parent = _take_standard_streams()
    messages = _messages(from_parent)
    if not (first := next(messages, None)):  # it was spawned early, and was not needed
        os._exit(0)
    path, user = pickle.loads(first)
    workspace = Workspace(Path(path), user)
    calls: SimpleQueue[bytes] = SimpleQueue()
    is_leaving = threading.Event()

    def listen() -> None:
        for message in messages:
            calls.put(message)
        is_leaving.set()
        # No lane may start a bot again while they are being killed.
        sys.addaudithook(partial(_hold_launches, threading.current_thread()))
        _kill_descendants()
        workspace.close()
        os._exit(0)

    listening = threading.Thread(target=listen, name=BACKGROUND_THREAD)
    listening.start()
    try:
        to_parent.write(_READY)
        for reply in _answers(calls, workspace):
            if is_leaving.is_set():  # it would blame a bot or a build for having been killed
                break
            _send(to_parent, pickle.dumps(reply))
    except OSError:
        pass  # the parent has gone
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    listening.join()
    os._exit(1)


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Move both pipes to where no library reads from or prints to them."""
    from_parent = os.fdopen(os.dup(0), "rb")
    to_parent = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return from_parent, to_parent


def _answers(calls: SimpleQueue[bytes], workspace: Workspace) -> Iterator[Any]:
    limits = pickle.loads(calls.get())
    loop = None
    gc.freeze()  # a full collection during a call would walk every library on a bot's clock
    while True:
        function, args, kwargs = pickle.loads(calls.get())
        reply: Any
        try:
            if loop is None:
                loop = MatchLoop(limits, workspace)
                system.adopt_orphans()  # not before: trying a sandbox out would leave a zombie
            reply = function(loop, *args, **kwargs)
        except Error as error:
            reply = error
        except OSError as error:
            reply = Error(
                f"Bots cannot be run: {error}. Free some space, and run the command again."
            )
        except Exception:
            reply = Error(f"This is a bug in nanaref:\n{traceback.format_exc()}")
        yield reply


def _hold_launches(leaver: threading.Thread, event: str, arguments: object) -> None:
    is_part_of_a_launch = event in ("os.mkdir", "subprocess.Popen")
    if is_part_of_a_launch and threading.current_thread() is not leaver:
        threading.Event().wait()


def _kill_descendants() -> None:
    for _ in range(_MAX_ROUNDS_OF_KILLING):
        descendants = system.descendants()
        if not descendants:
            return
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.05)


if __name__ == "__main__":
    with contextlib.suppress(FileNotFoundError):  # the parent has gone, and its workspace with it
        _serve()

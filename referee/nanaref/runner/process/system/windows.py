"""Windows: a job object holds each bot's processes, and threads wait on pipes."""

import contextlib
import msvcrt
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any

import psutil
import pywintypes
import win32api
import win32con
import win32job
import win32pipe

from nanaref.runner.process.system.base import Duplex, ProcessTree, Streams, System

assert sys.platform == "win32"  # mypy reads the rest only with --platform win32

# Sockets, random numbers and the shell do not work without these. None identifies the user.
_NEEDED_VARIABLES = (
    "COMSPEC",
    "NUMBER_OF_PROCESSORS",
    "OS",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "WINDIR",
)
_HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "TMPDIR")
_STACK_FILE_VARIABLE = "NANAREF_STACK_FILE"  # the SDK prints its stack when this file appears
_FIRST_CRASH_STATUS = 0xC0000000
_CRASHES = {0xC0000005: "an access violation", 0xC00000FD: "a stack overflow"}
_OUTPUT_PIPE_BYTES = 1 << 18  # the default 4 KB would block a bot that prints
_CHUNK_BYTES = 1 << 16
_EXIT_TIMEOUT = 5.0
_SEND_TIMEOUT = 1.0


def _new_job() -> Any:
    """A job whose processes end when its handle is closed, as it is when its owner is killed."""
    job = win32job.CreateJobObject(None, "")
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    limits["BasicLimitInformation"]["LimitFlags"] = (
        win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION  # with no dialog to wait for
    )
    win32job.SetInformationJobObject(job, kind, limits)
    return job


def _pids_in(job: Any) -> list[int]:
    return list(win32job.QueryInformationJobObject(job, win32job.JobObjectBasicProcessIdList))


def _processes(pids: Collection[int]) -> list[psutil.Process]:
    """The processes with these ids that are still running."""
    found = []
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            found.append(psutil.Process(pid))
    return found


class _JobObject(ProcessTree):
    """A Windows job object, which holds `root` and every process that it starts."""

    def __init__(self, root: "subprocess.Popen[bytes]", stack_file: Path) -> None:
        """`root` was created suspended, so it has started nothing outside the job."""
        self.root = root
        self._stack_file = stack_file
        self._job = _new_job()
        rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
        handle = win32api.OpenProcess(rights, False, root.pid)
        win32job.AssignProcessToJobObject(self._job, handle)
        self._suspended = _processes([root.pid])
        self._dying: list[psutil.Process] = []
        self.resume()

    def pids(self) -> list[int]:
        return _pids_in(self._job)

    def suspend(self) -> None:
        # Windows counts suspensions, so each process must get exactly one. A process can start
        # others until it is suspended, so repeat until no new ones appear.
        seen = {process.pid for process in self._suspended}
        while running := set(self.pids()) - seen:
            seen |= running
            for process in _processes(running):
                with contextlib.suppress(psutil.Error, OSError):
                    process.suspend()
                    self._suspended.append(process)

    def resume(self) -> None:
        while self._suspended:
            with contextlib.suppress(psutil.Error, OSError):
                self._suspended.pop().resume()

    def kill(self) -> None:
        self._dying = _processes(self.pids())
        win32job.TerminateJobObject(self._job, 1)

    def reap(self) -> None:
        self.root.wait()
        psutil.wait_procs(self._dying, _EXIT_TIMEOUT)  # until then, their files cannot be removed

    def request_stack(self) -> None:
        with contextlib.suppress(OSError):
            self._stack_file.touch()


class _ThreadedPipes(Duplex):
    """Windows cannot poll a pipe, so a thread blocks on each."""

    def __init__(self) -> None:
        bots_input, self._requests = os.pipe()
        self._replies, bots_output = os.pipe()
        self.bot_fds = (bots_input, bots_output)
        self._threads = futures.ThreadPoolExecutor(2)
        self._interrupted: futures.Future[bytes] = futures.Future()

    def send(self, request: bytes) -> None:
        self._sending = self._threads.submit(os.write, self._requests, request)

    def receive(self) -> bytes:
        reading = self._threads.submit(os.read, self._replies, _CHUNK_BYTES)
        futures.wait([reading, self._interrupted], return_when=futures.FIRST_COMPLETED)
        return b"" if self._interrupted.done() or reading.exception() else reading.result()

    def has_sent_all(self) -> bool:
        # The reply can arrive before the sending thread reports that it has finished.
        return bool(futures.wait([self._sending], _SEND_TIMEOUT).done)

    def interrupt(self) -> None:
        with contextlib.suppress(futures.InvalidStateError):
            self._interrupted.set_result(b"")

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        os.close(self._requests)
        os.close(self._replies)


class Windows(System):
    has_socket_files = False
    python_in_a_venv = "Scripts/python.exe"

    def start(
        self, argv: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Streams
    ) -> ProcessTree:
        command: str | list[str]
        program = _find_program(argv[0], folder, environment["PATH"])
        if not program and list(argv[:2]) == ["sh", "-c"]:
            command = f'"{environment["COMSPEC"]}" /d /s /c "{argv[2]}"'
        else:
            command = [program or argv[0], *argv[1:]]
        try:
            root = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=streams.stdin,
                stdout=streams.stdout,
                stderr=streams.stderr,
                creationflags=win32con.CREATE_SUSPENDED,
            )
        except OSError as error:
            error.filename = argv[0]  # as it is on POSIX
            raise
        return _JobObject(root, Path(environment[_STACK_FILE_VARIABLE]))

    def has_program(self, name: str, folder: Path, search_path: str) -> bool:
        return name == "sh" or bool(_find_program(name, folder, search_path))

    def variables(self, scratch: Path) -> dict[str, str]:
        variables = {name: os.environ[name] for name in _NEEDED_VARIABLES if name in os.environ}
        variables |= dict.fromkeys(_HOME_VARIABLES, str(scratch))
        return variables | {"USERNAME": "bot", _STACK_FILE_VARIABLE: str(scratch / ".where")}

    def describe_exit(self, status: int) -> str:
        if status < _FIRST_CRASH_STATUS:
            return f"exited with status {status}"
        return f"crashed with {_CRASHES.get(status, f'status {status:#x}')}"

    def output_pipe(self) -> tuple[int, int]:
        reader, writer = win32pipe.CreatePipe(None, _OUTPUT_PIPE_BYTES)
        return (
            msvcrt.open_osfhandle(reader.Detach(), os.O_RDONLY | os.O_NOINHERIT),
            msvcrt.open_osfhandle(writer.Detach(), os.O_WRONLY | os.O_NOINHERIT),
        )

    def read_nonblocking(self, pipe: int, max_bytes: int) -> bytes | None:
        try:
            _, waiting, _ = win32pipe.PeekNamedPipe(msvcrt.get_osfhandle(pipe), 0)
        except pywintypes.error:  # every writer has closed it
            return b""
        return os.read(pipe, min(waiting, max_bytes)) if waiting else None

    def wait_for_output(self, pipes: Collection[int], timeout: float) -> Collection[int]:
        time.sleep(timeout)
        return pipes

    def duplex(self) -> Duplex:
        return _ThreadedPipes()

    def start_worker(
        self, argv: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            argv,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=subprocess.CREATE_NO_WINDOW,  # a hidden console, which its bots share
        )

    def become_worker(self) -> None:
        """Whatever this process starts from now on ends when it does."""
        self._own_job = _new_job()
        win32job.AssignProcessToJobObject(self._own_job, win32api.GetCurrentProcess())

    def descendants(self) -> list[psutil.Process]:
        return _processes(set(_pids_in(self._own_job)) - {os.getpid()})

    def end_bots_of(self, worker: int) -> None:
        """Nothing to do: the bots ended with the worker's job object."""

    def link_folder(self, link: Path, folder: Path) -> None:
        shutil.copytree(folder, link)  # a symbolic link needs a privilege


def _find_program(name: str, folder: Path, search_path: str) -> str | None:
    """Search as a shell in `folder` would. Windows would use the referee's folder and PATH."""
    is_a_path = Path(name).name != name
    directories = [folder] if is_a_path else map(Path, filter(None, search_path.split(os.pathsep)))
    extensions = os.environ.get("PATHEXT", ".EXE").split(os.pathsep)
    for directory in directories:
        for extension in [*extensions, ""]:
            program = directory / f"{name}{extension}"
            # A file with no extension is a script for another system, like `npm` beside npm.cmd.
            if (is_a_path or program.suffix) and program.is_file():
                return str(program)
    return None

"""What Linux, macOS and their like have in common: process groups, signals and poll."""

import contextlib
import os
import resource
import select
import shutil
import signal
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import psutil

from nanaref.runner.process.system.base import Duplex, ProcessTree, Streams, System

# A unix socket's path must stay near 100 bytes. A bot's multiprocessing adds about 70 to this.
_MAX_TEMP_PATH_BYTES = 32
_MIN_OPEN_FILES = 4096  # macOS allows 256 at first, and a worker needs several for each bot
_SHELLS_SIGNAL_OFFSET = 128
_CHUNK_BYTES = 1 << 16


class _PosixProcessTree(ProcessTree):
    """A POSIX process group, whose leader is `root`."""

    def __init__(self, root: "subprocess.Popen[bytes]") -> None:
        self.root = root

    def pids(self) -> list[int]:
        members = []
        for pid in psutil.pids():
            try:
                if pid and os.getpgid(pid) == self.root.pid:
                    members.append(pid)
            except OSError:
                continue
        return members

    def suspend(self) -> None:
        self._send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._send_signal(signal.SIGKILL)

    def reap(self) -> None:
        self.root.wait()
        with contextlib.suppress(ChildProcessError):
            while True:  # this process adopts the orphans, which would pile up as zombies
                os.waitpid(-self.root.pid, 0)

    def request_stack(self) -> None:
        for pid in self.pids():
            with contextlib.suppress(psutil.Error):
                member = psutil.Process(pid)
                if member.name() != "bwrap":  # the signal would end the sandbox
                    member.send_signal(signal.SIGUSR1)

    def _send_signal(self, number: int) -> None:
        try:  # noqa: SIM105 (this runs twice in every call, and `try` is quicker)
            os.killpg(self.root.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS gives the second for zombies
            pass


class _PolledPipes(Duplex):
    """Polls a bot's pipes together with a third, through which a wait is interrupted."""

    def __init__(self) -> None:
        bots_input, self._requests = os.pipe()
        self._replies, bots_output = os.pipe()
        self._wakeup_reader, self._wakeup_writer = os.pipe()
        self.bot_fds = (bots_input, bots_output)
        os.set_blocking(self._requests, False)
        self._unsent = memoryview(b"")

    def send(self, request: bytes) -> None:
        self._unsent = memoryview(request)

    def receive(self) -> bytes:
        while True:
            poller = select.poll()
            poller.register(self._replies, select.POLLIN)
            poller.register(self._wakeup_reader, select.POLLIN)
            if self._unsent:
                poller.register(self._requests, select.POLLOUT)
            ready = dict(poller.poll())
            if self._wakeup_reader in ready:
                return b""
            if self._requests in ready:
                try:
                    self._unsent = self._unsent[os.write(self._requests, self._unsent) :]
                except BrokenPipeError:
                    return b""
            if self._replies in ready:
                return os.read(self._replies, _CHUNK_BYTES)

    def has_sent_all(self) -> bool:
        return not self._unsent

    def interrupt(self) -> None:
        if self._wakeup_writer >= 0:
            with contextlib.suppress(OSError):
                os.write(self._wakeup_writer, b".")

    def close(self) -> None:
        wakeup_writer = self._wakeup_writer
        self._wakeup_writer = -1  # a late write must not go to the next file with this number
        for end in (self._requests, self._replies, self._wakeup_reader, wakeup_writer):
            os.close(end)


class Posix(System):
    has_socket_files = True
    python_in_a_venv = "bin/python"

    def start(
        self, argv: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Streams
    ) -> ProcessTree:
        root = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment,
            stdin=streams.stdin,
            stdout=streams.stdout,
            stderr=streams.stderr,
            pass_fds=streams.others,
            process_group=0,
        )
        return _PosixProcessTree(root)

    def has_program(self, name: str, folder: Path, search_path: str) -> bool:
        return bool(shutil.which(folder / name if "/" in name else name, path=search_path))

    def variables(self, scratch: Path) -> dict[str, str]:
        return {"HOME": str(scratch), "TMPDIR": str(scratch), "USER": "bot", "LANG": "C.UTF-8"}

    def describe_exit(self, status: int) -> str:
        # bubblewrap and shells report a child's signal as 128 plus its number.
        number = -status if status < 0 else status - _SHELLS_SIGNAL_OFFSET
        if number in set(signal.Signals):
            return f"was killed by {signal.Signals(number).name}"
        return f"exited with status {status}"

    def output_pipe(self) -> tuple[int, int]:
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        return reader, writer

    def read_nonblocking(self, pipe: int, max_bytes: int) -> bytes | None:
        try:
            return os.read(pipe, max_bytes)
        except BlockingIOError:
            return None

    def wait_for_output(self, pipes: Collection[int], timeout: float) -> Collection[int]:
        poller = select.poll()
        for pipe in pipes:
            poller.register(pipe, select.POLLIN)
        return [pipe for pipe, _ in poller.poll(timeout * 1000)]

    def duplex(self) -> Duplex:
        return _PolledPipes()

    def start_worker(
        self, argv: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            argv,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )

    def become_worker(self) -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        files, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        if files < _MIN_OPEN_FILES:
            files = min(max_files, _MIN_OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, max_files))

    def descendants(self) -> list[psutil.Process]:
        """Includes orphans, which are no longer children but are still in the worker's session."""
        return list({*super().descendants(), *_in_session(os.getpid())} - {psutil.Process()})

    def end_bots_of(self, worker: int) -> None:
        for process in _in_session(worker):
            with contextlib.suppress(psutil.Error):
                process.kill()

    def temp_root(self) -> Path:
        preferred = super().temp_root()
        return preferred if len(bytes(preferred)) <= _MAX_TEMP_PATH_BYTES else Path("/tmp")

    def link_folder(self, link: Path, folder: Path) -> None:
        link.symlink_to(folder)


def _in_session(leader: int) -> list[psutil.Process]:
    """The living processes of a session."""
    members = []
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) == leader:
                member = psutil.Process(pid)
                if member.status() != psutil.STATUS_ZOMBIE:
                    members.append(member)
    return members

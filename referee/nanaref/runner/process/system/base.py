"""What the runner needs of an operating system. A method with a body is a fallback."""

import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil


class Streams(NamedTuple):
    """The file descriptors that a command starts with."""

    stdin: int
    stdout: int
    stderr: int
    others: Sequence[int] = ()
    """Only a sandbox passes any."""


class ThreadTime(NamedTuple):
    """A thread's nanoseconds on a core, and waiting for one."""

    id: str
    ran: int
    waited: int


class ProcessTree(ABC):
    """A running command and every process that it starts."""

    root: "subprocess.Popen[bytes]"

    @abstractmethod
    def pids(self) -> list[int]: ...

    @abstractmethod
    def suspend(self) -> None: ...

    @abstractmethod
    def resume(self) -> None: ...

    @abstractmethod
    def kill(self) -> None:
        """Kill every process, without waiting."""

    @abstractmethod
    def reap(self) -> None:
        """After `kill`: wait until the processes have exited, and free their resources."""

    @abstractmethod
    def request_stack(self) -> None:
        """Have a bot that the SDK serves print its stack."""


class Duplex(ABC):
    """A pipe to a bot and a pipe from it. Another thread can interrupt a wait on them."""

    bot_fds: tuple[int, int]
    """The bot's standard input and output. The caller closes these."""

    @abstractmethod
    def send(self, request: bytes) -> None:
        """Begin to send. The rest goes while `receive` waits."""

    @abstractmethod
    def receive(self) -> bytes:
        """Wait for some bytes. Returns b"" if the bot has gone, or the wait is interrupted."""

    @abstractmethod
    def has_sent_all(self) -> bool: ...

    @abstractmethod
    def interrupt(self) -> None:
        """Make `receive` return at once, now and from now on."""

    @abstractmethod
    def close(self) -> None:
        """Call this once the bot has ended."""


class System(ABC):
    """The operations that differ between operating systems."""

    has_socket_files: bool
    """Whether gRPC can listen on a Unix socket."""
    has_sandboxes = False
    python_in_a_venv: str

    # A bot's processes.

    @abstractmethod
    def start(
        self, argv: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Streams
    ) -> ProcessTree: ...

    @abstractmethod
    def has_program(self, name: str, folder: Path, search_path: str) -> bool:
        """Whether `start` would find the program that a command's first word names."""

    @abstractmethod
    def variables(self, scratch: Path) -> dict[str, str]:
        """The environment variables that any program needs, with `scratch` as its home."""

    @abstractmethod
    def describe_exit(self, status: int) -> str:
        """An exit status in words, such as "was killed by SIGSEGV"."""

    def own_memory(self, process: psutil.Process) -> int:
        """The process's memory in bytes. It is quick to read, and counts shared pages in full."""
        return int(process.memory_info().rss)

    def proportional_memory(self, process: psutil.Process) -> int:
        """The process's memory in bytes, with each shared page divided among its sharers."""
        return self.own_memory(process)

    # Their output, and the pipes of a stdio bot.

    @abstractmethod
    def output_pipe(self) -> tuple[int, int]:
        """Make a pipe. Returns the end for `read_nonblocking`, and the end to write to."""

    @abstractmethod
    def read_nonblocking(self, pipe: int, max_bytes: int) -> bytes | None:
        """Read without waiting: None if nothing is there yet, and b"" if the pipe is closed."""

    @abstractmethod
    def wait_for_output(self, pipes: Collection[int], timeout: float) -> Collection[int]:
        """Wait up to `timeout` seconds, and return the pipes that may have output."""

    @abstractmethod
    def duplex(self) -> Duplex: ...

    # The clock.

    def reports_waits(self) -> bool:
        """Whether `thread_times` and `cpu_seconds` work. If not, bots are charged wall time."""
        return False

    def thread_times(
        self, pids: Iterable[int], except_threads: Collection[str] = ()
    ) -> Iterator[ThreadTime]:
        return iter(())

    def cpu_seconds(self, pids: Iterable[int]) -> float:
        """The CPU time of these processes, including ended threads and reaped children."""
        return 0.0

    def live_cpu_seconds(self, pids: Iterable[int]) -> float:
        """Like `cpu_seconds`, less the children, which makes it quick enough for every call."""
        return 0.0

    # Cores. Where a system cannot hold a thread to one, every core is number 0.

    def claim_core(self, until: ExitStack) -> int:
        """Choose a core, if possible one that no other run has, and hold it `until` that closes."""
        return 0

    def pin(self, pids: Iterable[int], cores: Collection[int]) -> None:  # noqa: B027
        """Hold every thread of these processes to the cores."""

    def pin_this_thread(self, core: int | None) -> None:  # noqa: B027
        """Hold this thread, and what it starts, to a core. None gives it the main thread's."""

    # The worker, which starts the bots.

    @abstractmethod
    def start_worker(
        self, argv: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        """Start a worker with piped stdin and stdout, detached from the terminal and its Ctrl-C."""

    @abstractmethod
    def become_worker(self) -> None:
        """Set this process up to run bots. Call it before any thread exists."""

    def adopt_orphans(self) -> None:  # noqa: B027
        """Keep a bot's orphaned processes among this process's `descendants`."""

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process().children(recursive=True)

    @abstractmethod
    def end_bots_of(self, worker: int) -> None:
        """End what is left of the bots of a worker that was killed. `worker` was its pid."""

    # The rest.

    def temp_root(self) -> Path:
        return Path(tempfile.gettempdir())

    @abstractmethod
    def link_folder(self, link: Path, folder: Path) -> None:
        """Make what is in `folder` readable at `link`."""

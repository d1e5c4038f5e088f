"""What the runner needs of an operating system. A method with a body is a fallback."""

import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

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

    first: "subprocess.Popen[bytes]"

    @abstractmethod
    def pids(self) -> list[int]: ...

    @abstractmethod
    def suspend(self) -> None: ...

    @abstractmethod
    def resume(self) -> None: ...

    @abstractmethod
    def kill(self) -> None:
        """End them all, without waiting."""

    @abstractmethod
    def reap(self) -> None:
        """After `kill`: wait until they have gone, and free what was held for them."""

    @abstractmethod
    def ask_for_stack(self) -> None:
        """Have a bot that the SDK serves print where it is."""


class Duplex(ABC):
    """A pipe to a bot and a pipe from it. Another thread can end a wait on them."""

    bots_ends: tuple[int, int]
    """Its standard input and output. The caller closes these."""

    @abstractmethod
    def send(self, request: bytes) -> None:
        """Begin to send. The rest goes while `receive` waits."""

    @abstractmethod
    def receive(self) -> bytes:
        """Wait for some bytes. There are none if the bot has gone, or after `cut`."""

    @abstractmethod
    def has_sent_all(self) -> bool: ...

    @abstractmethod
    def cut(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Call this once the bot has ended."""


class System(ABC):
    has_socket_files: bool
    """Whether gRPC can listen on one."""
    has_sandboxes = False
    python_in_a_venv: str

    # A bot's processes.

    @abstractmethod
    def start(
        self, words: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Streams
    ) -> ProcessTree: ...

    @abstractmethod
    def has_program(self, word: str, folder: Path, search_path: str) -> bool:
        """Whether `start` would find the program that a command's first word names."""

    @abstractmethod
    def variables(self, scratch: Path) -> dict[str, str]:
        """What any program needs in its environment, with `scratch` as its home."""

    @abstractmethod
    def ending(self, status: int) -> str:
        """An exit status in words, such as "was killed by SIGSEGV"."""

    def own_memory(self, process: psutil.Process) -> int:
        """In bytes. It is quick to read, and counts shared pages in full."""
        return int(process.memory_info().rss)

    def share_of_memory(self, process: psutil.Process) -> int:
        """In bytes, with each shared page divided among those who share it."""
        return self.own_memory(process)

    # Their output, and the pipes of a stdio bot.

    @abstractmethod
    def output_pipe(self) -> tuple[int, int]:
        """The end for `read_waiting`, and the end to write to."""

    @abstractmethod
    def read_waiting(self, pipe: int, most: int) -> bytes | None:
        """Read without waiting: None if nothing is there yet, and no bytes if none can come."""

    @abstractmethod
    def wait_for_output(self, pipes: Collection[int], seconds: float) -> Collection[int]:
        """Wait at most so long, and return the pipes that are worth reading."""

    @abstractmethod
    def duplex(self) -> Duplex: ...

    # The clock.

    def reports_waits(self) -> bool:
        """Whether the next two tell anything. If not, the wall clock judges."""
        return False

    def thread_times(self, pids: Iterable[int], but: Collection[str] = ()) -> Iterator[ThreadTime]:
        return iter(())

    def cpu_seconds(self, pids: Iterable[int]) -> float:
        """Of these processes, their ended threads and the children that they have waited for."""
        return 0.0

    # The worker, which starts the bots.

    @abstractmethod
    def start_worker(
        self, words: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        """Start it with piped stdin and stdout, out of reach of the terminal and its Ctrl-C."""

    @abstractmethod
    def become_worker(self) -> None:
        """Set this process up to run bots. Call it before any thread exists."""

    def adopt_orphans(self) -> None:  # noqa: B027
        """Keep what a bot starts and abandons among this process's `descendants`."""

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

    @abstractmethod
    def replace_process(self, words: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
        """Go on as another command, on the same terminal."""

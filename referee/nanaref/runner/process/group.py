"""A bot's processes, as one thing to suspend, measure and kill."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from nanaref.runner.limits import MAX_PROCESSES, MAX_THREADS
from nanaref.runner.process import memory
from nanaref.runner.process.stack import bots_own_stack
from nanaref.runner.process.system import system
from nanaref.runner.process.system.base import Streams
from nanaref.text import size

_RECENT_OUTPUT_BYTES = 8000
_CHUNK_BYTES = 1 << 18
_ASKS_FOR_A_STACK = 5
_SECONDS_PER_ASK = 0.2
# The watchdog shares the bot's core, so a check rests for this many times what it took.
_REST_FACTOR = 100


class ResourceLimits(NamedTuple):
    """In bytes."""

    memory: int
    scratch: int


class Command(NamedTuple):
    words: Sequence[str]
    environment: Mapping[str, str]
    log: Callable[[bytes], None]
    allowance: ResourceLimits
    pipes: tuple[int, int] | None = None
    """Its standard input and output, if those are how it is asked."""


@dataclass
class _Check:
    """One limit. Its times are in seconds that the bot has been awake."""

    breach: Callable[[], str | None]
    longest_rest: float
    due: float = 0.0


class ProcessGroup:
    """A command and all that it starts. Its owner's thread shares it with the `Watchdog`."""

    def __init__(
        self, command: Command, folder: Path, helpers: int = 0, pass_fds: Sequence[int] = ()
    ) -> None:
        """`helpers` is how many of its processes are the sandbox's own."""
        output, its_end = system.output_pipe()
        stdin, stdout = command.pipes or (subprocess.DEVNULL, its_end)
        streams = Streams(stdin, stdout, its_end, pass_fds)
        try:
            self._family = system.start(command.words, folder, command.environment, streams)
        except BaseException:
            os.close(output)
            raise
        finally:
            os.close(its_end)
        self.output: int | None = output
        """The pipe of what it prints, until it is killed."""
        self.scratch_used: Callable[[], int] = lambda: 0
        self.breach: str | None = None
        """The limit for which it was killed, if any."""
        self.is_out_of_memory = False
        self._allowance = command.allowance
        self._log = command.log
        self._helpers = helpers
        self._recent = b""
        self._members: list[psutil.Process] = []
        self._checks = [
            _Check(self._check_tasks, longest_rest=0.5),
            _Check(self._check_files, longest_rest=2.0),
            _Check(self._check_memory, longest_rest=0.1),
        ]
        self._awake = 0.0
        self._lock = threading.RLock()

    def suspend(self) -> None:
        self._family.suspend()

    def resume(self) -> None:
        self._family.resume()

    def ending(self, wait: float | None = 0.0) -> str | None:
        """How it ended, such as "exited with status 1", or None if it still runs after `wait`."""
        try:
            status = self._family.first.wait(wait)
        except subprocess.TimeoutExpired:
            return None
        return f"was stopped for {self.breach}" if self.breach else system.ending(status)

    @property
    def has_ended(self) -> bool:
        return self._family.first.poll() is not None

    @property
    def status(self) -> int | None:
        return self._family.first.returncode

    def kill(self) -> None:
        with self._lock:
            if self.output is None:
                return
            self._family.kill()
            self._family.reap()
            self.read_output()
            os.close(self.output)
            self.output = None

    def read_output(self) -> bool:
        """Pass waiting output to the log. Returns False once no more can come."""
        with self._lock:
            if self.output is None:
                return False
            chunk = system.read_waiting(self.output, _CHUNK_BYTES)
            if chunk is None:
                return True
            self._recent = (self._recent + chunk[-_RECENT_OUTPUT_BYTES:])[-_RECENT_OUTPUT_BYTES:]
            self._log(chunk)
            return bool(chunk)

    def forget_output(self) -> None:
        self._recent = b""

    def recent_output(self) -> str:
        self.read_output()
        text = self._recent.decode(errors="backslashreplace").replace("\r\n", "\n")
        return text.rstrip().lstrip("\r\n")  # a syntax error's report starts with an indent

    def ask_python_where_it_is(self) -> str:
        """The stack of a bot that the SDK serves, without the SDK's own frames."""
        with self._lock:
            self.read_output()
            self.forget_output()
        # A signal may go to any thread of a process, and only that thread's stack is printed.
        for _ in range(_ASKS_FOR_A_STACK):
            self._family.ask_for_stack()
            deadline = time.monotonic() + _SECONDS_PER_ASK
            while time.monotonic() < deadline:
                time.sleep(0.002)
                if (stack := bots_own_stack(self.recent_output())) is not None:
                    return stack
        return ""

    def memory_used(self) -> int:
        """In bytes. It is quick, and never less than what the limit is judged by."""
        return memory.at_most(self._members)

    def private_bytes(self) -> int:
        return memory.private(self._members)

    def pids(self, afresh: bool) -> list[int]:
        if afresh or not self._members:
            self._members = self._find_members()
        return [member.pid for member in self._members]

    def enforce_limits(self, awake_for: float = 0.0, thoroughly: bool = False) -> None:
        """Kill it if it uses more than it may. A slow check is made only now and then.

        That goes by the seconds that it has been awake, since it can take nothing while asleep.
        """
        with self._lock:
            self._awake += awake_for
            if self.breach or self.output is None:
                return
            for check in self._checks:
                if not thoroughly and self._awake < check.due:
                    continue
                cpu_before = time.thread_time()
                started = time.perf_counter()
                self.breach = check.breach()
                if self.breach:
                    self._family.kill()
                    return
                # Windows counts CPU time in steps of 16 ms, so there it is mostly 0.
                took = time.thread_time() - cpu_before or time.perf_counter() - started
                check.due = self._awake + min(check.longest_rest, _REST_FACTOR * took)

    def _check_tasks(self) -> str | None:
        if len(self.pids(afresh=True)) > MAX_PROCESSES + self._helpers:
            return f"running more than {MAX_PROCESSES} processes"
        if sum(memory.each(psutil.Process.num_threads, self._members)) > MAX_THREADS:
            return f"running more than {MAX_THREADS} threads"
        return None

    def _check_files(self) -> str | None:
        most = self._allowance.scratch
        return f"writing more than {size(most)} of files" if self.scratch_used() > most else None

    def _check_memory(self) -> str | None:
        most = self._allowance.memory
        self.is_out_of_memory = self.memory_used() > most and memory.held(self._members) > most
        return f"using more than {size(most)} of memory" if self.is_out_of_memory else None

    def _find_members(self) -> list[psutil.Process]:
        known = {member.pid: member for member in self._members}
        members = []
        for pid in self._family.pids():
            with contextlib.suppress(psutil.Error):
                members.append(known.get(pid) or psutil.Process(pid))
        return members

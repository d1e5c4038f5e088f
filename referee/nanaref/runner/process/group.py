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

from nanaref.runner.limits import MAX_PROCESSES, MAX_THREADS, Usage
from nanaref.runner.process import memory
from nanaref.runner.process.stack import bots_own_stack
from nanaref.runner.process.system import system
from nanaref.runner.process.system.base import Streams
from nanaref.text import size

_RECENT_OUTPUT_BYTES = 8000
_CHUNK_BYTES = 1 << 18
_MAX_STACK_REQUESTS = 5
_STACK_TIMEOUT = 0.2
# The watchdog shares the bot's core, so a check's interval is this many times its duration.
_INTERVAL_FACTOR = 100


Pipes = tuple[int | None, int | None]
"""A command's standard input and output, if they are not nothing and its log."""


class ResourceLimits(NamedTuple):
    """The bytes of memory and of files that a command may use."""

    memory: int
    scratch: int


class Command(NamedTuple):
    """A command line, with the environment, log and limits to start it with."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    log: Callable[[bytes], None]
    resource_limits: ResourceLimits
    pipes: Pipes = (None, None)


@dataclass
class _LimitCheck:
    """The periodic check of one limit. Times are in seconds that the bot has been awake."""

    breach: Callable[[], str | None]
    max_interval: float
    due: float = 0.0


class ProcessGroup:
    """A command and its descendants. Both its owner's thread and the `Watchdog` use it."""

    def __init__(
        self,
        command: Command,
        folder: Path,
        sandbox_processes: int = 0,
        pass_fds: Sequence[int] = (),
    ) -> None:
        """Start the command. Its `sandbox_processes` do not count towards the process limit."""
        output, write_end = system.output_pipe()
        stdin, stdout = command.pipes
        streams = Streams(stdin or subprocess.DEVNULL, stdout or write_end, write_end, pass_fds)
        try:
            self._tree = system.start(command.argv, folder, command.environment, streams)
        except BaseException:
            os.close(output)
            raise
        finally:
            os.close(write_end)
        self.output: int | None = output
        """The pipe from which its output is read, or None after `kill`."""
        self.scratch_used: Callable[[], int] = lambda: 0
        self.breach: str | None = None
        """The limit for which it was killed, if any."""
        self._resource_limits = command.resource_limits
        self._log = command.log
        self._sandbox_processes = sandbox_processes
        self._recent = b""
        self._members: list[psutil.Process] = []
        self._checks = [
            _LimitCheck(self._check_tasks, max_interval=0.5),
            _LimitCheck(self._check_files, max_interval=2.0),
            _LimitCheck(self._check_memory, max_interval=0.1),
        ]
        self._awake_seconds = 0.0
        self._lock = threading.RLock()

    def suspend(self) -> None:
        self._tree.suspend()

    def resume(self) -> None:
        self._tree.resume()

    def ending(self, wait: float | None = 0.0) -> str | None:
        """How it ended, such as "exited with status 1", or None if it still runs after `wait`."""
        try:
            status = self._tree.root.wait(wait)
        except subprocess.TimeoutExpired:
            return None
        return f"was stopped for {self.breach}" if self.breach else system.describe_exit(status)

    @property
    def has_ended(self) -> bool:
        return self._tree.root.poll() is not None

    @property
    def status(self) -> int | None:
        return self._tree.root.returncode

    def kill(self) -> None:
        with self._lock:
            if self.output is None:
                return
            self._tree.kill()
            self._tree.reap()
            self.read_output()
            os.close(self.output)
            self.output = None

    def read_output(self) -> bool:
        """Pass waiting output to the log. Returns False once no more can come."""
        with self._lock:
            if self.output is None:
                return False
            chunk = system.read_nonblocking(self.output, _CHUNK_BYTES)
            if chunk is None:
                return True
            self._recent = (self._recent + chunk[-_RECENT_OUTPUT_BYTES:])[-_RECENT_OUTPUT_BYTES:]
            self._log(chunk)
            return bool(chunk)

    def clear_recent_output(self) -> None:
        self._recent = b""

    def recent_output(self) -> str:
        self.read_output()
        text = self._recent.decode(errors="backslashreplace").replace("\r\n", "\n")
        return text.rstrip().lstrip("\r\n")  # a syntax error's report starts with an indent

    def request_python_stack(self) -> str:
        """The stack of a bot that the SDK serves, without the SDK's own frames."""
        with self._lock:
            self.read_output()
            self.clear_recent_output()
        # A signal may go to any thread of a process, and only that thread's stack is printed.
        for _ in range(_MAX_STACK_REQUESTS):
            self._tree.request_stack()
            deadline = time.monotonic() + _STACK_TIMEOUT
            while time.monotonic() < deadline:
                time.sleep(0.002)
                if (stack := bots_own_stack(self.recent_output())) is not None:
                    return stack
        return ""

    def pin(self, core: int) -> None:
        """Move it to a core. It must be suspended, so that it starts no thread meanwhile."""
        system.pin(self.pids(refresh=True), {core})

    def usage(self) -> Usage:
        """Measure it, and kill it if it is over a limit. Shared pages count for each process."""
        limits = self._resource_limits
        usage = Usage(
            processes=(len(self.pids(refresh=True)) - self._sandbox_processes) / MAX_PROCESSES,
            threads=self._threads() / MAX_THREADS,
            memory=memory.upper_bound_bytes(self._members) / limits.memory,
            files=self.scratch_used() / limits.scratch,
        )
        if max(usage) > 1:
            self.enforce_limits(check_all=True)
        return usage

    def private_bytes(self) -> int:
        return memory.private_bytes(self._members)

    def pids(self, refresh: bool) -> list[int]:
        if refresh or not self._members:
            self._members = self._find_members()
        return [member.pid for member in self._members]

    def enforce_limits(self, awake_for: float = 0.0, check_all: bool = False) -> None:
        """Kill the group if it is over a limit. The slower a check is, the less often it runs.

        Checks are scheduled by time awake, since a suspended bot's usage cannot grow.
        """
        with self._lock:
            self._awake_seconds += awake_for
            if self.breach or self.output is None:
                return
            for check in self._checks:
                if not check_all and self._awake_seconds < check.due:
                    continue
                cpu_before = time.thread_time()
                started = time.perf_counter()
                self.breach = check.breach()
                if self.breach:
                    self._tree.kill()
                    return
                # Windows counts CPU time in ticks of 16 ms, so there it is mostly 0.
                cost = time.thread_time() - cpu_before or time.perf_counter() - started
                check.due = self._awake_seconds + min(check.max_interval, _INTERVAL_FACTOR * cost)

    def _check_tasks(self) -> str | None:
        if len(self.pids(refresh=True)) > MAX_PROCESSES + self._sandbox_processes:
            return f"running more than {MAX_PROCESSES} processes"
        if self._threads() > MAX_THREADS:
            return f"running more than {MAX_THREADS} threads"
        return None

    def _check_files(self) -> str | None:
        limit = self._resource_limits.scratch
        return f"writing more than {size(limit)} of files" if self.scratch_used() > limit else None

    def _check_memory(self) -> str | None:
        limit = self._resource_limits.memory
        is_over = (
            memory.upper_bound_bytes(self._members) > limit
            and memory.proportional_bytes(self._members) > limit
        )
        return f"using more than {size(limit)} of memory" if is_over else None

    def _threads(self) -> int:
        return sum(memory.measure_each(psutil.Process.num_threads, self._members))

    def _find_members(self) -> list[psutil.Process]:
        known = {member.pid: member for member in self._members}
        members = []
        for pid in self._tree.pids():
            with contextlib.suppress(psutil.Error):
                members.append(known.get(pid) or psutil.Process(pid))
        return members

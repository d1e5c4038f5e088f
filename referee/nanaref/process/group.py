"""A bot's processes, as one thing to suspend, measure and kill."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from nanaref.process.limits import MOST_PROCESSES, MOST_THREADS
from nanaref.text import size

_RECENT_OUTPUT_BYTES = 8000
_SANDBOX_PROCESSES = 2
# As faulthandler writes them, after a crash or a time-out.
_SDK_FRAME = re.compile(
    r'^(  File "(.*/nanaref_sdk/.*|.*/grpc/.*|<string>)", line \d+ in |Extension modules: ).*\n?',
    re.MULTILINE,
)


def without_sdk_frames(output: str) -> str:
    return _SDK_FRAME.sub("", output).strip()


class Allowance(NamedTuple):
    """In bytes."""

    memory: int
    scratch: int


class ProcessGroup:
    """A command and all that it starts. Its output goes to `log`.

    The thread that owns it shares it with the `Watchdog`.
    """

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        log: Callable[[bytes], None],
        allowance: Allowance,
        *,
        sandboxed: bool = False,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._popen = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
            pass_fds=pass_fds,
        )
        assert self._popen.stdout
        self.output = self._popen.stdout
        os.set_blocking(self.output.fileno(), False)
        self.pid = self._popen.pid
        self.sandboxed = sandboxed
        self.scratch_used: Callable[[], int] = lambda: 0
        self.breach: str | None = None
        """The limit for which it was killed, if any."""
        self._allowance = allowance
        self._log = log
        self._recent = b""
        self._members: list[psutil.Process] = []
        self._next_survey = 0.0
        self._lock = threading.RLock()
        # If the machine runs out of memory, the kernel should pick a bot and not the referee.
        with contextlib.suppress(OSError):
            Path(f"/proc/{self.pid}/oom_score_adj").write_text("1000")

    def send(self, signal_number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal_number)

    def ending(self, wait: float = 0.0) -> str | None:
        """How it ended, such as "exited with status 1", or None if it still runs."""
        try:
            status = self._popen.wait(wait)
        except subprocess.TimeoutExpired:
            return None
        if self.breach:
            return f"was stopped for {self.breach}"
        # bubblewrap and shells report a child's signal as 128 and its number.
        signal_number = -status if status < 0 else status - 128
        if signal_number in set(signal.Signals):
            return f"was killed by {signal.Signals(signal_number).name}"
        return f"exited with status {status}"

    @property
    def succeeded(self) -> bool:
        return self._popen.returncode == 0

    def kill(self) -> None:
        with self._lock:
            self.send(signal.SIGKILL)
            self._popen.wait()
            with contextlib.suppress(ChildProcessError):
                while True:  # its orphans fall to this process, and would pile up as zombies
                    os.waitpid(-self.pid, 0)
            self.read_output()
            self.output.close()

    def read_output(self) -> bool:
        """Pass waiting output to the log. Returns False once no more can come."""
        with self._lock:
            if self.output.closed:
                return False
            try:
                chunk = os.read(self.output.fileno(), 1 << 18)
            except BlockingIOError:
                return True
            self._recent = (self._recent + chunk[-_RECENT_OUTPUT_BYTES:])[-_RECENT_OUTPUT_BYTES:]
            self._log(chunk)
            return bool(chunk)

    def forget_output(self) -> None:
        self._recent = b""

    def recent_output(self) -> str:
        self.read_output()
        return self._recent.decode(errors="backslashreplace").strip()

    def ask_python_where_it_is(self) -> str:
        """The stack of a bot that the SDK serves, without the SDK's own frames."""
        with self._lock:
            self.read_output()
            self.forget_output()
            for member in self._find_members():
                with contextlib.suppress(psutil.Error):
                    if member.name() != "bwrap":
                        member.send_signal(signal.SIGUSR1)
        deadline = time.monotonic() + 0.2
        while "<string>" not in self.recent_output() and time.monotonic() < deadline:
            time.sleep(0.002)  # the outermost frame is that of `python -c`
        stack = without_sdk_frames(self.recent_output())
        return "\n".join(re.findall(r'^  File ".*', stack, re.MULTILINE))

    def private_bytes(self) -> int:
        """The memory that one more copy of it would take, since copies share their libraries."""

        def private(member: psutil.Process) -> int:
            memory = member.memory_info()
            return int(memory.rss - getattr(memory, "shared", 0))

        return self._total(private)

    def enforce_limits(self, thoroughly: bool = False) -> None:
        """Kill it if it uses more than it may. All but memory is checked only now and then."""
        with self._lock:
            if thoroughly:
                self._next_survey = 0.0
            if self.breach or self.output.closed:
                return
            self.breach = self._survey() or self._check_memory()
            if self.breach:
                self.send(signal.SIGKILL)

    def _survey(self) -> str | None:
        started = time.thread_time()
        if time.monotonic() < self._next_survey:
            return None
        self._members = self._find_members()
        if len(self._members) > MOST_PROCESSES + _SANDBOX_PROCESSES * self.sandboxed:
            return f"running more than {MOST_PROCESSES} processes"
        if self._total(psutil.Process.num_threads) > MOST_THREADS:
            return f"running more than {MOST_THREADS} threads"
        if self.scratch_used() > self._allowance.scratch:
            return f"writing more than {size(self._allowance.scratch)} of files"
        # It shares the bot's core, so it may take only a small part of the time.
        self._next_survey = time.monotonic() + min(0.5, 100 * (time.thread_time() - started))
        return None

    def _check_memory(self) -> str | None:
        if self._total(lambda member: int(member.memory_info().rss)) > self._allowance.memory:
            return f"using more than {size(self._allowance.memory)} of memory"
        return None

    def _find_members(self) -> list[psutil.Process]:
        known = {member.pid: member for member in self._members}
        members = []
        for pid in psutil.pids():
            try:
                if pid and os.getpgid(pid) == self.pid:
                    members.append(known.get(pid) or psutil.Process(pid))
            except (OSError, psutil.Error):
                continue
        return members

    def _total(self, measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for member in self._members:
            with contextlib.suppress(psutil.Error):
                total += measure(member)
        return total

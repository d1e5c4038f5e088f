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

from nanaref.runner.limits import MOST_PROCESSES, MOST_THREADS
from nanaref.runner.process import memory
from nanaref.text import size

_RECENT_OUTPUT_BYTES = 8000
# As faulthandler writes them, after a crash or a time-out.
_SDK_FRAME = re.compile(
    r'^(  File "(.*/nanaref_sdk/.*|.*/grpc/.*|<string>)", line \d+ in |Extension modules: '
    r"|Current thread's C stack trace|  Binary file |  <truncated rest of calls>"
    r"|Picked up JAVA_TOOL_OPTIONS).*\n?",
    re.MULTILINE,
)


def without_sdk_frames(output: str) -> str:
    return _SDK_FRAME.sub("", output).strip()


class Allowance(NamedTuple):
    """In bytes."""

    memory: int
    scratch: int


class Command(NamedTuple):
    words: Sequence[str]
    environment: Mapping[str, str]
    log: Callable[[bytes], None]
    allowance: Allowance
    pipes: tuple[int, int] | None = None
    """Its standard input and output, if those are how it is asked."""


class ProcessGroup:
    """A command and all that it starts. Its owner's thread shares it with the `Watchdog`."""

    def __init__(
        self, command: Command, folder: Path, helpers: int = 0, pass_fds: Sequence[int] = ()
    ) -> None:
        """`helpers` is how many of its processes are the sandbox's own."""
        stdin, stdout = command.pipes or (subprocess.DEVNULL, subprocess.PIPE)
        self._popen = subprocess.Popen(
            command.words,
            cwd=folder,
            env=command.environment,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE if command.pipes else subprocess.STDOUT,
            process_group=0,
            pass_fds=pass_fds,
        )
        output = self._popen.stdout or self._popen.stderr
        assert output
        self.output = output
        os.set_blocking(self.output.fileno(), False)
        self.pid = self._popen.pid
        self.scratch_used: Callable[[], int] = lambda: 0
        self.breach: str | None = None
        """The limit for which it was killed, if any."""
        self._allowance, self._log, self._helpers = command.allowance, command.log, helpers
        self._recent = b""
        self._members: list[psutil.Process] = []
        self._next_time: dict[object, float] = {}
        self._awake = 0.0
        self._lock = threading.RLock()
        # If the machine runs out of memory, the kernel should pick a bot and not the referee.
        with contextlib.suppress(OSError):
            Path(f"/proc/{self.pid}/oom_score_adj").write_text("1000")

    def suspend(self) -> None:
        self.send(signal.SIGSTOP)

    def resume(self) -> None:
        self.send(signal.SIGCONT)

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
    def has_ended(self) -> bool:
        return self._popen.poll() is not None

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
        # A syntax error's report starts with an indented line.
        return self._recent.decode(errors="backslashreplace").rstrip().lstrip("\r\n")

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
            if self.breach or self.output.closed:
                return
            for check, longest_rest in self._checks:
                if thoroughly or self._awake >= self._next_time.get(check, 0):
                    started = time.thread_time()
                    self.breach = self.breach or check()
                    # The watchdog shares the bot's core, so it may take only a little of it.
                    rest = min(longest_rest, 100 * (time.thread_time() - started))
                    self._next_time[check] = self._awake + rest
            if self.breach:
                self.send(signal.SIGKILL)

    @property
    def _checks(self) -> list[tuple[Callable[[], str | None], float]]:
        return [(self._check_tasks, 0.5), (self._check_files, 2.0), (self._check_memory, 0.1)]

    def _check_tasks(self) -> str | None:
        if len(self.pids(afresh=True)) > MOST_PROCESSES + self._helpers:
            return f"running more than {MOST_PROCESSES} processes"
        if sum(memory.each(psutil.Process.num_threads, self._members)) > MOST_THREADS:
            return f"running more than {MOST_THREADS} threads"
        return None

    def _check_files(self) -> str | None:
        most = self._allowance.scratch
        return f"writing more than {size(most)} of files" if self.scratch_used() > most else None

    def _check_memory(self) -> str | None:
        most = self._allowance.memory
        is_over = memory.at_most(self._members) > most and memory.held(self._members) > most
        return f"using more than {size(most)} of memory" if is_over else None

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

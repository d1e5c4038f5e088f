"""Charging a bot for the time that it used or slept, and not for time that it was kept waiting.

Linux counts each thread's time waiting for a core. Some of that is spent behind the bot's own
threads, so no more is ever forgiven than the time in which none of them ran.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

BYSTANDER = "bystander"
"""The name for a thread of the referee whose waits hold up no move."""

_LONGEST_HEARTBEAT = 0.05
_LONGEST_WAIT = 0.1  # a wait is reported only when it ends, so it may explain time before a reading
_NANOS_OF_WORK = 500_000
_TICK = 1 / os.sysconf("SC_CLK_TCK")


class Spent(NamedTuple):
    """In seconds."""

    used: float = 0.0
    forgiven: float = 0.0


def _fields(path: str) -> list[bytes]:
    file = os.open(path, os.O_RDONLY)
    try:
        return os.read(file, 1024).rpartition(b")")[2].split()  # after any program's name
    finally:
        os.close(file)


def kernel_reports_waits() -> bool:
    try:
        return int(_fields("/proc/self/schedstat")[2]) > 0
    except (OSError, ValueError, IndexError):
        return False


class _Waits:
    """A running total of the time that some threads' work was held up for want of a core.

    Threads that are at work may take turns, so their waits add up. Idle ones wake all at once, for
    a signal or a timer, so among them only the longest wait counts.
    """

    def __init__(self) -> None:
        self._by_thread: dict[str, tuple[int, int]] = {}
        self.seconds = 0.0

    def update(self, pids: Iterable[int], except_threads: Collection[str] = ()) -> None:
        before, self._by_thread = self._by_thread, {}
        at_work = idle = 0
        for thread, ran, waited in _threads(pids, except_threads):
            self._by_thread[thread] = ran, waited
            ran_before, waited_before = before.get(thread, (0, 0))
            if ran - ran_before > _NANOS_OF_WORK:
                at_work += waited - waited_before
            else:
                idle = max(idle, waited - waited_before)
        self.seconds += max(at_work, idle) / 1e9


def _threads(
    pids: Iterable[int], except_threads: Collection[str]
) -> Iterator[tuple[str, int, int]]:
    """Each one's id, and its nanoseconds on a core and waiting for one."""
    for pid in pids:
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208 (it is quicker)
                if thread not in except_threads:
                    with contextlib.suppress(OSError, ValueError):
                        ran, waited, _ = _fields(f"/proc/{pid}/task/{thread}/schedstat")
                        yield thread, int(ran), int(waited)


def _cpu_seconds(pids: Iterable[int]) -> float:
    """Of these processes, their ended threads and the children that they have waited for."""
    total = 0.0
    for pid in pids:
        with contextlib.suppress(OSError):
            total += time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid(3) names it
            total += _TICK * sum(map(int, _fields(f"/proc/{pid}/stat")[13:15]))
    return total


class Delays:
    """What holds up the referee's own end of a call. A worker's bots share one."""

    def __init__(self) -> None:
        self.are_measured = kernel_reports_waits()
        self._lock = threading.Lock()
        self._waits, self._waits_read = _Waits(), 0.0
        self._heartbeat = (time.monotonic(), 0.0)
        self._cpu_at_beat = 0.0

    def beat(self) -> None:
        """The watchdog calls this every few milliseconds, unless the whole machine stands still."""
        own_work, self._cpu_at_beat = time.thread_time() - self._cpu_at_beat, time.thread_time()
        now, (last, frozen) = time.monotonic(), self._heartbeat
        gap = now - last - own_work
        self._heartbeat = (now, frozen + gap * (gap > _LONGEST_HEARTBEAT))

    def frozen(self) -> float:
        """The seconds that the machine has stood still so far."""
        last, frozen = self._heartbeat
        gap = time.monotonic() - last
        return frozen + gap * (gap > _LONGEST_HEARTBEAT)

    def waited(self, may_be_as_old_as: float) -> float:
        """The seconds that the threads which carry calls have waited for a core so far."""
        with self._lock:
            if time.monotonic() - self._waits_read >= may_be_as_old_as:
                others = {str(t.native_id) for t in threading.enumerate() if t.name == BYSTANDER}
                self._waits.update([os.getpid()], others)
                self._waits_read = time.monotonic()
            return self._waits.seconds


class Clock:
    """One running bot's. Its caller starts and stops it, and the watchdog looks at it meanwhile.

    Reading the kernel's figures takes as long as several quick moves, so short calls share one
    reading. A call can therefore be forgiven up to `slack` seconds too much.
    """

    def __init__(self, pids: Callable[[bool], list[int]], delays: Delays, slack: float) -> None:
        self._pids, self._delays, self._slack = pids, delays, slack
        self._lock = threading.Lock()
        self._waits, self._cpu = _Waits(), 0.0
        self._unread = 0.0
        self._limit: float | None = None
        self._verdict: Spent | None = None

    def start(self, limit: float) -> None:
        with self._lock:
            self._call_cpu, self._forgiven, self._unexplained = -self._unread, 0.0, 0.0
            if self._delays.are_measured:
                self._frozen = self._delays.frozen()
                self._referee_waited = self._delays.waited(self._slack)
            self._limit, self._verdict = limit, None
            self._started = self._counted_to = time.monotonic()

    def has_run_out(self) -> bool:
        with self._lock:
            if self._limit is None or self._verdict:
                return False
            spent = self._spent(read_after=max(0.01, 2.5 * self._slack))
            self._verdict = spent if spent.used > self._limit else None
            return self._verdict is not None

    def stop(self) -> Spent:
        with self._lock:
            spent = self._verdict or self._spent(read_after=self._slack, is_last=True)
            self._limit = None
            return spent

    def _spent(self, read_after: float, is_last: bool = False) -> Spent:
        now = time.monotonic()
        wall = now - self._started
        self._unread += now - self._counted_to
        self._counted_to = now
        seems_late = self._used(wall) > (self._limit or 0)
        if self._delays.are_measured and (seems_late or self._unread >= read_after):
            self._read(self._pids(seems_late), is_last)
        return Spent(self._used(wall), wall - self._used(wall))

    def _used(self, wall: float) -> float:
        return min(wall, max(wall - self._forgiven, self._call_cpu, 0))

    def _read(self, pids: list[int], is_last: bool) -> None:
        before = (self._cpu, self._waits.seconds, self._frozen)
        self._waits.update(pids)
        self._cpu, self._frozen = _cpu_seconds(pids), self._delays.frozen()
        cpu = max(0, self._cpu - before[0])
        # One stall can show in all three, so they do not add up.
        waited = max(
            self._waits.seconds - before[1], self._frozen - before[2], self._wire_delay(is_last)
        )
        idle = self._unread - cpu + self._unexplained
        forgiven = max(0, min(waited, idle))
        self._unexplained = min(_LONGEST_WAIT, idle - forgiven)
        self._call_cpu += cpu
        self._forgiven += forgiven
        self._unread = 0.0

    def _wire_delay(self, is_last: bool) -> float:
        """The referee's waits hold a call up only as it sends and as it receives."""
        is_first = self._counted_to - self._started <= self._unread + 1e-6
        before, self._referee_waited = self._referee_waited, self._delays.waited(0)
        return self._referee_waited - before if is_first or is_last else 0.0

"""Charging a bot for the time that it used or slept, and not for time that it was kept waiting.

Linux counts each thread's time waiting for a core. Some of that is spent behind the bot's own
threads, so the time forgiven never exceeds the time in which none of them ran. Where the system
reports no waits, the bot is charged wall-clock time.
"""

import os
import threading
from collections.abc import Callable, Collection, Iterable
from time import perf_counter, thread_time
from typing import NamedTuple

from nanaref.runner.process.system import system

BACKGROUND_THREAD = "bystander"
"""The name for a thread of the referee whose waits delay no move, and so are not counted."""

_MAX_HEARTBEAT_GAP = 0.05
# A wait is reported only when it ends, so it may explain idle time from before the last reading.
_MAX_UNEXPLAINED_SECONDS = 0.1
_BUSY_THREAD_NANOS = 500_000
_NOTABLE_IDLE_SECONDS = 0.004
# How often the watchdog reads the kernel's figures during a call.
_MIN_READ_INTERVAL, _READ_INTERVAL_IN_SLACKS = 0.01, 2.5


class TimeSpent(NamedTuple):
    """The seconds of a call that the bot is charged for, and those that it is forgiven."""

    used: float = 0.0
    forgiven: float = 0.0


def work_of(spent: TimeSpent, computed: float) -> float:
    """The seconds that a bot computed or slept in a call, whatever the machine's load.

    Of waits that may overlap, only the longest is forgiven. So up to twice as much again is load.
    """
    return max(computed, spent.used - min(2 * spent.forgiven, _MAX_UNEXPLAINED_SECONDS))


class _CoreWaits:
    """A running total of the time that a set of threads has waited for a core.

    Busy threads may run one after another, so their waits add up. Idle ones wake all at once, for
    a signal or a timer, so among them only the longest wait counts.
    """

    def __init__(self) -> None:
        self._by_thread: dict[str, tuple[int, int]] = {}
        self._seconds = 0.0

    def total(self, pids: Iterable[int], except_threads: Collection[str] = ()) -> float:
        """Read the system's figures, and return the seconds so far."""
        before = self._by_thread
        self._by_thread = {}
        busy = idle = 0
        for thread, ran, waited in system.thread_times(pids, except_threads):
            self._by_thread[thread] = ran, waited
            ran_before, waited_before = before.get(thread, (0, 0))
            if ran - ran_before > _BUSY_THREAD_NANOS:
                busy += waited - waited_before
            else:
                idle = max(idle, waited - waited_before)
        self._seconds += max(busy, idle) / 1e9
        return self._seconds


class RefereeDelays:
    """Measures machine freezes and the referee's waits for a core. A worker's bots share one."""

    def __init__(self) -> None:
        self.are_measured = system.reports_waits()
        self._lock = threading.Lock()
        self._waits = _CoreWaits()
        self._waited = 0.0
        self._waits_read_at = 0.0
        self._heartbeat = (perf_counter(), 0.0)
        """The last beat's time, and the seconds frozen before it. One tuple needs no lock."""
        self._cpu_at_beat = 0.0

    def beat(self) -> None:
        """Note that the machine is running. The watchdog calls this every few milliseconds."""
        cpu = thread_time()
        own_work = cpu - self._cpu_at_beat
        self._cpu_at_beat = cpu
        now = perf_counter()
        self._heartbeat = (now, self._frozen_until(now - own_work))

    def frozen(self) -> float:
        """The total seconds that the machine has been frozen, judged by gaps between beats."""
        return self._frozen_until(perf_counter())

    def waited(self, max_age: float) -> float:
        """The total seconds that the referee's threads that carry calls have waited for a core."""
        with self._lock:
            if perf_counter() - self._waits_read_at >= max_age:
                background_threads = {
                    str(t.native_id) for t in threading.enumerate() if t.name == BACKGROUND_THREAD
                }
                self._waited = self._waits.total([os.getpid()], background_threads)
                self._waits_read_at = perf_counter()
            return self._waited

    def _frozen_until(self, moment: float) -> float:
        last_beat, frozen = self._heartbeat
        gap = moment - last_beat
        return frozen + gap if gap > _MAX_HEARTBEAT_GAP else frozen


class Clock:
    """Times one bot's calls. The caller starts and stops it, and the watchdog polls it meanwhile.

    Reading the kernel's figures takes as long as several quick moves, so short calls share one
    reading. A call can therefore be forgiven up to `slack` seconds too much.
    """

    def __init__(
        self, pids: Callable[[bool], list[int]], delays: RefereeDelays, slack: float
    ) -> None:
        """`pids(refresh)` returns the bot's processes, from a cache unless `refresh` is true."""
        self._pids = pids
        self._delays = delays
        self._slack = slack
        self._lock = threading.Lock()
        self._waits = _CoreWaits()
        self._waited = self._cpu = 0.0
        """The bot's totals at the last reading."""
        self._unread = 0.0
        """The seconds on the clock since that reading, in this call and in earlier ones."""
        self._limit: float | None = None
        self._spent_at_timeout: TimeSpent | None = None
        self._live_cpu = 0.0
        self.work = 0.0
        """What the last call would have cost the bot on an idle machine. No limit goes by this."""

    def start(self, limit: float) -> None:
        with self._lock:
            # The next reading also covers earlier calls, which may have been all CPU time.
            self._call_cpu = -self._unread
            self._forgiven = self._unexplained = 0.0
            self._is_first_reading = True
            if self._delays.are_measured:
                self._frozen = self._delays.frozen()
                self._referee_waited = self._delays.waited(self._slack)
            self._limit = limit
            self._spent_at_timeout = None
            self._started = self._counted_to = perf_counter()

    def has_just_timed_out(self) -> bool:
        """Return True once, when the call passes its limit. `stop` then reports that same time."""
        with self._lock:
            if self._limit is None or self._spent_at_timeout:
                return False
            read_interval = max(_MIN_READ_INTERVAL, _READ_INTERVAL_IN_SLACKS * self._slack)
            spent = self._spent(read_after=read_interval)
            if spent.used > self._limit:
                self._spent_at_timeout = spent
            return self._spent_at_timeout is not None

    def stop(self) -> TimeSpent:
        with self._lock:
            wall = perf_counter() - self._started
            before, self._live_cpu = self._live_cpu, system.live_cpu_seconds(self._pids(False))
            computed = min(wall, max(0, self._live_cpu - before))
            was_idle = wall - computed > _NOTABLE_IDLE_SECONDS
            read_after = 0 if was_idle else self._slack
            spent = self._spent_at_timeout or self._spent(read_after, is_last=True)
            self._limit = None
            self.work = spent.used
            if self._delays.are_measured:
                self.work = work_of(spent, computed) if was_idle else computed
            return spent

    def _spent(self, read_after: float, is_last: bool = False) -> TimeSpent:
        now = perf_counter()
        wall = now - self._started
        self._unread += now - self._counted_to
        self._counted_to = now
        seems_late = self._used(wall) > (self._limit or 0)
        if self._delays.are_measured and (seems_late or self._unread >= read_after):
            self._read(self._pids(seems_late), is_last)
        used = self._used(wall)
        return TimeSpent(used, wall - used)

    def _used(self, wall: float) -> float:
        return min(wall, max(wall - self._forgiven, self._call_cpu, 0))

    def _read(self, pids: list[int], is_last: bool) -> None:
        """Forgive the time since the last reading in which the bot was kept waiting."""
        waited = self._waits.total(pids)
        cpu = system.cpu_seconds(pids)
        frozen = self._delays.frozen()
        computed = max(0, cpu - self._cpu)
        # One stall can show in all three, so they do not add up.
        delayed = max(waited - self._waited, frozen - self._frozen, self._referee_delay(is_last))
        idle = self._unread - computed + self._unexplained
        forgiven = max(0, min(delayed, idle))
        self._unexplained = min(_MAX_UNEXPLAINED_SECONDS, idle - forgiven)
        self._call_cpu += computed
        self._forgiven += forgiven
        self._waited = waited
        self._cpu = cpu
        self._frozen = frozen
        self._unread = 0.0
        self._is_first_reading = False

    def _referee_delay(self, is_last: bool) -> float:
        """The referee's new waits. They delay a call only while it is sent and received."""
        before = self._referee_waited
        self._referee_waited = self._delays.waited(0)
        return self._referee_waited - before if self._is_first_reading or is_last else 0.0

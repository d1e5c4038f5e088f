"""Charging a bot for the time that it used or slept, and not for time that it was kept waiting.

Linux counts each thread's time waiting for a core. Some of that is spent behind the bot's own
threads, so no more is ever forgiven than the time in which none of them ran. Where the system
reports no waits, the wall clock judges.
"""

import os
import threading
from collections.abc import Callable, Collection, Iterable
from time import perf_counter, thread_time
from typing import NamedTuple

from nanaref.runner.process.system import system

BACKGROUND_THREAD = "bystander"
"""The name for a thread of the referee whose waits hold up no move."""

_LONGEST_HEARTBEAT = 0.05
_LONGEST_WAIT = 0.1  # a wait is reported only when it ends, so it may explain time before a reading
_NANOS_OF_WORK = 500_000
_WATCHDOGS_LEAST_REST, _WATCHDOGS_REST_IN_SLACKS = 0.01, 2.5


class TimeSpent(NamedTuple):
    """In seconds."""

    used: float = 0.0
    forgiven: float = 0.0


class _Waits:
    """A running total of the time that some threads' work was held up for want of a core.

    Threads that are at work may take turns, so their waits add up. Idle ones wake all at once, for
    a signal or a timer, so among them only the longest wait counts.
    """

    def __init__(self) -> None:
        self._by_thread: dict[str, tuple[int, int]] = {}
        self._seconds = 0.0

    def total(self, pids: Iterable[int], except_threads: Collection[str] = ()) -> float:
        """Read the system's figures, and return the seconds so far."""
        before = self._by_thread
        self._by_thread = {}
        at_work = idle = 0
        for thread, ran, waited in system.thread_times(pids, except_threads):
            self._by_thread[thread] = ran, waited
            ran_before, waited_before = before.get(thread, (0, 0))
            if ran - ran_before > _NANOS_OF_WORK:
                at_work += waited - waited_before
            else:
                idle = max(idle, waited - waited_before)
        self._seconds += max(at_work, idle) / 1e9
        return self._seconds


class Delays:
    """What holds up the referee's own end of a call. A worker's bots share one."""

    def __init__(self) -> None:
        self.are_measured = system.reports_waits()
        self._lock = threading.Lock()
        self._waits = _Waits()
        self._waited = 0.0
        self._waits_read_at = 0.0
        self._heartbeat = (perf_counter(), 0.0)
        """Its time, and the seconds frozen before it. As one value it needs no lock."""
        self._cpu_at_beat = 0.0

    def beat(self) -> None:
        """Note that the machine is running. The watchdog calls this every few milliseconds."""
        cpu = thread_time()
        own_work = cpu - self._cpu_at_beat
        self._cpu_at_beat = cpu
        now = perf_counter()
        self._heartbeat = (now, self._frozen_until(now - own_work))

    def frozen(self) -> float:
        """The seconds that the machine has stood still so far."""
        return self._frozen_until(perf_counter())

    def waited(self, may_be_as_old_as: float) -> float:
        """The seconds that the threads which carry calls have waited for a core so far."""
        with self._lock:
            if perf_counter() - self._waits_read_at >= may_be_as_old_as:
                others = {
                    str(t.native_id) for t in threading.enumerate() if t.name == BACKGROUND_THREAD
                }
                self._waited = self._waits.total([os.getpid()], others)
                self._waits_read_at = perf_counter()
            return self._waited

    def _frozen_until(self, moment: float) -> float:
        last_beat, frozen = self._heartbeat
        silence = moment - last_beat
        return frozen + silence if silence > _LONGEST_HEARTBEAT else frozen


class Clock:
    """One running bot's. Its caller starts and stops it, and the watchdog looks at it meanwhile.

    Reading the kernel's figures takes as long as several quick moves, so short calls share one
    reading. A call can therefore be forgiven up to `slack` seconds too much.
    """

    def __init__(self, pids: Callable[[bool], list[int]], delays: Delays, slack: float) -> None:
        """`pids(afresh)` gives the bot's processes."""
        self._pids = pids
        self._delays = delays
        self._slack = slack
        self._lock = threading.Lock()
        self._waits = _Waits()
        self._waited = self._cpu = 0.0
        """The bot's totals at the last reading."""
        self._unread = 0.0
        """The seconds on the clock since that reading, in this call and in earlier ones."""
        self._limit: float | None = None
        self._verdict: TimeSpent | None = None

    def start(self, limit: float) -> None:
        with self._lock:
            # The next reading also covers earlier calls, which may have computed all their time.
            self._call_cpu = -self._unread
            self._forgiven = self._unexplained = 0.0
            self._is_first_reading = True
            if self._delays.are_measured:
                self._frozen = self._delays.frozen()
                self._referee_waited = self._delays.waited(self._slack)
            self._limit = limit
            self._verdict = None
            self._started = self._counted_to = perf_counter()

    def has_run_out(self) -> bool:
        """Whether the call has just passed its limit. It says so once, and `stop` then agrees."""
        with self._lock:
            if self._limit is None or self._verdict:
                return False
            rest = max(_WATCHDOGS_LEAST_REST, _WATCHDOGS_REST_IN_SLACKS * self._slack)
            spent = self._spent(read_after=rest)
            if spent.used > self._limit:
                self._verdict = spent
            return self._verdict is not None

    def stop(self) -> TimeSpent:
        with self._lock:
            spent = self._verdict or self._spent(read_after=self._slack, is_last=True)
            self._limit = None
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
        """Forgive as much of the unread time as the bot spent neither computing nor by choice."""
        waited = self._waits.total(pids)
        cpu = system.cpu_seconds(pids)
        frozen = self._delays.frozen()
        computed = max(0, cpu - self._cpu)
        # One stall can show in all three, so they do not add up.
        held_up = max(waited - self._waited, frozen - self._frozen, self._wire_delay(is_last))
        idle = self._unread - computed + self._unexplained
        forgiven = max(0, min(held_up, idle))
        self._unexplained = min(_LONGEST_WAIT, idle - forgiven)
        self._call_cpu += computed
        self._forgiven += forgiven
        self._waited = waited
        self._cpu = cpu
        self._frozen = frozen
        self._unread = 0.0
        self._is_first_reading = False

    def _wire_delay(self, is_last: bool) -> float:
        """The referee's waits hold a call up only as it sends and as it receives."""
        before = self._referee_waited
        self._referee_waited = self._delays.waited(0)
        return self._referee_waited - before if self._is_first_reading or is_last else 0.0

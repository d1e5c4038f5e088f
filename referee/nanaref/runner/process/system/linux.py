"""What only Linux has: sandboxes, a core for each bot, and the time that a thread waited."""

import contextlib
import ctypes
import itertools
import os
import socket
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from nanaref.runner.process.system.base import ProcessTree, Streams, ThreadTime
from nanaref.runner.process.system.posix import Posix

_PR_SET_CHILD_SUBREAPER = 36
_MAX_CLAIMS_ON_A_CORE = 64
_TICK = 1 / os.sysconf("SC_CLK_TCK")
_TICKS_OF_CHILDREN = slice(13, 15)  # cutime and cstime of proc_pid_stat(5), after the name


class Linux(Posix):
    has_sandboxes = True

    def start(
        self, argv: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Streams
    ) -> ProcessTree:
        tree = super().start(argv, folder, environment, streams)
        # If the machine runs out of memory, the kernel should pick a bot and not the referee.
        with contextlib.suppress(OSError):
            Path(f"/proc/{tree.root.pid}/oom_score_adj").write_bytes(b"1000")
        return tree

    def proportional_memory(self, process: psutil.Process) -> int:
        try:
            return int(process.memory_full_info().pss)
        except psutil.AccessDenied:
            return self.own_memory(process)

    def reports_waits(self) -> bool:
        try:
            _, _, timeslices = _proc_fields("/proc/self/schedstat")
            return int(timeslices) > 0
        except (OSError, ValueError):
            return False

    def thread_times(
        self, pids: Iterable[int], except_threads: Collection[str] = ()
    ) -> Iterator[ThreadTime]:
        for pid in pids:
            try:
                threads = os.listdir(f"/proc/{pid}/task")  # noqa: PTH208 (it is quicker)
            except OSError:
                continue
            for thread in threads:
                if thread in except_threads:
                    continue
                try:
                    ran, waited, _ = _proc_fields(f"/proc/{pid}/task/{thread}/schedstat")
                except (OSError, ValueError):  # it has ended
                    continue
                yield ThreadTime(thread, int(ran), int(waited))

    def cpu_seconds(self, pids: Iterable[int]) -> float:
        total = self.live_cpu_seconds(pids := list(pids))
        for pid in pids:
            with contextlib.suppress(OSError):
                ticks = _proc_fields(f"/proc/{pid}/stat")[_TICKS_OF_CHILDREN]
                total += _TICK * sum(map(int, ticks))
        return total

    def live_cpu_seconds(self, pids: Iterable[int]) -> float:
        total = 0.0
        for pid in pids:
            try:  # noqa: SIM105 (this runs in every call, and `try` is quicker)
                total += time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid(3) names it
            except OSError:
                pass
        return total

    def claim_core(self, until: contextlib.ExitStack) -> int:
        cores = sorted(os.sched_getaffinity(0))
        # An abstract socket is a machine-wide lock that leaves no file behind.
        claim = until.enter_context(socket.socket(socket.AF_UNIX))
        for sharers, core in itertools.product(range(_MAX_CLAIMS_ON_A_CORE), cores):
            with contextlib.suppress(OSError):
                claim.bind(f"\0nanaref-core-{core}-{sharers}")
                break
        return core

    def pin(self, pids: Iterable[int], cores: Collection[int]) -> None:
        for pid in pids:
            with contextlib.suppress(OSError):
                for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208 (it is quicker)
                    with contextlib.suppress(OSError):
                        os.sched_setaffinity(int(thread), cores)

    def pin_this_thread(self, core: int | None) -> None:
        os.sched_setaffinity(0, os.sched_getaffinity(os.getpid()) if core is None else {core})

    def adopt_orphans(self) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _proc_fields(path: str) -> list[bytes]:
    """The fields of a file in /proc, after the program's name if it has one."""
    file = os.open(path, os.O_RDONLY)
    try:
        return os.read(file, 1024).rpartition(b")")[2].split()
    finally:
        os.close(file)

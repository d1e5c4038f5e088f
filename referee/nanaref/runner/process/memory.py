"""How much memory a bot's processes hold together."""

import contextlib
import ctypes
import struct
import sys
from collections.abc import Callable, Iterable, Sequence

import psutil

_RUSAGE_INFO_V0 = struct.Struct("=16s10Q")
_PHYS_FOOTPRINT = 8


def each(measure: Callable[[psutil.Process], int], members: Iterable[psutil.Process]) -> list[int]:
    """For those that still run."""
    figures = []
    for member in members:
        with contextlib.suppress(psutil.Error):
            figures.append(measure(member))
    return figures


def at_most(members: Sequence[psutil.Process]) -> int:
    """A quick figure, which may count a shared page once for each process."""
    return sum(each(_own, members))


def held(members: Sequence[psutil.Process]) -> int:
    """A slower figure, in which a page that they share counts once."""
    if sys.platform != "linux":
        return at_most(members)
    return max([sum(each(_fair_share, members)), *each(_own, members)])


def private(members: Sequence[psutil.Process]) -> int:
    """What one more copy of the bot would take, since copies share their libraries."""
    return at_most(members) - sum(each(lambda m: getattr(m.memory_info(), "shared", 0), members))


def _own(member: psutil.Process) -> int:
    if sys.platform == "darwin":  # there the resident size leaves out compressed pages
        usage = ctypes.create_string_buffer(_RUSAGE_INFO_V0.size)
        if ctypes.CDLL(None).proc_pid_rusage(member.pid, 0, usage) == 0:
            return int(_RUSAGE_INFO_V0.unpack(usage.raw)[_PHYS_FOOTPRINT])
    return int(member.memory_info().rss)


def _fair_share(member: psutil.Process) -> int:
    try:
        return int(member.memory_full_info().pss)
    except psutil.AccessDenied:
        return _own(member)

"""The cores and memory that may really be used, in a container too."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_SHARE_FOR_BOTS = 0.85


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.floor(min(cores or 1, cpu_quota(Path("/")))))


def usable_memory() -> float:
    """In bytes, less what is in use."""
    return min(float(psutil.virtual_memory().available), memory_room(Path("/")))


def memory_for_bots() -> float:
    """In bytes. The rest is for the referee, and for what bots keep of their matches."""
    return _SHARE_FOR_BOTS * usable_memory()


def cpu_quota(root: Path) -> float:
    """The tightest quota, in cores, of this process's control groups."""
    quota = math.inf
    for group, unified in _control_groups(root, "cpu"):
        files = ("cpu.max",) if unified else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        with contextlib.suppress(OSError, ValueError):
            allowed, period = " ".join(_read(group / name) for name in files).split()
            if int(allowed) > 0:
                quota = min(quota, int(allowed) / int(period))
    return quota


def memory_room(root: Path) -> float:
    """The fewest bytes left in any of this process's control groups. File caches give way."""
    room = math.inf
    for group, unified in _control_groups(root, "memory"):
        limit, held = ("memory.max", "anon") if unified else ("memory.limit_in_bytes", "total_rss")
        with contextlib.suppress(OSError, ValueError):
            allowed = int(_read(group / limit))
            use = dict(map(str.split, _read(group / "memory.stat").splitlines()))
            room = min(room, max(0, allowed - int(use.get(held, 0))))
    return room


def _control_groups(root: Path, controller: str) -> Iterator[tuple[Path, bool]]:
    """The folder of each group that can bind this process, and whether it is of version 2."""
    try:
        memberships = _read(root / "proc/self/cgroup").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents):
                yield root / "sys/fs/cgroup" / controllers / level, not controllers


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes())

"""How many cores there are to use, and holding a worker and its bots to one of them."""

import contextlib
import math
import os
import socket
from pathlib import Path

_claims: list[socket.socket] = []


def usable_cores() -> int:
    """The cores that this process may run on, less what a container's CPU quota rules out."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.floor(min(cores or 1, cpu_quota(Path("/")))))


def cpu_quota(root: Path) -> float:
    """The tightest quota, in cores, of this process's control groups."""
    groups = root / "sys/fs/cgroup"
    quota = math.inf
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return quota
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):
                folder = groups / controllers / level
                allowed, period = " ".join((folder / name).read_text() for name in files).split()
                if int(allowed) > 0:
                    quota = min(quota, int(allowed) / int(period))
    return quota


def claim_core() -> None:
    """Hold this process and its children to one core, if possible one that no other worker has."""
    if not hasattr(os, "sched_setaffinity"):
        return
    # The threads of a call take turns on one core. If they do not interrupt each other, calls are
    # about a fifth quicker.
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    cores = sorted(os.sched_getaffinity(0))
    for sharers in range(64):
        for core in cores:
            # An abstract socket is a machine-wide lock that leaves no file behind.
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0nanaref-core-{core}-{sharers}")
            except OSError:
                claim.close()
                continue
            _claims.append(claim)
            os.sched_setaffinity(0, {core})
            return

"""Holding a worker and its bots to one core."""

import contextlib
import os
import socket

_claims: list[socket.socket] = []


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

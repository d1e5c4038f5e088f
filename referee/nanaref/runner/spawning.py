"""Starting a worker's process. This imports little, so that a command can do it first of all."""

import os
import subprocess
import sys

from nanaref.runner.process.system import system

_DEFAULT_ENVIRONMENT = {
    "GRPC_VERBOSITY": "NONE",
    "OPENBLAS_NUM_THREADS": "1",
}
_spawned_early: list["subprocess.Popen[bytes]"] = []


def spawn_early() -> None:
    """Have the first worker load its libraries while this process loads its own.

    If it is never used, it ends with this process.
    """
    _spawned_early.append(spawn_worker())


def spawn_worker() -> "subprocess.Popen[bytes]":
    if _spawned_early:
        return _spawned_early.pop()
    words = [sys.executable, "-P", "-m", "nanaref.runner.pool.worker"]
    return system.start_worker(words, _DEFAULT_ENVIRONMENT | os.environ)

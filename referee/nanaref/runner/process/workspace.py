"""The temporary folder of a run: snapshots, builds and sockets.

Every process that uses one holds a lock on it. The last to leave removes it, and a folder whose
users were all killed is removed by the next run.
"""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
from pathlib import Path
from typing import Self

from nanaref.runner.limits import LEAST_FILE_BYTES

_PREFIX = "nanaref-run-"
# A unix socket's path must stay near 100 bytes. A bot's multiprocessing adds about 70 to this.
_LONGEST_TEMP_PATH = 32


def temp_root() -> Path:
    preferred = Path(tempfile.gettempdir())
    return preferred if len(bytes(preferred)) <= _LONGEST_TEMP_PATH else Path("/tmp")


def remove_tree(folder: Path) -> None:
    """Remove a folder, even where a bot took away the permissions inside it."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        with contextlib.suppress(OSError):
            folder.chmod(stat.S_IRWXU)
            for parent, folders, _ in os.walk(folder):
                for path in (Path(parent, name) for name in folders):
                    if not path.is_symlink():
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with contextlib.suppress(OSError):
                total += max(LEAST_FILE_BYTES, os.lstat(f"{parent}/{name}").st_size)
    return total


class Workspace:
    def __init__(self, path: Path | None = None) -> None:
        """Join the workspace at `path`, or make a new one."""
        if path is None:
            _remove_abandoned()
            path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=temp_root()))
        self.path = path
        self._lock = os.open(path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        # Made under the lock, so a workspace without it is too new to be abandoned.
        self.snapshots = path / "snapshots"
        self.snapshots.mkdir(exist_ok=True)

    def build_of(self, files_hash: str) -> Path:
        return self.path / f"built-{files_hash}"

    def forget(self, files_hash: str) -> None:
        """Remove a snapshot, and what was built from it."""
        built = self.build_of(files_hash)
        for mark in (".done", ".lock"):
            built.with_suffix(mark).unlink(missing_ok=True)
        remove_tree(built)
        remove_tree(self.snapshots / files_hash)

    def close(self) -> None:
        os.close(self._lock)
        _remove_if_unused(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _remove_abandoned() -> None:
    for path in temp_root().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if path.lstat().st_uid == os.getuid() and (path / "snapshots").exists():
                _remove_if_unused(path)


def _remove_if_unused(path: Path) -> None:
    with contextlib.suppress(OSError):
        lock = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove_tree(path)
        finally:
            os.close(lock)

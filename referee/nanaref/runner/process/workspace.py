"""The temporary folder of a run: snapshots, builds, and a home for each running command.

Each process that uses the folder (a "user") holds a lock file in it. The last to leave removes
the folder. If its users were all killed, the next run removes it.
"""

import contextlib
import itertools
import os
import secrets
import shutil
import stat
import tempfile
from pathlib import Path
from typing import Self

from filelock import FileLock

from nanaref.errors import Error
from nanaref.runner.limits import MIN_FILE_BYTES, SCRATCH_BYTES
from nanaref.runner.process.system import system

_PREFIX = "nanaref-run-"
# Not "snapshots": an earlier release, which cannot see these locks, would take it for abandoned.
_SNAPSHOTS = "bots"
_LOCKS = "users"
_PROBE_BYTES = 256 << 10


def remove_tree(folder: Path) -> None:
    """Remove a folder, even where a bot took away the permissions inside it."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_symlink() or not folder.exists():
        return
    with contextlib.suppress(OSError):
        folder.chmod(stat.S_IRWXU)
        for parent, folders, files in os.walk(folder):
            for name in folders + files:  # on Windows, a read-only file cannot be removed either
                path = Path(parent, name)
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with contextlib.suppress(OSError):
                total += max(MIN_FILE_BYTES, os.lstat(f"{parent}/{name}").st_size)
    return total


def new_user_id() -> str:
    """A name for one user of a workspace. It is short, since it is in the path of a socket."""
    return secrets.token_hex(3)


def remove_user_files(user: str, workspace: Path) -> None:
    """Remove the homes and the lock of a user that has left, or was killed."""
    for home in workspace.glob(f"{user}-*"):
        remove_tree(home)
    with contextlib.suppress(OSError):
        (workspace / _LOCKS / user).unlink()


class Workspace:
    """One user's handle on a run's temporary folder."""

    def __init__(self, path: Path | None = None, user: str | None = None) -> None:
        """Join the workspace at `path`, or make a new one."""
        if path is None:
            path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=system.temp_root()))
            _remove_abandoned(owner=path.stat().st_uid)
        self.path = path
        self._user = user or new_user_id()
        self._home_numbers = itertools.count()
        (path / _LOCKS).mkdir(exist_ok=True)
        self._lock = FileLock(path / _LOCKS / self._user, thread_local=False)
        self._lock.acquire()
        # Made under the lock, so a workspace without it is too new to be abandoned.
        self.snapshots = path / _SNAPSHOTS
        self.snapshots.mkdir(exist_ok=True)

    def new_home(self) -> Path:
        """Make an empty folder, which is removed at the latest when this user leaves."""
        home = self.path / f"{self._user}-{next(self._home_numbers)}"
        home.mkdir()
        return home

    def artifact_path(self, files_hash: str, kind: str) -> Path:
        """The path for a build or install. Whatever its suffix, it is removed with its snapshot."""
        return self.path / f"{kind}-{files_hash}"

    def remove_snapshot(self, files_hash: str) -> None:
        """Remove a snapshot, and what was built or installed for it."""
        for artifact in self.path.glob(f"*-{files_hash}*"):
            if artifact.is_dir():
                remove_tree(artifact)
            else:
                artifact.unlink(missing_ok=True)
        remove_tree(self.snapshots / files_hash)

    def check_disk(self, bot_lacked_space: bool) -> None:
        """Raise `Error` if the disk is to blame for a bot's failure. A bot's word is not enough."""
        try:
            with tempfile.TemporaryFile(dir=self.path) as probe:  # a quota shows only in a write
                probe.write(bytes(_PROBE_BYTES))
        except OSError:
            is_full = True
        else:
            is_full = bot_lacked_space and shutil.disk_usage(self.path).free < SCRATCH_BYTES
        if is_full:
            raise Error(
                f"The temporary disk at {self.path.parent} is full, which is no bot's fault. Free "
                "some space or set TMPDIR, and run the same command again."
            )

    def close(self) -> None:
        self._lock.release()
        remove_user_files(self._user, self.path)
        _remove_if_unused(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _remove_abandoned(owner: int) -> None:
    for path in system.temp_root().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            found = path.lstat()
            is_ours = stat.S_ISDIR(found.st_mode) and found.st_uid == owner
            if is_ours and (path / _SNAPSHOTS).exists():
                _remove_if_unused(path)


def _remove_if_unused(path: Path) -> None:
    with contextlib.suppress(OSError):  # a held lock raises `Timeout`, which is an OSError
        for lock in sorted((path / _LOCKS).glob("*")):
            with FileLock(lock, timeout=0):
                pass
        remove_tree(path)

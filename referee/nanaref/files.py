"""Reading users' text files, writing files atomically, and locking."""

import contextlib
import errno
import io
import json
import os
import stat
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self, TextIO

from nanaref.errors import BadInput

_MAX_DRAFT_NAME_LENGTH = 50
_RETRY_DELAYS = (0.01, 0.03, 0.1, 0.3, 1.0, 0.0)
PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE = 0o600, 0o700
_DEFAULT_MODE = 0o666
_NO_LOCKS_ERRNOS = (errno.ENOLCK, errno.EOPNOTSUPP)


def open_text(path: Path, errors: str = "replace") -> TextIO:
    """Open UTF-8, UTF-16 or UTF-32, with any line ends. A stray byte reads as U+FFFD."""
    file = io.BufferedReader(io.FileIO(path))
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors=errors)


def read_text(path: Path, how_to_save: str) -> str:
    """Like `open_text`, but refuse undecodable bytes, with `how_to_save` as the advice."""
    try:
        with open_text(path, errors="strict") as file:
            return file.read()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, errors="replace")
        line = len(f"{before}.".splitlines())
        raise BadInput(f"{path}, line {line}: this is not UTF-8 text. {how_to_save}") from None


def real_path(path: Path) -> Path:
    """The path with its links followed. Before Python 3.13, `resolve` raises on a loop."""
    return Path(os.path.realpath(path))


@contextlib.contextmanager
def locked(file: Path, timeout: float = -1) -> Iterator[None]:
    """Hold this lock file, and then remove it. Raises `TimeoutError` after `timeout` seconds."""
    from filelock import FileLock  # it is slow to import

    lock = FileLock(file, timeout=timeout, thread_local=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS_ERRNOS:
            raise
        raise BadInput(
            f"{file.parent} is on a file system that has no locks. Use a folder on a local disk."
        ) from None
    try:
        yield
    finally:
        # Remove the file before releasing it: afterwards it might be the next holder's. Where an
        # open file cannot be removed, filelock removes it on release.
        with contextlib.suppress(OSError):
            file.unlink()
        lock.release()


class AtomicWriter:
    """Writes to temporary files, and renames them into place in order if the block succeeds.

    A file that is rewritten keeps its permissions.
    """

    def __init__(self, is_private: bool = False, is_durable: bool = False) -> None:
        """Only its owner can read a private file. A durable one is synced, for a power cut."""
        self._is_private, self._is_durable = is_private, is_durable
        self._drafts: dict[Path, Path] = {}

    @contextlib.contextmanager
    def open_bytes(self, path: Path) -> Iterator[BinaryIO]:
        try:
            is_special = path.exists() and not path.is_file()  # such as a pipe
            with (path if is_special else self._create_draft(real_path(path))).open("wb") as file:
                yield file
                if self._is_durable and not is_special:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None

    def _create_draft(self, target: Path) -> Path:
        """A target's draft always has the same name, so repeating a killed command leaves none."""
        target.parent.mkdir(parents=True, exist_ok=True)
        checksum = zlib.crc32(os.fsencode(target.name))
        draft = target.with_name(f".{target.name[:_MAX_DRAFT_NAME_LENGTH]}.{checksum:x}.draft")
        self._drafts[target] = draft
        draft.unlink(missing_ok=True)
        draft.touch(PRIVATE_FILE_MODE if self._is_private or target.exists() else _DEFAULT_MODE)
        return draft

    @contextlib.contextmanager
    def open(self, path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
        """Open for text. Line ends are not translated, so a file is the same on every system."""
        with self.open_bytes(path) as file:
            text = io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="")
            yield text
            text.detach()

    def write(self, path: Path, content: str | bytes) -> None:
        if isinstance(content, str):
            content = content.encode(errors="backslashreplace")
        with self.open_bytes(path) as file:
            file.write(content)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        try:
            if not error_type:
                for target, draft in self._drafts.items():
                    # Some file systems have no permissions to set.
                    with contextlib.suppress(OSError):
                        draft.chmod(stat.S_IMODE(target.stat().st_mode))
                    _replace(target, draft)
                    if self._is_durable:
                        _sync_folder(target.parent)
                self._drafts.clear()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, is_sensitive: bool = False) -> None:
    """Write one file. A sensitive one is both private and durable."""
    with AtomicWriter(is_private=is_sensitive, is_durable=is_sensitive) as writer:
        writer.write(path, content)


def _replace(target: Path, draft: Path) -> None:
    """Rename with retries: Windows refuses while a reader or virus scanner has `target` open."""
    for delay in _RETRY_DELAYS:
        with contextlib.suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(delay)
    raise BadInput(
        f"{target} cannot be replaced. Close any program that has it open, such as a spreadsheet, "
        "or check its permissions."
    )


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(PermissionError):  # not every system lets a folder be opened
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

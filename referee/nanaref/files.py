"""Reading users' text files, writing files atomically, and locking."""

import contextlib
import io
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self, TextIO

from nanaref.errors import BadInput

_MAX_DRAFT_NAME_LENGTH = 50
_RETRY_DELAYS = (0.01, 0.03, 0.1, 0.3, 1.0, 0.0)
_PRIVATE_MODE, _DEFAULT_MODE = 0o600, 0o666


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
def locked(file: Path) -> Iterator[None]:
    """Wait until no other process or thread holds this lock file, and hold it."""
    from filelock import FileLock  # `debug` imports this module on a bot's Python, which lacks it

    with FileLock(file):
        yield


class AtomicWriter:
    """Writes to temporary files, and renames them all into place if the block succeeds."""

    def __init__(self, is_sensitive: bool = False) -> None:
        """Sensitive files are readable only by their owner, and synced to survive a power cut."""
        self._is_sensitive = is_sensitive
        self._drafts: dict[Path, Path] = {}

    @contextlib.contextmanager
    def open_bytes(self, path: Path) -> Iterator[BinaryIO]:
        target = draft = path
        if path.is_file() or not path.exists():  # a pipe or a device is written directly
            target = real_path(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{target.name[:_MAX_DRAFT_NAME_LENGTH]}.draft")
            self._drafts[target] = draft
        mode = _PRIVATE_MODE if self._is_sensitive else _DEFAULT_MODE
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                if self._is_sensitive:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None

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
                    _replace(target, draft)
                    if self._is_sensitive:
                        _sync_folder(target.parent)
                self._drafts.clear()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, is_sensitive: bool = False) -> None:
    with AtomicWriter(is_sensitive) as writer:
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

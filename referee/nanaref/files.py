"""Reading the text that people save, writing files whole, and locking."""

import contextlib
import io
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self, TextIO

from nanaref.errors import BadInput

_LONGEST_DRAFT_NAME = 50
_PAUSES_FOR_A_READER = (0.01, 0.03, 0.1, 0.3, 1.0, 0.0)
_FOR_THE_OWNER, _FOR_ANYONE = 0o600, 0o666


def open_text(path: Path, errors: str = "replace") -> TextIO:
    """Open UTF-8, UTF-16 or UTF-32, with any line ends. A stray byte reads as U+FFFD."""
    file = io.BufferedReader(io.FileIO(path))
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors=errors)


def read_text(path: Path, how_to_save: str) -> str:
    """Read a file in which no letter may be lost. One in another encoding is refused."""
    try:
        with open_text(path, errors="strict") as file:
            return file.read()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, errors="replace")
        line = len(f"{before}.".splitlines())
        raise BadInput(f"{path}, line {line}: this is not UTF-8 text. {how_to_save}") from None


def real(path: Path) -> Path:
    """The path with its links followed. Before Python 3.13, `resolve` raises on a loop."""
    return Path(os.path.realpath(path))


@contextlib.contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait until no other process or thread holds this lock file, and hold it."""
    from filelock import FileLock

    with FileLock(file):
        yield


class Drafts:
    """Files that take their places together, once every one of them is written in full."""

    def __init__(self, are_precious: bool = False) -> None:
        """Precious files are for their owner alone to read, and are safe from a power cut."""
        self._are_precious = are_precious
        self._drafts: dict[Path, Path] = {}

    @contextlib.contextmanager
    def open_bytes(self, path: Path) -> Iterator[BinaryIO]:
        target = draft = path
        if path.is_file() or not path.exists():  # a pipe or a device is written as it is
            target = real(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{target.name[:_LONGEST_DRAFT_NAME]}.draft")
            self._drafts[target] = draft
        mode = _FOR_THE_OWNER if self._are_precious else _FOR_ANYONE
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                if self._are_precious:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None

    @contextlib.contextmanager
    def open(self, path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
        """Line ends are written as they are given, so a file is the same on every system."""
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

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if not failure:
                for target, draft in self._drafts.items():
                    _replace(target, draft)
                    if self._are_precious:
                        _sync_folder(target.parent)
                self._drafts.clear()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes, is_precious: bool = False) -> None:
    with Drafts(is_precious) as drafts:
        drafts.write(path, content)


def _replace(target: Path, draft: Path) -> None:
    """Windows cannot replace a file that is open. A reader or a virus scanner soon lets go."""
    for pause in _PAUSES_FOR_A_READER:
        with contextlib.suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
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

"""Reading the text that people save, and writing files whole."""

import contextlib
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self, TextIO


def open_text(path: Path) -> TextIO:
    """UTF-8, UTF-16 or UTF-32, with any line ends. A stray byte reads as U+FFFD."""
    file = io.BufferedReader(io.FileIO(path))
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")


def real(path: Path) -> Path:
    """`path.resolve()`, which before Python 3.13 raises on a loop of links."""
    return Path(os.path.realpath(path))


def write_durably(path: Path, content: bytes) -> None:
    """Whole or not at all, for the owner alone to read, and safe from a power cut."""
    draft = path.with_name(f".{path.name[:50]}.draft")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class Drafts:
    """Files that take their places together, once every one of them is written in full."""

    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}

    @contextlib.contextmanager
    def open(self, path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
        target = draft = path
        if path.is_file() or not path.exists():  # a pipe or a device is written as it is
            target = real(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = self._drafts[target] = target.with_name(f".{target.name[:50]}.draft")
        try:
            with draft.open("w", encoding=encoding, errors="backslashreplace") as file:
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None

    def write(self, path: Path, text: str) -> None:
        with self.open(path) as file:
            file.write(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        for target, draft in self._drafts.items():
            if failure:
                draft.unlink(missing_ok=True)
            else:
                draft.replace(target)

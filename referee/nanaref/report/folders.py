"""Writing a folder of pages, without harming files that are not ours."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from nanaref.errors import BadInput
from nanaref.files import AtomicWriter, locked

SITE = "report"
"""The default folder for the site, inside a results folder."""

PRIVATE = "private"
"""The default folder for private pages, inside a results folder."""

Files: TypeAlias = Iterator[tuple[str, str]]
"""Each file's path, with forward slashes, and its text."""


def pages_locked(results: Path) -> contextlib.AbstractContextManager[None]:
    """Wait for any other command that is writing the pages of these results."""
    if not os.access(results, os.W_OK):
        return contextlib.nullcontext()
    return locked(results / ".pages.lock")


def files_matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def replace_files(
    folder: Path, files: Files, earlier: list[Path], is_private: bool = False
) -> list[Path]:
    """Write `files` together, and then delete each path in `earlier` that was not rewritten.

    An index.html marks its folder as ours. So that a killed command can be repeated, it must come
    first among its folder's `files`, and it is deleted last.
    """
    written = []
    with AtomicWriter(is_private) as writer:
        for name, text in files:
            written.append(folder / name)
            writer.write(folder / name, text)
    # If the file system ignores case, `ada/index.html` may be the file just written as `Ada/...`.
    by_folded_name = {str(path).casefold(): path for path in written}
    for stale in sorted(set(earlier) - set(written), key=lambda path: path.name == "index.html"):
        same_name = by_folded_name.get(str(stale).casefold())
        if same_name and same_name.samefile(stale):
            continue
        stale.unlink()
        if not any(stale.parent.iterdir()):
            stale.parent.rmdir()
    return written


def visible_entries(folder: Path) -> list[str]:
    """The names in a folder, except for empty folders and a static host's dotfiles and CNAME."""
    names = []
    for entry in sorted(folder.iterdir()) if folder.exists() else []:
        if entry.name.startswith(".") or entry.name == "CNAME":
            continue
        is_a_folder = entry.is_dir() and not entry.is_symlink()
        if not is_a_folder or visible_entries(entry):  # a write that failed leaves empty folders
            names.append(entry.name)
    return names


def not_empty_error(folder: Path, example: str) -> BadInput:
    return BadInput(f"{folder} holds other files, such as {example}. Use a new or empty folder.")

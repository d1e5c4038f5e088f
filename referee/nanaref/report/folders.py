"""Writing a folder of pages, without harming files that are not ours."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from nanaref.errors import BadInput
from nanaref.files import Drafts

Files: TypeAlias = Iterator[tuple[str, str]]
"""Each file's path, with forward slashes, and its text."""


def files_matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def replace_files(folder: Path, files: Files, earlier: list[Path]) -> list[Path]:
    """Write the files all together, and then delete those of `earlier` that were not among them."""
    written = []
    with Drafts() as drafts:
        for name, text in files:
            written.append(folder / name)
            drafts.write(folder / name, text)
    # Where names ignore case, `ada/index.html` may be the file that was written as `Ada/...`.
    by_folded_name = {str(path).casefold(): path for path in written}
    for stale in set(earlier) - set(written):
        twin = by_folded_name.get(str(stale).casefold())
        if twin and twin.samefile(stale):
            continue
        stale.unlink()
        if not any(stale.parent.iterdir()):
            stale.parent.rmdir()
    return written


def visible_entries(folder: Path) -> list[str]:
    """The names that make a folder not empty. A static host's dotfiles and CNAME do not."""
    names = []
    for entry in sorted(folder.iterdir()) if folder.exists() else []:
        if entry.name.startswith(".") or entry.name == "CNAME":
            continue
        is_a_folder = entry.is_dir() and not entry.is_symlink()
        if not is_a_folder or visible_entries(entry):  # a write that failed leaves empty folders
            names.append(entry.name)
    return names


def holds_other_files(folder: Path, example: str) -> BadInput:
    return BadInput(f"{folder} holds other files, such as {example}. Use a new or empty folder.")

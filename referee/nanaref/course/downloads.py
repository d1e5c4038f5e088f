"""How learning platforms name the files in a download of a whole class's work."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nanaref.entries import layout

# Canvas: the sortable name run together, a late flag, the user's id, the upload's id, its name.
_CANVAS = re.compile(
    r"(?:(?P<student>.*?)_)??(?:(?P<late>LATE|late)_)?(?P<id>\d+|anon_[^\W_]+)_"
    r"(?:(?P<order>\d+)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
)
_COPY_NUMBER = re.compile(r"-\d+(?=(?:\.\w+)*$)")
# Moodle: the full name, the participant's id, the plugin, and then a file's name or its folder.
_MOODLE = re.compile(
    r"(?P<student>.*?)(?:_(?P<id>\d+))?_assignsubmission_(?:file|onlinetext)(?:_(?P<file>.*))?"
)
_CLASSROOM_SUFFIX = "-submissions"


@dataclass(frozen=True)
class Upload:
    """A file or a folder that an entrant handed in."""

    id: str
    path: Path
    name: str = ""
    """What its author called it. A folder with none is the entry itself."""
    student: str = ""
    is_late: bool | None = None
    order: int = 0
    """A later upload's is higher, where the platform says."""


def read_download(folder: Path) -> tuple[str, list[Upload], list[Path]]:
    """The platform's name, the uploads, and whatever does not fit that platform."""
    paths = _visible(folder)
    while len(paths) == 1 and _is_a_wrapper(paths[0]):
        folder, paths = paths[0], _visible(paths[0])
    for platform, reader in (("Moodle", _moodle), ("Canvas", _canvas)):
        uploads = [upload for path in paths for upload in reader(path)]
        if 2 * len(uploads) > len(paths):
            return platform, uploads, sorted(set(paths) - {upload.path for upload in uploads})
    if prefix := _classroom_prefix(folder, paths):
        repositories = [path for path in paths if path.is_dir() and path.name.startswith(prefix)]
        uploads = [Upload(path.name.removeprefix(prefix), path) for path in repositories]
        return "GitHub Classroom", uploads, sorted(set(paths) - set(repositories))
    return "", [Upload(layout.entry_id(p), p, "" if p.is_dir() else p.name) for p in paths], []


def without_copy_number(name: str) -> str:
    """Canvas calls a student's second bot.py bot-1.py."""
    return _COPY_NUMBER.sub("", name, count=1)


def _visible(folder: Path) -> list[Path]:
    return [path for path in layout.listed(folder) if not path.name.startswith(".")]


def _is_a_wrapper(path: Path) -> bool:
    is_an_entry = layout.is_plain_bot(path) or (path / ".git").exists() or any(_moodle(path))
    return path.is_dir() and not path.is_symlink() and not is_an_entry


def _canvas(path: Path) -> Iterator[Upload]:
    if path.is_file() and (found := _CANVAS.fullmatch(path.name)):
        name, order = found["file"] or found["typed"], int(found["order"] or 0)
        yield Upload(found["id"], path, name, found["student"] or "", bool(found["late"]), order)


def _moodle(path: Path) -> Iterator[Upload]:
    if found := _MOODLE.fullmatch(path.name):
        student = found["student"].strip("_")
        name = found["file"] or ("" if path.is_dir() else "bot")
        yield Upload(found["id"] or student, path, name, student)


def _classroom_prefix(folder: Path, paths: Sequence[Path]) -> str:
    """Classroom clones the repositories ASSIGNMENT-USER into ASSIGNMENT-submissions."""
    names = [path.name for path in paths if path.is_dir()]
    assignment = folder.name.removesuffix(_CLASSROOM_SUFFIX)
    if assignment != folder.name and any(name.startswith(f"{assignment}-") for name in names):
        return f"{assignment}-"
    are_clones = len(names) > 1 and all((folder / name / ".git").exists() for name in names)
    shared = os.path.commonprefix(names)  # noqa: RUF071 (these are names, not paths)
    return shared[: shared.rfind("-") + 1] if are_clones else ""

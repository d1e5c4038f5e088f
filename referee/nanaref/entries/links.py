"""Links inside an entry, also where the user has no right to make one, as on Windows.

There a link is first a stand-in: a file that holds just what the entry's hash covers for a link.
The snapshot ends by putting a copy of the target in its place.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from nanaref.entries.manifest import UnusableBot
from nanaref.files import real_path

LONGEST_LINK = 4096
_MARK = b"link "
_MAX_STAND_INS = 100
_MIN_FILE_BYTES = 16 << 10  # so that there is no room for a great many empty files
_NO_ROOM = "Its links cannot be made here, and are too much to copy. Replace them with files."


def check_link(path: Path, root: Path) -> None:
    if not real_path(path).is_relative_to(real_path(root)):
        raise UnusableBot(
            f"{path} is a link to something outside the bot's folder. Replace it with a copy."
        )


def way_to(target: Path, link: Path) -> str:
    """The shortest relative path from a link to its target, with forward slashes."""
    return Path(os.path.relpath(real_path(target), real_path(link.parent))).as_posix()


def as_hashed(way: str) -> bytes:
    return _MARK + way.encode(errors="surrogateescape")


def make_link(link: Path, way: str) -> None:
    """Make a link, or else its stand-in."""
    try:
        link.symlink_to(way)
    except OSError:
        with link.open("xb") as file:
            file.write(as_hashed(way_to(link.parent / way, link)))


def fill_stand_ins(files: Sequence[Path], root: Path, max_bytes: int) -> None:
    """Put a copy of its target in the place of each stand-in among `files`, all those of `root`."""
    if _can_link_beside(root):
        return
    targets = {file: target for file in files if (target := _stands_for(file, root))}
    if len(targets) > _MAX_STAND_INS:
        raise UnusableBot(_NO_ROOM)
    originals = [real_path(file) for file in files if file not in targets]
    for link, target in targets.items():
        link.unlink()
        for original in originals:
            if original.is_relative_to(target):
                max_bytes -= max(_MIN_FILE_BYTES, original.stat().st_size)
                if max_bytes < 0:
                    raise UnusableBot(_NO_ROOM)
                copy = link / original.relative_to(target)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(original, copy)


def _stands_for(file: Path, root: Path) -> Path | None:
    if file.is_symlink() or file.stat().st_size > LONGEST_LINK:
        return None
    content = file.read_bytes()
    if not content.startswith(_MARK) or b"\0" in content:
        return None
    way = content.removeprefix(_MARK).decode(errors="surrogateescape")
    target = Path(os.path.normpath(real_path(file.parent) / way))
    return target if target.is_relative_to(real_path(root)) and os.path.lexists(target) else None


def _can_link_beside(folder: Path) -> bool:
    trial = folder.with_suffix(".link")
    make_link(trial, folder.name)
    return trial.is_symlink()

"""Reading `requirements.txt`, as people write it and as `pip freeze` does."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from nanaref.entries.layout import all_in
from nanaref.entries.manifest import UnusableBot
from nanaref.files import open_text, real_path
from nanaref.text import normalize_spaces

_LARGEST = 512 << 10
_MAX_LINES = 1000
_MAX_FILES = 20
_COMMENT = re.compile(r"(^|\s)#.*")
_HASH = re.compile(r"--hash[=\s]+\S+")
_LOOSE_PIN = re.compile(r"^([\w.-]+)(?:\s+|=)(?=\d)")  # "tqdm 4.1" or "tqdm=4.1"
_NAMES = ("requirements.txt", "requirements.txt.txt")
# The bots' Python has these at versions that the SDK works with. `package` heads a `pip list`.
_NEVER_INSTALLED = {"nanaref", "nanaref_sdk", "grpcio", "protobuf", "typing_extensions", "package"}


def find_requirements(folder: Path, top: Path) -> list[str]:
    """The lines of the nearest such file in `folder`, or above it as far as `top`."""
    for place in (folder, *folder.parents):
        if place.is_relative_to(top):
            for path in all_in(place):
                if path.name.lower() in _NAMES:
                    return list(_lines(path, top, set()))
    return []


def as_requirements(lines: Iterable[str]) -> str:
    """One text for all files that ask for the same, so that they share an install."""
    wanted = sorted({line for line in lines if not _is_provided(line)})
    if len(wanted) > _MAX_LINES:
        raise UnusableBot(f"requirements.txt has over {_MAX_LINES:,} lines. List what it imports.")
    return "\n".join(wanted)


def _is_provided(line: str) -> bool:
    """Whether it names something that every bot has already."""
    name = re.split(r"[^\w.-]", line)[0].lower().replace("-", "_")
    is_nanaref = re.search(r"[/=]nanaref\b", line)
    return name in _NEVER_INSTALLED or name in sys.stdlib_module_names or bool(is_nanaref)


def _lines(path: Path, top: Path, seen: set[Path]) -> Iterator[str]:
    """One requirement for each line of the file, and of the files in `top` that it includes."""
    if real_path(path) in seen or not (
        real_path(path).is_relative_to(real_path(top)) and path.is_file()
    ):
        return
    seen.add(real_path(path))
    if path.stat().st_size > _LARGEST or len(seen) > _MAX_FILES:
        raise UnusableBot(f"{path} is too long for a list of packages. List what the bot imports.")
    with open_text(path) as file:
        text = normalize_spaces(file.read())
    for line in _logical_lines(text):
        if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line):
            yield from _lines(path.parent / included[1].replace("\0", ""), top, seen)
        elif command := re.fullmatch(r"!?pip3? install (.+)", line):
            yield from (word for word in command[1].split() if not word.startswith("-"))
        elif line.strip("- "):
            yield _LOOSE_PIN.sub(r"\1==", line)


def _logical_lines(text: str) -> list[str]:
    """The lines less their comments and hashes. Comments go first: one may end in a backslash."""
    bare = [_COMMENT.sub("", line).strip() for line in text.split("\n")]
    joined = "\n".join([*bare, ""]).replace("\\\n", " ")
    return [_HASH.sub("", line).strip() for line in joined.split("\n")]

"""What the names of files and folders say about an entry."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from nanaref.entries.links import check_link, way_to
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.files import real_path
from nanaref.settings.contest import CONTEST_FILE
from nanaref.text import one_line, size

MAX_BYTES = 200 << 20
MAX_FILES = 10_000
DEEPEST = 100
_DEEPEST_BESIDE_A_VENV = 3
SKIP_MARK = ".nanaref-skip"
ROSTER = "roster.csv"
ABOUT = "about.md"
IMPORT_HISTORY = ".imported"
CODE_SUFFIXES = (".py", ".py.txt", ".ipynb", MANIFEST, ".cpp", ".rs", ".java", ".js", ".zip")
NOT_ITS_OWN = {"nanaref", "nanaref_sdk", "node_modules", "site-packages"}
"""Folders in an entry that hold libraries."""

_CACHES = {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache"}
_OF_TOOLS = {".ipynb_checkpoints", ".tox", ".nox", ".venv", ".idea", ".vscode"}
_OF_VERSION_CONTROL = {".git", ".gitignore", ".gitattributes", ".gitkeep", ".hg", ".svn"}
_OF_DESKTOPS = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}
_CLUTTER = _CACHES | _OF_TOOLS | _OF_VERSION_CONTROL | _OF_DESKTOPS
# A folder that holds one of these is an environment, a cache, or nanaref's own output.
_MARKS_A_FOLDER_LEFT_OUT = ("conda-meta", "CACHEDIR.TAG", "results.sqlite")
# `python -m venv .` puts these among the author's own files.
_VENV_MARK = "pyvenv.cfg"
_VENV_FOLDERS = {"bin", "Scripts", "include", "Include", "Lib", "lib64", "share", "etc", "man"}
_VENV_LIBRARY = re.compile(r"(python|pypy)\d.*|site-packages")
_ASIDE = re.compile(
    r"(docs?|tests?|examples?|samples?|sample_bots|old|backup|data|assets|results|opponents)", re.I
)
_TEST_FILE = re.compile(r"tests?[_.]|conftest|.*_test\.")
_ARCHIVE = re.compile(r"\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
_SUFFIX = re.compile(rf"(?<=.)(?:\.py\.txt|{_ARCHIVE.pattern}|\.[^.]+)$", re.IGNORECASE)


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that tools leave behind."""
    return name in _CLUTTER or name.startswith("._") or name.endswith(":Zone.Identifier")


def is_left_out(path: Path) -> bool:
    """Whether it is no part of any bot: clutter, an environment, a cache or results."""
    if is_clutter(path.name):
        return True
    if not path.is_dir():
        return False
    if path.name in _VENV_FOLDERS and (path.parent / _VENV_MARK).exists():
        return True
    if _VENV_LIBRARY.fullmatch(path.name) and (path.parent.parent / _VENV_MARK).exists():
        return True
    if (path / _VENV_MARK).exists():
        return not _has_code(path, _DEEPEST_BESIDE_A_VENV)
    return any((path / mark).exists() for mark in _MARKS_A_FOLDER_LEFT_OUT)


def _has_code(path: Path, depth: int) -> bool:
    if not is_a_real_folder(path):
        return path.name.lower().endswith(CODE_SUFFIXES)
    parts = [part for part in path.iterdir() if not is_left_out(part)] if depth else []
    return any(_has_code(part, depth - 1) for part in parts)


def is_aside(folder_name: str) -> bool:
    """Whether a project would keep something other than its bot there."""
    return folder_name.startswith(".") or bool(_ASIDE.fullmatch(folder_name))


def is_in_the_main_part(file: Path, root: Path) -> bool:
    """Whether a file of the project at `root` is none of its tests, docs or examples."""
    *folders, name = file.relative_to(root).parts
    return not (any(map(is_aside, folders)) or _TEST_FILE.match(name))


def is_ignored(path: Path) -> bool:
    """Whether a folder of entries passes over it without a word."""
    if is_clutter(path.name) or path.name == SKIP_MARK or os.path.lexists(path / SKIP_MARK):
        return True
    name = path.name.lower()
    is_readme = name.split(".")[0] == "readme" and not name.endswith(CODE_SUFFIXES)
    return (is_readme or name in (ROSTER, CONTEST_FILE, ABOUT)) and path.is_file()


def all_in(folder: Path) -> list[Path]:
    """What a folder holds, in the same order on every system. Windows sorts paths by no case."""
    return sorted(folder.iterdir(), key=lambda path: path.name)


def listed(folder: Path) -> list[Path]:
    """What a folder holds, less what is ignored."""
    return [path for path in all_in(folder) if not is_ignored(path)]


def is_archive(path: Path) -> bool:
    return bool(_ARCHIVE.search(path.name)) and path.is_file()


def is_a_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def has_file(folder: Path, name: str) -> bool:
    """Whether it has a file of just that name, even on a system that ignores case."""
    return (folder / name).is_file() and any(path.name == name for path in folder.iterdir())


def stays_inside(name: PurePosixPath, folder: Path) -> bool:
    """Whether this system reads a relative name as it is written, and not as a device or drive."""
    top = Path(os.path.abspath(folder))  # noqa: PTH100 (only this asks the system)
    ways = (*name.parents, name)
    return all(Path(os.path.abspath(top / way)).parts == top.parts + way.parts for way in ways)  # noqa: PTH100


def is_plain_bot(path: Path) -> bool:
    """Whether it is a bot by its name alone: NAME.py, or a folder with bot.py or bot.toml."""
    if path.is_dir():
        return has_file(path, "bot.py") or has_file(path, MANIFEST)
    return path.suffix.lower() == ".py" and path.is_file()


def could_be_a_plain_bot(path: Path) -> bool:
    return path.suffix == ".py" or (path.is_dir() and not path.name.startswith("."))


def plain_bot_in(entry: Path) -> Path | None:
    """The plain bot at `entry`, even if an archive was unpacked into a folder of its own.

    Stored hashes are of what this finds, so it must go on finding the same.
    """
    while not is_plain_bot(entry):
        if not entry.is_dir():
            return None
        inside = [path for path in listed(entry) if could_be_a_plain_bot(path)]
        if len(inside) != 1 or not is_a_real_folder(inside[0]):
            return None
        entry = inside[0]
    return entry


def without_suffix(file_name: str) -> str:
    return _SUFFIX.sub("", file_name)


def entry_id(path: Path) -> str:
    """The name of an entry's folder, or of its file less the suffix."""
    named = real_path(path) if path.name in ("", "..") else path
    name = named.name if named.is_dir() else without_suffix(named.name)
    return one_line(unicodedata.normalize("NFC", name))


def paths_of_entry(folder: Path, id_: str) -> list[Path]:
    """What a folder of entries holds under this id. It is one path, unless the organiser erred."""
    return [path for path in listed(folder) if entry_id(path) == id_]


def relative_link(link: Path) -> str:
    """Where a link leads, from its own folder."""
    return way_to(link, link)


def files_of(root: Path, also_without: str = "") -> list[Path]:
    """An entry's files and links, in order of name. Raises `UnusableBot` past a limit."""
    return list(each_file_of(root, also_without))


def each_file_of(root: Path, also_without: str = "") -> Iterator[Path]:
    """Like `files_of`, for a caller that may stop early."""
    total = 0
    files = _walk(root, root, also_without) if root.is_dir() else [root]
    for number, file in enumerate(files, 1):
        total += (file.stat() if file == root else file.lstat()).st_size
        if total > MAX_BYTES or number > MAX_FILES:
            raise UnusableBot(
                f"{root} is over the limit of {size(MAX_BYTES)} and {MAX_FILES:,} files, "
                f"reached at {file}. Remove what the bot does not need."
            )
        yield file


def _walk(folder: Path, root: Path, also_without: str) -> Iterator[Path]:
    for path in all_in(folder):
        if is_left_out(path) or path.name == also_without:
            continue
        if path.is_symlink():
            check_link(path, root)
            yield path
        elif path.is_dir():
            if len(path.relative_to(root).parts) > DEEPEST:
                raise UnusableBot(f"{root} has folders nested over {DEEPEST} deep. Flatten them.")
            yield from _walk(path, root, also_without)
        elif path.is_file():
            yield path

"""What the names of files and folders say about an entry."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.files import real
from nanaref.text import one_line, size

MOST_BYTES = 200 << 20
MOST_FILES = 10_000
DEEPEST = 100
SKIP_MARK = ".nanaref-skip"
ROSTER = "roster.csv"

_CLUTTER = frozenset(
    {
        *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache"),
        *(".ipynb_checkpoints", ".tox", ".nox", ".venv", ".idea", ".vscode"),
        *(".git", ".gitignore", ".gitattributes", ".gitkeep", ".hg", ".svn"),
        *(".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"),
    }
)
# A folder that holds one of these is an environment, a cache, or nanaref's own output.
_MARKS_A_FOLDER_LEFT_OUT = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "results.sqlite")
_ASIDE = re.compile(
    r"(docs?|tests?|examples?|samples?|sample_bots|old|backup|data|assets|results|opponents)", re.I
)
_ARCHIVE = r"\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)"
_SUFFIX = re.compile(rf"(?<=.)(?:\.py\.txt|{_ARCHIVE}|\.[^.]+)$", re.IGNORECASE)


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that tools leave behind."""
    return name in _CLUTTER or name.startswith("._") or name.endswith(":Zone.Identifier")


def is_left_out(path: Path) -> bool:
    """Whether it is no part of any bot."""
    marks = _MARKS_A_FOLDER_LEFT_OUT if path.is_dir() else ()
    return is_clutter(path.name) or any((path / mark).exists() for mark in marks)


def is_aside(folder_name: str) -> bool:
    """Whether a project would keep something other than its bot there."""
    return folder_name.startswith(".") or bool(_ASIDE.fullmatch(folder_name))


def is_ignored(path: Path) -> bool:
    is_readme = path.name.lower().split(".")[0] == "readme" and path.suffix != ".py"
    is_marked = path.name == SKIP_MARK or os.path.lexists(path / SKIP_MARK)
    is_paperwork = (is_readme or path.name.lower() in (ROSTER, "contest.toml")) and path.is_file()
    return is_clutter(path.name) or is_paperwork or is_marked


def listed(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not is_ignored(entry))


def is_archive(path: Path) -> bool:
    return bool(re.search(f"{_ARCHIVE}$", path.name, re.IGNORECASE)) and path.is_file()


def is_plain_bot(path: Path) -> bool:
    """Whether it is a bot by its name alone: NAME.py, or a folder with bot.py or bot.toml."""
    if path.is_dir():
        return (path / "bot.py").is_file() or (path / MANIFEST).is_file()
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
        if len(inside) != 1 or inside[0].is_symlink() or not inside[0].is_dir():
            return None
        entry = inside[0]
    return entry


def without_suffix(file_name: str) -> str:
    return _SUFFIX.sub("", file_name)


def entry_id(path: Path) -> str:
    named = real(path) if path.name in ("", "..") else path
    name = named.name if named.is_dir() else without_suffix(named.name)
    return one_line(unicodedata.normalize("NFC", name))


def files_of(root: Path, also_without: str = "") -> list[Path]:
    """An entry's files and links, in the order of its hash. Raises `UnusableBot` past a limit."""
    files: list[Path] = []
    total = 0
    for file in _walk(root, root, also_without) if root.is_dir() else [root]:
        files.append(file)
        total += (file.stat() if file == root else file.lstat()).st_size
        if total > MOST_BYTES or len(files) > MOST_FILES:
            raise UnusableBot(
                f"{root} is over the limit of {size(MOST_BYTES)} and {MOST_FILES:,} files, "
                f"reached at {file}. Remove what the bot does not need."
            )
    return files


def _walk(folder: Path, root: Path, also_without: str) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if is_left_out(entry) or entry.name == also_without:
            continue
        if entry.is_symlink():
            check_link(entry, root)
            yield entry
        elif entry.is_dir():
            if len(entry.relative_to(root).parts) > DEEPEST:
                raise UnusableBot(f"{root} has folders nested over {DEEPEST} deep. Flatten them.")
            yield from _walk(entry, root, also_without)
        elif entry.is_file():
            yield entry


def check_link(path: Path, root: Path) -> None:
    if not real(path).is_relative_to(real(root)):
        raise UnusableBot(
            f"{path} is a link to something outside the bot's folder. Replace it with a copy."
        )


def relative_link(link: Path) -> str:
    return os.path.relpath(real(link), real(link.parent))

"""What to tell an author whose bot missed a module or a file, or stopped in a notebook's cell."""

import re
import tempfile
import unicodedata
from pathlib import Path, PurePosixPath

from nanaref.entries.layout import listed
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.notebooks import cell_at
from nanaref.entries.unpacking import find_bot
from nanaref.files import open_text
from nanaref.text import one_line

_NO_MODULE = re.compile(r"No module named '([^']{1,200})'")
_NO_FILE = re.compile(
    r"(?:No such file or directory|ENOENT: no such file or directory, \w+|Cannot find module):? "
    r"'([^'\n]{1,500})'|FileNotFoundError: (\S{1,500}) not found"
)
_TOP_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,9}),? in <module>')
_WINDOWS_ONLY = {"msvcrt", "winreg", "winsound", "_winapi", "win32api", "win32con", "win32com"}


def hint(output: str, folder: Path) -> str:
    """A line to add to a bot's traceback, if there is one to give. `folder` has its files."""
    if modules := _NO_MODULE.findall(output):
        return "\n" + _about_module(modules[-1], _names_in(folder))
    if files := _NO_FILE.findall(output):
        return _about_file("".join(files[-1]), _names_in(folder))
    return ""


def advice_on_siblings(entry: Path, failure: str) -> str:
    """A line to add when a one-file bot's `failure` quotes a file or module that is beside it."""
    if not entry.is_file():
        return ""
    for sibling in listed(entry.parent):
        quoted = (f"'{sibling.name.removesuffix('.py')}'", f"/{sibling.name}'")
        if sibling != entry and any(name in failure for name in quoted):
            return "\nA one-file bot sees no other file. Put them in a folder, and name the folder."
    return ""


def advice_on_cells(entry: Path, failure: str) -> str:
    """Lines to add when a `failure` to start points into the script that a notebook became."""
    lines = {re.split(r"[\\/]", file)[-1]: int(line) for file, line in _TOP_FRAME.findall(failure)}
    if not lines:
        return ""
    with tempfile.TemporaryDirectory(prefix="nanaref-") as staging:
        try:
            found = find_bot(entry, Path(staging))
        except (UnusableBot, OSError):
            return ""
        notebook, line = found.origins.get(found.main), lines.get(found.main.name)
        if not (notebook and line):
            return ""
        with open_text(found.main) as file:
            cell = cell_at(file.read(), line)
    if not cell:
        return ""
    said = f"{found.main.name} is made from {notebook.name}. Its line {line} is in {cell}."
    return f"\n{one_line(said)}\nIf the bot does not need that cell, remove it."


def _about_module(module: str, names: list[PurePosixPath]) -> str:
    wanted = module.rpartition(".")[2]
    for name in names:
        if _folded(name.name.removesuffix(".txt").removesuffix(".py")) == _folded(wanted):
            if name.stem != wanted:
                return f"The bot has {name}, which is not {wanted} on Linux. Make the two agree."
            return f"The bot has {name}. Import it by that path, from the folder that it runs in."
    if module in _WINDOWS_ONLY:
        return (
            f"{module} exists only on Windows. Remove it, or import it under `if __name__ == ...`."
        )
    return (
        f"If {module} is a package, list it in a requirements.txt in the bot's folder.\n"
        "Or the organiser can give it to every bot, under `packages` in contest.toml."
    )


def _about_file(wanted: str, names: list[PurePosixPath]) -> str:
    last_part = _folded(re.split(r"[\\/]+", wanted)[-1])
    for name in names:
        if last_part in (_folded(name.name), _folded(name.stem)):
            return (
                f"\nThe bot has {name}. Name it exactly so, from the bot's folder: on Linux, "
                "letter case matters and folders are separated by /."
            )
    return ""


def _names_in(folder: Path) -> list[PurePosixPath]:
    names = (PurePosixPath(*path.relative_to(folder).parts) for path in folder.rglob("*"))
    return sorted(names, key=lambda name: (len(name.parts), name))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

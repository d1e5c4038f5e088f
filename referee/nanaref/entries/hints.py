"""What to tell an author whose bot missed a module or a file."""

import re
import unicodedata
from pathlib import Path, PurePosixPath

from nanaref.entries.layout import is_archive, listed

_NO_MODULE = re.compile(r"No module named '([^']{1,200})'")
_NO_FILE = re.compile(
    r"(?:No such file or directory|ENOENT: no such file or directory, \w+|Cannot find module):? "
    r"'([^'\n]{1,500})'|FileNotFoundError: (\S{1,500}) not found"
)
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
    if not entry.is_file() or is_archive(entry):
        return ""
    for sibling in listed(entry.parent):
        quoted = (f"'{sibling.name.removesuffix('.py')}'", f"/{sibling.name}'")
        if sibling != entry and any(name in failure for name in quoted):
            return (
                "\nA one-file bot sees no other file. Give it a folder of its own, with the files "
                "that it needs, and call it bot.py there."
            )
    return ""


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
        f"If {module} is your own file, it belongs in the bot's folder.\n"
        "If it is a package, list it in a requirements.txt there.\n"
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

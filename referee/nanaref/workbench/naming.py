"""Naming a bot by its class, public name, address or git revision, as well as by its path."""

import inspect
import io
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource, is_an_address
from nanaref.errors import BadInput
from nanaref.progress import OnNote
from nanaref.settings.forms import PathLike, as_path
from nanaref.workbench.forfeits import DEFAULT_FOLDER, make_cache_folder
from nanaref.workbench.public_names import resolve_public_name
from nanaref_sdk import Bot

OneBot: TypeAlias = PathLike | type[Bot]
Bots: TypeAlias = OneBot | Iterable[OneBot]

_GIT = "git:"
_ADDRESS = re.compile(r"grpc:/((?:[\w.-]+|\[[\da-f:.]+\]):(\d{1,5}))", re.ASCII | re.IGNORECASE)
_PORTS = range(1, 1 << 16)


def bot_path(given: OneBot) -> Path:
    """The path, with any variant, that names a bot. A class stands for its file."""
    if isinstance(given, Bot):
        raise BadInput(f"Give the class {type(given).__name__} or its file, not an instance of it.")
    if not (isinstance(given, type) and issubclass(given, Bot)):
        return as_path(given, "A bot")
    try:
        file = Path(inspect.getfile(given))
    except (OSError, TypeError):
        file = None
    is_top_level = given.__qualname__ == given.__name__
    if not (file and file.is_file() and is_top_level):
        raise BadInput(
            f"A bot runs in a process of its own, which cannot import {given.__qualname__}. Define "
            'it at the top level of a file, and give the class or a path such as "mine.py".'
        )
    return Path(f"{file}:{given.__name__}")


def bot_paths(given: Bots) -> list[Path]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [bot_path(given)]
    return [bot_path(each) for each in given]


def find_bots(
    paths: Sequence[Path],
    note: OnNote,
    on_disk: Callable[[Sequence[Path], OnNote], list[BotSource]] = discovery.find_bots,
) -> list[BotSource]:
    """The bots that an author has named. `on_disk` finds those that are named by a path."""
    bots: list[BotSource] = []
    for are_paths, group in groupby(paths, _is_a_path):
        alike = list(group)
        bots += on_disk(alike, note) if are_paths else [find_one_bot(each, note) for each in alike]
    return bots if paths else on_disk(paths, note)


def _is_a_path(path: Path) -> bool:
    """Whether it is neither an address nor a public name, each of which stands for one bot."""
    return not is_an_address(path) and resolve_public_name(path) == path


def find_one_bot(path: Path, note: OnNote) -> BotSource:
    if is_an_address(path):
        return _at_address(path)
    return discovery.find_one_bot(resolve_public_name(path), note)


def as_typed(path: Path) -> str:
    """A bot's name, with the second slash that an address loses as a `Path`."""
    return path.as_posix().replace(":/", "://", 1) if is_an_address(path) else str(path)


def _at_address(path: Path) -> BotSource:
    found = _ADDRESS.fullmatch(path.as_posix())
    if not found or int(found[2]) not in _PORTS:
        raise BadInput(
            f"Cannot read the address {as_typed(path)}. Write it like grpc://localhost:50051, with "
            "no variant: the bot is as its server was started."
        )
    return BotSource(f"grpc://{found[1]}", path, address=found[1])


def find_versions(new: OneBot, old: OneBot, note: OnNote) -> tuple[BotSource, BotSource]:
    """Two versions of a bot. Either may be git:REVISION, the other bot at that revision."""
    new_revision, old_revision = _revision_in(new), _revision_in(old)
    if new_revision is not None and old_revision is not None:
        raise BadInput("Name the bot too, as in: nanaref compare mine.py git:HEAD~1")
    if old_revision is not None:
        current = find_one_bot(bot_path(new), note)
        return current, _at_revision(current, old_revision)
    current = find_one_bot(bot_path(old), note)
    if new_revision is not None:
        return _at_revision(current, new_revision), current
    return find_one_bot(bot_path(new), note), current


def _revision_in(given: OneBot) -> str | None:
    """The REVISION of git:REVISION. None for any other name, or if a file has that very name."""
    path = bot_path(given)
    if path.as_posix().startswith(_GIT) and not path.exists():
        return path.as_posix().removeprefix(_GIT)
    return None


def _at_revision(bot: BotSource, revision: str) -> BotSource:
    """Copy the bot out of git into the results, where a later `debug` can find it too."""
    if bot.address:
        raise BadInput(f"{bot.typed_path} has no files to get from git. Name the other version.")
    path = bot.path.resolve()
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)

    def git(*arguments: str) -> bytes:
        command = ["git", "--literal-pathspecs", *arguments]
        try:
            result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        except FileNotFoundError:
            raise BadInput(f"{_GIT}{revision} needs git. Install it, or name a copy.") from None
        if result.returncode:
            raise BadInput(
                f"Cannot get {bot.path} as it was at {revision!r}. Name a commit that has it, "
                f"such as {_GIT}HEAD. git says:\n  {result.stderr.decode(errors='replace').strip()}"
            )
        return result.stdout

    found = git("rev-parse", "--verify", "--short=12", "--end-of-options", f"{revision}^{{commit}}")
    commit = found.decode().strip()
    archive = git("archive", "--format=zip", commit, "--", name)
    make_cache_folder(DEFAULT_FOLDER / "commits")
    copy = DEFAULT_FOLDER / "commits" / commit / path.name
    shutil.rmtree(copy, ignore_errors=True)  # another bot may have had that name
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(copy if path.is_dir() else copy.parent)
    return replace(bot, path=copy)

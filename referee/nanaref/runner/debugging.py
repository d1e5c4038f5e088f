"""A bot's files and packages, for a caller that runs it outside the runner, on a terminal."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nanaref
from nanaref.entries.discovery import BotSource
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Snapshot, take_snapshot
from nanaref.errors import BadInput
from nanaref.runner.limits import Limits
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.runtime import SDK_FOLDER, find_python
from nanaref.runner.process.workspace import Workspace
from nanaref.settings.declarations import Settings


@dataclass(frozen=True)
class LaidOut:
    snapshot: Snapshot
    copy: Path
    """Its files, as it has them in a match."""
    scratch: Path
    python: Path | None = None
    """What it must run on, if this process lacks something that it has in a match."""
    imports: tuple[Path, ...] = ()
    """The PYTHONPATH for that: nanaref, its SDK and the bot's packages, and nothing else."""


@contextlib.contextmanager
def laid_out(source: BotSource, settings: Settings) -> Iterator[LaidOut]:
    with Workspace() as workspace:
        try:
            bot, _ = take_snapshot(source, workspace.snapshots)
        except UnusableBot as error:
            raise BadInput(str(error)) from None
        copy, scratch = workspace.snapshots / bot.files_hash, workspace.path / "ours"
        scratch.mkdir()
        if not (settings.python or settings.packages or bot.requirements):
            yield LaidOut(bot, copy, scratch)
            return
        (scratch / "nanaref_sdk").symlink_to(SDK_FOLDER)
        (scratch / "nanaref").symlink_to(Path(nanaref.__file__).parent)
        imports = [scratch]
        if bot.requirements:
            imports.append(Launcher(Limits.of(settings), workspace).packages(bot).folder / "hook")
        python = find_python(Path(settings.python) if settings.python else None)
        yield LaidOut(bot, copy, scratch, python.executable, tuple(imports))

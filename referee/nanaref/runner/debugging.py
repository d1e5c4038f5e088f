"""A bot's files and packages, for a caller that runs it outside the runner, on a terminal."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nanaref.entries.discovery import BotSource
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Snapshot, take_snapshot
from nanaref.errors import BadInput
from nanaref.runner.limits import Limits
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.packages import hook
from nanaref.runner.process.runtime import SDK_FOLDER, lend_ipython
from nanaref.runner.process.system import system
from nanaref.runner.process.workspace import Workspace
from nanaref.settings.declarations import Settings

replace_process = system.replace_process


@dataclass(frozen=True)
class PreparedBot:
    """The files and interpreter with which to run a bot outside the runner."""

    snapshot: Snapshot
    copy: Path
    """A copy of the bot's files, as it sees them in a match."""
    scratch: Path
    python: Path | None = None
    """The interpreter to use, if this process lacks something that the bot has in a match."""
    imports: tuple[Path, ...] = ()
    """The PYTHONPATH for `python`: nanaref, its SDK and the bot's packages, and nothing else."""


@contextlib.contextmanager
def prepared_bot(source: BotSource, settings: Settings) -> Iterator[PreparedBot]:
    with Workspace() as workspace:
        try:
            bot, _ = take_snapshot(source, workspace.snapshots)
        except UnusableBot as error:
            raise BadInput(str(error)) from None
        copy = workspace.snapshots / bot.files_hash
        scratch = workspace.new_home()
        if not (settings.python or settings.packages or bot.requirements):
            yield PreparedBot(bot, copy, scratch)
            return
        system.link_folder(scratch / "nanaref_sdk", SDK_FOLDER)
        system.link_folder(scratch / "nanaref", Path(__file__).parents[1])
        if bot.notebook:
            lend_ipython(scratch)
        launcher = Launcher(Limits.of(settings), workspace)
        hooks = [install / hook.FOLDER for install in launcher.packages(bot)]
        yield PreparedBot(bot, copy, scratch, launcher.python.executable, (scratch, *hooks))

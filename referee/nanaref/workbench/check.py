"""Checking bots, several at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Unpack

from nanaref.entries.discovery import BotSource, find_entries
from nanaref.errors import api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.runner.process_runner import ProcessRunner, one_bot_on_each_core, open_runner
from nanaref.settings.declarations import FOR_A_CHECK
from nanaref.settings.keywords import BotKeywords
from nanaref.workbench.checkup import Checkup, Step
from nanaref.workbench.contest import settings_for
from nanaref.workbench.forfeits import DEFAULT_FOLDER
from nanaref.workbench.naming import Bots, bot_paths, find_bots


@dataclass(frozen=True)
class CheckedBot:
    """The result of checking one bot."""

    name: str
    path: str
    passed: bool
    found: str
    """What was found to be the bot, such as "class Mine in src/bot.py"."""
    steps: list[Step]
    """They stop at the first failure, since one bug usually fails many."""


@api_function
def check(
    bots: Bots,
    *,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    on_bot: Callable[[CheckedBot], object] | None = None,
    **flags: Unpack[BotKeywords],
) -> list[CheckedBot]:
    """Check each bot, one on each core. `on_bot` is called with each result, in order."""
    paths, note = bot_paths(bots), note or ignore
    sources = list(dict.fromkeys(find_bots(paths, note, find_entries)))
    settings = settings_for(paths, flags, FOR_A_CHECK, note)

    def check_one(runner: ProcessRunner, source: BotSource) -> CheckedBot:
        [added] = runner.add_bots([source])
        steps = list(Checkup(runner, added, settings, DEFAULT_FOLDER).steps())
        runner.remove_bot(added.snapshot)
        return CheckedBot(source.name, source.typed_path, steps[-1].passed, added.found, steps)

    checked = []
    with (
        open_runner(settings.changed(jobs=1), sources, note) as runner,
        one_bot_on_each_core(runner, check_one, sources, settings.jobs) as outcomes,
    ):
        for bot in outcomes:
            checked.append(bot)
            (progress or ignore)(Progress("Checking", len(checked), len(sources)))
            (on_bot or ignore)(bot)
    return checked

"""Checking bots, several at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, Unpack

from nanaref.entries.discovery import BotSource, find_entries
from nanaref.errors import api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.runner.process_runner import ProcessRunner, one_bot_on_each_core, open_runner
from nanaref.settings.declarations import FOR_A_CHECK, Settings
from nanaref.settings.keywords import BotKeywords
from nanaref.workbench.checkup import Checkup, Step
from nanaref.workbench.contest import settings_for
from nanaref.workbench.forfeits import DEFAULT_FOLDER
from nanaref.workbench.naming import Bots, bot_paths, find_bots

OnStep: TypeAlias = Callable[[str, Step], object]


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
    on_step: OnStep | None = None,
    on_bot: Callable[[CheckedBot], object] | None = None,
    **flags: Unpack[BotKeywords],
) -> list[CheckedBot]:
    """Check each bot. `on_step` is called with a bot's path and each of its steps.

    A single bot's steps are reported as they end. Several bots are checked in parallel, and each
    is reported when it is done, in order: first to `on_bot`, and then step by step to `on_step`.
    """
    paths, note = bot_paths(bots), note or ignore
    sources = list(dict.fromkeys(find_bots(paths, note, find_entries)))
    settings = settings_for(paths, flags, FOR_A_CHECK, note)
    checked = []
    with open_runner(settings.changed(jobs=1), sources, note) as runner:
        if len(sources) == 1:
            checked.append(_check_one(runner, sources[0], settings, on_step))
            (progress or ignore)(Progress("Checking", 1, 1))
            return checked
        check_one = partial(_check_one, settings=settings)
        with one_bot_on_each_core(runner, check_one, sources, settings.jobs) as outcomes:
            for bot in outcomes:
                checked.append(bot)
                (on_bot or ignore)(bot)
                if on_step:
                    for step in bot.steps:
                        on_step(bot.path, step)
                (progress or ignore)(Progress("Checking", len(checked), len(sources)))
    return checked


def _check_one(
    runner: ProcessRunner, source: BotSource, settings: Settings, on_step: OnStep | None = None
) -> CheckedBot:
    [added] = runner.add_bots([source])
    steps = []
    for step in Checkup(runner, added, settings, DEFAULT_FOLDER).steps():
        steps.append(step)
        if on_step:
            on_step(source.typed_path, step)
    runner.remove_bot(added.snapshot)
    return CheckedBot(source.name, source.typed_path, steps[-1].passed, added.found, steps)

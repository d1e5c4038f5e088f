"""Checking bots, several at once."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TypeAlias, Unpack

from nanaref.entries.discovery import BotSource, find_entries
from nanaref.errors import api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.runner.process_runner import ProcessRunner, open_runner, usable_cores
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
        with _check_in_parallel(runner, sources, settings) as outcomes:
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


@contextlib.contextmanager
def _check_in_parallel(
    runner: ProcessRunner, sources: Sequence[BotSource], settings: Settings
) -> Iterator[Iterator[CheckedBot]]:
    """Check a bot on each core, and give the outcomes in order."""
    jobs = min(len(sources), usable_cores(), settings.jobs or len(sources))
    idle: SimpleQueue[ProcessRunner] = SimpleQueue()

    def check_on_an_idle_runner(source: BotSource) -> CheckedBot:
        borrowed = idle.get()
        try:
            return _check_one(borrowed, source, settings)
        finally:
            idle.put(borrowed)

    with contextlib.ExitStack() as stack:
        idle.put(runner)
        for _ in range(jobs - 1):
            idle.put(stack.enter_context(runner.open_sibling()))
        threads = ThreadPoolExecutor(jobs)
        # After Ctrl-C, a check under way ends when its runner is closed.
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield threads.map(check_on_an_idle_runner, sources)

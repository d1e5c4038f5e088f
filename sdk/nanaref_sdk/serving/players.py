"""Bots that play in the caller's process: those of `play_match`, and the opponents of `rl`."""

import contextlib
import copy
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from nanaref_sdk import turn
from nanaref_sdk.bot import Bot
from nanaref_sdk.rules import Choice, Event, Outcome, View
from nanaref_sdk.serving.home import BotContext
from nanaref_sdk.serving.loading import NoBotClass, bot_class_in, samples_folder
from nanaref_sdk.serving.script import run_script
from nanaref_sdk.serving.seat import Seat
from nanaref_sdk.serving.variants import alternatives, split_variant

Player: TypeAlias = type[Bot] | Bot | str | os.PathLike[str]
"""A class, an instance, or a name such as "mine.py:depth=3" or "sample/counter"."""

_NO_CONTEXT = contextlib.nullcontext()


class LocalBot(NamedTuple):
    """A bot that is loaded in this process."""

    bot_class: type[Bot]
    instance: Bot | None = None
    context: AbstractContextManager[None] = _NO_CONTEXT
    """The context that its code must run inside."""

    def new_seat(self) -> "LocalSeat":
        """Make a seat for one more match. If the bot is an instance, the seat gets a copy."""
        return LocalSeat(self._replace(instance=copy.deepcopy(self.instance)))


class LocalSeat:
    """A `Seat` that runs inside its bot's context, with a deadline for `Bot.time_left`."""

    def __init__(self, bot: LocalBot) -> None:
        self._context = bot.context
        self._seat = Seat(bot.bot_class, bot.instance)
        self._move_time = 0.0
        self.bank_left = 0.0

    def decide(self, view: View, seed: int) -> Choice:
        self._move_time = view.move_time
        with self._context, turn.timed(self._move_time, self.bank_left):
            choice = self._seat.decide(view, seed)
            self.bank_left = self.bank_left and turn.current.bank_left()
        return choice

    def finish(self, outcome: Outcome, history: Sequence[Event]) -> None:
        with self._context, turn.timed(self._move_time):
            self._seat.finish(outcome, history)


def local_bots(players: Iterable[Player]) -> list[LocalBot]:
    """Load each player. A repeated name is imported once, just as the referee starts it once."""
    if isinstance(players, str | os.PathLike):
        raise TypeError(f"Give a list with a bot for each seat, such as [{str(players)!r}] * 3.")
    named: dict[str, LocalBot] = {}
    bots = []
    for player in players:
        if isinstance(player, str | os.PathLike):
            name = os.fspath(player)
            if name not in named:
                named[name] = load(name)
            bots.append(named[name])
        elif isinstance(player, Bot):
            bots.append(LocalBot(type(player), player))
        elif isinstance(player, type) and issubclass(player, Bot):
            bots.append(LocalBot(player))
        else:
            raise TypeError(
                f'{player!r} is not a Bot class, an instance or a name like "sample/dice".'
            )
    return bots


def seats_for_one_match(players: Iterable[Player]) -> list[LocalSeat]:
    """A seat for each player. An instance takes its first seat itself, and copies take the rest."""
    seats, seated = [], set()
    for bot in local_bots(players):
        seats.append(bot.new_seat() if id(bot.instance) in seated else LocalSeat(bot))
        seated.add(id(bot.instance))
    return seats


def load(named: str | os.PathLike[str]) -> LocalBot:
    """Import a new copy of a bot, as the referee would. It is named as on the command line."""
    path, variant = split_variant(named)
    is_sample = path.parent == Path("sample") and not path.exists()
    script = _sample_script(path.name) if is_sample else _script_at(path)
    context = BotContext(script)
    with context:
        bot_class = bot_class_in(run_script(script), variant)
    # A sample has no other files, so its decisions can skip the cost of entering a context.
    return LocalBot(bot_class, context=_NO_CONTEXT if is_sample else context)


def _sample_script(name: str) -> Path:
    samples = {file.stem: file for file in samples_folder().glob("**/*.py")}
    if name not in samples:
        raise NoBotClass(f"There is no sample/{name} in Python. {alternatives(name, samples)}")
    return samples[name]


def _script_at(path: Path) -> Path:
    if not path.exists():
        raise FileNotFoundError(f"There is no bot at {path}.")
    script = path / "bot.py" if path.is_dir() else path
    if not script.is_file():
        raise NoBotClass(
            f"{path} has no bot.py. Name the Python file with its Bot class, or play it with: "
            "nanaref match"
        )
    if script.suffix.lower() in (".ipynb", ".zip"):
        raise NoBotClass(f"{path} is not a Python file. Play it with: nanaref match")
    return script.parent.resolve() / script.name

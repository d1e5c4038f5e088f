"""Bots as they are named for play in this process."""

import copy
import os
from collections.abc import Callable, Iterable
from typing import TypeAlias

from nanaref_sdk.bot import Bot
from nanaref_sdk.serving.loading import load_bot
from nanaref_sdk.serving.seat import Seat

Player: TypeAlias = type[Bot] | Bot | str | os.PathLike[str]
"""A class, an instance, or a name such as "mine.py:depth=3" or "sample/counter"."""


def class_of(player: Player) -> type[Bot]:
    if isinstance(player, str | os.PathLike):
        return load_bot(player)
    if isinstance(player, Bot):
        return type(player)
    if not (isinstance(player, type) and issubclass(player, Bot)):
        raise TypeError(f'{player!r} is not a Bot class, an instance or a name like "sample/dice".')
    return player


def seats_for_one_match(players: Iterable[Player]) -> list[Seat]:
    """An instance plays itself, and a copy of it takes any further seat."""
    seats, seated = [], set()
    for player in players:
        seats.append(seat_maker(player)() if id(player) in seated else _seat(player))
        seated.add(id(player))
    return seats


def seat_maker(player: Player) -> Callable[[], Seat]:
    """For many matches. Each gets a copy of an instance."""
    template = player if isinstance(player, Bot) else class_of(player)
    return lambda: _seat(copy.deepcopy(template))


def _seat(player: Player) -> Seat:
    return Seat(class_of(player), player if isinstance(player, Bot) else None)

"""What an organiser asks for, and squaring that with a tournament that already exists."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import BotSource
from nanaref.errors import BadInput
from nanaref.process.limits import Limits
from nanaref.results.database import FILE_NAME
from nanaref.results.model import Settings
from nanaref.text import count, duration, size
from nanaref.tournament.hosting import Hosting
from nanaref_sdk.rules import MIN_SEATS, Mode

DEFAULT_MATCHES = 400
DEFAULT_SEATS = 4
MOST_BOTS = 1000
MOST_MATCHES = 1_000_000

_SHOWN: dict[str, Callable[[Any], str]] = {"move_time": duration, "memory": size}


@dataclass(frozen=True)
class Request:
    bots: list[BotSource]
    out: Path
    out_is_default: bool
    hosting: Hosting
    given: dict[str, Any]
    """The fields of `Settings` that the user gave. The others are as stored, or the defaults."""
    matches: int | None = None
    budget: float | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def check_size(self) -> None:
        bots, seats = len(self.bots), self.given.get("seats")
        if bots > MOST_BOTS:
            raise BadInput(
                f"That is {bots:,} bots, and the limit is {MOST_BOTS:,}. Split the field."
            )
        is_new = not (self.out / FILE_NAME).exists()
        if is_new and seats and MIN_SEATS <= bots < seats:
            raise BadInput(
                f"--seats {seats} needs {seats} bots, and there are {bots}. "
                f"Use --seats {bots}, or add bots (sample/ names the bundled ones)."
            )
        most = MOST_MATCHES * (seats or MIN_SEATS) // max(bots, seats or MIN_SEATS)
        if (self.matches or 0) > most:
            raise BadInput(
                f"A run plans at most {MOST_MATCHES:,} matches. "
                f"With {count(bots, 'bot')}, use --matches {most} or fewer."
            )

    def settings(self, stored: Settings | None) -> Settings:
        if stored is None:
            defaults = Settings(
                DEFAULT_SEATS, Mode.ADVANCED, False, Limits.move_time, Limits.memory, None
            )
            return dataclasses.replace(defaults, **self.given)
        for name, wanted in self.given.items():
            if wanted != getattr(stored, name):
                raise BadInput(
                    f"The tournament in {self.out} is played {_flag(name, getattr(stored, name))}, "
                    f"so it cannot go on {_flag(name, wanted)}. Leave the option out to go on, "
                    "or use another --out for a new tournament."
                )
        return stored


def _flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    if value is None or value is False:
        return f"without {flag}"
    return f"with {flag}" if value is True else f"with {flag} {_SHOWN.get(name, str)(value)}"

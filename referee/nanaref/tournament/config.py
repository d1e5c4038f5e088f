"""What a caller asks for: the flags of the commands, which are the keywords of the Python API."""

import operator
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict, TypeVar, Unpack

from nanaref.amounts import BYTES, SECONDS, read_amount
from nanaref.errors import BadInput, refuse_blank
from nanaref.files import real
from nanaref.process.limits import Limits, SandboxPolicy
from nanaref.text import one_line
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS, Mode, Rules

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]
Word = TypeVar("Word", bound=StrEnum)


class LimitFlags(TypedDict, total=False):
    """For whatever starts bots. A time is "250ms" or seconds, and a size is "2GB" or bytes."""

    move_time: str | float | None
    start_time: str | float | None
    memory: str | int | None
    sandbox: str | None
    python: PathLike | None
    share: Paths | None
    offline_builds: bool | None


class Flags(LimitFlags, total=False):
    matches: int | None
    budget: str | float | None
    seats: int | None
    mode: str | None
    highest_wins: bool | None
    seed: str | int | None
    jobs: int | None
    scheduler: str | None


class TournamentFlags(Flags, total=False):
    roster: PathLike | None
    finals: int | None
    grades: bool | None
    final_matches: int | None
    title: str | None


@dataclass(frozen=True)
class Config:
    """The flags, read and checked. One that was not given is None."""

    matches: int | None = None
    budget: float | None = None
    seats: int | None = None
    mode: Mode | None = None
    highest_wins: bool | None = None
    seed: str | None = None
    jobs: int | None = None
    scheduler: str | None = None
    move_time: float | None = None
    start_time: float | None = None
    memory: int | None = None
    sandbox: str | None = None
    python: str | None = None
    share: tuple[str, ...] | None = None
    offline_builds: bool | None = None
    roster: str | None = None
    finals: int | None = None
    grades: bool | None = None
    final_matches: int | None = None
    title: str | None = None

    @classmethod
    def of(cls, **flags: Unpack[TournamentFlags]) -> Self:
        if unknown := flags.keys() - _READERS.keys():
            raise BadInput(f"There is no option {min(unknown)}. They are: {', '.join(_READERS)}.")
        given = {name: value for name, value in flags.items() if value is not None}
        for name, value in given.items():
            refuse_blank(flag(name), value)
        config = cls(**{name: _READERS[name](flag(name), value) for name, value in given.items()})
        if config.highest_wins and config.mode is Mode.BASIC:
            raise BadInput(
                "--highest-wins is about points, and basic mode has none. Leave one out."
            )
        return config

    def rules(self, usual_seats: int = Rules.seats) -> Rules:
        return Rules(self.seats or usual_seats, self.mode or Rules.mode, bool(self.highest_wins))

    @property
    def plays_further(self) -> bool:
        """Whether waves are to follow the round-robin."""
        return bool(self.finals or self.grades)

    def limits(self) -> Limits:
        return Limits(
            move_time=self.move_time or Limits.move_time,
            start_time=self.start_time or Limits.start_time,
            memory=self.memory or Limits.memory,
            sandbox=SandboxPolicy(self.sandbox or Limits.sandbox),
            python=self.python,
            build_network=not self.offline_builds,
            shared=self.share or (),
        )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_path(given: PathLike, what: str = "An argument") -> Path:
    refuse_blank(what, given)
    return Path(given)


def as_paths(given: Paths) -> list[Path]:
    return list(map(as_path, [given] if isinstance(given, str | os.PathLike) else given))


def _count(flag: str, given: Any) -> int:
    if not hasattr(given, "__index__") or given < 1:
        raise BadInput(f"{flag} must be a whole number from 1 up, not {given!r}.")
    return operator.index(given)


def _seats(flag: str, given: Any) -> int:
    if given not in range(MIN_SEATS, MAX_SEATS + 1):
        raise BadInput(
            f"A match has {MIN_SEATS} to {MAX_SEATS} seats, not {given!r}. Change {flag}."
        )
    return int(given)


def _one_of(words: type[Word]) -> Callable[[str, str], Word]:
    def read(flag: str, given: str) -> Word:
        if given not in list(words):
            raise BadInput(f"{flag} is one of {', '.join(words)}, not {given!r}.")
        return words(given)

    return read


def _time_limit(flag: str, given: str | float) -> float:
    return round(read_amount(flag, given, SECONDS, ("10ms", "1h"), "1s or 250ms"), 3)


def _budget(flag: str, given: str | float) -> float:
    return read_amount(flag, given, SECONDS, ("1s", "30d"), "90s, 30m or 1h30m")


def _memory(flag: str, given: str | int) -> int:
    return int(read_amount(flag, given, BYTES, ("64MB", "1024GB"), "512MB or 2GB"))


def _python(flag: str, given: PathLike) -> str:
    python = Path(given)
    is_on_path = len(python.parts) == 1 and not python.exists()
    return str(python if is_on_path else python.absolute())


def _share(flag: str, given: Paths) -> tuple[str, ...] | None:
    paths = as_paths(given)
    for path in paths:
        if not path.exists():
            raise BadInput(f"{flag} {path} does not exist.")
    return tuple(str(real(path)) for path in paths) or None


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "matches": _count,
    "budget": _budget,
    "seats": _seats,
    "mode": _one_of(Mode),
    "highest_wins": lambda _, given: bool(given),
    "seed": lambda _, given: str(given),
    "jobs": _count,
    "scheduler": lambda _, given: str(given),
    "move_time": _time_limit,
    "start_time": _time_limit,
    "memory": _memory,
    "sandbox": _one_of(SandboxPolicy),
    "python": _python,
    "share": _share,
    "offline_builds": lambda _, given: bool(given),
    "roster": lambda _, given: str(Path(given).absolute()),
    "finals": lambda flag, given: 0 if given == 0 else _count(flag, given),
    "grades": lambda _, given: bool(given),
    "final_matches": _count,
    "title": lambda _, given: one_line(str(given).strip())[:200],
}

"""The forms that a setting's value can take: how each is read, checked and written back."""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

from nanaref.errors import BadInput, refuse_blank
from nanaref.files import real_path
from nanaref.settings import amounts
from nanaref.text import normalize_spaces, one_line
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

_MAX_TITLE_LENGTH = 200
_VERSION = r"(?:===?|[<>]=?|[!~]=)\s*[\w.*+!-]+"
# No URL, path or option: those would let an untrusted contest file choose what code is run.
_PACKAGE = re.compile(rf"\w[\w.-]*\s*(?:\[[\w\s,.-]*\])?\s*(?:{_VERSION}(?:\s*,\s*{_VERSION})*)?")


@dataclass(frozen=True)
class Form:
    """The type of a setting: how its value is parsed and formatted."""

    read: Callable[[str, Any], Any]
    """Takes a label for errors, and the raw input. Returns the value or raises `BadInput`."""
    flag_type: Any
    """The type that the command line passes to `read`. With None, there is no flag."""
    metavar: str | None = None
    show: Callable[[Any], Any] = lambda value: value
    """Formats a value as a user would give it. It is the inverse of `read`."""


def as_path(given: PathLike, what: str = "An argument") -> Path:
    if not isinstance(given, str | os.PathLike):
        raise BadInput(f"{what} must be a path, not {given!r}.")
    refuse_blank(what, given)
    return Path(given)


def as_paths(given: Paths) -> list[Path]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [as_path(given)]
    return [as_path(each) for each in given]


def closing_time(label: str, text: str) -> datetime:
    """Parse a date, a time and a time zone."""
    when, _, zone = text.rpartition(" ")
    if zone.isalpha() and zone.isupper() and zone != "UTC":
        raise BadInput(
            f"{label}: {zone} does not say whether summer time applies. Name a place, as in "
            "America/New_York or Europe/London, or write UTC."
        )
    try:
        if when and zone[:1].isalpha():
            moment = datetime.fromisoformat(when.strip()).replace(tzinfo=ZoneInfo(zone))
        else:
            moment = datetime.fromisoformat(text)
        if moment.tzinfo and ":" in text:
            return moment
    except (ValueError, KeyError, OSError):
        pass
    raise BadInput(
        f"{label} needs a date, a time and a zone, and cannot be {text!r}. Write it like "
        "'2027-03-01 17:00 Europe/London' or 2027-03-01T17:00+01:00."
    )


def _whole_number(given: Any) -> int | None:
    if hasattr(given, "__index__") and not isinstance(given, bool):
        return operator.index(given)
    return None


def integer_from(minimum: int, metavar: str = "N") -> Form:
    def read(label: str, given: Any) -> int:
        number = _whole_number(given)
        if number is None or number < minimum:
            raise BadInput(f"{label} must be a whole number from {minimum} up, not {given!r}.")
        return number

    return Form(read, int, metavar)


def one_of(words: type[StrEnum], metavar: str) -> Form:
    def read(label: str, given: Any) -> StrEnum:
        word = str(given).strip().lower()
        if word not in list(words):
            raise BadInput(f"{label} is one of {', '.join(words)}, not {given!r}.")
        return words(word)

    return Form(read, str, metavar, show=str)


def text(metavar: str) -> Form:
    return Form(lambda label, given: str(given), str, metavar)


def _seats(label: str, given: Any) -> int:
    seats = _whole_number(given)
    if seats is None or not MIN_SEATS <= seats <= MAX_SEATS:
        raise BadInput(
            f"A match has {MIN_SEATS} to {MAX_SEATS} seats, not {given!r}. Change {label}."
        )
    return seats


def _switch(label: str, given: Any) -> bool:
    if given not in (True, False):
        raise BadInput(f"{label} is true or false, with no quotes, and cannot be {given!r}.")
    return bool(given)


def _title(label: str, given: Any) -> str:
    if isinstance(given, Mapping | list):
        raise BadInput(f"{label} is a line of text, and cannot be {given!r}.")
    return one_line(str(given).strip())[:_MAX_TITLE_LENGTH]


def _closes(label: str, given: Any) -> str:
    typed = normalize_spaces(str(given)).strip()
    closing_time(label, typed)
    return typed


def _python(label: str, given: PathLike) -> str:
    python = as_path(given, label)
    is_on_path = len(python.parts) == 1 and not python.exists()
    return str(python if is_on_path else python.absolute())


def _file(label: str, given: PathLike) -> str:
    return str(as_path(given, label).absolute())


def _folders(label: str, given: Paths) -> tuple[str, ...]:
    paths = as_paths(given)
    for path in paths:
        if not path.exists():
            raise BadInput(f"{label} {path} does not exist.")
    return tuple(str(real_path(path)) for path in paths)


def _packages(label: str, given: Any) -> tuple[str, ...]:
    packages = given if isinstance(given, list | tuple) else [given]
    for package in packages:
        if not (isinstance(package, str) and _PACKAGE.fullmatch(package.strip())):
            raise BadInput(
                f"{label}: {package!r} is not a package's name, with or without a version. Give "
                'each on its own, as in "scikit-learn" or "torch==2.9.1".'
            )
    return tuple(package.strip() for package in packages)


def _marks(label: str, given: Any) -> dict[str, float]:
    example = "plays = 40, or Pass = 60 for a baseline of that name"
    if not isinstance(given, Mapping):
        raise BadInput(f"{label} is a table, [marks], with lines such as {example}.")
    for name, mark in given.items():
        is_a_number = isinstance(mark, int | float) and not isinstance(mark, bool)
        if not (is_a_number and math.isfinite(mark) and mark >= 0):
            raise BadInput(f"{label}: {name} needs a number, as in {example}. It has {mark!r}.")
    return {str(name): mark for name, mark in given.items()}


SEATS = Form(_seats, int, "N")
SWITCH = Form(_switch, bool)
TIME_LIMIT = Form(amounts.TIME_LIMIT.read, str, "TIME", amounts.TIME_LIMIT.show)
TIME_BANK = Form(amounts.TIME_BANK.read, str, "TIME", amounts.TIME_BANK.show)
BUDGET = Form(amounts.BUDGET.read, str, "TIME", amounts.BUDGET.show)
MEMORY = Form(amounts.MEMORY.read, str, "SIZE", amounts.MEMORY.show)
TITLE = Form(_title, str, "TEXT")
CLOSING_TIME = Form(_closes, str, "TIME")
PYTHON = Form(_python, Path, "PATH")
FILE = Form(_file, Path, "FILE")
FOLDERS = Form(_folders, list[Path], "DIR", show=list)
PACKAGES = Form(_packages, list[str], "NAME", show=list)
MARKS = Form(_marks, None)

"""The types that import works with: a download's uploads, and the files left out."""

import re
import tempfile
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

from nanaref.entries.manifest import UnusableBot
from nanaref.entries.unpacking import SEVERAL_BOTS, find_bot

CLUTTER_REASON = "a tool left it there"
_DATE_FORMATS = ("%b %d %Y %I%M %p", "%d %b %Y %I%M %p", "%b %d %Y %H%M", "%d %b %Y %H%M")
_ORDER_RADIX = 10**12


class LeftOut(NamedTuple):
    """A part of the download that goes into no entry, and why."""

    path: Path
    """A file, or a folder with all that it holds."""
    reason: str


class Author(NamedTuple):
    """One of those who handed something in together."""

    name: str
    ids: tuple[str, ...]
    """Their student number and email address, as far as the platform gives them."""


class Holds(IntEnum):
    """An upload never replaces one that holds more."""

    NO_BOT = 0
    UNTOUCHED_COPY = 1
    OWN_BOT = 2


@dataclass(frozen=True)
class Submission:
    """A file or a folder that an entrant handed in."""

    id: str
    path: Path
    name: str = ""
    """The name that its author gave it. It is empty for a folder that is the whole entry."""
    student: str = ""
    is_late: bool | None = None
    raw_order: str = ""
    """A number or a date, where the platform gives one."""
    authors: tuple[Author, ...] = ()
    """Where the platform lists them."""

    @classmethod
    def from_match(cls, path: Path, found: re.Match[str]) -> Self:
        """Build one from a regex match with the groups id, student, late, order and file."""
        parts = found.groupdict()
        student = (parts.get("student") or "").strip("_ ")
        return cls(
            id=parts["id"] or student,
            path=path,
            name=parts.get("file") or ("" if path.is_dir() else path.name),
            student=student,
            is_late=bool(parts["late"]) if "late" in parts else None,
            raw_order=parts.get("order") or "",
        )

    @property
    def order(self) -> int:
        """A sort key that is higher for a later upload, or 0 if the order is unknown."""
        if re.search(r"[^\W\d_]{3}.*\d{4}", self.raw_order):
            return _date_order(self.raw_order)
        numbers = re.findall(r"\d+", self.raw_order)
        if len(numbers) > 2 and len(numbers[0]) < 4:  # 01-03-2027 may be March or January
            return 0
        order = 0
        for number in numbers:
            order = order * _ORDER_RADIX + int(number)
        return order


def holds_a_bot(path: Path) -> bool:
    """Whether a file, folder or archive has a bot in it, even one that would not start."""
    return what_it_holds(path) > Holds.NO_BOT


def what_it_holds(path: Path) -> Holds:
    with tempfile.TemporaryDirectory(prefix="nanaref-import-") as staging:
        try:
            found = find_bot(path, Path(staging))
        except UnusableBot as error:
            return Holds.OWN_BOT if error.summary == SEVERAL_BOTS else Holds.NO_BOT
        except OSError:
            return Holds.NO_BOT
    if found.script and not (found.script.classes or found.others):
        return Holds.NO_BOT
    return Holds.UNTOUCHED_COPY if found.is_untouched else Holds.OWN_BOT


def _date_order(text: str) -> int:
    """The sort key of a date such as "Mar 1, 2027 905 PM". File names cannot hold a colon."""
    words = re.sub(r"[,._:]", "", text).split()
    words = [word.zfill(4) if re.fullmatch(r"\d{3}", word) else word for word in words]
    words = [word[:3] if word.isalpha() else word for word in words]
    for date_format in _DATE_FORMATS:
        try:
            return int(datetime.strptime(" ".join(words), date_format).strftime("%Y%m%d%H%M"))
        except ValueError:
            continue
    return 0

"""What import deals in: the uploads of a download, and the files that it leaves out."""

import re
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from nanaref.entries.manifest import UnusableBot
from nanaref.entries.unpacking import SEVERAL_BOTS, find_bot

LITTER = "a tool left it there"
_DATES_IN_WORDS = ("%b %d %Y %I%M %p", "%d %b %Y %I%M %p", "%b %d %Y %H%M", "%d %b %Y %H%M")
_ROOM_FOR_A_NUMBER = 10**12


class LeftOut(NamedTuple):
    path: Path
    """A file, or a folder with all that it holds."""
    reason: str


@dataclass(frozen=True)
class Submission:
    """A file or a folder that an entrant handed in."""

    id: str
    path: Path
    name: str = ""
    """What its author called it. A folder with none is the entry itself."""
    student: str = ""
    is_late: bool | None = None
    when: str = ""
    """A number or a date, where the platform gives one."""
    other_ids: tuple[str, ...] = ()
    """The student numbers and email addresses of its authors, where the platform gives them."""

    @classmethod
    def named(cls, path: Path, found: re.Match[str]) -> Self:
        """From a match of the path's name, whose groups are id, student, late, order and file."""
        parts = found.groupdict()
        student = (parts.get("student") or "").strip("_ ")
        return cls(
            id=parts["id"] or student,
            path=path,
            name=parts.get("file") or ("" if path.is_dir() else path.name),
            student=student,
            is_late=bool(parts["late"]) if "late" in parts else None,
            when=parts.get("order") or "",
        )

    @property
    def order(self) -> int:
        """A later upload's is higher. It is 0 if that cannot be told."""
        if re.search(r"[^\W\d_]{3}.*\d{4}", self.when):
            return _order_of_a_date_in_words(self.when)
        numbers = re.findall(r"\d+", self.when)
        if len(numbers) > 2 and len(numbers[0]) < 4:  # 01-03-2027 may be March or January
            return 0
        order = 0
        for number in numbers:
            order = order * _ROOM_FOR_A_NUMBER + int(number)
        return order


def holds_a_bot(path: Path) -> bool:
    """Whether a file, folder or archive has a bot in it, even one that would not start."""
    with tempfile.TemporaryDirectory(prefix="nanaref-import-") as staging:
        try:
            script = find_bot(path, Path(staging)).script
        except UnusableBot as error:
            return error.summary == SEVERAL_BOTS
        except OSError:
            return False
    return not script or bool(script.classes) or script.is_a_broken_bot


def _order_of_a_date_in_words(text: str) -> int:
    """Such as "Mar 1, 2027 905 PM", since a file's name cannot hold a colon."""
    words = re.sub(r"[,._:]", "", text).split()
    words = [word.zfill(4) if re.fullmatch(r"\d{3}", word) else word for word in words]
    words = [word[:3] if word.isalpha() else word for word in words]
    for form in _DATES_IN_WORDS:
        try:
            return int(datetime.strptime(" ".join(words), form).strftime("%Y%m%d%H%M"))
        except ValueError:
            continue
    return 0

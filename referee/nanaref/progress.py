"""How long work tells its caller what it is doing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Progress:
    task: str
    done: float
    total: float
    detail: str = ""
    """Words to show where "done of total" would mean nothing."""
    may_end_early: bool = False


OnNote: TypeAlias = Callable[[str], object]
OnProgress: TypeAlias = Callable[[Progress], object]


def ignore(news: object) -> None:
    """The callback of a caller that does not listen."""

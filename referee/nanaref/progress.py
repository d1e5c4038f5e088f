"""How long work tells its caller what it is doing."""

import math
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
    deadline: float = math.inf
    """When a budget ends the task at the latest, by `time.monotonic`."""


OnNote: TypeAlias = Callable[[str], object]
OnProgress: TypeAlias = Callable[[Progress], object]


def ignore(news: object) -> None:
    """The callback of a caller that does not listen."""

"""How a long task reports its progress to its caller."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Progress:
    """How far a task has got."""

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


def ignore(update: object) -> None:
    """A callback that does nothing."""

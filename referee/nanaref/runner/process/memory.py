"""How much memory a bot's processes hold together."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

import psutil

from nanaref.runner.process.system import system


def each(measure: Callable[[psutil.Process], int], members: Iterable[psutil.Process]) -> list[int]:
    """Measure each of the processes that still run."""
    figures = []
    for member in members:
        with contextlib.suppress(psutil.Error):
            figures.append(measure(member))
    return figures


def at_most(members: Sequence[psutil.Process]) -> int:
    """A quick figure, which may count a shared page once for each process."""
    return sum(each(system.own_memory, members))


def held(members: Sequence[psutil.Process]) -> int:
    """A slower figure, in which a page that they share counts once."""
    together = sum(each(system.share_of_memory, members))
    # A share also shrinks with the number of other bots, which must not move this bot's limit.
    largest = max(each(system.own_memory, members), default=0)
    return max(together, largest)


def private(members: Sequence[psutil.Process]) -> int:
    """What one more copy of the bot would take, since copies share their libraries."""
    return at_most(members) - sum(each(_shared, members))


def _shared(member: psutil.Process) -> int:
    return getattr(member.memory_info(), "shared", 0)

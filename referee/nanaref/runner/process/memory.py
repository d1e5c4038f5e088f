"""How much memory a bot's processes hold together."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

import psutil

from nanaref.runner.process.system import system


def measure_each(
    measure: Callable[[psutil.Process], int], members: Iterable[psutil.Process]
) -> list[int]:
    """Measure each of the processes that still run."""
    figures = []
    for member in members:
        with contextlib.suppress(psutil.Error):
            figures.append(measure(member))
    return figures


def upper_bound_bytes(members: Sequence[psutil.Process]) -> int:
    """A quick figure, which may count a shared page once for each process."""
    return sum(measure_each(system.own_memory, members))


def proportional_bytes(members: Sequence[psutil.Process]) -> int:
    """A slower figure, in which a page that they share counts once."""
    total = sum(measure_each(system.proportional_memory, members))
    # A share also shrinks with the number of other bots, which must not affect this bot's limit.
    largest = max(measure_each(system.own_memory, members), default=0)
    return max(total, largest)


def private_bytes(members: Sequence[psutil.Process]) -> int:
    """The memory that one more copy of the bot would take, since copies share their libraries."""
    return upper_bound_bytes(members) - sum(measure_each(_shared_bytes, members))


def _shared_bytes(member: psutil.Process) -> int:
    return getattr(member.memory_info(), "shared", 0)

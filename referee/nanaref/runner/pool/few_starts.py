"""Ordering matches that were planned in no heats, for a field that does not fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from nanaref.runner.spec import MatchSpec

_AT_ONCE = 5000


def in_order_of_few_starts(specs: Iterable[MatchSpec], room: int) -> Iterator[MatchSpec]:
    """The same matches, so that most follow others of the `room` bots that played last."""
    for heat, alike in groupby(specs, key=lambda spec: spec.heat):
        while some := list(islice(alike, _AT_ONCE)):
            yield from some if heat else (some[at] for at in _order(some, room))


def _order(specs: Sequence[MatchSpec], room: int) -> Iterator[int]:
    numbers = {bot: n for n, bot in enumerate({bot: 0 for spec in specs for bot in spec.bots})}
    is_seated = np.zeros((len(specs), len(numbers)), bool)
    for at, spec in enumerate(specs):
        is_seated[at, [numbers[bot] for bot in spec.bots]] = True
    missing = is_seated.sum(axis=1)  # for each match, how many of its bots are not running
    is_left = np.ones(len(specs), bool)
    running: list[int] = []  # the longest idle first
    while is_left.any():
        # Of the matches that need the fewest starts, one whose starts help the most others.
        nearest = np.flatnonzero(is_left & (missing == missing[is_left].min()))
        wanted = is_seated[nearest].sum(axis=0)
        wanted[running] = 0
        lineup = np.flatnonzero(is_seated[nearest[(is_seated[nearest] @ wanted).argmax()]]).tolist()
        missing -= is_seated[:, [bot for bot in lineup if bot not in running]].sum(axis=1)
        running = [bot for bot in running if bot not in lineup] + lineup
        missing += is_seated[:, running[:-room]].sum(axis=1)
        running = running[-room:]
        ready = np.flatnonzero(is_left & (missing == 0))
        is_left[ready] = False
        yield from ready.tolist()

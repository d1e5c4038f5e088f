"""Cards, plays, and what can be done with a hand."""

from collections.abc import Sequence
from enum import Enum
from functools import cache
from itertools import groupby
from typing import Final, NamedTuple, TypeAlias

VALUES: Final = range(1, 8)
COPIES: Final = 9
DECK: Final = tuple(value for value in VALUES for _ in range(COPIES))
HAND_SIZE: Final = 8


class Cards(NamedTuple):
    """Some cards of one value. They compare as in the game: `a > b` means that a beats b."""

    count: int  # type: ignore[assignment]
    value: int

    def __str__(self) -> str:
        return " ".join([str(self.value)] * self.count)


class Play(NamedTuple):
    """`count` adjacent cards of one `value`, from position `start` of a hand."""

    start: int
    count: int  # type: ignore[assignment]
    value: int

    @property
    def cards(self) -> Cards:
        return Cards(self.count, self.value)


class _Sentinel(Enum):
    """An enum whose members print as their bare names."""

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


class Pass(_Sentinel):
    """The type of `PASS`."""

    PASS = "pass"


class Discard(_Sentinel):
    """The type of `DISCARD`."""

    DISCARD = "discard"


PASS: Final = Pass.PASS
DISCARD: Final = Discard.DISCARD

Choice: TypeAlias = Play | Pass | int | Discard
"""Any answer to a decision. An int is the position at which to keep the offered cards."""


def runs(hand: Sequence[int]) -> tuple[Play, ...]:
    """Each whole run of equal neighbours, left to right. A lone card is a run of one."""
    found = []
    start = 0
    for value, cards in groupby(hand):
        count = len(list(cards))
        found.append(_play((count, value, start)))
        start += count
    return tuple(found)


def hand_after(hand: Sequence[int], play: Play) -> tuple[int, ...]:
    """The hand once `play` has left it."""
    return (*hand[: play.start], *hand[play.start + play.count :])


def hand_with(hand: Sequence[int], cards: Cards, position: int) -> tuple[int, ...]:
    """The hand once `cards` are kept at `position`."""
    return (*hand[:position], *[cards.value] * cards.count, *hand[position:])


def legal_plays(hand: Sequence[int], table: Cards | None) -> tuple[Play, ...]:
    """Every play that beats `table`: weakest first, and leftmost first among equals."""
    min_count, value_to_beat = table or (1, 0)
    found = []
    previous = length = 0
    for end, value in enumerate(hand, 1):
        length = length + 1 if value == previous else 1
        previous = value
        if length >= min_count:
            count = min_count if value > value_to_beat else min_count + 1
            while count <= length:
                found.append((count, value, end - count))
                count += 1
    found.sort()
    return tuple(map(_play, found))


@cache
def _play(strength_then_start: tuple[int, int, int]) -> Play:
    # Looking a play up is several times quicker than building it.
    count, value, start = strength_then_start
    return Play(start, count, value)

"""What a seat may know."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from nanaref_sdk.rules.cards import COPIES, VALUES, Cards, Play
from nanaref_sdk.rules.scoring import Mode


class EventKind(StrEnum):
    ROUND_START = "round_start"  # the seat leads
    PLAY = "play"
    PASS = "pass"
    KEEP = "keep"  # with no cards when they were drawn, and so are private
    DISCARD = "discard"
    OUT = "out"  # the cards that the seat beat, if any, are discarded
    TRICK_END = "trick_end"  # the cards are discarded, and the seat leads
    ROUND_END = "round_end"  # the seat lost


class Event(NamedTuple):
    """Something that every seat saw."""

    kind: EventKind
    seat: int
    cards: Cards | None = None


class View(NamedTuple):
    """Everything that a seat knows when it has to decide. Fields may be added: use their names."""

    seat: int
    hand: tuple[int, ...]
    table: Cards | None
    legal_plays: tuple[Play, ...]
    can_pass: bool
    offered: Cards | None
    drawn: bool
    hand_sizes: tuple[int, ...]
    pile_size: int
    discards: tuple[int, ...]
    table_seat: int | None
    passes: int
    points: tuple[int, ...]
    penguins: tuple[int, ...]
    out: tuple[int, ...]
    round: int
    mode: Mode
    highest_wins: bool
    move_time: float
    history: Sequence[Event]


class Outcome(NamedTuple):
    """How a match ended, as reported to `seat`."""

    seat: int
    points: tuple[int, ...]
    penguins: tuple[int, ...]
    winners: tuple[int, ...]

    @property
    def won(self) -> bool:
        return self.seat in self.winners


def unseen(view: View) -> dict[int, int]:
    """For each value, how many cards are out of sight: in other hands or in the pile."""
    counts = {
        value: COPIES - view.hand.count(value) - view.discards.count(value) for value in VALUES
    }
    for cards in (view.table, view.offered):
        if cards:
            counts[cards.value] -= cards.count
    return counts

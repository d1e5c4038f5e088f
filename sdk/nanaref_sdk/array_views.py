"""What the seats on turn may know, as arrays with a row for each decision."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanaref_sdk.actions import ACTIONS, DISCARD_ACTION, PASS_ACTION
from nanaref_sdk.packed import row_of
from nanaref_sdk.rules import DECK, MAX_SEATS, View
from nanaref_sdk.rules.cards import COPIES

Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]

# `packed.ROW`, for numpy. A list starts with its length.
ROW_TYPE = np.dtype(
    [
        ("token", "S16"),
        ("seed", "<u4"),
        ("first_event", "<u4"),
        ("new_events", "<u4"),
        ("plays", "<u2"),
        ("seat", "u1"),
        ("table", "u1"),
        ("offered", "u1"),
        ("pile_size", "u1"),
        ("drawn", "u1"),
        ("table_seat", "u1"),
        ("passes", "u1"),
        ("round", "u1"),
        ("basic", "u1"),
        ("highest_wins", "u1"),
        ("points", "u1", 1 + MAX_SEATS),
        ("penguins", "u1", 1 + MAX_SEATS),
        ("out", "u1", 1 + MAX_SEATS),
        ("hand_sizes", "u1", 1 + MAX_SEATS),
        ("hand", "u1", 1 + len(DECK)),
        ("discards", "u1", 1 + len(DECK)),
    ]
)

_COUNTS = np.arange(1, COPIES + 1)
_LIMITS = np.arange(COPIES + 2)
# Indexed by the fewest and the most cards that can be played: a mask of the counts between them.
_COUNTS_BETWEEN = (_LIMITS[:, None, None] <= _COUNTS) & (_LIMITS[:, None] >= _COUNTS)
# Row n allows the discard, and keeping at the first n positions.
_PLACING_MASKS = np.tri(len(DECK) + 1, dtype=bool)


def play_actions(start: ArrayLike, count: ArrayLike) -> Ints:
    """The actions that play `count` cards from position `start`."""
    return np.asarray(start, np.int64) * COPIES + np.asarray(count, np.int64) - 1


class _LazyColumn:
    """A field of the rows, read once into ordinary integers, on which arithmetic cannot wrap."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, views: "Views", owner: type) -> Ints:
        stored = views.rows[self._name]
        values: Ints = (stored if stored.ndim == 1 else stored[:, 1:]).astype(np.int64)
        vars(views)[self._name] = values
        return values


class Views:
    """The fields of `View`, less the history. Lists are padded with zeros."""

    seed = _LazyColumn()
    seat = _LazyColumn()
    round = _LazyColumn()
    pile_size = _LazyColumn()
    passes = _LazyColumn()
    table_seat = _LazyColumn()
    drawn = _LazyColumn()
    basic = _LazyColumn()
    highest_wins = _LazyColumn()
    hand_sizes = _LazyColumn()
    points = _LazyColumn()
    penguins = _LazyColumn()
    discards = _LazyColumn()

    def __init__(self, rows: NDArray[Any]) -> None:
        self.rows = rows
        self.seats: Ints = rows["hand_sizes"][:, 0].astype(np.int64)
        self.hand_size: Ints = rows["hand"][:, 0].astype(np.int64)
        self.table_count, self.table_value = np.divmod(rows["table"].astype(np.int64), 8)
        self.offered_count, self.offered_value = np.divmod(rows["offered"].astype(np.int64), 8)

    @classmethod
    def from_bytes(cls, rows: bytes) -> Self:
        return cls(np.frombuffer(rows, ROW_TYPE))

    @classmethod
    def of(cls, views: Iterable[View]) -> Self:
        return cls.from_bytes(b"".join(map(row_of, views)))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def hand(self) -> NDArray[np.int16]:
        """The cards' values, with a spare column so that every position to keep at has one."""
        return self._hand.astype(np.int16)

    @cached_property
    def _hand(self) -> Bytes:
        return np.ascontiguousarray(self.rows["hand"][:, 1 : 2 + self.hand_size.max(initial=0)])

    @cached_property
    def most_playable(self) -> NDArray[np.int16]:
        """Like `hand`: how many equal cards lie side by side from each position on."""
        cards = self._hand.ravel()
        run_continues = cards > 0
        lengths = run_continues.astype(np.int16)
        for offset in range(1, COPIES):
            run_continues = run_continues[:-1] & (cards[offset:] == cards[:-offset])
            if not run_continues.any():
                break
            lengths[:-offset] += run_continues
        return lengths.reshape(self._hand.shape)

    @cached_property
    def fewest_playable(self) -> NDArray[np.int16]:
        """Like `hand`: how many cards of each position's value it takes to beat the table."""
        table = self.rows["table"][:, None]
        is_too_low = self._hand <= (table & 7)
        fewest: NDArray[np.int16] = np.maximum(table >> 3, 1).astype(np.int16) + is_too_low
        fewest[self.offered_count > 0] = COPIES + 1
        return fewest

    @property
    def can_pass(self) -> Bools:
        can_pass: Bools = (self.table_count > 0) & (self.offered_count == 0)
        return can_pass

    def legal_plays(self) -> Bools:
        """Whether each play is legal, indexed by row, start and `count - 1`."""
        limits = self.fewest_playable * len(_LIMITS) + self.most_playable
        plays: Bools = _COUNTS_BETWEEN.reshape(-1, COPIES).take(limits, axis=0)
        return plays

    def pack_plays(self) -> NDArray[np.uint16]:
        """The legal plays in the packed wire format. Also stores each row's count in `rows`."""
        # From each position, there is a play for each count from the fewest to the most.
        spans = (self.most_playable - self.fewest_playable + 1).ravel()
        at = (spans > 0).nonzero()[0]
        spans = spans[at]
        row, start = np.divmod(at, self._hand.shape[1])
        # Each play has its row in its high bits, so one sort puts every row's plays in order.
        shortest = row << 16 | self.fewest_playable.take(at) << 9 | self.hand.take(at) << 6 | start
        longer_by = np.arange(spans.sum()) - np.repeat(spans.cumsum() - spans, spans)
        plays = np.sort(np.repeat(shortest, spans) + (longer_by << 9))
        self.rows["plays"] = np.bincount(plays >> 16, minlength=len(self))
        return np.asarray(plays, "<u2")

    def action_mask(self) -> Bools:
        """Whether each action is legal, by row and action."""
        mask = np.zeros((len(self), ACTIONS), bool)
        plays = self.legal_plays()
        width = plays.shape[1] * COPIES
        mask[:, :width] = plays.reshape(len(self), width)
        mask[:, PASS_ACTION] = self.can_pass
        placing = np.flatnonzero(self.offered_count)
        mask[placing, DISCARD_ACTION:] = _PLACING_MASKS[self.hand_size[placing] + 1]
        return mask

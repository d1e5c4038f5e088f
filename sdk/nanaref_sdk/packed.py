"""Decisions as rows of bytes, which is how the referee's arrays reach a bot that has no numpy.

bot.proto has the layout, under PackedDecisions.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, Final, overload

from nanaref_sdk.rules import MAX_SEATS, Cards, Event, EventKind, Mode, Play, View

VERSION: Final = 1
NO_ACTION: Final = 0xFFFF
"""In a reply's packed actions, marks an answer that is sent as a full message instead."""

CARDS_CODES: Final = range(80)
"""The code for cards of one value is `count * 8 + value`. The code for no cards is 0."""

ROW: Final = struct.Struct("<16s3IH4B?2B24s7p64p64p")
_SCORE: Final = struct.Struct("B2?7p7p7p")
KINDS: Final = tuple(EventKind)
_PLAY: Final = KINDS.index(EventKind.PLAY) << 10
# By seat and cards' code: the bytes of the event in which that seat plays them.
_PLAY_EVENT_BYTES: Final = [
    [(_PLAY | seat << 7 | cards).to_bytes(2, "little") for cards in CARDS_CODES]
    for seat in range(MAX_SEATS)
]
_CARDS: Final = [Cards(*divmod(code, 8)) if code else None for code in CARDS_CODES]
# Every decision makes a View and a history, and their own constructors are much slower.
_new_tuple = tuple.__new__
_new_object = object.__new__


def cards_code(cards: Cards | None) -> int:
    """The cards as one number. Codes compare as the cards do."""
    return cards.count * 8 + cards.value if cards else 0


@cache
def event_of(code: int) -> Event:
    return Event(KINDS[code >> 10], code >> 7 & 7, _CARDS[code & 127])


@cache
def play_of(code: int) -> Play:
    return Play(code & 63, code >> 9, code >> 6 & 7)


@lru_cache(maxsize=1 << 12)
def score_of(packed: bytes) -> tuple[Any, ...]:
    """Points, penguins, who is out, the round, the mode, and whether the highest wins."""
    round_number, is_basic, highest_wins, *lists = _SCORE.unpack(packed)
    mode = Mode.BASIC if is_basic else Mode.ADVANCED
    return (*map(tuple, lists), round_number, mode, highest_wins)


cards_of: Final = _CARDS.__getitem__


class LazyHistory(Sequence[Event]):
    """A match's events, decoded only as far as they are read."""

    __slots__ = ("_encoded",)
    _decode = staticmethod(event_of)

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded

    @property
    def items(self) -> Sequence[Any]:
        """The events, not yet decoded."""
        return memoryview(self._encoded).cast("H")

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Event, ...]: ...
    def __getitem__(self, index: int | slice) -> Event | tuple[Event, ...]:
        if isinstance(index, slice):
            return tuple(map(self._decode, self.items[index]))
        return self._decode(self.items[index])

    def __iter__(self) -> Iterator[Event]:
        return map(self._decode, self.items)

    def __reversed__(self) -> Iterator[Event]:
        return map(self._decode, reversed(self.items))

    # In process a history is a tuple, so these methods make this one behave like a tuple.

    def __add__(self, other: "LazyHistory | tuple[Event, ...]") -> tuple[Event, ...]:
        return (*self, *other)

    def __radd__(self, other: tuple[Event, ...]) -> tuple[Event, ...]:
        return (*other, *self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LazyHistory | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._encoded,)


def read_rows(
    rows: bytes, plays: bytes, events: bytes, move_time: float, histories: dict[bytes, bytes]
) -> Iterator[tuple[bytes, View, int]]:
    """Each decision's token, view and seed, built when it is reached.

    `histories` has the events that earlier rows brought, by token, and is kept up to date.
    """
    all_plays = tuple(map(play_of, memoryview(plays).cast("H")))
    first_play = events_start = 0
    for (
        token, seed, first_event, new_events, play_count, seat, table_code, offered_code, pile_size,
        drawn, table_seat, passes, score, hand_sizes, hand, discards,
    ) in ROW.iter_unpack(rows):  # fmt: skip
        events_stop = events_start + 2 * new_events
        known = histories[token][: 2 * first_event] if first_event else b""
        history = _new_object(LazyHistory)
        history._encoded = histories[token] = known + events[events_start:events_stop]
        events_start = events_stop
        legal_plays = all_plays[first_play : first_play + play_count]
        first_play += play_count
        points, penguins, out, round_number, mode, highest_wins = score_of(score)
        can_pass = table_code > 0 and not offered_code
        fields = (
            seat,
            tuple(hand),
            _CARDS[table_code],
            legal_plays,
            can_pass,
            _CARDS[offered_code],
            drawn,
            tuple(hand_sizes),
            pile_size,
            tuple(discards),
            table_seat if table_code else None,
            passes,
            points,
            penguins,
            out,
            round_number,
            mode,
            highest_wins,
            move_time,
            history,
        )
        yield token, _new_tuple(View, fields), seed


def after_beating(view: View, play: Play) -> View:
    """The seat's next view, given that `play` beats the table and does not empty its hand."""
    (
        seat, hand, table, _, _, _, _, sizes_before, pile_size, discards, _, _, points, penguins,
        out, round_number, mode, highest_wins, move_time, history,
    ) = view  # fmt: skip
    start, count, value = play
    played = count * 8 + value
    hand_sizes = [*sizes_before]
    hand_sizes[seat] -= count
    longer_history = _new_object(LazyHistory)
    longer_history._encoded = history._encoded + _PLAY_EVENT_BYTES[seat][played]  # type: ignore[attr-defined]
    fields = (
        seat,
        hand[:start] + hand[start + count :],
        _CARDS[played],  # table
        (),  # legal_plays
        False,  # can_pass
        table,  # offered
        False,  # drawn
        tuple(hand_sizes),
        pile_size,
        discards,
        seat,  # table_seat
        0,  # passes
        points,
        penguins,
        out,
        round_number,
        mode,
        highest_wins,
        move_time,
        longer_history,
    )
    return _new_tuple(View, fields)


def row_of(view: View, seed: int = 0) -> bytes:
    """A view as a row, with no token, plays or events."""
    lists = map(bytes, (view.points, view.penguins, view.out))
    score = _SCORE.pack(view.round, view.mode is Mode.BASIC, view.highest_wins, *lists)
    return ROW.pack(
        b"",  # token
        seed,
        0,  # earlier events
        0,  # new events
        0,  # plays
        view.seat,
        cards_code(view.table),
        cards_code(view.offered),
        view.pile_size,
        view.drawn,
        view.table_seat or 0,
        view.passes,
        score,
        bytes(view.hand_sizes),
        bytes(view.hand),
        bytes(view.discards),
    )

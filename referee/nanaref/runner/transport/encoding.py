"""Encoding plain `Decision` messages, for a gRPC bot that does not read packed rows.

Protobuf reads joined messages as one, so a message is sent as its fields' encodings end to end.
Most of those recur and are cached. docs/reference/performance.md has what that saves.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from nanaref_sdk import packed
from nanaref_sdk.rules import DECK, Cards, Play
from nanaref_sdk.v1 import bot_pb2 as pb

_FIXED32, _LENGTH_DELIMITED = 5, 2


@lru_cache(maxsize=1 << 15)
def _header(field: int, length: int) -> bytes:
    """What goes before the `length` bytes of a field numbered under 16."""
    header = bytearray([field << 3 | _LENGTH_DELIMITED])
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes(header + bytes([length]))


def _list_headers(field: int) -> list[bytes]:
    """By length. A list of numbers under 128 is its header, and then a byte for each."""
    return [_header(field, length) for length in _LENGTHS]


_LENGTHS = range(len(DECK) + 1)
_HAND = _list_headers(pb.Decision.HAND_FIELD_NUMBER)
_HAND_SIZES = _list_headers(pb.Decision.HAND_SIZES_FIELD_NUMBER)
_DISCARDS = _list_headers(pb.Decision.DISCARDS_FIELD_NUMBER)
_PILE_SIZE = [pb.Decision(pile_size=size).SerializeToString() for size in _LENGTHS]
_SEED = bytes([pb.Decision.SEED_FIELD_NUMBER << 3 | _FIXED32])
_TOKEN = pb.Decision.MATCH_TOKEN_FIELD_NUMBER
_HISTORY = pb.Decision.HISTORY_FIELD_NUMBER
_DECISIONS = pb.DecideRequest.DECISIONS_FIELD_NUMBER


def encode_decision(
    row: tuple[Any, ...],
    plays: Iterable[int],
    history: bytes,
    bank_left: int | None,
    move_time: float,
) -> bytes:
    """An encoded Decision, from a packed row and its plays. `history` is encoded already."""
    (
        token, seed, _, _, _, seat, table, offered, pile_size, drawn, table_seat, passes, score,
        hand_sizes, hand, discards,
    ) = row  # fmt: skip
    return b"".join(
        (
            _header(_TOKEN, len(token)),
            token,
            _SEED,
            seed.to_bytes(4, "little"),
            _HAND[len(hand)],
            hand,
            _HAND_SIZES[len(hand_sizes)],
            hand_sizes,
            _DISCARDS[len(discards)],
            discards,
            _PILE_SIZE[pile_size],
            _trick_fields(seat, table, offered, drawn, table_seat, passes),
            _score_fields(score, move_time),
            *map(_legal_play_field, plays),
            _header(_HISTORY, len(history)),
            history,
            _bank_field(bank_left),
        )
    )


def encode_history(events: Iterable[int]) -> bytes:
    """An encoded History, from packed events."""
    return b"".join(map(_event_field, events))


def encode_request(decisions: Iterable[bytes], time_slice: float) -> bytes:
    """An encoded DecideRequest."""
    parts = [pb.DecideRequest(time_slice_micros=round(time_slice * 1e6)).SerializeToString()]
    for decision in decisions:
        parts += (_header(_DECISIONS, len(decision)), decision)
    return b"".join(parts)


def _cards_message(cards: Cards | None) -> pb.Cards | None:
    return pb.Cards(count=cards.count, value=cards.value) if cards else None


def _play_message(play: Play) -> pb.Play:
    return pb.Play(start=play.start, count=play.count, value=play.value)


@cache
def _trick_fields(
    seat: int, table: int, offered: int, drawn: bool, table_seat: int, passes: int
) -> bytes:
    return pb.Decision(
        seat=seat,
        table=_cards_message(packed.cards_of(table)),
        table_seat=table_seat if table else None,
        passes=passes,
        can_pass=bool(table and not offered),
        offered=_cards_message(packed.cards_of(offered)),
        drawn=drawn,
    ).SerializeToString()


@lru_cache(maxsize=1 << 15)
def _score_fields(score: bytes, move_time: float) -> bytes:
    points, penguins, out, round_number, mode, highest_wins = packed.score_of(score)
    return pb.Decision(
        points=points,
        penguins=penguins,
        out=out,
        round=round_number,
        mode=pb.Mode.Value(f"MODE_{mode.name}"),
        highest_wins=highest_wins,
        move_time_millis=round(move_time * 1000),
    ).SerializeToString()


@lru_cache(maxsize=1 << 12)
def _bank_field(millis: int | None) -> bytes:
    return pb.Decision(bank_left_millis=millis).SerializeToString()


@cache
def _legal_play_field(code: int) -> bytes:
    return pb.Decision(legal_plays=[_play_message(packed.play_of(code))]).SerializeToString()


@cache
def _event_field(code: int) -> bytes:
    event = packed.event_of(code)
    kind = pb.EventKind.Value(f"EVENT_KIND_{event.kind.name}")
    message = pb.Event(kind=kind, seat=event.seat, cards=_cards_message(event.cards))
    return pb.History(events=[message]).SerializeToString()

"""A decision as the fields of the protocol's `Decision`, for protobuf and for JSON alike."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, TypeAlias

from nanaref_sdk import packed
from nanaref_sdk.rules import Cards
from nanaref_sdk.v1 import bot_pb2 as pb

Fields: TypeAlias = dict[str, Any]


def decision_fields(row: tuple[Any, ...], plays: Iterable[int], move_time: float) -> Fields:
    """All but its history, from a packed row and its legal plays. An absent field is None."""
    (
        token, seed, _, _, _, seat, table, offered, pile_size, drawn, table_seat, passes, score,
        hand_sizes, hand, discards,
    ) = row  # fmt: skip
    return {
        "match_token": token.decode(),
        "seed": seed,
        "seat": seat,
        "hand": list(hand),
        "table": _cards_fields(packed.cards_of(table)),
        "legal_plays": list(map(_play_fields, plays)),
        "can_pass": bool(table and not offered),
        "offered": _cards_fields(packed.cards_of(offered)),
        "drawn": drawn,
        "hand_sizes": list(hand_sizes),
        "pile_size": pile_size,
        "discards": list(discards),
        "table_seat": table_seat if table else None,
        "passes": passes,
        "move_time_millis": round(move_time * 1000),
        **_score_fields(score),
    }


@cache
def event_fields(code: int) -> Fields:
    event = packed.event_of(code)
    fields = {"kind": f"EVENT_KIND_{event.kind.name}", "seat": event.seat}
    return fields | {"cards": _cards_fields(event.cards)} if event.cards else fields


def encode_history(events: Iterable[int]) -> bytes:
    """An encoded `History`, from packed events. Protobuf reads two joined ones as one."""
    return pb.History(events=list(map(_event_message, events))).SerializeToString()


@cache
def _event_message(code: int) -> pb.Event:
    return pb.Event(**event_fields(code))


@cache
def _cards_fields(cards: Cards | None) -> Fields | None:
    return cards._asdict() if cards else None


@cache
def _play_fields(code: int) -> Fields:
    return packed.play_of(code)._asdict()


@lru_cache(maxsize=1 << 14)
def _score_fields(score: bytes) -> Fields:
    points, penguins, out, round_number, mode, highest_wins = packed.score_of(score)
    return {
        "points": points,
        "penguins": penguins,
        "out": out,
        "round": round_number,
        "mode": f"MODE_{mode.name}",
        "highest_wins": highest_wins,
    }

"""The stdio transport's messages: a line of JSON for each call, and one for each reply.

A line is protobuf's JSON for the message, with zeros written out and no spaces.
"""

import contextlib
import json
from functools import cache, lru_cache
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message

from nanaref.results.record import FaultKind
from nanaref.runner.transport.base import Method, OutOfSync
from nanaref.runner.transport.encoding import encode_history
from nanaref.runner.transport.messages import Answer
from nanaref.runner.transport.pipes import STRAY, quoted_line
from nanaref.runner.transport.protobuf import PlainCall, PlainDecision, Reply, read_answer
from nanaref_sdk import packed
from nanaref_sdk.v1 import bot_pb2 as pb

_KEYS = {"Hello": "hello", "Decide": "decide", "EndMatches": "endMatches"}
_MAX_CACHED_ANSWER_BYTES = 100
_NO_EVENTS = msgspec.Raw(b"[]")
_NOT_A_MESSAGE = (ValueError, TypeError, RecursionError, json_format.ParseError)


class _JsonDecision(msgspec.Struct, rename="camel", kw_only=True, omit_defaults=True, gc=False):
    """The protocol's `Decision`. protobuf's own JSON encoder is too slow for every move."""

    match_token: str
    seed: int
    seat: int
    hand: list[int]
    table: dict[str, int] | None = None
    legal_plays: list[dict[str, int]]
    can_pass: bool
    offered: dict[str, int] | None = None
    drawn: bool
    hand_sizes: list[int]
    pile_size: int
    discards: list[int]
    history: bytes
    events: msgspec.Raw
    table_seat: int | None = None
    passes: int
    points: tuple[int, ...]
    penguins: tuple[int, ...]
    out: tuple[int, ...]
    round: int
    mode: str
    highest_wins: bool
    move_time_millis: int
    bank_left_millis: int | None = None


def hello_line(hello: pb.HelloRequest) -> bytes:
    return _line("Hello", _fields(hello))


def ends_line(request: pb.EndMatchesRequest, with_events: bool) -> bytes:
    ends = []
    for end in request.ends:
        events = pb.History.FromString(end.history).events if with_events else ()
        ends.append(
            {
                "matchToken": end.match_token,
                "seat": end.seat,
                "points": end.points[:],
                "penguins": end.penguins[:],
                "winners": end.winners[:],
                "history": b"" if with_events else end.history,
                "events": [_event_in_a_history(event.SerializeToString()) for event in events],
            }
        )
    return _line("EndMatches", {"ends": ends, "timeSliceMicros": request.time_slice_micros})


def parse_line(method: Method, line: bytes, kind: type[Reply]) -> Reply:
    """A bot's reply. Raises `CallFailure`."""
    key = _KEYS[method]
    try:
        fields = json.loads(line)
        fields = fields.get(key, fields)
        return json_format.ParseDict(fields, kind())
    except _NOT_A_MESSAGE as error:
        expected = f'A reply is like {{"{key}": {{...}}}}. {str(error)[:300]}'
        raise OutOfSync(FaultKind.ILLEGAL, STRAY, f"{quoted_line(line)}\n{expected}") from None


class JsonCall(PlainCall):
    """One call of Decide, with each history as an encoded message."""

    def _history_and_events(self, history: bytes) -> tuple[bytes, msgspec.Raw]:
        """The two fields, of which a bot gets one."""
        return history, _NO_EVENTS

    def _encode_request(self, decisions: list[PlainDecision], time_slice: float) -> bytes:
        request = {
            "decisions": [
                _json_decision(
                    row, plays, *self._history_and_events(history), bank, self._move_time
                )
                for row, plays, history, bank in decisions
            ],
            "timeSliceMicros": round(time_slice * 1e6),
            "wantsNotes": self._wants_notes,
        }
        return _line("Decide", request)

    def _decode_answers(self, encoded: bytes) -> list[tuple[Answer, str]]:
        # Nearly every reply is of one shape, and has answers that have been seen before.
        with contextlib.suppress(msgspec.DecodeError, *_NOT_A_MESSAGE):
            answers = _decode_raw_reply(encoded).decide.answers
            if max(map(len, answers)) <= _MAX_CACHED_ANSWER_BYTES:
                return list(map(_cached_answer, map(bytes, answers)))
        return list(map(read_answer, parse_line("Decide", encoded, pb.DecideResponse).answers))


class JsonCallWithEvents(JsonCall):
    """The same, for a bot that wants each history as a list of events."""

    def _extend_history(self, history: bytes, events: memoryview) -> bytes:
        """A history is kept as a JSON array, since encoding it whole each time would be slow."""
        new_events = msgspec.json.encode(list(map(_json_event, events)))
        return history[:-1] + b"," + new_events[1:] if history and events else history or new_events

    def _history_and_events(self, history: bytes) -> tuple[bytes, msgspec.Raw]:
        return b"", msgspec.Raw(history)


class _RawAnswers(msgspec.Struct, forbid_unknown_fields=True):
    answers: list[msgspec.Raw]


class _RawReply(msgspec.Struct):
    decide: _RawAnswers


_decode_raw_reply = msgspec.json.Decoder(_RawReply).decode


@lru_cache(maxsize=1 << 12)
def _cached_answer(text: bytes) -> tuple[Answer, str]:
    reply = json_format.ParseDict({"answers": [json.loads(text)]}, pb.DecideResponse())
    return read_answer(reply.answers[0])


def _json_decision(
    row: tuple[Any, ...],
    plays: memoryview,
    history: bytes,
    events: msgspec.Raw,
    bank_left: int | None,
    move_time: float,
) -> _JsonDecision:
    (
        token, seed, _, _, _, seat, table, offered, pile_size, drawn, table_seat, passes, score,
        hand_sizes, hand, discards,
    ) = row  # fmt: skip
    points, penguins, out, round_number, mode, highest_wins = packed.score_of(score)
    return _JsonDecision(
        match_token=token.decode(),
        seed=seed,
        seat=seat,
        hand=list(hand),
        table=_json_cards(table),
        legal_plays=list(map(_json_play, plays)),
        can_pass=bool(table and not offered),
        offered=_json_cards(offered),
        drawn=drawn,
        hand_sizes=list(hand_sizes),
        pile_size=pile_size,
        discards=list(discards),
        history=history,
        events=events,
        table_seat=table_seat if table else None,
        passes=passes,
        points=points,
        penguins=penguins,
        out=out,
        round=round_number,
        mode=f"MODE_{mode.upper()}",
        highest_wins=highest_wins,
        move_time_millis=round(move_time * 1000),
        bank_left_millis=bank_left,
    )


@cache
def _json_cards(code: int) -> dict[str, int] | None:
    cards = packed.cards_of(code)
    return cards._asdict() if cards else None


@cache
def _json_play(code: int) -> dict[str, int]:
    return packed.play_of(code)._asdict()


@cache
def _json_event(code: int) -> msgspec.Raw:
    [event] = pb.History.FromString(encode_history([code])).events
    return _event_in_a_history(event.SerializeToString())


@cache
def _event_in_a_history(encoded: bytes) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(_fields(pb.Event.FromString(encoded))))


def _fields(message: Message) -> dict[str, Any]:
    """A small message's fields, in the order in which they are declared."""
    found = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    keys = [field.json_name for field in message.DESCRIPTOR.fields]
    return {key: found[key] for key in keys if key in found}


def _line(method: Method, fields: dict[str, Any]) -> bytes:
    return msgspec.json.encode({_KEYS[method]: fields}) + b"\n"

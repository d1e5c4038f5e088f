"""The stdio transport's messages: a line of JSON for each call, and one for each reply.

A line is protobuf's JSON for the message, with zeros written out and no spaces. Decisions are too
many to build as messages first, so they are joined from cached pieces.
"""

import contextlib
import json
from binascii import b2a_base64, hexlify
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message

from nanaref.runner.transport.base import Method, OutOfSync
from nanaref.runner.transport.messages import Answer
from nanaref.runner.transport.pipes import STRAY, quoted_line
from nanaref.runner.transport.protobuf import PlainCall, Reply, read_answer
from nanaref_sdk import packed
from nanaref_sdk.serving import wire
from nanaref_sdk.v1 import bot_pb2 as pb

_KEYS = {"Hello": "hello", "Decide": "decide", "EndMatches": "endMatches"}
_RESERVED_IN_HELLO = {"servesStream", "serves_stream"}
_LONGEST_USUAL_ANSWER = 100
_NOT_A_MESSAGE = (ValueError, TypeError, RecursionError, json_format.ParseError)
_DECISION = (
    b'{"matchToken":"%b","seed":%d,"seat":%d,"hand":[%b],%b"legalPlays":[%b],%b'
    b'"handSizes":[%b],"pileSize":%d,"discards":[%b],"history":"%b","events":[%b],%b%b}'
)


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
        if method == "Hello" and isinstance(fields, dict):
            fields = {name: fields[name] for name in fields.keys() - _RESERVED_IN_HELLO}
        return json_format.ParseDict(fields, kind())
    except _NOT_A_MESSAGE as error:
        expected = f'A reply is like {{"{key}": {{...}}}}. {str(error)[:300]}'
        raise OutOfSync("illegal", STRAY, f"{quoted_line(line)}\n{expected}") from None


class JsonCall(PlainCall):
    """One call of Decide, with each history as an encoded message."""

    def _encode_decision(self, row: tuple[Any, ...], plays: memoryview, history: bytes) -> bytes:
        return _decision(row, plays, b2a_base64(history, newline=False), b"", self._move_time)

    def _encode_request(self, decisions: list[bytes], time_slice: float) -> bytes:
        return b'{"decide":{"decisions":[%b],"timeSliceMicros":%d,"wantsNotes":%b}}\n' % (
            b",".join(decisions),
            round(time_slice * 1e6),
            msgspec.json.encode(self._wants_notes),
        )

    def _decode_answers(self, encoded: bytes) -> list[tuple[Answer, str]]:
        # Nearly every reply is of one shape, and has answers that have been seen before.
        with contextlib.suppress(msgspec.DecodeError, *_NOT_A_MESSAGE):
            answers = _decode_usual_reply(encoded).decide.answers
            if max(map(len, answers)) <= _LONGEST_USUAL_ANSWER:
                return list(map(_usual_answer, map(bytes, answers)))
        return list(map(read_answer, parse_line("Decide", encoded, pb.DecideResponse).answers))


class JsonCallWithEvents(JsonCall):
    """The same, for a bot that wants each history as a list of events."""

    def _encode_events(self, events: Iterable[int]) -> bytes:
        return b"".join(map(_comma_and_event, events))

    def _encode_decision(self, row: tuple[Any, ...], plays: memoryview, history: bytes) -> bytes:
        return _decision(row, plays, b"", history.removeprefix(b","), self._move_time)


class _UsualAnswers(msgspec.Struct, forbid_unknown_fields=True):
    answers: list[msgspec.Raw]


class _UsualReply(msgspec.Struct):
    decide: _UsualAnswers


_decode_usual_reply = msgspec.json.Decoder(_UsualReply).decode


@lru_cache(maxsize=1 << 12)
def _usual_answer(text: bytes) -> tuple[Answer, str]:
    reply = json_format.ParseDict({"answers": [json.loads(text)]}, pb.DecideResponse())
    return read_answer(reply.answers[0])


def _decision(
    row: tuple[Any, ...], plays: memoryview, history: bytes, events: bytes, move_time: float
) -> bytes:
    token, seed = row[:2]
    seat, table, offered, pile_size, drawn, table_seat, passes = row[5:12]
    score, hand_sizes, hand, discards = row[12:]
    on_the_table, on_offer, passing = _trick(table, offered, drawn, table_seat, passes)
    return _DECISION % (
        token,
        seed,
        seat,
        _cards(hand),
        on_the_table,
        b",".join(map(_play, plays)),
        on_offer,
        _numbers(hand_sizes),
        pile_size,
        _cards(discards),
        history,
        events,
        passing,
        _score(score, move_time),
    )


def _cards(values: bytes) -> bytes:
    """The values with commas between. Each is from 1 to 7, so in hex it is a zero and its digit."""
    return hexlify(values, b",").translate(None, b"0")


@lru_cache(maxsize=1 << 14)
def _numbers(numbers: bytes) -> bytes:
    return ",".join(map(str, numbers)).encode()


@cache
def _play(code: int) -> bytes:
    return msgspec.json.encode(packed.play_of(code)._asdict())


@cache
def _trick(
    table: int, offered: int, drawn: bool, table_seat: int, passes: int
) -> tuple[bytes, bytes, bytes]:
    """The members that tell of the trick. They stand in three places, each before a comma."""

    def members(**fields: object) -> bytes:
        present = {key: value for key, value in fields.items() if value is not None}
        return msgspec.json.encode(present)[1:-1] + b"," if present else b""

    def cards(code: int) -> dict[str, int] | None:
        found = packed.cards_of(code)
        return found._asdict() if found else None

    return (
        members(table=cards(table)),
        members(canPass=bool(table and not offered), offered=cards(offered), drawn=drawn),
        members(tableSeat=table_seat if table else None, passes=passes),
    )


@lru_cache(maxsize=1 << 14)
def _score(score: bytes, move_time: float) -> bytes:
    """The last members of a decision."""
    points, penguins, out, round_number, mode, highest_wins = packed.score_of(score)
    members = {
        "points": points,
        "penguins": penguins,
        "out": out,
        "round": round_number,
        "mode": f"MODE_{mode.name}",
        "highestWins": highest_wins,
        "moveTimeMillis": round(move_time * 1000),
    }
    return msgspec.json.encode(members)[1:-1]


@cache
def _comma_and_event(code: int) -> bytes:
    [event] = pb.History.FromString(wire.encode_history([code])).events
    return b"," + bytes(_event_in_a_history(event.SerializeToString()))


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

"""The stdio transport: a line of JSON for each call, and one for each reply."""

import json
from functools import cache
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from nanaref.runner.transport.line import Method, OutOfStep
from nanaref.runner.transport.pipes import STRAY, Pipes, quoted_line
from nanaref_sdk.v1 import bot_pb2 as pb

_CALLS: dict[str, tuple[str, type[Message], type[Message]]] = {
    "Hello": ("hello", pb.HelloRequest, pb.HelloResponse),
    "Decide": ("decide", pb.DecideRequest, pb.DecideResponse),
    "EndMatches": ("endMatches", pb.EndMatchesRequest, pb.EndMatchesResponse),
}
_RESERVED_IN_HELLO = {"servesStream", "serves_stream"}


class StdioLine(Pipes):
    _wants_events = False

    def encode(self, method: Method, request: bytes) -> bytes:
        key, kind, _ = _CALLS[method]
        fields = _as_json(kind.FromString(request), self._wants_events)
        return msgspec.json.encode({key: fields}) + b"\n"

    def decode(self, method: Method, reply: bytes) -> bytes:
        key, _, kind = _CALLS[method]
        try:
            fields = json.loads(reply)
            fields = fields.get(key, fields)
            if method == "Hello" and isinstance(fields, dict):
                fields = {name: fields[name] for name in fields.keys() - _RESERVED_IN_HELLO}
            message = json_format.ParseDict(fields, kind())
        except (ValueError, TypeError, RecursionError, json_format.ParseError) as error:
            expected = f'A reply is like {{"{key}": {{...}}}}. {str(error)[:300]}'
            raise OutOfStep("illegal", STRAY, f"{quoted_line(reply)}\n{expected}") from None
        if isinstance(message, pb.HelloResponse):
            self._wants_events = message.wants_events
        return message.SerializeToString()


def _as_json(message: Message, with_events: bool) -> dict[str, Any]:
    """`json_format.MessageToDict` with zeros written out, in a fifth of the time."""
    fields: dict[str, Any] = {}
    for name, key, shape in _layout(message.DESCRIPTOR):
        value = getattr(message, name)
        if name == "history":
            events = pb.History.FromString(value).events if with_events else ()
            fields[key] = b"" if with_events else value
            fields["events"] = [_event(event.SerializeToString()) for event in events]
        elif shape == "messages":
            fields[key] = [_as_json(each, with_events) for each in value]
        elif shape == "message" and message.HasField(name):
            fields[key] = _as_json(value, with_events)
        elif isinstance(shape, dict):
            fields[key] = shape[value]
        elif shape == "numbers":
            fields[key] = value[:]
        elif shape == "value" or (shape == "optional" and message.HasField(name)):
            fields[key] = value
    return fields


@cache
def _event(encoded: bytes) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(_as_json(pb.Event.FromString(encoded), False)))


@cache
def _layout(message: Descriptor) -> list[tuple[str, str, str | dict[int, str]]]:
    layout = []
    for field in message.fields:
        shape: str | dict[int, str] = "optional" if field.has_presence else "value"
        if field.enum_type:
            shape = {value.number: value.name for value in field.enum_type.values}
        elif field.message_type:
            shape = "messages" if field.is_repeated else "message"
        elif field.is_repeated:
            shape = "numbers"
        if field.name != "events":
            layout.append((field.name, field.json_name, shape))
    return layout

"""The stdio transport: a line of JSON for each call, and one for each reply."""

import contextlib
import json
import os
import re
import select
from functools import cache
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from nanaref.process.limits import REPLY_BYTES
from nanaref.text import size
from nanaref.transport.line import CallFailure, LineDown, Method, OutOfStep
from nanaref_sdk.v1 import bot_pb2 as pb

_CALLS: dict[str, tuple[str, type[Message], type[Message]]] = {
    "Hello": ("hello", pb.HelloRequest, pb.HelloResponse),
    "Decide": ("decide", pb.DecideRequest, pb.DecideResponse),
    "EndMatches": ("endMatches", pb.EndMatchesRequest, pb.EndMatchesResponse),
}
_STRAY = "printed a line on stdout that is no reply (print logs on stderr)"
_STARTS_AS_A_REPLY = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')


class StdioLine:
    def __init__(self) -> None:
        bots_input, self._requests = os.pipe()
        self._replies, bots_output = os.pipe()
        self._cut_seen, self._cut = os.pipe()
        self.bots_ends = (bots_input, bots_output)
        os.set_blocking(self._requests, False)
        self._unread = b""
        self._wants_events = False

    def hand_over(self) -> None:
        """The bot has its ends of the pipes. Ours would hide that it has gone."""
        for end in self.bots_ends:
            os.close(end)

    def encode(self, method: Method, request: bytes) -> bytes:
        key, kind, _ = _CALLS[method]
        fields = _as_json(kind.FromString(request), self._wants_events)
        return msgspec.json.encode({key: fields}) + b"\n"

    def decode(self, method: Method, reply: bytes) -> bytes:
        key, _, kind = _CALLS[method]
        try:
            fields = json.loads(reply)
            message = json_format.ParseDict(fields.get(key, fields), kind())
        except (ValueError, TypeError, RecursionError, json_format.ParseError) as error:
            expected = f'A reply is like {{"{key}": {{...}}}}. {str(error)[:300]}'
            raise OutOfStep("illegal", _STRAY, f"{_quoted(reply)}\n{expected}") from None
        if isinstance(message, pb.HelloResponse):
            self._wants_events = message.wants_events
        return message.SerializeToString()

    def open_stream(self) -> None:
        """The pipes are one already."""

    def call(self, method: Method, request: bytes) -> bytes:
        unsent, stray = memoryview(request), b""
        try:
            while True:
                while b"\n" not in self._unread:
                    unsent = self._exchange(unsent)
                line, _, self._unread = self._unread.partition(b"\n")
                if _STARTS_AS_A_REPLY.match(line):
                    break
                stray = stray or line.strip()
        except LineDown:
            if stray:
                raise OutOfStep("illegal", _STRAY, _quoted(stray)) from None
            raise
        if unsent:
            raise OutOfStep("illegal", "replied before it had read the call", _quoted(line))
        if stray:  # the reply has been read too, so the bot is still in step
            raise CallFailure("illegal", _STRAY, _quoted(stray))
        return line

    def cut(self) -> None:
        if self._cut >= 0:
            with contextlib.suppress(OSError):
                os.write(self._cut, b".")

    def close(self) -> None:
        cut, self._cut = self._cut, -1
        for end in (self._requests, self._replies, self._cut_seen, cut):
            os.close(end)

    def _exchange(self, unsent: memoryview) -> memoryview:
        """Wait until something can be sent or read, and do that. Returns what is still unsent."""
        poller = select.poll()
        poller.register(self._replies, select.POLLIN)
        poller.register(self._cut_seen, select.POLLIN)
        if unsent:
            poller.register(self._requests, select.POLLOUT)
        ready = dict(poller.poll())
        if self._cut_seen in ready:
            raise LineDown
        if self._replies in ready:
            if not (chunk := os.read(self._replies, 1 << 16)):
                raise LineDown
            self._unread += chunk
            if len(self._unread) > REPLY_BYTES:
                raise OutOfStep("illegal", f"sent a reply of over {size(REPLY_BYTES)}")
        if self._requests in ready:
            try:
                return unsent[os.write(self._requests, unsent) :]
            except BrokenPipeError:
                raise LineDown from None
        return unsent


def _quoted(line: bytes) -> str:
    return f"The line began: {line[:200].decode(errors='replace').strip()}"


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

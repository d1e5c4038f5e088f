"""Calls over one gRPC stream that stays open. Each costs about half of a call of its own.

The blocking API would take two threads for each bot, so this drives the asyncio one.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import cache

import grpc
from google.protobuf.message import DecodeError

from nanaref.transport.line import Method
from nanaref_sdk import wire
from nanaref_sdk.v1 import bot_pb2 as pb

_FIELDS = {
    "Decide": pb.CallsRequest.DECIDE_FIELD_NUMBER,
    "EndMatches": pb.CallsRequest.END_MATCHES_FIELD_NUMBER,
}
_FAILURES = (grpc.RpcError, asyncio.CancelledError, asyncio.InvalidStateError, DecodeError)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


class Stream:
    """All of a process's streams are used from one thread. Any thread may `cut` one."""

    def __init__(self, address: str, options: Sequence[tuple[str, object]]) -> None:
        async def open_call() -> None:
            self._channel = grpc.aio.insecure_channel(address, options)
            self._call: grpc.aio.StreamStreamCall[bytes, bytes]
            self._call = self._channel.stream_stream(f"/{wire.STREAM_SERVICE}/Calls")()

        _event_loop().run_until_complete(open_call())

    def call(self, method: Method, request: bytes) -> bytes | None:
        """None if the stream is broken, for whatever reason."""
        with contextlib.suppress(*_FAILURES):
            return _event_loop().run_until_complete(self._exchange(method, request))
        return None

    def cut(self) -> None:
        _event_loop().call_soon_threadsafe(self._call.cancel)

    def close(self) -> None:
        _event_loop().run_until_complete(self._channel.close())

    async def _exchange(self, method: Method, request: bytes) -> bytes | None:
        await self._call.write(b"".join(wire.field_parts(_FIELDS[method], request)))
        reply = await self._call.read()
        return pb.CallsResponse.FromString(reply).reply if isinstance(reply, bytes) else None

"""The gRPC transport.

Calls have no deadline. One cannot be extended for a bot that the machine kept waiting, so the
referee's own clock decides when to cut the line.
"""

import os
import stat
import threading
from pathlib import Path

import grpc

from nanaref.runner.limits import REPLY_BYTES
from nanaref.runner.transport.line import CallFailure, LineDown, Method, NotServed
from nanaref.text import size
from nanaref_sdk.serving import wire

_CHANNEL_OPTIONS = (
    *wire.TRANSPORT_OPTIONS,
    ("grpc.default_authority", "localhost"),  # Rust and C# servers refuse a socket's path
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),  # one address can mean another bot later
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.max_receive_message_length", REPLY_BYTES),
    # A status carries its text, often a long traceback, as metadata.
    ("grpc.max_metadata_size", REPLY_BYTES),
    ("grpc.absolute_max_metadata_size", REPLY_BYTES),
)
_POLL = 0.004
_TOO_LARGE = "Received message larger than max"


class GrpcLine:
    def __init__(self, socket: Path, is_confined: bool) -> None:
        self._socket, self._is_confined = socket, is_confined
        self._handle: int | None = None
        self._channel: grpc.Channel | None = None
        self._methods: dict[str, grpc.UnaryUnaryMultiCallable[bytes, bytes]] = {}
        self._hello = b""
        self._is_cut, self._opening = threading.Event(), threading.Lock()

    def encode(self, method: Method, request: bytes) -> bytes:
        return request

    def decode(self, method: Method, reply: bytes) -> bytes:
        return reply

    def call(self, method: Method, request: bytes) -> bytes:
        if method == "Hello":
            self._hello = request
            while not self._open() or (reply := self._try(method, request)) is None:
                if self._is_cut.wait(_POLL):
                    raise LineDown
            return reply
        # Its gRPC library may have dropped an idle connection, so it gets one more try.
        for _ in range(2):
            if (reply := self._try(method, request)) is not None:
                return reply
        if self._try("Hello", self._hello) is None:
            raise LineDown
        raise CallFailure("error", "answered with the gRPC status UNAVAILABLE", self._last_said)

    def cut(self) -> None:
        with self._opening:
            self._is_cut.set()
        if self._channel:
            self._channel.close()

    def close(self) -> None:
        self.cut()
        if self._handle is not None:
            os.close(self._handle)

    def _try(self, method: Method, request: bytes) -> bytes | None:
        """None if the bot is unavailable, or says that it is."""
        try:
            return self._methods[method](request)
        except (grpc.RpcError, ValueError) as error:  # a closed channel raises the second
            if self._is_cut.is_set() or not isinstance(error, grpc.RpcError):
                raise LineDown from None
            code, self._last_said = error.code(), error.details() or ""
        if code is grpc.StatusCode.UNAVAILABLE:
            return None
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED and _TOO_LARGE in self._last_said:
            raise CallFailure("illegal", f"sent a reply of over {size(REPLY_BYTES)}")
        failure = NotServed if code is grpc.StatusCode.UNIMPLEMENTED else CallFailure
        raise failure("error", f"answered with the gRPC status {code.name}", self._last_said)

    def _open(self) -> bool:
        """Returns False until the bot has made its socket."""
        with self._opening:
            if not self._channel and not self._is_cut.is_set() and (address := self._address()):
                self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
                for name in ("Hello", "Decide", "EndMatches"):
                    self._methods[name] = self._channel.unary_unary(f"/{wire.SERVICE}/{name}")
        return self._channel is not None

    def _address(self) -> str | None:
        if not self._is_confined:
            return f"unix:{self._socket}" if self._socket.exists() else None
        # Holding the socket itself stops a bot from swapping in a link to someone else's.
        try:
            self._handle = os.open(self._socket, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return None
        if not stat.S_ISSOCK(os.fstat(self._handle).st_mode):
            reason = f"put something other than a socket at {wire.ADDRESS_VARIABLE}"
            raise CallFailure("crash", reason)
        return f"unix:/proc/self/fd/{self._handle}"

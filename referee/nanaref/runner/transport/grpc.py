"""The gRPC transport, to a process that the referee has started.

Calls have no deadline. One cannot be extended for a bot that the machine kept waiting, so the
referee's own clock decides when to interrupt a call.
"""

import os
import re
import stat
import threading
from collections.abc import Callable
from functools import partial
from hmac import compare_digest
from typing import TypeAlias, get_args

import grpc

from nanaref.results.record import FaultKind
from nanaref.runner.limits import REPLY_BYTES
from nanaref.runner.process.endpoint import Endpoint, Keys
from nanaref.runner.transport.base import CallFailure, Disconnected, Method, Unimplemented
from nanaref.text import size
from nanaref_sdk.serving import wire
from nanaref_sdk.serving.listening import KEY_HEADER

CHANNEL_OPTIONS = (
    *wire.TRANSPORT_OPTIONS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.client_idle_timeout_ms", 2**31 - 1),  # never: a bot may keep its matches by connection
    ("grpc.use_local_subchannel_pool", 1),  # one address can mean another bot later
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.max_receive_message_length", REPLY_BYTES),
    # A status carries its text, often a long traceback, as metadata.
    ("grpc.max_metadata_size", REPLY_BYTES),
    ("grpc.absolute_max_metadata_size", REPLY_BYTES),
)
_AUTHORITY = ("grpc.default_authority", "localhost")  # Rust and C# servers refuse a socket's path
_POLL = 0.004
_TOO_LARGE = "Received message larger than max"
_NO_KEY = (
    f"On loopback, a reply's trailing metadata must have NANAREF_BOT_KEY under {KEY_HEADER}. If "
    "this bot does that, then another program on this machine has answered in its place."
)

_Rpc: TypeAlias = "grpc.UnaryUnaryMultiCallable[bytes, bytes]"


class GrpcTransport:
    def __init__(self, endpoint: Endpoint, is_confined: bool) -> None:
        self._endpoint = endpoint
        self._is_confined = is_confined
        self._handle: int | None = None
        self._channel: grpc.Channel | None = None
        self._methods: dict[str, Callable[[bytes], bytes]] = {}
        self._hello = b""
        self._last_details = ""
        self._is_interrupted = threading.Event()
        self._opening = threading.Lock()

    def call(self, method: Method, request: bytes) -> bytes:
        if method == "Hello":
            return self._say_hello(request)
        # Its gRPC library may have dropped an idle connection, so it gets one more try.
        for _ in range(2):
            if (reply := self._try(method, request)) is not None:
                return reply
        if self._try("Hello", self._hello) is None:
            raise Disconnected
        raise CallFailure(
            FaultKind.ERROR, "answered with the gRPC status UNAVAILABLE", self._last_details
        )

    def interrupt(self) -> None:
        with self._opening:
            self._is_interrupted.set()
        if self._channel:
            self._channel.close()

    def close(self) -> None:
        self.interrupt()
        if self._handle is not None:
            os.close(self._handle)

    def _say_hello(self, request: bytes) -> bytes:
        """Say Hello again and again, until the bot is listening."""
        self._hello = request
        while True:
            reply = self._try("Hello", request) if self._open() else None
            if reply is not None:
                return reply
            if self._is_interrupted.wait(_POLL):
                raise Disconnected

    def _try(self, method: Method, request: bytes) -> bytes | None:
        """None if the bot is unavailable, or says that it is."""
        try:
            return self._methods[method](request)
        except (grpc.RpcError, ValueError) as error:  # a closed channel raises the second
            if self._is_interrupted.is_set() or not isinstance(error, grpc.RpcError):
                raise Disconnected from None
            if error.code() is not grpc.StatusCode.UNAVAILABLE:
                raise failure_of(error) from None
            self._last_details = error.details() or ""
            return None

    def _open(self) -> bool:
        """Make the channel, if the bot has said where it listens. Returns whether there is one."""
        with self._opening:
            if self._channel or self._is_interrupted.is_set():
                return self._channel is not None
            keys = self._endpoint.keys
            address = self._loopback_address() if keys else self._socket_address()
            if not address:
                return False
            self._channel = grpc.insecure_channel(address, (*CHANNEL_OPTIONS, _AUTHORITY))
            for name, method in methods_of(self._channel).items():
                self._methods[name] = partial(_call_with_keys, method, keys) if keys else method
        return True

    def _loopback_address(self) -> str | None:
        try:
            port = re.fullmatch(rb"(\d{1,5})\r?\n", self._endpoint.file.read_bytes())
        except OSError:
            return None
        return f"ipv4:127.0.0.1:{int(port[1])}" if port else None

    def _socket_address(self) -> str | None:
        socket = self._endpoint.file
        if not self._is_confined:
            return f"unix:{socket}" if socket.exists() else None
        # Holding the socket itself stops a bot from swapping in a link to someone else's.
        try:
            self._handle = os.open(socket, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return None
        if not stat.S_ISSOCK(os.fstat(self._handle).st_mode):
            reason = f"put something other than a socket at {wire.ADDRESS_VARIABLE}"
            raise CallFailure(FaultKind.CRASH, reason)
        return f"unix:/proc/self/fd/{self._handle}"


def methods_of(channel: grpc.Channel) -> dict[Method, _Rpc]:
    return {name: channel.unary_unary(f"/{wire.SERVICE}/{name}") for name in get_args(Method)}


def failure_of(error: grpc.RpcError) -> CallFailure:
    """For a call that the bot answered with a status."""
    code, details = error.code(), error.details() or ""
    if code is grpc.StatusCode.RESOURCE_EXHAUSTED and _TOO_LARGE in details:
        return CallFailure(FaultKind.ILLEGAL, f"sent a reply of over {size(REPLY_BYTES)}")
    failure = Unimplemented if code is grpc.StatusCode.UNIMPLEMENTED else CallFailure
    return failure(FaultKind.ERROR, f"answered with the gRPC status {code.name}", details)


def _call_with_keys(method: _Rpc, keys: Keys, request: bytes) -> bytes:
    reply, call = method.with_call(request, metadata=((KEY_HEADER, keys.referee),))
    shown = dict(call.trailing_metadata() or ()).get(KEY_HEADER)
    if not compare_digest(ascii(shown), ascii(keys.bot)):
        raise CallFailure(FaultKind.CRASH, "replied without its key", _NO_KEY)
    return reply

"""Calling one running bot over gRPC. It is awake only while a call lasts."""

import os
import signal
import stat
import time
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from nanaref.entries.snapshot import Snapshot
from nanaref.process.group import without_sdk_frames
from nanaref.process.launcher import Launcher, StartFailure
from nanaref.process.limits import REPLY_BYTES
from nanaref.process.watchdog import INTERVAL
from nanaref.text import count, duration, size
from nanaref.transport import messages
from nanaref.transport.messages import Answer, Ending, Question
from nanaref_sdk import wire
from nanaref_sdk.v1 import bot_pb2 as pb

_CHANNEL_OPTIONS = (
    *wire.TRANSPORT_OPTIONS,
    ("grpc.default_authority", "localhost"),  # Rust and C# servers refuse a socket's path
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),  # one address can mean another bot later
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.max_receive_message_length", REPLY_BYTES),
)
_POLL = 0.004

Reply = TypeVar("Reply", bound=Message)


class CallFailure(Exception):
    """A call got no usable reply. `reason` is in the referee's words; `detail` is the bot's."""

    def __init__(
        self, kind: Literal["illegal", "error", "timeout", "crash"], reason: str, detail: str = ""
    ) -> None:
        super().__init__(reason)
        self.kind, self.reason, self.detail = kind, reason, detail

    @property
    def is_fatal(self) -> bool:
        return self.kind in ("timeout", "crash")


class NotServed(CallFailure):
    """The bot does not implement the method."""


class Connection:
    def __init__(self, bot: Snapshot, launcher: Launcher, log: Callable[[bytes], None]) -> None:
        """Start the bot and greet it. Raises `StartFailure`."""
        self._limits = launcher.limits
        self._watchdog = launcher.watchdog
        self._uses_sdk = bot.manifest is None
        self._socket: int | None = None
        self._channel: grpc.Channel | None = None
        self._launched = launcher.launch(bot, log)
        self.group = self._watchdog.awake = self._launched.group
        self.last_call_seconds = 0.0
        try:
            self._greet(time.monotonic() + self._limits.start_time)
        except BaseException:
            self.close()
            raise
        self._suspend()

    def decide(self, questions: Sequence[Question]) -> list[Answer]:
        """Answers to at least the first of the questions. Raises `CallFailure`."""
        request, asked = messages.decide_request(questions, self._limits.time_slice)
        answers = self._call(self._decide, request, pb.DecideResponse).answers
        if not 0 < len(answers) <= asked:
            reason = f"sent {count(len(answers), 'answer')} to {count(asked, 'decision')}"
            raise CallFailure("illegal", reason)
        return list(map(messages.read_answer, answers))

    def end_matches(self, endings: Sequence[Ending]) -> tuple[int, str]:
        """How many of the endings the bot read, and any traceback. Raises `CallFailure`."""
        request, told = messages.end_request(endings, self._limits.time_slice)
        reply = self._call(self._end_matches, request, pb.EndMatchesResponse)
        return max(1, told - reply.unread), reply.error

    def close(self) -> None:
        self._watchdog.awake = None
        self._launched.stop()
        if self._channel:
            self._channel.close()
        if self._socket is not None:
            os.close(self._socket)

    def _greet(self, deadline: float) -> None:
        while not (address := self._address()):
            self._check_starting(deadline)
        channel = self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        methods: list[grpc.UnaryUnaryMultiCallable[bytes, bytes]] = [
            channel.unary_unary(f"/{wire.SERVICE}/{name}")
            for name in ("Hello", "Decide", "EndMatches")
        ]
        hello, self._decide, self._end_matches = methods
        request = pb.HelloRequest(protocol_version=wire.PROTOCOL_VERSION).SerializeToString()
        while True:
            try:
                reply = hello(request, timeout=max(0, deadline - time.monotonic()))
                version = pb.HelloResponse.FromString(reply).protocol_version
                break
            except DecodeError:
                raise StartFailure("its reply to Hello was not a HelloResponse") from None
            except grpc.RpcError as error:
                if error.code() not in (
                    grpc.StatusCode.UNAVAILABLE,
                    grpc.StatusCode.DEADLINE_EXCEEDED,
                ):
                    reason = f"it answered Hello with the gRPC status {error.code().name}"
                    raise StartFailure(reason, error.details() or "") from None
                self._check_starting(deadline)
        if version != wire.PROTOCOL_VERSION:
            raise StartFailure(
                f"it speaks protocol version {version}, and this referee speaks "
                f"{wire.PROTOCOL_VERSION}"
            )
        self.group.enforce_limits(thoroughly=True)
        if self.group.breach:
            raise StartFailure(f"it was stopped for {self.group.breach} while starting")

    def _address(self) -> str | None:
        """Where to dial, once the bot has made its socket."""
        path = self._launched.socket
        if not self.group.sandboxed:
            return f"unix:{path}" if path.exists() else None
        # Holding the socket itself stops a bot from swapping in a link to someone else's.
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return None
        if not stat.S_ISSOCK(os.fstat(handle).st_mode):
            os.close(handle)
            raise StartFailure(f"it put something other than a socket at {wire.ADDRESS_VARIABLE}")
        self._socket = handle
        return f"unix:/proc/self/fd/{handle}"

    def _check_starting(self, deadline: float) -> None:
        if ending := self.group.ending():
            raise StartFailure(f"it {ending} while starting", self.group.recent_output())
        if time.monotonic() > deadline:
            reason = f"it was still silent after {duration(self._limits.start_time)}"
            raise StartFailure(reason, self._where_it_is())
        time.sleep(_POLL)

    def _call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[bytes, bytes]",
        request: bytes,
        reply_type: type[Reply],
    ) -> Reply:
        group = self._watchdog.awake = self.group
        group.forget_output()
        group.send(signal.SIGCONT)
        started = time.perf_counter()
        try:
            reply = self._send(method, request, started + self._limits.call_time)
        except grpc.RpcError as error:
            raise self._explain(error) from None
        finally:
            self._suspend()
            self.last_call_seconds = time.perf_counter() - started
        if self.last_call_seconds > INTERVAL:
            group.enforce_limits()
        if group.breach:
            raise CallFailure("crash", f"was stopped for {group.breach}")
        try:
            return reply_type.FromString(reply)
        except DecodeError:
            reason = f"sent a reply that is not a {reply_type.__name__}"
            raise CallFailure("illegal", reason, f"It began {reply[:40]!r}") from None

    def _send(
        self, method: "grpc.UnaryUnaryMultiCallable[bytes, bytes]", request: bytes, deadline: float
    ) -> bytes:
        try:
            return method(request, timeout=self._limits.call_time)
        except grpc.RpcError as error:
            if error.code() is not grpc.StatusCode.UNAVAILABLE or self.group.ending(0.1):
                raise
        # It lives, so its gRPC library dropped an idle connection. The clock keeps running.
        return method(request, timeout=max(0.001, deadline - time.perf_counter()))

    def _suspend(self) -> None:
        self.group.send(signal.SIGSTOP)
        self._watchdog.awake = None
        self.group.read_output()

    def _explain(self, error: grpc.RpcError) -> CallFailure:
        code, said = error.code(), error.details() or ""
        if ending := self.group.ending(0.2 if code is grpc.StatusCode.UNAVAILABLE else 0):
            return CallFailure("crash", ending, without_sdk_frames(self.group.recent_output()))
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            reason = f"took longer than the move time of {duration(self._limits.move_time)}"
            return CallFailure("timeout", reason, self._where_it_is())
        if code is grpc.StatusCode.UNAVAILABLE:
            return CallFailure("crash", "stopped answering", self.group.recent_output())
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED:
            return CallFailure("illegal", f"sent a reply of over {size(REPLY_BYTES)}")
        failure = NotServed if code is grpc.StatusCode.UNIMPLEMENTED else CallFailure
        return failure("error", f"answered with the gRPC status {code.name}", said)

    def _where_it_is(self) -> str:
        if not self._uses_sdk:
            return self.group.recent_output()
        stack = self.group.ask_python_where_it_is()
        return f"It was here (most recent call first):\n{stack}" if stack else ""

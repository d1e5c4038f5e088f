"""One running bot, as the match loop asks it. It is awake, and on the clock, only during a call."""

import time
from collections.abc import Sequence
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.process.clock import Clock, Spent
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.group import without_sdk_frames
from nanaref.runner.process.launcher import Launched, Launcher, Log
from nanaref.runner.process.watchdog import INTERVAL
from nanaref.runner.transport import messages
from nanaref.runner.transport.line import CallFailure, Line, LineDown, Method, OutOfStep
from nanaref.runner.transport.messages import Answers, Ending, PackedCall, PlainCall, Questions
from nanaref.runner.transport.stdio import StdioLine
from nanaref.text import duration
from nanaref_sdk.serving import packed, wire
from nanaref_sdk.v1 import bot_pb2 as pb

_CLOCK_SLACK = 0.02  # of the move time, or of a second if that is less
_FLUSH = "\nIf it has answered: end each reply with a newline, and flush stdout."

Reply = TypeVar("Reply", bound=Message)


class Connection:
    def __init__(self, bot: Snapshot, launcher: Launcher, log: Log) -> None:
        """Start the bot. Bubblewrap ends it when this thread ends. Raises `StartFailure`."""
        self._limits, self._watchdog = launcher.limits, launcher.watchdog
        self._uses_sdk = bot.manifest is None
        self._launched, self._line = _launch(bot, launcher, log)
        self.group = self._launched.group
        slack = _CLOCK_SLACK * min(1, self._limits.move_time)
        self._clock = Clock(self.group.pids, self._watchdog.delays, slack)
        self.reads_packed = self.answers_whole_batches = self.ignores_ends = False
        self.parameters: dict[str, str] = {}
        self._ended: list[str] = []
        """If it `ignores_ends`, the tokens to hand over with the next decisions."""
        self._histories: dict[bytes, bytes] = {}
        self.last_call = Spent()
        self.kept_waiting = 0.0
        """How much of the last call went to programs other than this bot and the referee."""

    def greet(self) -> None:
        """Wait until it is listening. Raises `StartFailure`."""
        offered = 0 if isinstance(self._line, StdioLine) else packed.VERSION
        hello = pb.HelloRequest(protocol_version=wire.PROTOCOL_VERSION, packed_version=offered)
        request = hello.SerializeToString()
        try:
            reply = self._call("Hello", request, pb.HelloResponse, self._limits.start_time)
        except CallFailure as failure:
            if failure.kind == "timeout":
                reason = f"it was still silent after {duration(self._limits.start_time)}"
                raise StartFailure(reason, failure.detail) from None
            symptom = f"it {failure.reason} while starting"
            if self.group.has_ended and not self.group.breach:
                raise self._launched.failure(symptom) from None
            raise StartFailure(symptom, failure.detail) from None
        if reply.protocol_version != wire.PROTOCOL_VERSION:
            raise StartFailure(
                f"it speaks protocol version {reply.protocol_version}, and this referee speaks "
                f"{wire.PROTOCOL_VERSION}"
            )
        self.reads_packed = reply.packed_version == offered > 0
        self.answers_whole_batches = reply.answers_whole_batches
        self.parameters = dict(reply.parameters)
        self.ignores_ends = reply.ignores_ends and self.reads_packed

    def decide(self, questions: Questions, limit: float | None = None) -> Answers:
        """Answers to at least the first of the questions. Raises `CallFailure`."""
        time_slice, ended = self._limits.time_slice, "".join(self._ended)
        self._ended.clear()
        call = (
            PackedCall(questions, time_slice, not self.answers_whole_batches, ended)
            if self.reads_packed
            else PlainCall(questions, time_slice, self._histories)
        )
        return call.read(self._call("Decide", call.request, pb.DecideResponse, limit))

    def forget(self, token: str) -> None:
        """Its match is over."""
        self._histories.pop(token.encode(), None)
        if self.ignores_ends:
            self._ended.append(token)

    def abandon(self, token: str) -> bool:
        """Have the bot drop a match that has no end to tell. Returns False if it cannot."""
        self._histories.pop(token.encode(), None)
        if self.reads_packed:
            self._ended.append(token)
        return self.reads_packed

    def end_matches(self, endings: Sequence[Ending]) -> tuple[int, str]:
        """How many of the endings the bot read, and any traceback. Raises `CallFailure`."""
        request, told = messages.end_request(endings, self._limits.time_slice)
        reply = self._call("EndMatches", request, pb.EndMatchesResponse, None)
        return max(1, told - reply.unread), reply.error

    def interrupt(self) -> None:
        """Make a call on another thread fail."""
        self._line.cut()

    def close(self) -> None:
        self._launched.stop()
        self._line.close()

    def _call(
        self, method: Method, request: bytes, kind: type[Reply], limit: float | None
    ) -> Reply:
        group, limit = self.group, limit or self._limits.call_time
        if method != "Hello":
            group.forget_output()
        self._watchdog.watched[group] = self._cut_if_over
        try:
            reply = self._timed(method, self._line.encode(method, request), limit)
            if self.last_call.used > limit:
                reason = f"took longer than the move time of {duration(self._limits.move_time)}"
                said = f"It {reply}.\n{reply.detail}" if isinstance(reply, OutOfStep) else ""
                raise CallFailure("timeout", reason, self._where_it_is() if reply is None else said)
            if reply is None:
                ending = group.ending(0.2) or "stopped answering"
                raise CallFailure("crash", ending, without_sdk_frames(group.recent_output()))
        finally:
            group.suspend()
            del self._watchdog.watched[group]
            group.read_output()
        if self.last_call.used > INTERVAL:
            group.enforce_limits(INTERVAL, thoroughly=method == "Hello")
        if group.breach:
            raise CallFailure("crash", f"was stopped for {group.breach}")
        if isinstance(reply, CallFailure):
            raise reply
        try:
            return kind.FromString(self._line.decode(method, reply))
        except DecodeError:
            reason = f"sent a reply that is not a {kind.__name__}"
            raise CallFailure("illegal", reason, f"It began {reply[:40]!r}") from None

    def _timed(self, method: Method, request: bytes, limit: float) -> bytes | CallFailure | None:
        """None if the line went down."""
        own_work = time.process_time()
        self._clock.start(limit)
        self.group.resume()
        try:
            return self._line.call(method, request)
        except CallFailure as failure:
            return None if self.group.has_ended else failure
        except LineDown:
            return None
        finally:
            self.last_call = self._clock.stop()
            waited = self.last_call.forgiven - (time.process_time() - own_work)
            self.kept_waiting = max(0, waited) if len(self._watchdog.watched) == 1 else 0

    def _cut_if_over(self) -> None:
        """The watchdog calls this. A child of a bot that has ended can keep its line open."""
        if self._clock.has_run_out() or self.group.has_ended:
            self._line.cut()

    def _where_it_is(self) -> str:
        if not self._uses_sdk:
            is_piped = isinstance(self._line, StdioLine)
            return (self.group.recent_output() + _FLUSH * is_piped).strip()
        stack = self.group.ask_python_where_it_is()
        return f"It was here (most recent call first):\n{stack}" if stack else ""


def _launch(bot: Snapshot, launcher: Launcher, log: Log) -> tuple[Launched, Line]:
    if not (bot.manifest and bot.manifest.protocol == "stdio"):
        from nanaref.runner.transport.grpc import (
            GrpcLine,  # only a worker needs gRPC, which loads slowly
        )

        launched = launcher.launch(bot, log)
        return launched, GrpcLine(launched.socket, launcher.sandbox.name != "none")
    line = StdioLine()
    try:
        return launcher.launch(bot, log, line.bots_ends), line
    except BaseException:
        line.close()
        raise
    finally:
        line.hand_over()

"""One running bot, as the match loop asks it. It is awake, and on the clock, only during a call."""

import time
from collections.abc import Sequence

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.process.clock import Clock, TimeSpent
from nanaref.runner.process.failure import OUT_OF_ROOM, StartFailure
from nanaref.runner.process.launcher import LaunchedProcess, Launcher, LogSink
from nanaref.runner.process.stack import without_sdk_frames
from nanaref.runner.process.watchdog import INTERVAL
from nanaref.runner.transport import protobuf, stdio
from nanaref.runner.transport.base import (
    CallFailure,
    Disconnected,
    Method,
    OutOfSync,
    OverLimit,
    Transport,
)
from nanaref.runner.transport.grpc import GrpcTransport
from nanaref.runner.transport.messages import Answers, Ending, NoMove, Questions
from nanaref.runner.transport.pipes import PipeTransport
from nanaref.runner.transport.protobuf import PackedCall, PlainCall, Reply
from nanaref.text import duration, one_line
from nanaref_sdk import packed
from nanaref_sdk.serving import wire
from nanaref_sdk.v1 import bot_pb2 as pb

_CLOCK_SLACK = 0.02  # of the move time, or of a second if that is less
_SECONDS_TO_END = 0.2  # for a process that has disconnected
_MAX_REMARKS, _LONGEST_REMARK = 10, 1000
_FLUSH = "If it has answered: end each reply with a newline, and flush stdout."
_PORT_FILE = "Here a gRPC bot must write its port to NANAREF_PORT_FILE: see protocol.md."


class Connection:
    def __init__(self, bot: Snapshot, launcher: Launcher, log: LogSink) -> None:
        """Start the bot. Bubblewrap ends it when this thread ends. Raises `StartFailure`."""
        self._limits = launcher.limits
        self._watchdog = launcher.watchdog
        self._uses_sdk = bot.manifest is None
        self._is_a_notebook = bool(bot.notebook)
        self._uses_stdio = bool(bot.manifest and bot.manifest.protocol == "stdio")
        launch = _launch_with_pipes if self._uses_stdio else _launch_with_grpc
        self._launched, self._transport = launch(bot, launcher, log)
        self.group = self._launched.group
        slack = _CLOCK_SLACK * min(1, self._limits.move_time)
        self._clock = Clock(self.group.pids, self._watchdog.delays, slack)
        self.last_call = TimeSpent()
        self.last_work = 0.0
        """What the last call would have cost the bot on an idle machine."""
        self.contention_seconds = 0.0
        """How much of the last call went to programs other than this bot and the referee."""

        # What the bot says of itself when it is greeted.
        self.reads_packed = False
        self.answers_whole_batches = False
        self.ignores_ends = False
        self.parameters: dict[str, str] = {}
        self.class_name = ""
        self.remarks: list[str] = []
        self._wants_events = False

        self._to_drop: list[str] = []
        """The tokens of matches that a packed bot is to drop, sent with its next decisions."""
        self._histories: dict[bytes, bytes] = {}

    def say_hello(self) -> None:
        """Wait until it is listening. Raises `StartFailure`."""
        offered = 0 if self._uses_stdio else packed.VERSION
        hello = pb.HelloRequest(protocol_version=wire.PROTOCOL_VERSION, packed_version=offered)
        request = stdio.hello_line(hello) if self._uses_stdio else hello.SerializeToString()
        try:
            encoded = self._call("Hello", request, self._limits.start_time)
            reply = self._parse("Hello", encoded, pb.HelloResponse)
        except CallFailure as failure:
            raise self._start_failure(failure) from None
        if reply.protocol_version != wire.PROTOCOL_VERSION:
            raise StartFailure(
                f"it speaks protocol version {reply.protocol_version}, and this referee speaks "
                f"{wire.PROTOCOL_VERSION}"
            )
        self.reads_packed = offered > 0 and reply.packed_version == offered
        self.answers_whole_batches = reply.answers_whole_batches
        self.ignores_ends = reply.ignores_ends and self.reads_packed
        self.parameters = dict(reply.parameters)
        if self._uses_sdk:
            self.class_name = one_line(reply.class_name[:_LONGEST_REMARK])
        if self._is_a_notebook:
            remarks = reply.remarks[:_MAX_REMARKS]
            self.remarks = [one_line(remark[:_LONGEST_REMARK]) for remark in remarks]
        self._wants_events = reply.wants_events

    def decide(self, questions: Questions, limit: float | None = None) -> Answers:
        """Answers to at least the first of the questions. Raises `CallFailure`."""
        call = self._prepare(questions)
        answers = call.read(self._call("Decide", call.request, limit or self._limits.call_time))
        if any(type(answer) is NoMove for answer in answers.all_others):
            self._raise_if_over_a_limit()  # which a bot may first meet as an error of its own
        return answers

    def end_matches(self, endings: Sequence[Ending]) -> tuple[int, str]:
        """Tell it of finished matches. Returns how many of them it read, and any traceback.

        Raises `CallFailure`.
        """
        message = protobuf.end_request(endings, self._limits.time_slice)
        for ending in endings:
            self._histories.pop(ending.token.encode(), None)
        if self._uses_stdio:
            request = stdio.ends_line(message, self._wants_events)
        else:
            request = message.SerializeToString()
        encoded = self._call("EndMatches", request, self._limits.call_time)
        reply = self._parse("EndMatches", encoded, pb.EndMatchesResponse)
        return max(1, len(message.ends) - reply.unread), reply.error

    def drop(self, token: str) -> None:
        """Forget a match whose end the bot will not be told. Only a packed bot drops it too."""
        if self.reads_packed:
            self._to_drop.append(token)
        else:
            self._histories.pop(token.encode(), None)

    def interrupt(self) -> None:
        """Make a call on another thread fail."""
        self._transport.interrupt()

    def close(self) -> None:
        self._launched.stop()
        self._transport.close()

    def _prepare(self, questions: Questions) -> PackedCall | PlainCall:
        time_slice = self._limits.time_slice
        if self.reads_packed:
            ended = "".join(self._to_drop)
            self._to_drop.clear()
            return PackedCall(questions, time_slice, not self.answers_whole_batches, ended)
        if not self._uses_stdio:
            return PlainCall(questions, time_slice, self._histories)
        kind = stdio.JsonCallWithEvents if self._wants_events else stdio.JsonCall
        return kind(questions, time_slice, self._histories)

    def _parse(self, method: Method, encoded: bytes, kind: type[Reply]) -> Reply:
        if self._uses_stdio:
            return stdio.parse_line(method, encoded, kind)
        return protobuf.parse(encoded, kind)

    def _start_failure(self, failure: CallFailure) -> StartFailure:
        if failure.kind is FaultKind.TIMEOUT:
            reason = f"it was still silent after {duration(self._limits.start_time)}"
            detail = failure.detail
            if self._launched.endpoint.keys and not (self._uses_sdk or self._uses_stdio):
                detail = f"{detail}\n{_PORT_FILE}".strip()
            return StartFailure(reason, detail)
        symptom = f"it {failure.reason} while starting"
        if self.group.has_ended and not self.group.breach:
            return self._launched.failure(symptom)
        return StartFailure(symptom, failure.detail)

    def _call(self, method: Method, request: bytes, limit: float) -> bytes:
        """Wake the bot for one call, and hold it to its limits. Raises `CallFailure`."""
        group = self.group
        if method != "Hello":
            group.clear_recent_output()
        self._watchdog.watched[group] = self._interrupt_if_over
        try:
            reply = self._timed(method, request, limit)
            if self.last_call.used > limit:
                raise self._timeout(reply)
            if reply is None:
                ending = group.ending(_SECONDS_TO_END) or "stopped answering"
                raise self._crash(ending, without_sdk_frames(group.recent_output()))
        finally:
            group.suspend()
            del self._watchdog.watched[group]
            group.read_output()
        if isinstance(reply, CallFailure):
            self._raise_if_over_a_limit()
        elif self.last_call.used > INTERVAL:
            group.enforce_limits(INTERVAL, check_all=method == "Hello")
        if group.breach:
            raise self._crash(f"was stopped for {group.breach}")
        if isinstance(reply, CallFailure):
            raise reply
        return reply

    def _raise_if_over_a_limit(self) -> None:
        self.group.enforce_limits(check_all=True)
        if self.group.breach:
            raise self._crash(f"was stopped for {self.group.breach}")

    def _timeout(self, reply: bytes | CallFailure | None) -> CallFailure:
        detail = ""
        if reply is None:
            detail = self._timeout_detail()
        elif isinstance(reply, OutOfSync):
            detail = f"It {reply}.\n{reply.detail}"
        reason = f"took longer than the move time of {duration(self._limits.move_time)}"
        return CallFailure(FaultKind.TIMEOUT, reason, detail)

    def _crash(self, reason: str, detail: str = "") -> CallFailure:
        # The kernel kills a bot when the machine's memory runs out, and a full folder can crash it.
        is_over_a_limit = self.group.breach or "SIGKILL" in reason or OUT_OF_ROOM.search(detail)
        failure_class = OverLimit if is_over_a_limit else CallFailure
        return failure_class(FaultKind.CRASH, reason, detail)

    def _timed(self, method: Method, request: bytes, limit: float) -> bytes | CallFailure | None:
        """Make the call on the bot's clock. Returns None if it was disconnected."""
        own_work = time.process_time()
        self._clock.start(limit)
        self.group.resume()
        try:
            return self._transport.call(method, request)
        except CallFailure as failure:
            return None if self.group.has_ended else failure
        except Disconnected:
            return None
        finally:
            self.last_call = self._clock.stop()
            self.last_work = self._clock.work
            waited = self.last_call.forgiven - (time.process_time() - own_work)
            has_its_core = len(self._watchdog.watched) <= self._watchdog.cores
            self.contention_seconds = max(0, waited) if has_its_core else 0

    def _interrupt_if_over(self) -> None:
        """Interrupt the call once the bot's time is up, or it has ended. The watchdog calls this.

        A child of a bot that has ended could keep the connection open.
        """
        if self._clock.has_just_timed_out() or self.group.has_ended:
            self._transport.interrupt()

    def _timeout_detail(self) -> str:
        """The stack or the last output of a bot that is late."""
        if self._uses_sdk:
            stack = self.group.request_python_stack()
            return f"It was here (most recent call first):\n{stack}" if stack else ""
        output = self.group.recent_output()
        if self._uses_stdio:
            output += f"\n{_FLUSH}"
        return output.strip()


def _launch_with_grpc(
    bot: Snapshot, launcher: Launcher, log: LogSink
) -> tuple[LaunchedProcess, Transport]:
    launched = launcher.launch(bot, log)
    return launched, GrpcTransport(launched.endpoint, launcher.sandbox.name != "none")


def _launch_with_pipes(
    bot: Snapshot, launcher: Launcher, log: LogSink
) -> tuple[LaunchedProcess, Transport]:
    transport = PipeTransport()
    try:
        return launcher.launch(bot, log, transport.bot_fds), transport
    except BaseException:
        transport.close()
        raise
    finally:
        transport.hand_over()

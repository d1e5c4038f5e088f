"""One running bot, as the match loop asks it: the protocol's three calls, and their time limits."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher, LogSink
from nanaref.runner.transport import protobuf, stdio
from nanaref.runner.transport.base import CallFailure, Late, Method, Peer
from nanaref.runner.transport.local import LocalPeer
from nanaref.runner.transport.messages import Answers, Ending, NoMove, Questions
from nanaref.runner.transport.protobuf import PackedCall, PlainCall, Reply
from nanaref.runner.transport.remote import RemotePeer
from nanaref.text import duration, one_line
from nanaref_sdk import packed
from nanaref_sdk.serving import wire
from nanaref_sdk.v1 import bot_pb2 as pb

_MAX_REMARKS, _LONGEST_REMARK = 10, 1000


class Console(NamedTuple):
    """What a bot has when it is debugged. It then has no time limits."""

    stdin: int
    on_request: Callable[[bytes], object]


class Connection:
    def __init__(
        self, bot: Snapshot, launcher: Launcher, log: LogSink, console: Console | None = None
    ) -> None:
        """Start the bot. Bubblewrap ends it when this thread ends. Raises `StartFailure`."""
        self._limits = launcher.limits
        self._console = console
        self._uses_sdk = bot.manifest is None
        self._is_a_notebook = bool(bot.notebook)
        self._uses_stdio = bot.uses_stdio
        self.peer: Peer
        if bot.address:
            self.peer = RemotePeer(bot.address, self._limits)
        else:
            self.peer = LocalPeer(bot, launcher, log, console.stdin if console else None)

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
            raise self.peer.start_failure(failure) from None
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
        call, banks = self._prepare(questions), questions.banks_left
        # Until it replies, there is no telling whose bank it is drawing on.
        bank = max(banks, default=0) / 1000
        limit = limit or self._limits.call_time
        try:
            answers = call.read(self._call("Decide", call.request, limit + bank))
            bank = bank and banks[answers.answered - 1] / 1000
            if self.peer.last_call.used > limit + bank and not self._console:
                raise Late
        except Late as late:
            raise self._explained(late, bank if banks else None) from None
        if any(type(answer) is NoMove for answer in answers.all_others):
            self.peer.raise_if_over_a_limit()  # which a bot may first meet as an error of its own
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
        bank = endings[0].bank_left  # that match is surely read, so no later call has its bank
        try:
            encoded = self._call("EndMatches", request, self._limits.call_time + bank)
        except Late as late:
            raise self._explained(late, bank or None) from None
        reply = self._parse("EndMatches", encoded, pb.EndMatchesResponse)
        return max(1, len(message.ends) - reply.unread), reply.error

    def drop(self, token: str) -> None:
        """Forget a match whose end the bot will not be told. Only a packed bot drops it too."""
        if self.reads_packed:
            self._to_drop.append(token)
        else:
            self._histories.pop(token.encode(), None)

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

    def _call(self, method: Method, request: bytes, limit: float) -> bytes:
        if self._console:
            self._console.on_request(request)
        return self.peer.call(method, request, math.inf if self._console else limit)

    def _explained(self, late: Late, bank_left: float | None) -> Late:
        reason = f"took longer than the move time of {duration(self._limits.move_time)}"
        if bank_left is None:
            return Late(late.detail, reason)
        reason += f", and used up its time bank of {duration(self._limits.time_bank)}"
        left = duration(bank_left) if bank_left else "nothing"
        return Late(
            f"{late.detail}\nWhen it was asked, {left} was left in its bank.".strip(), reason
        )

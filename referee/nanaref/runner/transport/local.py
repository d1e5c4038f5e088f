"""A bot's process, as a peer. It is awake, and on the clock, only during a call."""

import time

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.limits import Usage
from nanaref.runner.process.clock import Clock
from nanaref.runner.process.failure import OUT_OF_ROOM, StartFailure
from nanaref.runner.process.launcher import LaunchedProcess, Launcher, LogSink
from nanaref.runner.process.stack import without_sdk_frames
from nanaref.runner.process.watchdog import INTERVAL
from nanaref.runner.transport.base import (
    CallFailure,
    Disconnected,
    Late,
    Method,
    OutOfSync,
    OverLimit,
    Peer,
    Transport,
)
from nanaref.runner.transport.grpc import GrpcTransport
from nanaref.runner.transport.pipes import PipeTransport
from nanaref.text import duration

_CLOCK_SLACK = 0.02  # of the move time, or of a second if that is less
_SECONDS_TO_END = 0.2  # for a process that has disconnected
_FLUSH = "If it has answered: end each reply with a newline, and flush stdout."
_PORT_FILE = "Here a gRPC bot must write its port to NANAREF_PORT_FILE: see protocol.md."


class LocalPeer(Peer):
    def __init__(self, bot: Snapshot, launcher: Launcher, log: LogSink, stdin: int | None) -> None:
        """Start the bot. Bubblewrap ends it when this thread ends. Raises `StartFailure`."""
        self._bot = bot
        self._limits = launcher.limits
        self._watchdog = launcher.watchdog
        if bot.uses_stdio:
            self._launched, self._transport = _launch_with_pipes(bot, launcher, log)
        else:
            self._launched = launcher.launch(bot, log, (stdin, None))
            is_confined = launcher.sandbox.name != "none"
            self._transport = GrpcTransport(self._launched.endpoint, is_confined)
        self._group = self._launched.group
        slack = _CLOCK_SLACK * min(1, self._limits.move_time)
        self._clock = Clock(self._group.pids, self._watchdog.delays, slack)

    def call(self, method: Method, request: bytes, limit: float) -> bytes:
        group = self._group
        if method != "Hello":
            group.clear_recent_output()
        self._watchdog.watched[group] = self._interrupt_if_over
        try:
            reply = self._timed(method, request, limit)
            if self.last_call.used > limit:
                raise Late(self._timeout_detail(reply))
            if reply is None:
                ending = group.ending(_SECONDS_TO_END) or "stopped answering"
                raise self._crash(ending, without_sdk_frames(group.recent_output()))
        finally:
            group.suspend()
            del self._watchdog.watched[group]
            group.read_output()
        if isinstance(reply, CallFailure):
            self.raise_if_over_a_limit()
        elif self.last_call.used > INTERVAL:
            group.enforce_limits(INTERVAL, check_all=method == "Hello")
        if group.breach:
            raise self._crash(f"was stopped for {group.breach}")
        if isinstance(reply, CallFailure):
            raise reply
        return reply

    def start_failure(self, failure: CallFailure) -> StartFailure:
        if isinstance(failure, Late):
            reason = f"it was still silent after {duration(self._limits.start_time)}"
            detail = failure.detail
            if self._launched.endpoint.keys and self._bot.manifest and not self._bot.uses_stdio:
                detail = f"{detail}\n{_PORT_FILE}".strip()
            return StartFailure(reason, detail)
        symptom = f"it {failure.reason} while starting"
        if self._group.has_ended and not self._group.breach:
            return self._launched.failure(symptom)
        return StartFailure(symptom, failure.detail)

    def raise_if_over_a_limit(self) -> None:
        self._group.enforce_limits(check_all=True)
        if self._group.breach:
            raise self._crash(f"was stopped for {self._group.breach}")

    def usage(self) -> Usage:
        return self._group.usage()

    def private_bytes(self) -> int:
        return self._group.private_bytes()

    def pin(self, core: int) -> None:
        self._group.pin(core)

    def stack(self) -> str:
        stack = "" if self._bot.manifest else self._group.request_python_stack()
        return f"It was here (most recent call first):\n{stack}" if stack else ""

    def interrupt(self) -> None:
        self._transport.interrupt()

    def close(self) -> None:
        self._launched.stop()
        self._transport.close()

    def _crash(self, reason: str, detail: str = "") -> CallFailure:
        # The kernel kills a bot when the machine's memory runs out, and a full folder can crash it.
        is_over_a_limit = self._group.breach or "SIGKILL" in reason or OUT_OF_ROOM.search(detail)
        failure_class = OverLimit if is_over_a_limit else CallFailure
        return failure_class(FaultKind.CRASH, reason, detail)

    def _timed(self, method: Method, request: bytes, limit: float) -> bytes | CallFailure | None:
        """Make the call on the bot's clock. Returns None if it was disconnected."""
        own_work = time.process_time()
        self._clock.start(limit)
        self._group.resume()
        try:
            return self._transport.call(method, request)
        except CallFailure as failure:
            return None if self._group.has_ended else failure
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
        if self._clock.has_just_timed_out() or self._group.has_ended:
            self._transport.interrupt()

    def _timeout_detail(self, reply: bytes | CallFailure | None) -> str:
        """For a bot that has not replied, its stack or its last output."""
        if isinstance(reply, OutOfSync):
            return f"It {reply}.\n{reply.detail}"
        if reply is not None:
            return ""
        if not self._bot.manifest:
            return self.stack()
        output = self._group.recent_output()
        return f"{output}\n{_FLUSH}".strip() if self._bot.uses_stdio else output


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

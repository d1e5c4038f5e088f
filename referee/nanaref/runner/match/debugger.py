"""Asking one bot one decision at a time, with no time limit, while its output goes to a person.

This is the worker's side. A task runs on a thread of its own, and the caller polls it.
"""

import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import Fault
from nanaref.runner.limits import LOG_BYTES
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.match.seat_limit import SeatLimit
from nanaref.runner.match.startup import BotProcess, kind_of_decision
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.system import system
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.base import CallFailure, Unimplemented
from nanaref.runner.transport.connection import Connection, Console
from nanaref.runner.transport.messages import Questions
from nanaref_sdk.rules import Choice

_POLL_SECONDS = 0.05
_MAX_MATCHES = 8
_DROPPED = b"\n[nanaref] It prints faster than this can be shown, so some is left out.\n"
_PATIENCE_FACTOR = 100  # without a console, a decision has so many times its usual limit


@dataclass(frozen=True)
class DebugCall:
    """What came of starting the bot, of a decision, or of a match's end."""

    seconds: float = 0.0
    """0 if the bot was given input, since it may have waited for a person."""
    allowed: float = math.inf
    """The seconds after which a tournament would have cut it short."""
    bank_left: float = 0.0
    """Before the call."""
    choice: Choice | None = None
    note: str = ""
    is_first_of_its_kind: bool = False
    """Whether a tournament would have had the bot practise such a decision."""
    fault: Fault | None = None
    reason: str = ""
    """Why the start or the end failed, phrased as in a `StartFailure`."""
    detail: str = ""

    @property
    def is_late(self) -> bool:
        return self.seconds > self.allowed


class Poll(NamedTuple):
    """What has happened since the last poll."""

    output: bytes
    requests: bytes
    """The calls that the bot was sent."""
    result: DebugCall | None


class Debugger:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._limits = launcher, launcher.limits
        self._thread = ThreadPoolExecutor(1)  # it must outlive the bot's sandbox
        self._typist = ThreadPoolExecutor(1)  # a write waits until the bot reads
        self._task: Future[DebugCall] = Future()
        self._has_news = threading.Condition()
        self._output, self._requests = bytearray(), bytearray()
        self._stdin, self._keyboard = os.pipe()
        self._was_given_input = False
        self._process: BotProcess | None = None

    def begin(self, task: Callable[["Debugger"], DebugCall]) -> None:
        """Begin `start`, `ask` or `finish`."""
        self._was_given_input = False
        self._task = self._thread.submit(task, self)
        self._task.add_done_callback(lambda _: self._log(b""))

    def poll(self) -> Poll:
        """Wait a moment for output, or for the task's end."""
        with self._has_news:
            self._has_news.wait_for(lambda: self._output or self._task.done(), _POLL_SECONDS)
            result = self._task.result() if self._task.done() else None
            poll = Poll(bytes(self._output), bytes(self._requests), result)
            self._output.clear()
            self._requests.clear()
        return poll

    def type_in(self, typed: bytes) -> None:
        """Give the bot some input. With none, its input has ended."""
        if typed:
            self._was_given_input = True
            self._typist.submit(os.write, self._keyboard, typed)
        else:
            self._typist.submit(os.close, self._keyboard)

    def stack(self) -> str:
        connection = self._process and self._process.latest
        return connection.peer.stack() if connection else ""

    def start(self, bot: Snapshot, core: int, has_console: bool) -> DebugCall:
        """Start a bot in place of any earlier one."""
        if self._process:
            self._process.stop()
        system.pin_this_thread(core)
        console = Console(self._stdin, self._note_request) if has_console else None
        self._process = BotProcess(bot, self._launcher, self._log, SeatLimit(), console)
        self._process.skips_next_practice = True
        self._matches = InFlight(_MAX_MATCHES, self._limits)
        self._kinds_asked: set[object] = set()
        try:
            self._process.start(patience=None)
        except StartFailure as failure:
            return DebugCall(reason=failure.reason, detail=failure.detail)
        remarks = "\n".join(self._connection.remarks)
        return DebugCall(self._seconds, self._limits.start_time, detail=remarks)

    def ask(self, spec: MatchSpec) -> DebugCall:
        """Ask the decision that follows the spec's opening. Its match may be an earlier one."""
        matches, limits, row = self._matches, self._limits, self._row_after_opening(spec)
        questions = Questions(matches.batch(np.array([row])), 0, 1)
        bank_left = sum(questions.banks_left) / 1000
        kind = kind_of_decision(matches.game(row))
        is_first_of_its_kind = kind not in self._kinds_asked
        self._kinds_asked.add(kind)
        choice, note = None, ""
        try:
            answers = self._connection.decide(questions, _PATIENCE_FACTOR * limits.call_time)
            action = int.from_bytes(answers.actions, "little")
            choice = matches.legal_choice(row, answers.others.get(0), action)
            note = answers.notes.get(0, "")
        except CallFailure as failure:
            matches.forfeit(row, failure.kind, failure.reason, detail=failure.detail)
        fault = next(iter(matches.builders[row].faults), None)
        return DebugCall(
            seconds=self._seconds,
            allowed=limits.call_time + bank_left,
            bank_left=bank_left,
            choice=choice,
            note=note,
            is_first_of_its_kind=is_first_of_its_kind,
            fault=fault,
            detail=self._launcher.hint(spec.bots[0], fault.detail) if fault else "",
        )

    def draw_on_bank(self, spec: MatchSpec, seconds: float) -> None:
        """Charge the decision that was last asked in this match."""
        self._matches.draw_on_bank(self._matches.rows[spec.id], self._limits.drawn_by(seconds, 1))

    def finish(self, spec: MatchSpec) -> DebugCall:
        """Tell the bot of the end of a match, all of which is the spec's opening."""
        ending = self._matches.ending(
            self._row_after_opening(spec), spec.lineup.index(spec.bots[0])
        )
        try:
            _, error = self._connection.end_matches([ending])
        except Unimplemented:
            return DebugCall()
        except CallFailure as failure:
            return DebugCall(reason=f"it {failure.reason}", detail=failure.detail)
        if error:
            return DebugCall(reason="it raised an exception", detail=error)
        return DebugCall(self._seconds, self._limits.call_time + ending.bank_left)

    @property
    def _connection(self) -> Connection:
        assert self._process and self._process.connection
        return self._process.connection

    @property
    def _seconds(self) -> float:
        return 0.0 if self._was_given_input else self._connection.peer.last_call.used

    def _row_after_opening(self, spec: MatchSpec) -> int:
        if spec.id not in self._matches.rows:
            self._matches.begin([spec], lambda _: FIRST_BOT)
        row = self._matches.rows[spec.id]
        self._matches.catch_up(row, spec.opening)
        return row

    def _log(self, output: bytes) -> None:
        with self._has_news:
            if len(self._output) < LOG_BYTES:
                self._output += output
            elif not self._output.endswith(_DROPPED):
                self._output += _DROPPED
            self._has_news.notify()

    def _note_request(self, request: bytes) -> None:
        with self._has_news:
            self._requests += request

"""One bot in the match loop: its process, and the decisions that wait for it."""

import time

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.limits import LOG_BYTES
from nanaref.runner.match.batch_size import BatchSizer
from nanaref.runner.match.in_flight import InFlight
from nanaref.runner.match.startup import PRACTICE_DECISIONS, Startup
from nanaref.runner.news import Activity
from nanaref.runner.process.clock import Spent
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.transport.connection import Connection
from nanaref.runner.transport.line import CallFailure, NotServed
from nanaref.runner.transport.messages import Ending, NoMove, Questions
from nanaref_sdk.arrays.planes import Ints

_ENDS_PER_CALL = 64
_MOST_FAILED_ENDS = 3


class BotQueue:
    def __init__(self, bot: Snapshot, number: int, matches: InFlight, launcher: Launcher) -> None:
        self.bot, self.number, self._matches = bot, number, matches
        self.seats_in_flight = 0
        self.disqualified = False
        self.activity = Activity()
        self._connection: Connection | None = None
        self.ready_at = 0.0
        """When it was last ready for a call, by `time.perf_counter`."""
        self.practice_seconds: list[float] = []
        self._startup: Startup | None = None
        self._practice, self._is_slow_to_start = PRACTICE_DECISIONS, False
        self._launcher = launcher
        self._sizer = BatchSizer(launcher.limits)
        self._suspects: list[int] = []
        """The rows of a batch that failed, which must now be asked alone."""
        self._cleared: int | None = None
        """The one that has just been answered."""
        self._unexplained = ""
        self._ends: list[Ending] = []
        self._failed_ends = 0
        self._log_room = LOG_BYTES + 1  # one over, so that whoever keeps the log sees it overflow

    def start(self, patience: float | None) -> bool:
        """Returns whether it is ready. If not it goes on starting. Raises `StartFailure`."""
        while not self._connection:
            try:
                if not self._startup:
                    self._startup = Startup(self.bot, self._launcher, self._log, self._practice)
                if not self._startup.done.wait(
                    0 if self._is_slow_to_start and patience else patience
                ):
                    self._is_slow_to_start = True
                    return False
                startup, self._startup = self._startup, None
                self._connection, self._practice = startup.result(), startup.safe_practice
                self.practice_seconds = startup.practice_seconds
                if self._connection and self._connection.answers_whole_batches:
                    self._sizer.allow_long_calls()
                if self._connection and not self._connection.reads_packed:
                    self._sizer.expect_plain_messages()
            except StartFailure as failure:
                detail = failure.detail + self._launcher.hint(self.bot, failure.detail)
                raise StartFailure(failure.reason, detail, failure.public_reason) from None
        return True

    def prove_it_starts(self, patience: float | None) -> int:
        """Wait until it answers, but not for long practice. Returns the memory of one copy."""
        self.ready_at = time.perf_counter()
        if not self.start(0) and self._startup:
            self._startup.greeted.wait()
            self._is_slow_to_start = False
            self.start(patience)
        if self._startup:
            return self._startup.private_bytes()
        return self._connection.group.private_bytes() if self._connection else 0

    @property
    def parameters(self) -> dict[str, str]:
        running = self._connection or self._startup
        return running.parameters if running else {}

    def stop(self) -> None:
        if self._startup:
            self._startup.cancel()
        if self._connection:
            self._connection.close()
        self._connection = self._startup = None
        self._ends.clear()
        self._matches.forget_what_was_told(self.number)

    @property
    def is_ready(self) -> bool:
        return self._connection is not None

    @property
    def is_live(self) -> bool:
        return bool(self._connection or self._startup)

    @property
    def is_starting(self) -> bool:
        return bool(self._startup and not self._startup.done.is_set())

    @property
    def batch_size(self) -> int:
        return 1 if self._suspects else self._sizer.batch_size

    @property
    def has_news(self) -> bool:
        return self.activity != Activity()

    def take_activity(self) -> Activity:
        activity, self.activity = self.activity, Activity()
        return activity

    def next_batch(self, size: int | None) -> Ints:
        """The rows that `serve` is to ask about. A disqualified bot forfeits here."""
        if self._suspects and not self.disqualified:
            return np.array(self._suspects[:1])
        rows = self._matches.waiting_for(self.number)
        if self.disqualified:
            self._suspects = []
            is_retried = [self.bot in self._matches.spec(row).retried for row in rows.tolist()]
            for row in rows[~np.array(is_retried, bool)].tolist():
                self._matches.forfeit(row, FaultKind.DISQUALIFIED, "was disqualified")
            rows = rows[is_retried]
        return rows[: size or self.batch_size]

    def serve(self, rows: Ints, questions: Questions, patience: float | None) -> None:
        """Make one call, unless the bot is still starting after `patience` seconds."""
        try:
            is_ready = self.start(patience)
        except StartFailure as failure:
            reason = f"could not be started again: {failure.public_reason}"
            self._blame(rows[:1], CallFailure("crash", reason, failure.detail))
            return
        finally:
            self.ready_at = time.perf_counter()
        if is_ready and self._connection:
            self._ask(self._connection, rows, questions)
            self.activity.seconds += time.perf_counter() - self.ready_at

    def _ask(self, connection: Connection, rows: Ints, questions: Questions) -> None:
        try:
            answers = connection.decide(questions)
        except CallFailure as failure:
            self._sizer.record(len(rows), 0, connection.last_call.used)
            if len(rows) == 1:
                self._blame(rows, failure, connection.last_call)
                return
            self.stop()
            self._log(f"\n[nanaref] In a batch, it {failure.reason}. Restarted.\n".encode())
            self._suspects, self._unexplained = rows.tolist(), failure.reason
            return
        finally:
            self.activity.calls += 1
            self.activity.call_seconds += sum(connection.last_call)
            self.activity.kept_waiting += connection.kept_waiting

        seconds, answered = connection.last_call.used, rows[: answers.answered]
        self._sizer.record(len(rows), len(answered), seconds)
        if self._suspects:
            self._cleared = self._suspects.pop(0)
        for at, answer in answers.others.items():
            if type(answer) is NoMove:
                hint = self._launcher.hint(self.bot, answer.detail)
                answers.others[at] = answer._replace(detail=answer.detail + hint)
        self.activity.decisions += answers.decisions
        self._matches.take_answers(answered, answers, seconds)

    def review_suspects(self) -> None:
        """Once its answers have been played. A batch may have failed on a play's placing."""
        if self._cleared is None:
            return
        if self._matches.waits_for_a_placing(self._cleared, self.number):
            self._suspects.insert(0, self._cleared)
        elif self._unexplained and not self._suspects:
            self.activity.unblamed.append(self._unexplained)
            self._unexplained = ""
        self._cleared = None

    def leave(self, row: int, seat: int, token: str | None) -> None:
        """Note that a match is over. If the bot decided in it, it is told, with others."""
        self.seats_in_flight -= 1
        if token and self._connection:
            self._connection.forget(token)
            if not self._connection.ignores_ends and self._failed_ends < _MOST_FAILED_ENDS:
                self._ends.append(self._matches.ending(row, seat))
        if self._ends and len(self._ends) >= min(_ENDS_PER_CALL, self.seats_in_flight):
            self._tell_ends()

    def abandon(self, row: int, token: str | None) -> None:
        """Note that a match will never end. A bot that cannot be told so is stopped."""
        self.seats_in_flight -= 1
        if row in self._suspects:
            self._suspects.remove(row)
            self._unexplained = ""
        if token and self._connection and not self._connection.abandon(token):
            self.stop()
        if not self.seats_in_flight:
            self._tell_ends()

    def _tell_ends(self) -> None:
        while self._ends and (connection := self._connection):
            try:
                read, error = connection.end_matches(self._ends)
                del self._ends[:read]
                if error:
                    self._note_failed_end("raised an exception", error)
            except NotServed:
                self._failed_ends = _MOST_FAILED_ENDS
                self._ends.clear()
            except CallFailure as failure:
                self._note_failed_end(failure.reason, failure.detail)
                self._failed_ends += 1
                self._ends.clear()
                if failure.ends_the_process:
                    self.stop()
            self._sizer.charge(connection.last_call.used)

    def _note_failed_end(self, reason: str, detail: str) -> None:
        """The match is over, so there is nothing to forfeit."""
        failure = f"Told of a match's end, it {reason}.\n{detail}".strip()
        self.activity.failure_at_end = failure
        self._log(f"\n[nanaref] {failure}\n".encode(errors="backslashreplace"))

    def _blame(self, alone: Ints, failure: CallFailure, spent: Spent | None = None) -> None:
        [row] = alone.tolist()
        if self._suspects:
            del self._suspects[0]
            self._sizer.pardon()
            self._unexplained = ""
        self.activity.decisions += 1
        self._matches.charge(alone, spent.used if spent else 0.0)
        if failure.is_fatal:
            self.activity.broke.append(self._matches.spec(row).id)
        if failure.ends_the_process:
            self.stop()
        evidence = spent if failure.kind == "timeout" else None
        self._matches.forfeit(
            row, FaultKind(failure.kind), failure.reason, detail=failure.detail, spent=evidence
        )

    def _log(self, output: bytes) -> None:
        kept = output[: self._log_room]
        self._log_room -= len(kept)
        self.activity.output += kept

"""One bot in the match loop: its process, the decisions that wait for it, and who is to blame."""

import time

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.limits import LOG_BYTES
from nanaref.runner.match.admission import ConcurrencyLimit
from nanaref.runner.match.batch_size import BatchSizer
from nanaref.runner.match.in_flight import InFlight
from nanaref.runner.match.startup import BotProcess
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.transport.base import CallFailure, OutOfMemory, Unimplemented
from nanaref.runner.transport.connection import Connection
from nanaref.runner.transport.messages import Ending, NoMove, Questions
from nanaref.runner.updates import Activity
from nanaref_sdk.array_views import Ints

# A bot whose batches are small gets several calls in a row, whose moves are made together.
_DECISIONS_IN_A_TURN = 64
_SECONDS_FOR_A_TURN = 0.2
_SECONDS_BETWEEN_MEASURES = 0.05  # of the bot's own time, since it can only grow while awake
_ENDS_PER_CALL = 64
_SHARE_OF_ROOM_FOR_ENDS = 0.1  # a match that is over takes memory until the bot is told
_MAX_FAILED_ENDS = 3


class BotQueue:
    def __init__(self, bot: Snapshot, number: int, matches: InFlight, launcher: Launcher) -> None:
        self.bot = bot
        self.number = number
        self.concurrency = ConcurrencyLimit(launcher.limits.memory)
        self.process = BotProcess(bot, launcher, self._log, self.concurrency)
        self.seats_in_flight = 0
        self.is_disqualified = False
        self.activity = Activity()
        self.served_at = time.perf_counter()
        self._matches = matches
        self._launcher = launcher
        self._sizer = BatchSizer(launcher.limits)
        self._log_room = LOG_BYTES + 1  # one over, so that whoever keeps the log sees it overflow
        self._ends: list[Ending] = []
        self._failed_ends = 0

        # After a batch has failed.
        self._suspects: list[int] = []
        """Its rows, which must now be asked alone."""
        self._cleared: list[int] = []
        """Those that have been answered since the moves were last made."""
        self._unexplained = ""
        """Why it failed, until a decision is found to blame."""

        # Of the present process.
        self._asked_in: set[int] = set()
        """The ids of its first matches. It is enough to know whether there were several."""
        self._seats_finished = 0
        self._seconds_unmeasured = 0.0

    @property
    def batch_size(self) -> int:
        return 1 if self._suspects else self._sizer.batch_size

    def take_activity(self) -> Activity | None:
        """What it has done since this was last called, if anything."""
        activity = self.activity
        self.activity = Activity()
        return None if activity == self.activity else activity

    def set_disqualified(self, is_disqualified: bool) -> None:
        if is_disqualified and not self.is_disqualified:
            self.stop()
            self._suspects = []
        self.is_disqualified = is_disqualified
        self.concurrency.is_unlimited = is_disqualified

    def stop(self) -> None:
        """End its process. Its next decision starts it again."""
        self.process.stop()
        self._ends.clear()
        self._asked_in.clear()
        self._seats_finished = 0
        self._matches.forget_what_was_told(self.number)

    def next_rows(self, batch_size: int | None = None) -> Ints:
        """The rows to ask about next. A disqualified bot forfeits here."""
        if self._suspects:
            return np.array(self._suspects[:_DECISIONS_IN_A_TURN])
        rows = self._matches.waiting_for(self.number)
        if self.is_disqualified:
            rows = self._forfeit_unless_retried(rows)
        return rows[: max(batch_size or self.batch_size, _DECISIONS_IN_A_TURN)]

    def serve(
        self,
        rows: Ints,
        questions: Questions,
        patience: float | None = None,
        batch_size: int | None = None,
    ) -> None:
        """Call the bot, unless it is still starting after `patience` seconds."""
        connection = self.process.connection or self._start(int(rows[0]), patience)
        if connection and connection.answers_whole_batches:
            self._sizer.allow_long_calls()
        began = time.perf_counter()
        batch, first, _ = questions
        are_suspects = bool(self._suspects)
        done = 0
        while connection and done < len(rows):
            size = 1 if are_suspects else batch_size or self.batch_size
            asked = rows[done : done + size]
            part = Questions(batch, first + done, first + done + len(asked))
            is_all_answered = self._ask(connection, asked, part)
            done += len(asked)
            if not is_all_answered or time.perf_counter() - began > _SECONDS_FOR_A_TURN:
                break
        self.served_at = time.perf_counter()

    def after_calls(self) -> None:
        """Look at what its calls have led to. Call this once its answers have been played."""
        if self._cleared:
            self._review_suspects()
        is_due = self._seconds_unmeasured > _SECONDS_BETWEEN_MEASURES or self.concurrency.is_full
        if is_due and self._asked_in and (connection := self.process.connection):
            self._seconds_unmeasured = 0.0
            self.concurrency.measure(
                len(self._matches.held_by(self.number)), connection.memory_used()
            )

    def leave(self, row: int, seat: int, has_decided: bool) -> None:
        """Note that a match is over. If the bot decided in it, it is told, with other matches."""
        self.seats_in_flight -= 1
        if has_decided and (connection := self.process.connection):
            self._seats_finished += 1
            if connection.ignores_ends or self._failed_ends >= _MAX_FAILED_ENDS:
                connection.drop(self._matches.builders[row].tokens[seat])
            else:
                self._ends.append(self._matches.ending(row, seat))
        if self._ends:
            room_for_ends = _SHARE_OF_ROOM_FOR_ENDS * self.concurrency.capacity
            if len(self._ends) >= min(_ENDS_PER_CALL, self.seats_in_flight, room_for_ends):
                self._tell_ends()

    def abandon(self, row: int, seat: int, has_decided: bool) -> None:
        """Note that a match will never end. A bot that cannot be told so is stopped."""
        self.seats_in_flight -= 1
        if row in self._suspects:
            self._suspects.remove(row)
            self._unexplained = ""
        self._tell_ends()
        connection = self.process.connection
        token = self._matches.builders[row].tokens[seat]
        if has_decided and connection and not connection.drop(token):
            self.stop()

    def _forfeit_unless_retried(self, rows: Ints) -> Ints:
        """Returns the rows in which it is still to be asked."""
        retried = []
        for row in rows.tolist():
            if self.bot in self._matches.builders[row].spec.retried:
                retried.append(row)
            else:
                self._matches.forfeit(row, FaultKind.DISQUALIFIED, "was disqualified")
        return np.array(retried, np.int64)

    def _start(self, row: int, patience: float | None) -> Connection | None:
        """Returns the bot if it can be asked now. If it fails to start, it forfeits in `row`."""
        try:
            connection = self.process.start(patience)
        except StartFailure as failure:
            reason = f"could not be started again: {failure.public_reason}"
            self._blame(row, CallFailure(FaultKind.CRASH, reason, failure.detail), TimeSpent())
            return None
        # Its practice may have shown that fewer matches fit than have been let in.
        return None if self.concurrency.is_overfull else connection

    def _ask(self, connection: Connection, rows: Ints, questions: Questions) -> bool:
        """Make one call. Returns whether every question was answered."""
        began = time.perf_counter()
        if len(self._asked_in) < 2:
            self._asked_in.update(self._matches.builders[row].spec.id for row in rows[:2].tolist())
        try:
            answers = connection.decide(questions)
        except CallFailure as failure:
            self._count_call(connection)
            self._handle(failure, rows, connection.last_call)
            self.activity.seconds_lost += time.perf_counter() - began
            return False
        self._count_call(connection)
        seconds = connection.last_call.used
        self._sizer.record(len(rows), answers.answered, seconds)
        if self._suspects:
            self._cleared.append(self._suspects.pop(0))
        for at, answer in answers.others.items():
            if type(answer) is NoMove:
                hint = self._launcher.hint(self.bot, answer.detail)
                answers.others[at] = answer._replace(detail=answer.detail + hint)
        self._matches.take_answers(rows[: answers.answered], answers, seconds)
        self.activity.decisions += answers.decisions
        self.activity.seconds += time.perf_counter() - began
        return answers.answered == len(rows)

    def _count_call(self, connection: Connection) -> None:
        self._seconds_unmeasured += connection.last_call.used
        self.activity.calls += 1
        self.activity.call_seconds += connection.last_call.used + connection.last_call.forgiven
        self.activity.contention_seconds += connection.contention_seconds

    def _handle(self, failure: CallFailure, rows: Ints, spent: TimeSpent) -> None:
        """Blame the decision if nothing else can have caused the failure. Otherwise restart."""
        if self._is_shared_overflow(failure):
            self._restart_with_fewer(failure, rows.tolist())
            return
        self._sizer.record_failure(len(rows))
        if len(rows) == 1:
            self._blame(int(rows[0]), failure, spent)
        else:
            self.stop()
            self._say(f"In a batch, it {failure.reason}. Restarted.")
            self._suspects = rows.tolist()
            self._unexplained = failure.reason

    def _is_shared_overflow(self, failure: CallFailure) -> bool:
        has_had_others = len(self._asked_in) > 1 or self.process.has_practised
        return isinstance(failure, OutOfMemory) and has_had_others

    def _restart_with_fewer(self, failure: CallFailure, rows_asked: list[int]) -> None:
        """It ran out of memory, and no one match is to blame. The matches go on."""
        held = self._matches.held_by(self.number).tolist()
        seats = len(held) + len(set(rows_asked) - set(held))
        self.concurrency.overflow(seats, self._seats_finished)
        if len(self._asked_in) > 1:
            self.activity.restart_reasons.append(f"{failure.reason} over several matches")
        else:
            self.process.skips_next_practice = True
        self.stop()
        self._say(f"It {failure.reason}, though not for one match alone. Restarted.")
        self._suspects = []
        self._unexplained = ""

    def _blame(self, row: int, failure: CallFailure, spent: TimeSpent) -> None:
        if self._suspects:
            del self._suspects[0]
            self._sizer.pardon()
            self._unexplained = ""
        if isinstance(failure, OutOfMemory):
            self.concurrency.pardon()
        self.activity.decisions += 1
        self._matches.charge(row, spent.used)
        if failure.kind.is_fatal:
            self.activity.failed.append(self._matches.builders[row].spec.id)
        if failure.ends_the_process:
            self.stop()
        evidence = spent if failure.kind is FaultKind.TIMEOUT else None
        kind = failure.kind
        self._matches.forfeit(row, kind, failure.reason, detail=failure.detail, spent=evidence)

    def _review_suspects(self) -> None:
        """The batch may have failed on the placing after a play, so that is asked alone too."""
        waits = self._matches.waits_for_a_placing
        self._suspects[:0] = [row for row in self._cleared if waits(row, self.number)]
        self._cleared = []
        if self._unexplained and not self._suspects:
            self.activity.restart_reasons.append(self._unexplained)
            self._unexplained = ""

    def _tell_ends(self) -> None:
        while self._ends and (connection := self.process.connection):
            try:
                read, error = connection.end_matches(self._ends)
                del self._ends[:read]
                if error:
                    self._note_failed_end("raised an exception", error)
            except Unimplemented:
                self._failed_ends = _MAX_FAILED_ENDS
                self._ends.clear()
            except CallFailure as failure:
                self._handle_failed_end(failure)
            self._sizer.charge(connection.last_call.used)

    def _handle_failed_end(self, failure: CallFailure) -> None:
        if isinstance(failure, OutOfMemory) and len(self._asked_in) > 1:
            self._restart_with_fewer(failure, [])
            return
        self._note_failed_end(failure.reason, failure.detail)
        self._failed_ends += 1
        self._ends.clear()
        if failure.ends_the_process:
            self.stop()

    def _note_failed_end(self, reason: str, detail: str) -> None:
        """Tell the bot's author. The match is over, so there is nothing to forfeit."""
        self.activity.failure_at_end = f"Told of a match's end, it {reason}.\n{detail}".strip()
        self._say(self.activity.failure_at_end)

    def _say(self, text: str) -> None:
        self._log(f"\n[nanaref] {text}\n".encode(errors="backslashreplace"))

    def _log(self, output: bytes) -> None:
        kept = output[: self._log_room]
        self._log_room -= len(kept)
        self.activity.output += kept

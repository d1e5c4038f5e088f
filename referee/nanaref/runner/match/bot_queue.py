"""One bot in the match loop: its process, the decisions that wait for it, and who is to blame.

The loop's lock is held throughout, but for the waits on the bot, which are inside `unlocked()`.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.limits import LOG_BYTES
from nanaref.runner.match.batch_size import BatchSizer
from nanaref.runner.match.in_flight import InFlight
from nanaref.runner.match.seat_limit import SeatLimit
from nanaref.runner.match.startup import BotProcess
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.process.failure import OUT_OF_ROOM, StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.transport.base import CallFailure, OverLimit, Unimplemented
from nanaref.runner.transport.connection import Connection
from nanaref.runner.transport.messages import Ending, NoMove, Questions
from nanaref.runner.updates import Activity
from nanaref_sdk.array_views import Ints

# A bot whose batches are small gets several calls in a row, whose moves are made together.
_DECISIONS_IN_A_TURN = 64
SECONDS_FOR_A_TURN = 0.2
_SECONDS_BETWEEN_MEASURES = 0.05  # of the bot's own time, since it can only grow while awake
_ENDS_PER_CALL = 64
_SHARE_OF_ROOM_FOR_ENDS = 0.1  # a match that is over takes room until the bot is told
_MAX_FAILED_ENDS = 3
_FADE_PER_CALL = 0.9
_NO_ROWS = np.zeros(0, np.int64)


class BotQueue:
    def __init__(
        self,
        bot: Snapshot,
        number: int,
        matches: InFlight,
        launcher: Launcher,
        unlocked: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.bot = bot
        self.number = number
        self.seat_limit = SeatLimit()
        self.process = BotProcess(bot, launcher, self._log, self.seat_limit)
        self.seats_in_flight = 0
        self.activity = Activity()
        self.footprint = 0
        """The bytes that it took once it had started, or 0 if it never has."""
        self.longest_call = 0.0
        """Of late: it fades with each call."""
        self.served_at = time.perf_counter()

        # What it is to do next.
        self.is_busy = False
        """Whether a core has taken it for a turn."""
        self.is_disqualified = False
        self.must_start = False
        self.must_stop = False
        self.is_on_trial = False
        """Whether a failure to start is kept in `start_failure`, and forfeits nothing."""
        self.start_failure: StartFailure | None = None

        self._matches = matches
        self._launcher = launcher
        self._unlocked = unlocked
        self._slice = launcher.limits.time_slice
        self._sizer = BatchSizer(launcher.limits)
        self._log_room = LOG_BYTES + 1  # one over, so that whoever keeps the log sees it overflow
        self._ends: list[Ending] = []
        self._dropped: list[str] = []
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

    @property
    def has_chores(self) -> bool:
        """Whether its next turn is to stop it, start it, or tell it of matches that have ended."""
        return self.must_stop or self.must_start or self._are_ends_due

    def take_activity(self) -> Activity | None:
        """What it has done since this was last called, if anything."""
        activity = self.activity
        self.activity = Activity()
        return None if activity == self.activity else activity

    def set_disqualified(self, is_disqualified: bool) -> None:
        self.must_stop |= is_disqualified and not self.is_disqualified
        self.is_disqualified = is_disqualified

    def next_rows(self, batch_size: int | None = None) -> Ints:
        """The rows to ask about next, unless it has chores. A disqualified bot forfeits here."""
        if self.has_chores:
            return _NO_ROWS
        if self._suspects:
            rows = np.array(self._suspects[:_DECISIONS_IN_A_TURN])
        else:
            rows = self._matches.waiting_for(self.number)
            if self.is_disqualified:
                rows = self._forfeit_unless_retried(rows)
        if len(rows) and not self.process.connection:
            self.must_start = True
            return _NO_ROWS
        return rows[: max(batch_size or self.batch_size, _DECISIONS_IN_A_TURN)]

    def ask(self, rows: Ints, questions: Questions, core: int, batch_size: int | None) -> None:
        """Call the bot on this core, for one turn."""
        connection = self._on_core(core)
        began = time.perf_counter()
        batch, first, _ = questions
        are_suspects = bool(self._suspects)
        done = 0
        while done < len(rows):
            size = 1 if are_suspects else batch_size or self.batch_size
            asked = rows[done : done + size]
            part = Questions(batch, first + done, first + done + len(asked))
            is_all_answered = self._call(connection, asked, part)
            done += len(asked)
            if not is_all_answered or time.perf_counter() - began > SECONDS_FOR_A_TURN:
                break

    def stop(self) -> None:
        """End its process. Its next decision starts it again."""
        with self._unlocked():
            self.process.stop()
        if self.must_stop:
            self._suspects = []
        self.must_stop = self.must_start = False
        self._ends.clear()
        self._dropped.clear()
        self._asked_in.clear()
        self._seats_finished = 0
        self._matches.forget_what_was_told(self.number)

    def start(self, patience: float | None) -> None:
        """Start it, or go on doing so. If that fails, it forfeits its oldest waiting match."""
        try:
            with self._unlocked():
                connection = self.process.start(patience)
                footprint = connection.peer.private_bytes() if connection else 0
        except StartFailure as failure:
            self.must_start = False
            waiting = self._suspects or self._matches.waiting_for(self.number).tolist()
            if self.is_on_trial:
                self.start_failure = failure
            elif waiting:
                self.activity.failure_to_restart = f"{failure.reason}.\n{failure.detail}".strip()
                reason = f"could not be started again: {failure.public_reason}"
                crash = CallFailure(FaultKind.CRASH, reason, failure.detail)
                self._blame(waiting[0], crash, TimeSpent())
            return
        if connection:
            self.must_start, self.footprint = False, footprint
            if connection.answers_whole_batches:
                self._sizer.allow_long_calls()

    def tell_ends(self, core: int) -> None:
        connection = self._on_core(core)
        while self._ends and self.process.connection:
            ends = self._ends[:]
            try:
                with self._unlocked():
                    read, error = connection.end_matches(ends)
                del self._ends[:read]
                if error:
                    self._note_failed_end("raised an exception", error)
            except Unimplemented:
                self._failed_ends = _MAX_FAILED_ENDS
                self._ends.clear()
            except CallFailure as failure:
                self._handle_failed_end(failure)
            self._sizer.charge(connection.peer.last_work)
            self.activity.seconds += connection.peer.last_work

    def review_suspects(self) -> None:
        """The batch may have failed on the placing after a play, so that is asked alone too.

        Call this once its answers have been played.
        """
        if not self._cleared:
            return
        waits = self._matches.waits_for_a_placing
        self._suspects[:0] = [row for row in self._cleared if waits(row, self.number)]
        self._cleared = []
        if self._unexplained and not self._suspects:
            self.activity.restart_reasons.append(self._unexplained)
            self._unexplained = ""

    def measure_if_due(self) -> None:
        """Learn what its seats cost."""
        is_full = self.seats_in_flight >= self.seat_limit.seats
        is_due = is_full or self._seconds_unmeasured > _SECONDS_BETWEEN_MEASURES
        if is_due and self._asked_in and (connection := self.process.connection):
            self._seconds_unmeasured = 0.0
            seats = len(self._matches.held_by(self.number))
            with self._unlocked():
                usage = connection.peer.usage()
            self.seat_limit.measure(seats, usage)

    def leave(self, row: int, seat: int, has_decided: bool) -> None:
        """Note that a match is over. If the bot decided in it, it is told, with other matches."""
        self.seats_in_flight -= 1
        if has_decided and (connection := self.process.connection):
            self._seats_finished += 1
            if connection.ignores_ends or self._failed_ends >= _MAX_FAILED_ENDS:
                self._dropped.append(self._matches.builders[row].tokens[seat])
            else:
                self._ends.append(self._matches.ending(row, seat))

    def abandon(self, row: int, seat: int, has_decided: bool) -> None:
        """Note that a match will never end."""
        self.seats_in_flight -= 1
        if row in self._suspects:
            self._suspects.remove(row)
            self._unexplained = ""
        if has_decided and self.process.connection:
            self._dropped.append(self._matches.builders[row].tokens[seat])

    @property
    def _are_ends_due(self) -> bool:
        if not self._ends:
            return False
        room = _SHARE_OF_ROOM_FOR_ENDS * self.seat_limit.seats
        return len(self._ends) >= min(_ENDS_PER_CALL, self.seats_in_flight, room)

    @property
    def _has_had_others(self) -> bool:
        """Whether its process has been in more than one match, practice included."""
        return len(self._asked_in) > 1 or self.process.has_practised

    def _on_core(self, core: int) -> Connection:
        connection = self.process.connection
        assert connection
        while self._dropped:
            connection.drop(self._dropped.pop())
        if self.process.core != core:
            self.process.core = core
            with self._unlocked():
                connection.peer.pin(core)
        return connection

    def _forfeit_unless_retried(self, rows: Ints) -> Ints:
        """Returns the rows in which it is still to be asked."""
        retried = []
        for row in rows.tolist():
            if self.bot in self._matches.builders[row].spec.retried:
                retried.append(row)
            else:
                self._matches.forfeit(row, FaultKind.DISQUALIFIED, "was disqualified")
        return np.array(retried, np.int64)

    def _call(self, connection: Connection, rows: Ints, questions: Questions) -> bool:
        """Make one call. Returns whether every question was answered."""
        if len(self._asked_in) < 2:
            self._asked_in.update(self._matches.builders[row].spec.id for row in rows[:2].tolist())
        try:
            with self._unlocked():
                answers = connection.decide(questions)
        except CallFailure as failure:
            self._count_call(connection)
            self.activity.seconds_lost += connection.peer.last_work + self.process.start_seconds
            self._handle(failure, rows, connection.peer.last_call)
            return False
        self._count_call(connection)
        errors = "".join(each.detail for each in answers.all_others if type(each) is NoMove)
        if errors:
            self._launcher.check_machine(errors)
        if self._has_had_others and OUT_OF_ROOM.search(errors):
            self._restart_with_fewer("ran out of room for files or threads", rows.tolist())
            return False
        seconds = connection.peer.last_work
        drawn = self._launcher.limits.drawn_by(connection.peer.last_call.used, len(rows))
        self._sizer.record(len(rows), answers.answered, seconds, has_drawn=drawn > 0)
        if drawn:
            self._matches.draw_on_bank(int(rows[answers.answered - 1]), drawn)
            self.activity.seconds_drawn += drawn
        if self._suspects:
            self._cleared.append(self._suspects.pop(0))
        for at, answer in answers.others.items():
            if type(answer) is NoMove:
                hint = self._launcher.hint(self.bot, answer.detail)
                answers.others[at] = answer._replace(detail=answer.detail + hint)
        # No decision starts after the slice. Carrying a large batch may take nearly as long again.
        has_overrun = drawn or (seconds > 2 * self._slice and not connection.answers_whole_batches)
        overrun = connection.peer.last_call.used - self._slice if has_overrun else 0
        self._matches.take_answers(rows[: answers.answered], answers, seconds, overrun)
        self.activity.decisions += answers.decisions
        self.activity.seconds += seconds
        return answers.answered == len(rows)

    def _count_call(self, connection: Connection) -> None:
        peer = connection.peer
        self._seconds_unmeasured += peer.last_work
        self.longest_call = max(peer.last_work, _FADE_PER_CALL * self.longest_call)
        self.activity.calls += 1
        self.activity.call_seconds += peer.last_call.used + peer.last_call.forgiven
        self.activity.contention_seconds += peer.contention_seconds

    def _handle(self, failure: CallFailure, rows: Ints, spent: TimeSpent) -> None:
        """Blame the decision if nothing else can have caused the failure. Otherwise restart."""
        if isinstance(failure, OverLimit) and self._has_had_others:
            self._restart_with_fewer(failure.reason, rows.tolist())
            return
        self._sizer.record_failure(len(rows))
        if len(rows) == 1:
            self._blame(int(rows[0]), failure, spent)
        else:
            self.stop()
            self._say(f"In a batch, it {failure.reason}. Restarted.")
            self._suspects = rows.tolist()
            self._unexplained = failure.reason

    def _restart_with_fewer(self, reason: str, rows_asked: list[int]) -> None:
        """It passed a limit, and no one match is to blame. The matches go on."""
        held = self._matches.held_by(self.number).tolist()
        seats = len(held) + len(set(rows_asked) - set(held))
        self.seat_limit.overflow(seats, self._seats_finished)
        if len(self._asked_in) > 1:
            self.activity.restart_reasons.append(f"{reason} over several matches")
        else:
            self.process.skips_next_practice = True
        self.stop()
        self._say(f"It {reason}, though not for one match alone. Restarted.")
        self._suspects = []
        self._unexplained = ""

    def _blame(self, row: int, failure: CallFailure, spent: TimeSpent) -> None:
        if self._suspects:
            del self._suspects[0]
            self._sizer.pardon()
            self._unexplained = ""
        if isinstance(failure, OverLimit):
            self.seat_limit.pardon()
        if failure.ends_the_process:
            self.stop()  # first, so that its own files do not count against the machine
        self._launcher.check_machine(failure.detail)
        self.activity.decisions += 1
        self._matches.charge(row, spent.used)
        if failure.kind.is_fatal:
            self.activity.failed.append(self._matches.builders[row].spec.id)
        evidence = spent if failure.kind is FaultKind.TIMEOUT else None
        kind = failure.kind
        self._matches.forfeit(row, kind, failure.reason, detail=failure.detail, spent=evidence)

    def _handle_failed_end(self, failure: CallFailure) -> None:
        if isinstance(failure, OverLimit) and len(self._asked_in) > 1:
            self._restart_with_fewer(failure.reason, [])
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

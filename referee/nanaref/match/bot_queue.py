"""One bot in the match loop: its process, and the decisions that wait for it."""

import time
from dataclasses import dataclass, field
from operator import attrgetter

from nanaref.entries.snapshot import Snapshot
from nanaref.match.batch_size import BatchSizer
from nanaref.match.startup import PRACTICE_DECISIONS, Startup
from nanaref.match.state import Match
from nanaref.process.clock import Spent
from nanaref.process.failure import StartFailure
from nanaref.process.launcher import Launcher
from nanaref.process.limits import LOG_BYTES
from nanaref.results.record import FaultKind
from nanaref.transport.connection import Connection
from nanaref.transport.line import CallFailure, NotServed
from nanaref.transport.messages import Ending, NoMove

_ENDS_PER_CALL = 64
_MOST_FAILED_ENDS = 3
_by_age = attrgetter("id")


@dataclass
class Activity:
    """What a bot has done since it was last reported."""

    decisions: int = 0
    seconds: float = 0.0
    """What those decisions took, the referee's work on them included."""
    call_seconds: float = 0.0
    kept_waiting: float = 0.0
    """How much of `call_seconds` went to other programs on the machine."""
    begun: list[int] = field(default_factory=list)
    """The matches in which it made its first decision."""
    broke: list[int] = field(default_factory=list)
    """The matches that it lost by a time-out or a crash."""
    unblamed: list[str] = field(default_factory=list)
    """Why each batch failed whose decisions all passed when they were asked alone."""
    failure_at_end: str = ""
    """What last went wrong when it was told of a match's end."""
    output: bytearray = field(default_factory=bytearray)


class BotQueue:
    def __init__(self, bot: Snapshot, launcher: Launcher) -> None:
        self.bot = bot
        self.waiting: list[Match] = []
        self.seats_in_flight = 0
        self.disqualified = False
        self.activity = Activity()
        self._connection: Connection | None = None
        self.ready_at = 0.0
        """When it was last ready for a call, by `time.perf_counter`."""
        self._startup: Startup | None = None
        self._practice, self._is_slow_to_start = PRACTICE_DECISIONS, False
        self._launcher = launcher
        self._sizer = BatchSizer(launcher.limits)
        self._suspects: list[Match] = []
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

    def stop(self) -> None:
        if self._startup:
            self._startup.cancel()
        if self._connection:
            self._connection.close()
        self._connection = self._startup = None
        self._ends.clear()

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
    def has_work(self) -> bool:
        return bool(self.waiting or self._suspects)

    @property
    def has_news(self) -> bool:
        return self.activity != Activity()

    def take_activity(self) -> Activity:
        activity, self.activity = self.activity, Activity()
        return activity

    def serve(self, patience: float | None, batch_size: int | None) -> list[Match]:
        """Make one call, unless the bot is still starting after `patience` seconds.

        Returns the matches that it settled, by a move or by a forfeit.
        """
        self.ready_at = time.perf_counter()
        if self.disqualified and (settled := self._forfeit_all()):
            return settled
        try:
            is_ready = self.start(patience)
        except StartFailure as failure:
            reason = f"could not be started again: {failure.public_reason}"
            return self._blame(self._next_batch(1)[0], CallFailure("crash", reason, failure.detail))
        finally:
            self.ready_at = time.perf_counter()
        if not (is_ready and self._connection):
            return []
        return self._ask(self._connection, self._next_batch(batch_size or self._sizer.batch_size))

    def _ask(self, connection: Connection, batch: list[Match]) -> list[Match]:
        try:
            answers = connection.decide([match.question for match in batch])
        except CallFailure as failure:
            self._sizer.record(len(batch), 0, connection.last_call.used)
            if len(batch) == 1:
                return self._blame(batch[0], failure, connection.last_call)
            self.stop()
            self._log(f"\n[nanaref] In a batch, it {failure.reason}. Restarted.\n".encode())
            self._suspects, self._unexplained = batch, failure.reason
            for match in batch:
                match.suspect = True
            return []
        finally:
            self.activity.call_seconds += sum(connection.last_call)
            self.activity.kept_waiting += connection.kept_waiting
        seconds = connection.last_call.used
        self._sizer.record(len(batch), len(answers), seconds)
        if self._unexplained and not self._suspects:
            self.activity.unblamed.append(self._unexplained)
            self._unexplained = ""
        self.waiting += batch[len(answers) :]
        del batch[len(answers) :]
        for match, answer in zip(batch, answers, strict=True):
            if not match.decisions[match.game.turn]:
                self.activity.begun.append(match.id)
            match.charge(seconds, len(batch))
            if type(answer) is NoMove:
                answer = answer._replace(
                    detail=answer.detail + self._launcher.hint(self.bot, answer.detail)
                )
            match.take_answer(answer)
        return batch

    def leave(self, match: Match, seat: int) -> None:
        """Note that a match of this bot is over. The bot is told of several at once."""
        self.seats_in_flight -= 1
        if self._connection and match.decisions[seat] and self._failed_ends < _MOST_FAILED_ENDS:
            self._ends.append(Ending(match.briefing, seat))
        if len(self._ends) >= min(_ENDS_PER_CALL, self.seats_in_flight):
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

    def _forfeit_all(self) -> list[Match]:
        asked, self._suspects = self.waiting + self._suspects, []
        self.waiting = [match for match in asked if self.bot in match.spec.retried]
        forfeited = [match for match in asked if self.bot not in match.spec.retried]
        for match in forfeited:
            match.forfeit(FaultKind.DISQUALIFIED, "was disqualified")
        return forfeited

    def _next_batch(self, size: int) -> list[Match]:
        if self._suspects:
            return [self._suspects.pop(0)]
        self.waiting.sort(key=_by_age)
        batch, self.waiting = self.waiting[:size], self.waiting[size:]
        return batch

    def _blame(self, match: Match, failure: CallFailure, spent: Spent | None = None) -> list[Match]:
        if match.suspect:
            self._sizer.pardon()
            self._unexplained = ""
        if not match.decisions[match.game.turn]:
            self.activity.begun.append(match.id)
        if failure.is_fatal:
            self.activity.broke.append(match.id)
        if failure.ends_the_process:
            self.stop()
        match.charge(spent.used if spent else 0.0)
        evidence = spent if failure.kind == "timeout" else None
        match.forfeit(
            FaultKind(failure.kind), failure.reason, detail=failure.detail, spent=evidence
        )
        return [match]

    def _log(self, output: bytes) -> None:
        kept = output[: self._log_room]
        self._log_room -= len(kept)
        self.activity.output += kept

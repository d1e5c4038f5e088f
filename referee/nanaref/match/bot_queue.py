"""One bot in the match loop: its process, and the decisions that wait for it."""

import time
from dataclasses import dataclass, field
from operator import attrgetter

from nanaref.entries.snapshot import Snapshot
from nanaref.match.batch_size import BatchSizer
from nanaref.match.state import Match
from nanaref.process.launcher import Launcher, StartFailure
from nanaref.process.limits import LOG_BYTES
from nanaref.results.record import FaultKind
from nanaref.transport.grpc import CallFailure, Connection, NotServed
from nanaref.transport.messages import Ending

_ENDS_PER_CALL = 64
_MOST_FAILED_ENDS = 3
_by_age = attrgetter("id")


@dataclass
class Activity:
    """What a bot has done since it was last reported."""

    decisions: int = 0
    seconds: float = 0.0
    """What those decisions took, the referee's work on them included."""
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
        self.connection: Connection | None = None
        self.connected_at = self.last_used = 0.0
        self._launcher = launcher
        self._sizer = BatchSizer(launcher.limits)
        self._suspects: list[Match] = []
        self._unexplained = ""
        self._ends: list[Ending] = []
        self._failed_ends = 0
        self._log_room = LOG_BYTES + 1  # one over, so that whoever keeps the log sees it overflow

    def connect(self) -> Connection:
        """The running bot, started if need be. Raises `StartFailure`."""
        if not self.connection:
            self.connection = Connection(self.bot, self._launcher, self._log)
            self.connected_at = time.perf_counter()
        self.last_used = time.perf_counter()
        return self.connection

    def stop(self) -> None:
        if self.connection:
            self.connection.close()
        self.connection = None
        self._ends.clear()

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self._suspects)

    @property
    def has_news(self) -> bool:
        return self.activity != Activity()

    def take_activity(self) -> Activity:
        activity, self.activity = self.activity, Activity()
        return activity

    def serve(self, batch_size: int | None = None) -> list[Match]:
        """Make one call. Returns the matches that it settled, by a move or by a forfeit."""
        if self.disqualified and (settled := self._forfeit_all()):
            return settled
        batch = self._next_batch(batch_size or self._sizer.batch_size)
        try:
            connection = self.connect()
        except StartFailure as failure:
            self.waiting += batch[1:]
            reason = f"could not be started again: {failure.reason}"
            return self._blame(batch[0], CallFailure("crash", reason, failure.detail), 0.0)
        try:
            answers = connection.decide([match.question for match in batch])
        except CallFailure as failure:
            self._sizer.record(len(batch), 0, connection.last_call_seconds)
            if len(batch) == 1:
                return self._blame(batch[0], failure, connection.last_call_seconds)
            self.stop()
            self._log(f"\n[nanaref] In a batch, it {failure.reason}. Restarted.\n".encode())
            self._suspects, self._unexplained = batch, failure.reason
            for match in batch:
                match.suspect = True
            return []
        self._sizer.record(len(batch), len(answers), connection.last_call_seconds)
        if self._unexplained and not self._suspects:
            self.activity.unblamed.append(self._unexplained)
            self._unexplained = ""
        self.waiting += batch[len(answers) :]
        del batch[len(answers) :]
        for match, answer in zip(batch, answers, strict=True):
            if not match.decisions[match.game.turn]:
                self.activity.begun.append(match.id)
            match.charge(connection.last_call_seconds, len(batch))
            match.take_answer(answer)
        return batch

    def leave(self, match: Match, seat: int) -> None:
        """Note that a match of this bot is over. The bot is told of several at once."""
        self.seats_in_flight -= 1
        if self.connection and match.decisions[seat] and self._failed_ends < _MOST_FAILED_ENDS:
            self._ends.append(Ending(match.briefing, seat))
        if len(self._ends) >= min(_ENDS_PER_CALL, self.seats_in_flight):
            self._tell_ends()

    def _tell_ends(self) -> None:
        while self._ends and (connection := self.connection):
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
                if failure.is_fatal:
                    self.stop()
            self._sizer.charge(connection.last_call_seconds)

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

    def _blame(self, match: Match, failure: CallFailure, seconds: float) -> list[Match]:
        if match.suspect:
            self._sizer.pardon()
            self._unexplained = ""
        if not match.decisions[match.game.turn]:
            self.activity.begun.append(match.id)
        if failure.is_fatal:
            self.activity.broke.append(match.id)
            self.stop()
        match.charge(seconds)
        match.forfeit(FaultKind(failure.kind), failure.reason, detail=failure.detail)
        return [match]

    def _log(self, output: bytes) -> None:
        kept = output[: self._log_room]
        self._log_room -= len(kept)
        self.activity.output += kept

"""The match loop: many matches in flight, and one process of each of their bots.

Its lanes play all the time. The caller only hands it matches, and takes its reports.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import Host, MatchRecord
from nanaref.runner.limits import MAX_IN_FLIGHT, Limits, Resources
from nanaref.runner.match.bot_queue import BotQueue
from nanaref.runner.match.debugger import Debugger
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.match.lanes import SECONDS_FOR_A_START, Lanes
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.workspace import Workspace
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity, RunnerUpdate
from nanaref_sdk.rules import Choice, Move

T = TypeVar("T")

_STEP_SECONDS = 0.2


@dataclass
class Report:
    """What the loop has done since its last report."""

    finished: list[tuple[MatchRecord, bytes]] = field(default_factory=list)
    """Each with its digest, which is taken here so that the work is spread over the machines."""
    under_way: dict[Snapshot, float] = field(default_factory=dict)
    """About how many whole matches each bot has played in those that are in flight."""
    activity: dict[Snapshot, Activity] = field(default_factory=dict)
    seat_limits: dict[Snapshot, int] = field(default_factory=dict)
    """How many seats each bot that is running can hold."""
    footprints: dict[Snapshot, int] = field(default_factory=dict)
    """The bytes that each of those took once it had started."""

    @property
    def update(self) -> RunnerUpdate:
        return RunnerUpdate(self.finished, list(self.activity.items()))


@dataclass(frozen=True)
class Trial:
    """The result of starting a bot."""

    failure: StartFailure | None
    output: bytes
    notes: Sequence[str] = ()
    """About its packages."""
    private_bytes: int = 0
    start_seconds: float = 0.0
    practice_seconds: Sequence[float] = ()
    reads_packed: bool = True
    parameters: dict[str, str] = field(default_factory=dict)
    class_name: str = ""
    remarks: Sequence[str] = ()
    """About the cells of its notebook."""


class MatchLoop:
    """A match stays with one loop, and so with one process of each of its bots."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.launcher = Launcher(limits, workspace)
        self._matches = InFlight(MAX_IN_FLIGHT, limits)
        self._queues: dict[Snapshot, BotQueue] = {}
        self._lanes = Lanes(self._matches, self._queues, self.launcher, self._advance)
        self._host = Host(self.launcher.sandbox.name, self.launcher.watchdog.delays.are_measured)
        self._finished: list[MatchRecord] = []
        self._reported_failures: set[BotQueue] = set()
        self._debugger: Debugger | None = None

    def sandbox_line(self) -> str:
        return self.launcher.sandbox_line

    def try_start(self, bots: Sequence[Snapshot], resources: Resources) -> dict[Snapshot, Trial]:
        """Start these too, and leave them ready to play. Returns as soon as any trial is over."""
        with self._lanes.lock:
            for queue in map(self._queue, bots):
                queue.is_on_trial, queue.start_failure = True, None
                queue.must_start = not queue.process.connection
            self._lanes.use(resources)
            self._lanes.wait_until(self._with_a_trial_over)
            return {queue.bot: self._end_trial(queue) for queue in self._with_a_trial_over()}

    def step(
        self, specs: Sequence[MatchSpec], disqualified: Collection[Snapshot], resources: Resources
    ) -> Report:
        """Begin `specs`, and report after a moment, or as soon as no bot has anything to do.

        A time-out or a crash is reported at once. That bot then waits for the next step, so that
        the caller can disqualify it first.
        """
        lanes = self._lanes
        with lanes.lock:
            self._begin(specs)
            for bot, queue in self._queues.items():
                queue.set_disqualified(bot in disqualified)
            lanes.awaiting_verdict -= self._reported_failures
            lanes.batch_size, lanes.waits_for_verdicts = None, True
            lanes.use(resources)
            lanes.wait_until(lambda: lanes.awaiting_verdict or lanes.are_idle(), _STEP_SECONDS)
            self._reported_failures = set(lanes.awaiting_verdict)
            report = self._report()
        return _with_digests(report)

    def play_out(self, specs: Sequence[MatchSpec], batch_size: int | None = None) -> Report:
        """Begin `specs`, and play until no bot has anything to decide."""
        lanes = self._lanes
        with lanes.lock:
            self._begin(specs)
            lanes.awaiting_verdict.clear()
            lanes.batch_size, lanes.waits_for_verdicts = batch_size, False
            lanes.wait_until(lanes.are_idle)
            return _with_digests(self._report())

    def move(self, match_id: int, choice: Choice) -> Report:
        """Move for a manual seat, and let the bots reply."""
        with self._lanes.lock:
            self._matches.move(self._matches.rows[match_id], choice)
        return self.play_out(())

    def debug(self, action: Callable[[Debugger], T]) -> T:
        """Use the debugger, which asks its bot outside the lanes."""
        self._debugger = self._debugger or Debugger(self.launcher)
        return action(self._debugger)

    def moves_of(self, match_id: int) -> list[Move]:
        return self._matches.game(self._matches.rows[match_id]).moves

    def notes_of(self, match_id: int) -> dict[int, str]:
        return self._matches.builders[self._matches.rows[match_id]].notes

    def retire(self, bots: Collection[Snapshot]) -> None:
        """Drop these bots' unfinished matches, with no record. End and forget the bots."""
        with self._lanes.lock, self._lanes.paused():
            for row, builder in list(self._matches.builders.items()):
                if any(bot in bots for bot in builder.spec.bots):
                    for queue, seat, has_decided in self._seated_in(row):
                        queue.abandon(row, seat, has_decided)
                    self._matches.remove(row)
            self._note_begun()
            for bot in self._queues.keys() & bots:
                self._queues[bot].stop()
                self._lanes.awaiting_verdict.discard(self._queues[bot])
                self._matches.limit_to_oldest(self._queues.pop(bot).number, None)

    def _with_a_trial_over(self) -> list[BotQueue]:
        return [
            queue
            for queue in self._queues.values()
            if queue.is_on_trial and not queue.is_busy
            if queue.start_failure or queue.process.has_started(SECONDS_FOR_A_START)
        ]

    def _end_trial(self, queue: BotQueue) -> Trial:
        queue.is_on_trial = False
        output, queue.activity.output = bytes(queue.activity.output), bytearray()
        connection = queue.process.latest
        if queue.start_failure or not connection:
            return Trial(queue.start_failure, output, self.launcher.notes(queue.bot))
        return Trial(
            failure=None,
            output=output,
            notes=self.launcher.notes(queue.bot),
            private_bytes=connection.peer.private_bytes(),
            start_seconds=queue.process.start_seconds,
            practice_seconds=list(queue.process.practice_seconds),
            reads_packed=connection.reads_packed,
            parameters=connection.parameters,
            class_name=connection.class_name,
            remarks=connection.remarks,
        )

    def _report(self) -> Report:
        self._note_begun()
        report = Report([(record, b"") for record in self._finished])
        self._finished = []
        under_way = self._matches.under_way()
        for bot, queue in self._queues.items():
            if activity := queue.take_activity():
                report.activity[bot] = activity
            if queue.seats_in_flight:
                report.under_way[bot] = under_way[queue.number]
            if queue.process.connection:
                report.seat_limits[bot] = queue.seat_limit.seats
                report.footprints[bot] = queue.footprint
        return report

    def _note_begun(self) -> None:
        by_number = {queue.number: queue for queue in self._queues.values()}
        for player, match_id in self._matches.take_begun():
            by_number[player].activity.begun.append(match_id)

    def _begin(self, specs: Sequence[MatchSpec]) -> None:
        matches = self._matches
        specs = [spec for spec in specs if spec.id not in matches.rows]  # a cluster may repeat one
        matches.begin(specs, lambda bot: self._queue(bot).number)
        for spec in specs:
            for bot in spec.bots:
                self._queues[bot].seats_in_flight += 1

    def _queue(self, bot: Snapshot) -> BotQueue:
        queue = self._queues.get(bot)
        if not queue:
            taken = {other.number for other in self._queues.values()}
            number = next(free for free in count(FIRST_BOT) if free not in taken)
            queue = BotQueue(bot, number, self._matches, self.launcher, self._lanes.unlocked)
            self._queues[bot] = queue
        return queue

    def _advance(self) -> None:
        for row in self._matches.advance():
            self._finished.append(self._matches.record(row, self._host))
            stops_early = self._matches.builders[row].spec.stops_early
            for queue, seat, has_decided in self._seated_in(row):
                (queue.abandon if stops_early else queue.leave)(row, seat, has_decided)
            self._matches.remove(row)

    def _seated_in(self, row: int) -> list[tuple[BotQueue, int, bool]]:
        """Each bot of a match, with its seat and whether it has made a decision there."""
        decided = self._matches.seats_that_decided(row)
        lineup = self._matches.builders[row].spec.lineup
        return [
            (self._queues[bot], seat, seat in decided) for seat, bot in enumerate(lineup) if bot
        ]


def _with_digests(report: Report) -> Report:
    report.finished = [(record, record.digest()) for record, _ in report.finished]
    return report

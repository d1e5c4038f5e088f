"""The match loop: many matches in flight on one core, and one bot awake at a time.

It calls a few bots, makes all their moves at once, and repeats that until its step is over.
"""

import math
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import Host, MatchRecord
from nanaref.runner.limits import MAX_IN_FLIGHT, MAX_RUNNING_BOTS, Limits
from nanaref.runner.match.admission import Admission
from nanaref.runner.match.bot_queue import BotQueue
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.workspace import Workspace
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.messages import Questions
from nanaref.runner.updates import Activity, RunnerUpdate
from nanaref_sdk.rules import Choice, Move

# Early steps are short, so that the caller soon learns how quick the bots are.
_FIRST_STEP_SECONDS = 0.03
_STEP_GROWTH = 1.3
_LONGEST_STEP_SECONDS = 0.5
_SHARE_TO_REFILL = 1 / 8  # a step ends once this share of its matches has finished
_SECONDS_UNTIL_OVERDUE = 1.0
_SECONDS_FOR_A_START = 1.5
_MAX_STARTING = 4
_SECONDS_BETWEEN_LOOKS = 0.01


@dataclass
class Report:
    """What the loop has done since its last report."""

    finished: list[tuple[MatchRecord, bytes]] = field(default_factory=list)
    """Each with its digest, which is taken here so that the work is spread over the cores."""
    in_flight: set[int] = field(default_factory=set)
    under_way: float = 0.0
    """About how many whole matches have been played in those."""
    activity: dict[Snapshot, Activity] = field(default_factory=dict)
    starting: set[Snapshot] = field(default_factory=set)
    """Bots that are slow to start, and whose matches would only wait."""
    concurrency: dict[Snapshot, int] = field(default_factory=dict)
    """How many seats each bot has the memory for, where that could hold matches up."""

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
    practice_seconds: Sequence[float] = ()
    parameters: dict[str, str] = field(default_factory=dict)
    class_name: str = ""
    remarks: Sequence[str] = ()
    """About the cells of its notebook."""


class MatchLoop:
    """Each loop has its own process of each bot, so a match stays with one process."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.launcher = Launcher(limits, workspace)
        self._matches = InFlight(MAX_IN_FLIGHT, limits.move_time)
        self._admission = Admission(self._matches.is_paused)
        self._queues: dict[Snapshot, BotQueue] = {}
        self._host = Host(self.launcher.sandbox.name, self.launcher.watchdog.delays.are_measured)
        self._finished: list[MatchRecord] = []
        self._step_seconds = _FIRST_STEP_SECONDS

    def sandbox_line(self) -> str:
        return self.launcher.sandbox_line

    def try_start(self, bot: Snapshot, max_running: int = MAX_RUNNING_BOTS) -> Trial:
        """Start a bot, and leave it ready to play."""
        queue = self._queue(bot)
        self._stop_idle_bots(max_running - 1)
        try:
            connection = queue.process.prove_it_starts(self._patience(queue))
        except StartFailure as failure:
            return Trial(failure, _output_of(queue), self.launcher.notes(bot))
        return Trial(
            failure=None,
            output=_output_of(queue),
            notes=self.launcher.notes(bot),
            private_bytes=connection.group.private_bytes(),
            practice_seconds=list(queue.process.practice_seconds),
            parameters=connection.parameters,
            class_name=connection.class_name,
            remarks=connection.remarks,
        )

    def step(
        self,
        specs: Sequence[MatchSpec],
        disqualified: Collection[Snapshot] = (),
        max_running: int = MAX_RUNNING_BOTS,
        more_to_come: bool = True,
        memory: float = math.inf,
    ) -> Report:
        """Begin `specs`, and play for a moment. Unfinished matches wait for the next step.

        A step ends early when there is room for more matches, and after any time-out or crash,
        so that the caller can disqualify a bot at once. `memory` is this loop's part of the
        machine's, which the bots that are playing share.
        """
        until = time.monotonic() + self._step_seconds
        self._step_seconds = min(_STEP_GROWTH * self._step_seconds, _LONGEST_STEP_SECONDS)
        self._begin(specs)
        playing = sum(queue.seats_in_flight > 0 for queue in self._queues.values())
        for bot, queue in self._queues.items():
            queue.set_disqualified(bot in disqualified)
            queue.concurrency.machine_share = memory / max(1, playing)
        in_flight = self._matches.rows
        refill_at = len(in_flight) * (1 - _SHARE_TO_REFILL) if more_to_come else 0
        while len(in_flight) > refill_at:
            queues = self._next_to_call()
            if not (queues or self._matches.can_advance):
                time.sleep(_SECONDS_BETWEEN_LOOKS)  # every bot that has work is still starting
            self._call_bots(queues, max_running, until)
            if time.monotonic() > until or any(queue.activity.failed for queue in queues):
                break
        return self._report()

    def play_out(self, specs: Sequence[MatchSpec], batch_size: int | None = None) -> Report:
        """Begin `specs`, and play until no bot has anything to decide."""
        self._begin(specs)
        while (queues := list(self._with_work())) or self._matches.can_advance:
            self._call_bots(queues, MAX_RUNNING_BOTS, math.inf, batch_size)
        return self._report()

    def move(self, match_id: int, choice: Choice) -> Report:
        """Move for a manual seat, and let the bots reply."""
        self._matches.move(self._matches.rows[match_id], choice)
        return self.play_out(())

    def hand_over(self, match_id: int) -> Report:
        """Have the autopilot finish a match in every seat."""
        self._matches.hand_over(self._matches.rows[match_id])
        return self.play_out(())

    def moves_of(self, match_id: int) -> list[Move]:
        return self._matches.game(self._matches.rows[match_id]).moves

    def notes_of(self, match_id: int) -> dict[int, str]:
        return self._matches.builders[self._matches.rows[match_id]].notes

    def abandon(self, match_ids: Collection[int]) -> Report:
        """Drop unfinished matches, with no record."""
        for match_id in self._matches.rows.keys() & match_ids:
            row = self._matches.rows[match_id]
            for queue, seat, has_decided in self._seated_in(row):
                queue.abandon(row, seat, has_decided)
            self._remove(row)
        self._admission.resume_paused()
        return self._report()

    def retire(self, bot: Snapshot) -> Report:
        """End the process of a bot that has no match in flight, and forget the bot."""
        self._queue(bot).stop()
        report = self._report()
        del self._queues[bot]
        return report

    def _report(self) -> Report:
        by_number = {queue.number: queue for queue in self._queues.values()}
        for player, match_id in self._matches.take_begun():
            by_number[player].activity.begun.append(match_id)
        report = Report(
            finished=[(record, record.digest()) for record in self._finished],
            in_flight=set(self._matches.rows),
            under_way=self._matches.under_way(),
            starting=self._starting(),
        )
        self._finished = []
        for bot, queue in self._queues.items():
            if activity := queue.take_activity():
                report.activity[bot] = activity
            if queue.concurrency.capacity < MAX_IN_FLIGHT:
                report.concurrency[bot] = queue.concurrency.capacity
        return report

    def _begin(self, specs: Sequence[MatchSpec]) -> None:
        matches = self._matches
        specs = [spec for spec in specs if spec.id not in matches.rows]  # a cluster may repeat one
        matches.begin(specs, lambda bot: self._queue(bot).number)
        for spec in specs:
            queues = [self._queues[bot] for bot in spec.bots]
            for queue in queues:
                queue.seats_in_flight += 1
            self._admission.arrive(
                matches.rows[spec.id], Counter(queue.concurrency for queue in queues)
            )
        self._advance()
        self._admission.resume_paused()

    def _queue(self, bot: Snapshot) -> BotQueue:
        queue = self._queues.get(bot)
        if not queue:
            taken = {other.number for other in self._queues.values()}
            number = next(free for free in count(FIRST_BOT) if free not in taken)
            queue = BotQueue(bot, number, self._matches, self.launcher)
            self._queues[bot] = queue
        return queue

    def _with_work(self) -> dict[BotQueue, int]:
        """The bots that decisions wait for, and how many."""
        waiting = self._matches.waiting()
        queues = self._queues.values()
        return {queue: waiting[queue.number] for queue in queues if queue.number in waiting}

    def _next_to_call(self) -> list[BotQueue]:
        """Calls are dear, so the bots with the most work go first. None waits for long."""
        work = self._with_work()
        now = time.perf_counter()

        def claim(queue: BotQueue) -> float:
            overdue = (now - queue.served_at) / _SECONDS_UNTIL_OVERDUE
            return work[queue] * (1 + overdue**2)

        ready = [queue for queue in work if not queue.process.is_starting]
        # Calling few lets the others' batches grow, but making the moves costs as much as a call.
        bots_at_once = math.isqrt(len(ready)) + 1
        return sorted(ready, key=claim, reverse=True)[:bots_at_once]

    def _call_bots(
        self, queues: list[BotQueue], max_running: int, until: float, batch_size: int | None = None
    ) -> None:
        """Call each bot, and then move all their matches.

        The calls stop at `until`, and after a time-out or a crash. With an infinite `until` they
        all go on, and a bot that is slow to start is waited for.
        """
        began = time.thread_time()
        rows_for = {queue: queue.next_rows(batch_size) for queue in queues}
        rows_for = {queue: rows for queue, rows in rows_for.items() if len(rows)}
        if rows_for:
            all_rows = np.concatenate(list(rows_for.values()))
            batch = self._matches.batch(all_rows, offers_placings=batch_size is None)
        own_work = time.thread_time() - began

        is_a_step = until < math.inf
        served = []
        start = 0
        for queue, rows in rows_for.items():
            patience = None
            if not queue.process.connection:
                self._stop_idle_bots(max_running if queue.process.is_live else max_running - 1)
                patience = self._patience(queue) if is_a_step else None
            queue.serve(rows, Questions(batch, start, start + len(rows)), patience, batch_size)
            served.append(queue)
            start += len(rows)
            if is_a_step and (queue.activity.failed or time.monotonic() > until):
                break

        began = time.thread_time()
        self._advance()
        own_work += time.thread_time() - began
        for queue in served:
            queue.after_calls()
            if queue.activity.decisions:
                queue.activity.seconds += own_work / len(served)
        for queue in self._queues.values():
            if queue.concurrency.is_overfull:
                self._admission.pause_newest(
                    queue.concurrency, self._matches.held_by(queue.number).tolist()
                )
        self._admission.resume_paused()

    def _advance(self) -> None:
        for row in self._matches.advance():
            self._finished.append(self._matches.record(row, self._host))
            for queue, seat, has_decided in self._seated_in(row):
                queue.leave(row, seat, has_decided)
            self._remove(row)

    def _seated_in(self, row: int) -> list[tuple[BotQueue, int, bool]]:
        """Each bot of a match, with its seat and whether it has made a decision there."""
        decided = self._matches.seats_that_decided(row)
        lineup = self._matches.builders[row].spec.lineup
        return [
            (self._queues[bot], seat, seat in decided) for seat, bot in enumerate(lineup) if bot
        ]

    def _remove(self, row: int) -> None:
        self._matches.remove(row)
        self._admission.leave(row)

    def _patience(self, queue: BotQueue) -> float | None:
        """How long to wait for a bot to start, before going on without it.

        A bot that starts meanwhile shares the core, which only a fair clock allows for.
        """
        may_go_on = self._host.fair_clock and len(self._starting() - {queue.bot}) < _MAX_STARTING
        return _SECONDS_FOR_A_START if may_go_on else None

    def _starting(self) -> set[Snapshot]:
        return {bot for bot, queue in self._queues.items() if queue.process.is_starting}

    def _stop_idle_bots(self, max_running: int) -> None:
        """Stop the bots that have been idle longest. One with a match in flight keeps its state."""
        live = [queue for queue in self._queues.values() if queue.process.is_live]
        idle = [queue for queue in live if not queue.seats_in_flight]
        idle.sort(key=lambda queue: queue.served_at)
        for queue in idle[: max(0, len(live) - max_running)]:
            queue.stop()


def _output_of(queue: BotQueue) -> bytes:
    activity = queue.take_activity()
    return bytes(activity.output) if activity else b""

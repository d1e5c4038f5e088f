"""The match loop: many matches in flight on one core, and one bot awake at a time."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import Host, MatchRecord
from nanaref.runner.limits import MOST_IN_FLIGHT, MOST_LIVE_BOTS, Limits
from nanaref.runner.match.bot_queue import BotQueue
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.news import Activity, News
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.workspace import Workspace
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.messages import Questions
from nanaref_sdk.rules import Choice, Move

_FIRST_STEP_SECONDS, _LONGEST_STEP_SECONDS = 0.03, 1.0
_SECONDS_FOR_A_START = 1.5
_MOST_STARTING = 4
_BOTS_IN_A_SWEEP = 8


@dataclass
class Report:
    """What the loop has done since its last report."""

    finished: list[tuple[MatchRecord, bytes]] = field(default_factory=list)
    """Each with its digest, which is taken here so that the work is spread over the cores."""
    in_flight: set[int] = field(default_factory=set)
    activity: dict[Snapshot, Activity] = field(default_factory=dict)
    starting: set[Snapshot] = field(default_factory=set)
    """Bots that are slow to start, and whose matches would only wait."""

    @property
    def news(self) -> News:
        return News(self.finished, list(self.activity.items()))


@dataclass(frozen=True)
class Trial:
    """The result of starting a bot."""

    failure: StartFailure | None
    private_bytes: int
    output: bytes
    notes: Sequence[str] = ()
    """About its packages."""
    practice_seconds: Sequence[float] = ()
    parameters: dict[str, str] = field(default_factory=dict)


class MatchLoop:
    """Each loop has its own process of each bot, so a match stays with one process."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.launcher = Launcher(limits, workspace)
        self._matches = InFlight(MOST_IN_FLIGHT, limits.move_time)
        self._queues: dict[Snapshot, BotQueue] = {}
        self._host = Host(self.launcher.sandbox.name, self.launcher.watchdog.delays.are_measured)
        self._finished: list[MatchRecord] = []
        self._step_seconds = _FIRST_STEP_SECONDS

    def sandbox_line(self) -> str:
        return self.launcher.sandbox_line

    def try_start(self, bot: Snapshot, most_live: int = MOST_LIVE_BOTS) -> Trial:
        """Start a bot, and leave it ready to play."""
        queue = self._queue(bot)
        self._make_room(most_live - 1)
        try:
            failure, memory = None, queue.prove_it_starts(self._patience(queue))
        except StartFailure as error:
            failure, memory = error, 0
        output = bytes(queue.take_activity().output)
        notes = self.launcher.notes(bot)
        return Trial(failure, memory, output, notes, queue.practice_seconds, queue.parameters)

    def step(
        self,
        specs: Sequence[MatchSpec],
        disqualified: Collection[Snapshot] = (),
        most_live: int = MOST_LIVE_BOTS,
        more_to_come: bool = True,
    ) -> Report:
        """Begin `specs`, and play for a moment. Unfinished matches wait for the next step.

        A step ends early when there is room for more matches, and after any time-out or crash,
        so that the caller can disqualify a bot at once.
        """
        started = time.monotonic()
        for bot in disqualified:
            if not self._queue(bot).disqualified:
                self._queue(bot).disqualified = True
                self._queue(bot).stop()
        self._begin(specs)
        room_at, until = (
            len(self._matches.rows) * 7 // 8 * more_to_come,
            started + self._step_seconds,
        )
        while self._matches.rows:
            turns = self._next_turns()
            if not (turns or self._matches.can_advance):
                time.sleep(0.01)  # every bot that has work is still starting
            if not self._sweep(turns, most_live, until) or len(self._matches.rows) <= room_at:
                break
        # Early steps are short, so that the caller soon learns how quick the bots are.
        self._step_seconds = min(1.3 * self._step_seconds, _LONGEST_STEP_SECONDS)
        return self._report()

    def play_out(self, specs: Sequence[MatchSpec], batch_size: int | None = None) -> Report:
        """Begin `specs`, and play until no bot has anything to decide."""
        self._begin(specs)
        while (turns := list(self._with_work())) or self._matches.can_advance:
            self._sweep(turns, MOST_LIVE_BOTS, None, batch_size)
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

    def abandon(self, match_ids: Collection[int]) -> Report:
        """Drop unfinished matches, with no record."""
        matches = self._matches
        for match_id in matches.rows.keys() & match_ids:
            row = matches.rows[match_id]
            tokens = matches.tokens_in_use(row)
            for seat, bot in enumerate(matches.spec(row).lineup):
                if bot:
                    self._queues[bot].abandon(row, tokens.get(seat))
            matches.abandon(row)
        return self._report()

    def retire(self, bot: Snapshot) -> Report:
        """End the process of a bot that has no match in flight, and forget the bot."""
        self._queue(bot).stop()
        report = self._report()
        del self._queues[bot]
        return report

    def _report(self) -> Report:
        finished, self._finished = self._finished, []
        queues = {queue.number: queue for queue in self._queues.values()}
        for player, match_id in self._matches.take_begun():
            queues[player].activity.begun.append(match_id)
        return Report(
            [(record, record.digest()) for record in finished],
            set(self._matches.rows),
            {bot: queue.take_activity() for bot, queue in self._queues.items() if queue.has_news},
            self._starting(),
        )

    def _begin(self, specs: Sequence[MatchSpec]) -> None:
        def seat(bot: Snapshot) -> int:
            queue = self._queue(bot)
            queue.seats_in_flight += 1
            return queue.number

        # A cluster may run a step twice.
        self._matches.begin([spec for spec in specs if spec.id not in self._matches.rows], seat)
        self._advance()

    def _queue(self, bot: Snapshot) -> BotQueue:
        if not (queue := self._queues.get(bot)):
            taken = {other.number for other in self._queues.values()}
            number = next(free for free in count(FIRST_BOT) if free not in taken)
            queue = self._queues[bot] = BotQueue(bot, number, self._matches, self.launcher)
        return queue

    def _with_work(self) -> dict[BotQueue, int]:
        """With how many decisions wait for each."""
        waiting = self._matches.waiting()
        return {q: waiting[q.number] for q in self._queues.values() if q.number in waiting}

    def _next_turns(self) -> list[BotQueue]:
        """Calls are dear, so the bots with the largest batches go first. None waits for long."""
        work, now = self._with_work(), time.perf_counter()

        def claim(queue: BotQueue) -> float:
            overdue = (now - queue.ready_at) / _LONGEST_STEP_SECONDS
            return min(work[queue], queue.batch_size) * (1 + overdue**2)

        ready = [queue for queue in work if not queue.is_starting]
        return sorted(ready, key=claim, reverse=True)[:_BOTS_IN_A_SWEEP]

    def _sweep(
        self, turns: list[BotQueue], most_live: int, until: float | None, size: int | None = None
    ) -> bool:
        """Ask each bot once, and then move all their matches. Returns whether to go on.

        With no `until`, it also waits for a bot that is slow to start. With a `size`,
        a call has that many decisions and no more.
        """
        began, goes_on = time.thread_time(), True
        batches = {queue: rows for queue in turns if len(rows := queue.next_batch(size))}
        if batches:
            asked = np.concatenate(list(batches.values()))
            batch = self._matches.batch(asked, offers_placings=size is None)
        own_work = time.thread_time() - began
        for (queue, rows), end in zip(
            batches.items(), accumulate(map(len, batches.values())), strict=True
        ):
            patience = None
            if not queue.is_ready:
                self._make_room(most_live - (not queue.is_live))
                patience = self._patience(queue) if until else None
            queue.serve(rows, Questions(batch, end - len(rows), end), patience)
            if until and (queue.activity.broke or time.monotonic() > until):
                goes_on = False
                break
        began = time.thread_time()
        self._advance()
        own_work += time.thread_time() - began
        for queue in batches:
            queue.review_suspects()
            queue.activity.seconds += own_work / len(batches) * bool(queue.activity.decisions)
        return goes_on and not (until and time.monotonic() > until)

    def _advance(self) -> None:
        matches = self._matches
        for row in matches.advance():
            tokens = matches.tokens_in_use(row)
            for seat, bot in enumerate(matches.spec(row).lineup):
                if bot:
                    self._queues[bot].leave(row, seat, tokens.get(seat))
            self._finished.append(matches.remove(row, self._host))

    def _patience(self, queue: BotQueue) -> float | None:
        """How long to wait for a bot to start, before going on without it.

        A bot that starts meanwhile shares the core, which only a fair clock allows for.
        """
        may_go_on = self._host.fair_clock and len(self._starting() - {queue.bot}) < _MOST_STARTING
        return _SECONDS_FOR_A_START if may_go_on else None

    def _starting(self) -> set[Snapshot]:
        return {bot for bot, queue in self._queues.items() if queue.is_starting}

    def _make_room(self, most_live: int) -> None:
        """Stop the bots that have been idle longest. One with a match in flight keeps its state."""
        live = [queue for queue in self._queues.values() if queue.is_live]
        idle = [queue for queue in live if not queue.seats_in_flight]
        idle.sort(key=lambda queue: queue.ready_at)
        for queue in idle[: max(0, len(live) - most_live)]:
            queue.stop()

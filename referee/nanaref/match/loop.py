"""The match loop: many matches in flight on one core, and one bot awake at a time."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from nanaref.entries.snapshot import Snapshot
from nanaref.match.bot_queue import Activity, BotQueue
from nanaref.match.spec import MatchSpec
from nanaref.match.state import Match
from nanaref.process.failure import StartFailure
from nanaref.process.launcher import Launcher
from nanaref.process.limits import MOST_LIVE_BOTS, Limits
from nanaref.process.workspace import Workspace
from nanaref.results.record import Host, MatchRecord
from nanaref_sdk.rules import Choice, Move

_FIRST_STEP_SECONDS, _LONGEST_STEP_SECONDS = 0.03, 1.0
_SECONDS_FOR_A_START = 1.5
_MOST_STARTING = 4


@dataclass
class Report:
    """What the loop has done since its last report."""

    finished: list[tuple[MatchRecord, bytes]] = field(default_factory=list)
    """Each with its digest, which is taken here so that the work is spread over the cores."""
    in_flight: set[int] = field(default_factory=set)
    activity: dict[Snapshot, Activity] = field(default_factory=dict)
    starting: set[Snapshot] = field(default_factory=set)
    """Bots that are slow to start, and whose matches would only wait."""


@dataclass(frozen=True)
class Trial:
    """The result of starting a bot."""

    failure: StartFailure | None
    private_bytes: int
    output: bytes
    notes: Sequence[str] = ()
    """About its packages."""


class MatchLoop:
    """Each loop has its own process of each bot, so a match stays with one process."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.launcher = Launcher(limits, workspace)
        self._matches: dict[int, Match] = {}
        self._queues: dict[Snapshot, BotQueue] = {}
        self._seated: dict[int, dict[int, BotQueue]] = {}
        self._turns: deque[BotQueue] = deque()
        self._held_up: deque[BotQueue] = deque()
        """Bots that have work, but are still starting."""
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
            failure, memory = None, queue.prove_it_starts(self._patience())
        except StartFailure as error:
            failure, memory = error, 0
        return Trial(failure, memory, bytes(queue.take_activity().output), self.launcher.notes(bot))

    def step(
        self,
        specs: Sequence[MatchSpec],
        disqualified: Collection[Snapshot] = (),
        most_live: int = MOST_LIVE_BOTS,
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
        room_at = len(self._matches) * 7 // 8
        while queue := self._next_turn(until=started + self._step_seconds):
            self._serve(queue, most_live)
            # Most plays and passes leave the same bot cards to place. Asking now, and not a lap
            # later, finishes matches sooner and so makes the other bots' batches larger.
            if queue.has_work and not queue.activity.broke and queue not in self._held_up:
                self._turns.remove(queue)
                self._serve(queue, most_live)
            out_of_time = time.monotonic() - started > self._step_seconds
            if out_of_time or queue.activity.broke or len(self._matches) <= room_at:
                break

        # Early steps are short, so that the caller soon learns how quick the bots are.
        self._step_seconds = min(1.3 * self._step_seconds, _LONGEST_STEP_SECONDS)
        return self._report()

    def play_out(self, specs: Sequence[MatchSpec], batch_size: int | None = None) -> Report:
        """Begin `specs`, and play until no bot has anything to decide."""
        self._begin(specs)
        while self._turns:
            self._serve(self._turns.popleft(), MOST_LIVE_BOTS, batch_size, may_go_on=False)
        return self._report()

    def move(self, match_id: int, choice: Choice) -> Report:
        """Move for a manual seat, and let the bots reply."""
        self._matches[match_id].apply(choice)
        self._route(self._matches[match_id])
        return self.play_out(())

    def moves_of(self, match_id: int) -> list[Move]:
        return self._matches[match_id].game.moves

    def stop(self, bot: Snapshot) -> Report:
        """End a bot's process. Its next decision starts it again."""
        self._queue(bot).stop()
        return self._report()

    def _report(self) -> Report:
        finished, self._finished = self._finished, []
        return Report(
            [(record, record.digest()) for record in finished],
            set(self._matches),
            {bot: queue.take_activity() for bot, queue in self._queues.items() if queue.has_news},
            self._starting(),
        )

    def _begin(self, specs: Sequence[MatchSpec]) -> None:
        for spec in specs:
            if spec.id in self._matches:  # a cluster may run a step twice
                continue
            match = self._matches[spec.id] = Match(spec, self.launcher.limits.move_time)
            seated = {seat: self._queue(bot) for seat, bot in enumerate(spec.lineup) if bot}
            self._seated[spec.id] = seated
            for queue in seated.values():
                queue.seats_in_flight += 1
            self._route(match)

    def _finish(self, match: Match) -> None:
        del self._matches[match.id]
        for seat, queue in self._seated.pop(match.id).items():
            queue.leave(match, seat)
        self._finished.append(match.record(self._host))

    def _queue(self, bot: Snapshot) -> BotQueue:
        if bot not in self._queues:
            self._queues[bot] = BotQueue(bot, self.launcher)
        return self._queues[bot]

    def _next_turn(self, until: float) -> BotQueue | None:
        """The next bot to ask. If all that have work are starting, it waits a while for one."""
        while self._held_up:
            for queue in [queue for queue in self._held_up if not queue.is_starting]:
                self._held_up.remove(queue)
                self._turns.append(queue)
            if self._turns or time.monotonic() > until:
                break
            time.sleep(0.01)
        return self._turns.popleft() if self._turns else None

    def _patience(self) -> float | None:
        """How long to wait for a bot to start, before going on without it.

        A bot that starts meanwhile shares the core, which only a fair clock allows for.
        """
        may_go_on = self._host.fair_clock and len(self._starting()) < _MOST_STARTING
        return _SECONDS_FOR_A_START if may_go_on else None

    def _starting(self) -> set[Snapshot]:
        return {bot for bot, queue in self._queues.items() if queue.is_starting}

    def _serve(
        self, queue: BotQueue, most_live: int, batch_size: int | None = None, may_go_on: bool = True
    ) -> None:
        patience = None
        if not queue.is_ready:
            self._make_room(most_live - (not queue.is_live))
            patience = self._patience() if may_go_on else None
        settled = queue.serve(patience, batch_size)
        if queue.has_work:
            (self._held_up if queue.is_starting else self._turns).append(queue)
        for match in settled:
            self._route(match)
        queue.activity.decisions += len(settled)
        if settled or queue.is_ready:
            queue.activity.seconds += time.perf_counter() - queue.ready_at

    def _route(self, match: Match) -> None:
        """Take a match to the bot that must decide next, or to its end."""
        seat = match.advance()
        if seat is None:
            self._finish(match)
        elif queue := self._seated[match.id].get(seat):
            if not queue.has_work:
                self._turns.append(queue)
            queue.waiting.append(match)

    def _make_room(self, most_live: int) -> None:
        """Stop the bots that have been idle longest. One with a match in flight keeps its state."""
        live = [queue for queue in self._queues.values() if queue.is_live]
        idle = [queue for queue in live if not queue.seats_in_flight]
        idle.sort(key=lambda queue: queue.ready_at)
        for queue in idle[: max(0, len(live) - most_live)]:
            queue.stop()

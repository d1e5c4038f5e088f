"""The match loop: many matches in flight on one core, and one bot awake at a time."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from nanaref.entries.snapshot import Snapshot
from nanaref.match.bot_queue import Activity, BotQueue
from nanaref.match.state import Match, MatchSpec
from nanaref.process.launcher import Launcher, StartFailure
from nanaref.process.limits import MOST_LIVE_BOTS, Limits
from nanaref.process.workspace import Workspace
from nanaref.results.record import MatchRecord

_FIRST_STEP_SECONDS, _LONGEST_STEP_SECONDS = 0.03, 1.0


@dataclass
class Progress:
    """What one step did."""

    finished: list[tuple[MatchRecord, bytes]] = field(default_factory=list)
    """Each with its digest, which is taken here so that the work is spread over the cores."""
    in_flight: set[int] = field(default_factory=set)
    activity: dict[Snapshot, Activity] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """The result of starting a bot."""

    failure: StartFailure | None
    private_bytes: int
    output: bytes


class MatchLoop:
    """Each loop has its own process of each bot, so a match stays with one process."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.launcher = Launcher(limits, workspace)
        self.matches: dict[int, Match] = {}
        self._queues: dict[Snapshot, BotQueue] = {}
        self._seated: dict[int, dict[int, BotQueue]] = {}
        self._turns: deque[BotQueue] = deque()
        self._finished: list[MatchRecord] = []
        self._step_seconds = _FIRST_STEP_SECONDS

    def sandbox_line(self) -> str:
        return self.launcher.sandbox_line

    def try_start(self, bot: Snapshot, most_live: int = MOST_LIVE_BOTS) -> Trial:
        """Start a bot, and leave it ready to play."""
        queue = self.queue(bot)
        self._make_room(most_live - 1)
        try:
            failure, memory = None, queue.connect().group.private_bytes()
        except StartFailure as error:
            failure, memory = error, 0
        return Trial(failure, memory, bytes(queue.take_activity().output))

    def step(
        self,
        specs: Sequence[MatchSpec],
        disqualified: Collection[Snapshot] = (),
        most_live: int = MOST_LIVE_BOTS,
    ) -> Progress:
        """Begin `specs`, and play for a moment. Unfinished matches wait for the next step.

        A step ends early when there is room for more matches, and after any time-out or crash,
        so that the caller can disqualify a bot at once.
        """
        started = time.monotonic()
        for bot in disqualified:
            self.queue(bot).disqualified = True
            self.queue(bot).stop()
        for spec in specs:
            if spec.id not in self.matches:
                self._route(self.begin(spec))
        room_at = len(self.matches) * 7 // 8
        while self._turns:
            queue = self._turns.popleft()
            self._serve(queue, most_live)
            # Most plays and passes leave the same bot cards to place. Asking now, and not a lap
            # later, finishes matches sooner and so makes the other bots' batches larger.
            if queue.has_work and not queue.activity.broke:
                self._turns.remove(queue)
                self._serve(queue, most_live)
            out_of_time = time.monotonic() - started > self._step_seconds
            if out_of_time or queue.activity.broke or len(self.matches) <= room_at:
                break

        # Early steps are short, so that the caller soon learns how quick the bots are.
        self._step_seconds = min(1.3 * self._step_seconds, _LONGEST_STEP_SECONDS)
        finished, self._finished = self._finished, []
        return Progress(
            [(record, record.digest()) for record in finished],
            set(self.matches),
            {bot: queue.take_activity() for bot, queue in self._queues.items() if queue.has_news},
        )

    def begin(self, spec: MatchSpec) -> Match:
        match = self.matches[spec.id] = Match(spec, self.launcher.limits.move_time)
        self._seated[match.id] = {
            seat: self.queue(bot) for seat, bot in enumerate(spec.lineup) if bot
        }
        for queue in self._seated[match.id].values():
            queue.seats_in_flight += 1
        return match

    def finish(self, match: Match) -> MatchRecord:
        del self.matches[match.id]
        for seat, queue in self._seated.pop(match.id).items():
            queue.leave(match, seat)
        return match.record(sandboxed=self.launcher.bubblewrap is not None)

    def queue(self, bot: Snapshot) -> BotQueue:
        if bot not in self._queues:
            self._queues[bot] = BotQueue(bot, self.launcher)
        return self._queues[bot]

    def _serve(self, queue: BotQueue, most_live: int) -> None:
        started = time.perf_counter()
        if not queue.connection:
            self._make_room(most_live - 1)
        settled = queue.serve()
        if queue.has_work:
            self._turns.append(queue)
        for match in settled:
            self._route(match)
        queue.activity.decisions += len(settled)
        queue.activity.seconds += time.perf_counter() - max(started, queue.connected_at)

    def _route(self, match: Match) -> None:
        """Take a match to the bot that must decide next, or to its end."""
        seat = match.advance()
        if seat is None:
            self._finished.append(self.finish(match))
            return
        queue = self._seated[match.id][seat]
        if not queue.has_work:
            self._turns.append(queue)
        queue.waiting.append(match)

    def _make_room(self, most_live: int) -> None:
        """Stop the bots that have been idle longest. One with a match in flight keeps its state."""
        live = [queue for queue in self._queues.values() if queue.connection]
        idle = [queue for queue in live if not queue.seats_in_flight]
        idle.sort(key=lambda queue: queue.last_used)
        for queue in idle[: max(0, len(live) - most_live)]:
            queue.stop()

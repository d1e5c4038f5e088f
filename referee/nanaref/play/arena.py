"""The match loop: many matches in flight on one core, and one bot awake at a time."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from nanaref.bots.launcher import Launcher, StartFailure
from nanaref.bots.limits import Limits
from nanaref.bots.snapshot import Snapshot
from nanaref.bots.workspace import Workspace
from nanaref.play.lane import Activity, Lane
from nanaref.play.match import Fixture, Match
from nanaref.results.record import MatchRecord

MOST_LIVE_BOTS = 64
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


class Arena:
    """Each arena has its own process of each bot, so a match stays with one process."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.launcher = Launcher(limits, workspace)
        self.matches: dict[int, Match] = {}
        self._lanes: dict[Snapshot, Lane] = {}
        self._seated: dict[int, dict[int, Lane]] = {}
        self._turns: deque[Lane] = deque()
        self._finished: list[MatchRecord] = []
        self._step_seconds = _FIRST_STEP_SECONDS

    def sandbox_line(self) -> str:
        return self.launcher.sandbox_line

    def try_start(self, bot: Snapshot, most_live: int = MOST_LIVE_BOTS) -> Trial:
        """Start a bot, and leave it ready to play."""
        lane = self.lane(bot)
        self._make_room(most_live - 1)
        try:
            failure, memory = None, lane.connect().group.private_bytes()
        except StartFailure as error:
            failure, memory = error, 0
        return Trial(failure, memory, bytes(lane.take_activity().output))

    def step(
        self,
        fixtures: Sequence[Fixture],
        disqualified: Collection[Snapshot] = (),
        most_live: int = MOST_LIVE_BOTS,
    ) -> Progress:
        """Begin `fixtures`, and play for a moment. Unfinished matches wait for the next step.

        A step ends early when there is room for more matches, and after any time-out or crash,
        so that the caller can disqualify a bot at once.
        """
        started = time.monotonic()
        for bot in disqualified:
            self.lane(bot).disqualified = True
            self.lane(bot).stop()
        for fixture in fixtures:
            if fixture.id not in self.matches:
                self._route(self.begin(fixture))
        room_at = len(self.matches) * 7 // 8
        while self._turns:
            lane = self._turns.popleft()
            self._serve(lane, most_live)
            # Most plays and passes leave the same bot cards to place. Asking now, and not a lap
            # later, finishes matches sooner and so makes the other bots' batches larger.
            if lane.has_work and not lane.activity.broke:
                self._turns.remove(lane)
                self._serve(lane, most_live)
            out_of_time = time.monotonic() - started > self._step_seconds
            if out_of_time or lane.activity.broke or len(self.matches) <= room_at:
                break

        # Early steps are short, so that the caller soon learns how quick the bots are.
        self._step_seconds = min(1.3 * self._step_seconds, _LONGEST_STEP_SECONDS)
        finished, self._finished = self._finished, []
        return Progress(
            [(record, record.digest()) for record in finished],
            set(self.matches),
            {bot: lane.take_activity() for bot, lane in self._lanes.items() if lane.has_news},
        )

    def begin(self, fixture: Fixture) -> Match:
        match = self.matches[fixture.id] = Match(fixture, self.launcher.limits.move_time)
        self._seated[match.id] = {
            seat: self.lane(bot) for seat, bot in enumerate(fixture.lineup) if bot
        }
        for lane in self._seated[match.id].values():
            lane.seats_in_flight += 1
        return match

    def finish(self, match: Match) -> MatchRecord:
        del self.matches[match.id]
        for seat, lane in self._seated.pop(match.id).items():
            lane.leave(match, seat)
        return match.record(sandboxed=self.launcher.bubblewrap is not None)

    def lane(self, bot: Snapshot) -> Lane:
        if bot not in self._lanes:
            self._lanes[bot] = Lane(bot, self.launcher)
        return self._lanes[bot]

    def _serve(self, lane: Lane, most_live: int) -> None:
        started = time.perf_counter()
        if not lane.connection:
            self._make_room(most_live - 1)
        settled = lane.serve()
        if lane.has_work:
            self._turns.append(lane)
        for match in settled:
            self._route(match)
        lane.activity.decisions += len(settled)
        lane.activity.seconds += time.perf_counter() - max(started, lane.connected_at)

    def _route(self, match: Match) -> None:
        """Take a match to the bot that must decide next, or to its end."""
        seat = match.advance()
        if seat is None:
            self._finished.append(self.finish(match))
            return
        lane = self._seated[match.id][seat]
        if not lane.has_work:
            self._turns.append(lane)
        lane.waiting.append(match)

    def _make_room(self, most_live: int) -> None:
        """Stop the bots that have been idle longest. One with a match in flight keeps its state."""
        live = [lane for lane in self._lanes.values() if lane.connection]
        idle = [lane for lane in live if not lane.seats_in_flight]
        idle.sort(key=lambda lane: lane.last_used)
        for lane in idle[: max(0, len(live) - most_live)]:
            lane.stop()

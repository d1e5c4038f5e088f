"""Keeping every worker supplied with as many matches as it can finish in a few seconds."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from nanaref.entries.snapshot import Snapshot
from nanaref.match.loop import MatchLoop, Progress, Trial
from nanaref.match.state import MatchSpec
from nanaref.pool.load import MOST_IN_FLIGHT, Load, Speed
from nanaref.pool.local import Crew
from nanaref.pool.machine import live_bots_that_fit
from nanaref.pool.queue import MatchQueue
from nanaref.pool.trials import StartTrials
from nanaref.pool.worker import Worker, WorkerLost
from nanaref.process.launcher import StartFailure
from nanaref.results.record import MatchRecord
from nanaref.tournament.disqualification import Conduct

T = TypeVar("T")

_FIRST_FEW = 40
_CAUTION = 1.4  # the last matches of a run go in smaller batches, so more slowly than measured


class _Errands(Generic[T]):
    """One call at a time to each worker, all workers at once."""

    def __init__(self, crew: Crew) -> None:
        self.busy: set[Worker] = set()
        self._crew = crew
        self._replies: SimpleQueue[tuple[Worker, T | Exception]] = SimpleQueue()

    def idle(self) -> list[Worker]:
        return [worker for worker in self._crew.workers() if worker not in self.busy]

    def send(self, worker: Worker, bots: Iterable[Snapshot], call: Callable[[], T]) -> None:
        def run() -> None:
            try:
                worker.supply(bots)
                self._replies.put((worker, call()))
            except Exception as error:
                self._replies.put((worker, error))

        self.busy.add(worker)
        threading.Thread(target=run, daemon=True).start()

    def replies(self) -> Iterator[tuple[Worker, T | None]]:
        """Those that come within a moment. A lost worker's is None."""
        try:
            waiting = [self._replies.get(timeout=0.25)]
        except Empty:
            return
        waiting += [self._replies.get() for _ in range(self._replies.qsize())]
        for worker, reply in waiting:
            self.busy.remove(worker)
            if isinstance(reply, WorkerLost):
                self._crew.dismiss(worker)
                yield worker, None
            elif isinstance(reply, Exception):
                raise reply
            else:
                yield worker, reply


class Dispatcher:
    """Runs matches on a crew, and disqualifies bots by what all the workers see."""

    def __init__(self, crew: Crew, note: Callable[[str], None]) -> None:
        self.conduct: dict[Snapshot, Conduct] = defaultdict(Conduct)
        self.disqualified: dict[Snapshot, str] = {}
        self.output: dict[Snapshot, bytearray] = defaultdict(bytearray)
        """What bots have printed. The caller may empty it."""
        self.unblamed: list[tuple[Snapshot, str]] = []
        """Failed batches that cost no match, and why they failed. The caller may empty it."""
        self.decisions = 0
        """How many have been made, in finished matches or not."""
        self._crew, self._note = crew, note
        self._failed_at_end: set[Snapshot] = set()
        self._trials = StartTrials(note)
        self._footprints: list[int] = []
        self._speeds: dict[Snapshot, Speed] = defaultdict(Speed)

    def try_start(self, bots: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, StartFailure | None]]:
        """Start each bot once, and tell how that went as soon as it is known."""
        errands: _Errands[Trial] = _Errands(self._crew)
        waiting = list(reversed(bots))
        starting: dict[Worker, Snapshot] = {}
        while waiting or starting:
            for worker in errands.idle()[: len(waiting)]:
                bot = starting[worker] = waiting.pop()
                errands.send(
                    worker, [bot], partial(worker.call, MatchLoop.try_start, bot, self.most_live)
                )
            for worker, trial in errands.replies():
                bot = starting.pop(worker)
                if trial is None:
                    waiting.append(bot)
                    continue
                self._trials.record(worker, bot, trial.failure)
                self._footprints.append(trial.private_bytes)
                self.output[bot] += trial.output
                yield bot, trial.failure

    def play(
        self, queue: MatchQueue, deadline: float = math.inf
    ) -> Iterator[list[tuple[MatchRecord, bytes]]]:
        """Yield matches and their digests as they finish, several times a second.

        After the first, no match is begun that is not expected to end by `deadline`, a
        `time.monotonic()`.
        """
        errands: _Errands[Progress] = _Errands(self._crew)
        loads: dict[Worker, Load] = defaultdict(Load)
        finished: list[tuple[MatchRecord, bytes]] = []
        has_begun = False
        while True:
            idle = errands.idle()
            workers = [*idle, *errands.busy]
            for worker in idle:
                time_left = deadline - time.monotonic() if has_begun else math.inf
                fresh = self._top_up(worker, loads, queue, workers, time_left)
                if loads[worker].specs:
                    has_begun = True
                    step = partial(self._step, worker, fresh, set(self.disqualified))
                    errands.send(worker, list(loads[worker].seats), step)
            yield finished  # only now, so that the workers play while the caller stores
            if idle and not errands.busy:
                return
            finished = []
            for worker, progress in errands.replies():
                finished += self._absorb(progress or Progress(), loads[worker], queue)

    @property
    def grounds_in_flight(self) -> bool:
        """Whether a match that counted towards a disqualification has yet to finish."""
        return any(self.conduct[bot].broken_in_flight for bot in self.disqualified)

    @property
    def most_live(self) -> int:
        """How many bots a worker may keep running."""
        mean = sum(self._footprints) / max(1, len(self._footprints))
        return live_bots_that_fit(self._crew.memory_per_worker, mean)

    def _step(
        self, worker: Worker, fresh: list[MatchSpec], disqualified: set[Snapshot]
    ) -> Progress:
        """Runs on the worker's own thread. A spec that is left out goes back to the queue."""
        if not self._crew.is_one_machine:
            bots = dict.fromkeys(b for f in fresh for b in f.bots if b not in disqualified)
            self._trials.hold(worker, bots, self.most_live)
            fresh = [spec for spec in fresh if not self._trials.missing(worker, spec)]
        return worker.call(MatchLoop.step, fresh, disqualified, self.most_live)

    def _seconds_for(self, bot: Snapshot) -> float:
        return 0.0 if bot in self.disqualified else self._speeds[bot].seconds_per_match

    def _top_up(
        self,
        worker: Worker,
        loads: dict[Worker, Load],
        queue: MatchQueue,
        workers: Sequence[Worker],
        time_left: float,
    ) -> list[MatchSpec]:
        load = loads[worker]
        seconds = sum(self._seconds_for(bot) * seats for bot, seats in load.seats.items())
        most = MOST_IN_FLIGHT
        if queue.may_stop_early:
            most = min(most, _FIRST_FEW + load.finished)
        if queue.count is not None:  # near the end, leave the other workers their share
            unfinished = queue.count + sum(len(each.specs) for each in loads.values())
            most = min(most, math.ceil(unfinished / len(workers)))
        window = load.seconds_allowed
        most_live = self.most_live
        fresh: list[MatchSpec] = []
        for_others: list[MatchSpec] = []
        while len(load.specs) < most and (spec := queue.peek(worker)):
            if self._trials.missing(worker, spec):
                self._trials.check_playable(workers, spec)
                for_others.append(queue.pop(worker))
                if len(for_others) == MOST_IN_FLIGHT:
                    break
                continue
            bots = spec.bots
            seconds += sum(map(self._seconds_for, bots))
            # A bot of unknown speed may take minutes over a match.
            is_sized = all(self._speeds[b].is_known or b in self.disqualified for b in bots)
            is_full = not is_sized or seconds > window or load.bots_with(bots) > most_live
            if seconds * _CAUTION > time_left or (load.specs and is_full):
                break
            fresh.append(queue.pop(worker))
            load.add(spec)
        queue.put_back(for_others)
        return fresh

    def _absorb(
        self, progress: Progress, load: Load, queue: MatchQueue
    ) -> list[tuple[MatchRecord, bytes]]:
        for bot, activity in progress.activity.items():
            self.decisions += activity.decisions
            load.seconds_played += activity.seconds
            self.output[bot] += activity.output
            self.unblamed += [(bot, reason) for reason in activity.unblamed]
            self._speeds[bot].note_activity(activity)
            if activity.failure_at_end and bot not in self._failed_at_end:
                self._failed_at_end.add(bot)
                self._note(
                    f"{bot.name} failed when told of a match's end, which forfeits nothing. "
                    "`nanaref check` shows why."
                )
            conduct = self.conduct[bot]
            conduct.note(activity.begun, activity.broke)
            if conduct.verdict:
                self.disqualified.setdefault(bot, conduct.verdict)
        # A cluster may run a step twice. Only matches that are still owed count.
        finished = [done for done in progress.finished if done[0].id in load.specs]
        load.finished += len(finished)
        for record, _ in finished:
            for bot, timing in zip(load.remove(record.id).bots, record.timings, strict=True):
                self.conduct[bot].forget(record.id)
                self._speeds[bot].note_match(timing.decisions)
        queue.put_back([load.remove(lost) for lost in load.specs.keys() - progress.in_flight])
        return finished

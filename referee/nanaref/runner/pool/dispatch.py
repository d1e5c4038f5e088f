"""Keeping every worker supplied with matches, and gathering what the workers report."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial

from nanaref.entries.snapshot import Snapshot
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.runner.limits import MAX_IN_FLIGHT
from nanaref.runner.match.batch_size import RecentMean
from nanaref.runner.match.loop import MatchLoop, Report, Trial
from nanaref.runner.pool.calls import Calls
from nanaref.runner.pool.load import USUAL_SECONDS, Load, Speed
from nanaref.runner.pool.machine import running_bots_that_fit
from nanaref.runner.pool.queue import MatchQueue
from nanaref.runner.pool.trials import StartTrials
from nanaref.runner.pool.worker import Worker
from nanaref.runner.pool.workers import Workers
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity, FaultMonitor, RunnerUpdate

_FIRST_FEW = 40  # matches in flight, when their results may make the rest needless
_CAUTION = 1.4  # the last matches of a run go in smaller batches, so more slowly than measured
_FIRST_MOVES = 0.04  # of a match
_BUSY_SHARE = 0.3
_MIN_SHARE_LEFT = 0.01
_BUSY_MEMORY = 10  # in seconds of calls
_BUSY_EVIDENCE = 2  # likewise


class _BusyMachine:
    """Measures how much of the bots' cores other programs take, and says so once if it is much."""

    def __init__(self, note: OnNote) -> None:
        self._note = note
        self._waiting = RecentMean(memory=_BUSY_MEMORY)
        self._has_said = False

    @property
    def slowdown(self) -> float:
        return 1 / max(_MIN_SHARE_LEFT, 1 - self._waiting.value)

    def count(self, activity: Activity) -> None:
        self._waiting.add(activity.contention_seconds, activity.call_seconds)
        share = self._waiting.value
        if share > _BUSY_SHARE and self._waiting.items > _BUSY_EVIDENCE and not self._has_said:
            self._has_said = True
            self._note(
                f"This machine is busy: other programs kept bots waiting for {share:.0%} of their "
                "time. That is not charged to them, but the run takes longer."
            )


class Dispatcher:
    def __init__(self, workers: Workers, note: OnNote) -> None:
        self._workers = workers
        self._note = note
        self._busy = _BusyMachine(note)
        self._failed_at_end: set[Snapshot] = set()
        self._trials = StartTrials(note)
        self._footprints: dict[Snapshot, int] = {}
        self._speeds: dict[Snapshot, Speed] = defaultdict(Speed)

    @property
    def max_running(self) -> int:
        """How many bots a worker may keep running."""
        mean = sum(self._footprints.values()) / max(1, len(self._footprints))
        return running_bots_that_fit(self._workers.memory_per_worker, mean)

    def seconds_per_match(self, bot: Snapshot) -> float:
        speed = self._speeds.get(bot)
        return speed.seconds_per_match if speed and speed.is_known else math.inf

    def copy_speed(self, known: Snapshot, variant: Snapshot) -> None:
        self._speeds[variant] = copy.deepcopy(self._speeds[known])

    def forget(self, bot: Snapshot) -> None:
        self._speeds.pop(bot, None)
        self._footprints.pop(bot, None)
        self._failed_at_end.discard(bot)
        self._trials.forget_bot(bot)

    def try_start(self, bots: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Trial]]:
        """Start each bot once, and tell how that went as soon as it is known."""
        calls: Calls[Trial] = Calls(self._workers)
        waiting = list(reversed(bots))
        starting: dict[Worker, Snapshot] = {}
        while waiting or starting:
            for worker in calls.idle()[: len(waiting)]:
                bot = waiting.pop()
                starting[worker] = bot
                start = partial(worker.call, MatchLoop.try_start, bot, self.max_running)
                calls.send(worker, [bot], start)
            for worker, trial in calls.replies():
                bot = starting.pop(worker)
                if trial is None:
                    self._trials.forget_worker(worker)
                    waiting.append(bot)
                    continue
                self._trials.record(worker, bot, trial.failure)
                self._footprints[bot] = trial.private_bytes
                if warm := trial.practice_seconds[1:]:
                    practice = Activity(decisions=len(warm), seconds=sum(warm), calls=len(warm))
                    self._speeds[bot].note_activity(practice)
                yield bot, trial

    def play(
        self, queue: MatchQueue, monitor: FaultMonitor, deadline: float = math.inf
    ) -> Iterator[RunnerUpdate]:
        """Play the queue's matches, with news several times a second.

        After the first, no match is begun that is not expected to end by `deadline`, a
        `time.monotonic()`.
        """
        calls: Calls[Report] = Calls(self._workers)
        loads: dict[Worker, Load] = defaultdict(Load)
        update = RunnerUpdate()
        has_begun = False
        while True:
            idle = calls.idle()
            workers = [*idle, *calls.busy]
            disqualified = set(monitor.disqualified)
            for worker in idle:
                load = loads[worker]
                if time.monotonic() >= queue.abandon_at and (ids := _abandon(load, monitor)):
                    calls.send(worker, [], partial(worker.call, MatchLoop.abandon, ids))
                    continue
                most = _max_matches(load, queue, loads, len(workers))
                time_left = deadline - time.monotonic() if has_begun else math.inf
                fresh = self._top_up(worker, load, queue, most, time_left, disqualified)
                if load.specs:
                    has_begun = True
                    step = partial(self._step, worker, fresh, disqualified, queue.count > 0)
                    calls.send(worker, list(load.seats), step)
            update.under_way = _under_way(loads.values())
            queued = queue.count
            yield update  # only now, so that the workers play while the caller stores
            update = RunnerUpdate()
            if idle and not calls.busy:
                if queue.count <= queued:  # or else the caller has just submitted more
                    return
                continue

            for worker, reply in calls.replies():
                report = reply or Report()  # a lost worker has nothing in flight
                update.activity += report.activity.items()
                update.finished += self._absorb(report, loads[worker], queue, monitor)
                if reply is None:
                    self._trials.forget_worker(worker)
                    del loads[worker]

    def _step(
        self, worker: Worker, fresh: list[MatchSpec], disqualified: set[Snapshot], has_more: bool
    ) -> Report:
        """Have a worker play for a moment. This runs on a thread of its own.

        A match whose bots do not start there is left out, and so goes back to the queue.
        """
        if not self._workers.is_one_machine:
            bots = [bot for spec in fresh for bot in spec.bots if bot not in disqualified]
            self._trials.try_new(worker, bots, self.max_running)
            fresh = [spec for spec in fresh if not self._trials.missing(worker, spec)]
        memory = self._workers.memory_per_worker
        return worker.call(MatchLoop.step, fresh, disqualified, self.max_running, has_more, memory)

    def _top_up(
        self,
        worker: Worker,
        load: Load,
        queue: MatchQueue,
        most: int,
        time_left: float,
        disqualified: set[Snapshot],
    ) -> list[MatchSpec]:
        """Move matches from the queue to a worker's load, up to `most` in all. Returns them."""

        @cache
        def seconds_for(bot: Snapshot) -> float:
            return 0.0 if bot in disqualified else self._speeds[bot].seconds_per_match

        @cache
        def is_known(bot: Snapshot) -> bool:
            return bot in disqualified or self._speeds[bot].is_known

        held_up = load.waiting_for_a_start()
        seconds = sum(seconds_for(bot) * seats for bot, seats in load.seats.items())
        seconds -= sum(seconds_for(bot) for spec in held_up for bot in spec.bots)
        longest = USUAL_SECONDS if queue.may_be_cut_short else math.inf
        max_running = self.max_running
        slowdown = self._busy.slowdown
        fresh: list[MatchSpec] = []
        for_later: list[MatchSpec] = []
        while len(load.specs) < most and len(for_later) < MAX_IN_FLIGHT:
            spec = queue.peek(worker)
            if spec is None:
                break
            if self._trials.missing(worker, spec):
                self._trials.check_playable(self._workers.current(), spec)
                for_later.append(queue.pop(worker))
                continue
            if load.would_only_wait(spec):
                if spec.heat:  # it stays in its order, or the worker would start yet more bots
                    break
                for_later.append(queue.pop(worker))
                continue

            bots = spec.bots
            seconds += sum(map(seconds_for, bots))
            playing = len(load.specs) - len(held_up)
            is_too_much = (
                not all(map(is_known, bots))  # such a bot may take minutes over a match
                or seconds > min(longest, load.seconds_allowed(playing + 1, slowdown))
                or load.bots_with(bots) > max_running
            )
            if seconds * _CAUTION > time_left or (playing and is_too_much):
                break
            fresh.append(queue.pop(worker))
            load.add(spec)
        queue.put_back(for_later)
        return fresh

    def _absorb(
        self, report: Report, load: Load, queue: MatchQueue, monitor: FaultMonitor
    ) -> list[tuple[MatchRecord, bytes]]:
        """Bring the load, the speeds and the judge up to date. Returns the finished matches."""
        load.under_way = report.under_way
        load.starting = report.starting
        load.concurrency = report.concurrency
        for bot, activity in report.activity.items():
            self._hear(bot, activity)
            monitor.record_activity(bot, activity)

        # A cluster may run a step twice. Only matches that are still owed count.
        finished = [done for done in report.finished if done[0].id in load.specs]
        if finished:
            self._workers.note_progress()
        load.finished += len(finished)
        for record, _ in finished:
            spec = load.remove(record.id)
            monitor.forget_match(spec)
            for seated, timing in zip(spec.lineup, record.timings, strict=True):
                if seated:
                    self._speeds[seated].note_match(timing.decisions)
        lost = [load.remove(match_id) for match_id in load.specs.keys() - report.in_flight]
        queue.put_back([monitor.withdraw_match(spec) for spec in lost])
        return finished

    def _hear(self, bot: Snapshot, activity: Activity) -> None:
        self._busy.count(activity)
        self._speeds[bot].note_activity(activity)
        if activity.failure_at_end and bot not in self._failed_at_end:
            self._failed_at_end.add(bot)
            self._note(
                f"{bot.name} failed when told of a match's end, which forfeits nothing. "
                "`nanaref check` shows why."
            )


def _max_matches(load: Load, queue: MatchQueue, loads: dict[Worker, Load], workers: int) -> int:
    """How many a worker may have in flight. Near the end, it leaves the others their share."""
    unfinished = queue.count + sum(len(each.specs) for each in loads.values())
    most = min(load.max_matches, math.ceil(unfinished / workers))
    return min(most, _FIRST_FEW + load.finished) if queue.may_stop_early else most


def _under_way(loads: Collection[Load]) -> float:
    """The progress within unfinished matches.

    Their first moves wait for bots to start, so those would give a false pace and count as none.
    """
    under_way = sum(load.under_way for load in loads)
    in_flight = sum(len(load.specs) for load in loads)
    return under_way if under_way > _FIRST_MOVES * in_flight else 0.0


def _abandon(load: Load, monitor: FaultMonitor) -> list[int]:
    """Strike off a worker's matches, but for the grounds of a disqualification. Returns the ids."""
    ids = [spec.id for spec in load.specs.values() if not monitor.withdraw_match(spec).retried]
    for match_id in ids:
        monitor.forget_match(load.remove(match_id))
    return ids

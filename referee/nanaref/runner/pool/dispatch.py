"""Keeping every worker supplied with as many matches as it can finish in a few seconds."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from nanaref.entries.snapshot import Snapshot
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.runner.limits import MOST_IN_FLIGHT
from nanaref.runner.match.batch_size import RecentMean
from nanaref.runner.match.loop import MatchLoop, Report, Trial
from nanaref.runner.news import Activity, Judge, News
from nanaref.runner.pool.calls import Calls
from nanaref.runner.pool.load import Load, Speed
from nanaref.runner.pool.machine import live_bots_that_fit
from nanaref.runner.pool.queue import MatchQueue
from nanaref.runner.pool.trials import StartTrials
from nanaref.runner.pool.worker import Worker
from nanaref.runner.pool.workers import Workers
from nanaref.runner.spec import MatchSpec

_FIRST_FEW = 40
_BUSY_SHARE, _BUSY_WINDOW = 0.3, 10  # of about this many seconds of calls
_CAUTION = 1.4  # the last matches of a run go in smaller batches, so more slowly than measured


class _BusyMachine:
    """Says so, once, when other programs take much of the bots' cores."""

    def __init__(self, note: OnNote) -> None:
        self._note = note
        self._waiting = RecentMean(memory=_BUSY_WINDOW)
        self._has_said = False

    def count(self, activity: Activity) -> None:
        self._waiting.add(activity.kept_waiting, activity.call_seconds)
        share = self._waiting.value
        if share > _BUSY_SHARE and self._waiting.items > _BUSY_WINDOW / 5 and not self._has_said:
            self._has_said = True
            self._note(
                f"This machine is busy: other programs kept bots waiting for {share:.0%} of their "
                "time. That is not charged to them, but the run takes longer."
            )


class Dispatcher:
    def __init__(self, workers: Workers, note: OnNote) -> None:
        self._workers, self._note = workers, note
        self._busy = _BusyMachine(note)
        self._failed_at_end: set[Snapshot] = set()
        self._trials = StartTrials(note)
        self._footprints: dict[Snapshot, int] = {}
        self._speeds: dict[Snapshot, Speed] = defaultdict(Speed)

    def try_start(self, bots: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Trial]]:
        """Start each bot once, and tell how that went as soon as it is known."""
        calls: Calls[Trial] = Calls(self._workers)
        waiting = list(reversed(bots))
        starting: dict[Worker, Snapshot] = {}
        while waiting or starting:
            for worker in calls.idle()[: len(waiting)]:
                bot = starting[worker] = waiting.pop()
                calls.send(
                    worker, [bot], partial(worker.call, MatchLoop.try_start, bot, self.most_live)
                )
            for worker, trial in calls.replies():
                bot = starting.pop(worker)
                if trial is None:
                    self._trials.forget_worker(worker)
                    waiting.append(bot)
                    continue
                self._trials.record(worker, bot, trial.failure)
                if warm := trial.practice_seconds[1:]:
                    self._speeds[bot].note_activity(Activity(len(warm), sum(warm), len(warm)))
                self._footprints[bot] = trial.private_bytes
                yield bot, trial

    def play(self, queue: MatchQueue, judge: Judge, deadline: float = math.inf) -> Iterator[News]:
        """Play the queue's matches, with news several times a second.

        After the first, no match is begun that is not expected to end by `deadline`, a
        `time.monotonic()`.
        """
        calls: Calls[Report] = Calls(self._workers)
        loads: dict[Worker, Load] = defaultdict(Load)
        news = News()
        has_begun = False
        while True:
            idle = calls.idle()
            workers = [*idle, *calls.busy]
            disqualified = set(judge.disqualified)
            for worker in idle:
                time_left = deadline - time.monotonic() if has_begun else math.inf
                fresh = self._top_up(worker, loads, queue, workers, time_left, disqualified)
                load = loads[worker]
                if time.monotonic() >= queue.abandon_at and (ids := _abandon(load, judge)):
                    calls.send(worker, [], partial(worker.call, MatchLoop.abandon, ids))
                elif load.specs:
                    has_begun = True
                    step = partial(self._step, worker, fresh, disqualified, queue.count != 0)
                    calls.send(worker, list(load.seats), step)
            yield news  # only now, so that the workers play while the caller stores
            if idle and not calls.busy:
                return
            news = News()
            for worker, reply in calls.replies():
                report = reply or Report()
                if report.finished:
                    self._workers.note_progress()
                news.activity += report.activity.items()
                news.finished += self._absorb(report, loads[worker], queue, judge)
                if reply is None:
                    self._trials.forget_worker(worker)
                    del loads[worker]

    def seconds_per_match(self, bot: Snapshot) -> float:
        speed = self._speeds.get(bot)
        return speed.seconds_per_match if speed and speed.is_known else math.inf

    def forget(self, bot: Snapshot) -> None:
        self._speeds.pop(bot, None)
        self._footprints.pop(bot, None)
        self._failed_at_end.discard(bot)
        self._trials.forget_bot(bot)

    def expect_the_speed_of(self, known: Snapshot, variant: Snapshot) -> None:
        self._speeds[variant] = copy.deepcopy(self._speeds[known])

    @property
    def most_live(self) -> int:
        """How many bots a worker may keep running."""
        mean = sum(self._footprints.values()) / max(1, len(self._footprints))
        return live_bots_that_fit(self._workers.memory_per_worker, mean)

    def _step(
        self, worker: Worker, fresh: list[MatchSpec], disqualified: set[Snapshot], has_more: bool
    ) -> Report:
        """Runs on the worker's own thread. A spec that is left out goes back to the queue."""
        if not self._workers.is_one_machine:
            bots = dict.fromkeys(b for f in fresh for b in f.bots if b not in disqualified)
            self._trials.try_new(worker, bots, self.most_live)
            fresh = [spec for spec in fresh if not self._trials.missing(worker, spec)]
        return worker.call(MatchLoop.step, fresh, disqualified, self.most_live, has_more)

    def _top_up(
        self,
        worker: Worker,
        loads: dict[Worker, Load],
        queue: MatchQueue,
        workers: Sequence[Worker],
        time_left: float,
        disqualified: set[Snapshot],
    ) -> list[MatchSpec]:
        def seconds_for(bot: Snapshot) -> float:
            return 0.0 if bot in disqualified else self._speeds[bot].seconds_per_match

        load = loads[worker]
        seconds = sum(seconds_for(bot) * seats for bot, seats in load.seats.items())
        held_up = [spec for spec in load.specs.values() if load.waits_for_a_start(spec)]
        seconds -= sum(seconds_for(bot) for spec in held_up for bot in spec.bots)
        most = load.most_matches
        if queue.may_stop_early:
            most = min(most, _FIRST_FEW + load.finished)
        if queue.count is not None:  # near the end, leave the other workers their share
            unfinished = queue.count + sum(len(each.specs) for each in loads.values())
            most = min(most, math.ceil(unfinished / len(workers)))
        window = load.seconds_allowed
        most_live = self.most_live
        fresh: list[MatchSpec] = []
        for_later: list[MatchSpec] = []
        while len(load.specs) < most and (spec := queue.peek(worker)):
            if is_unplayable := self._trials.missing(worker, spec):
                self._trials.check_playable(workers, spec)
            # A heat stays in its order, or a worker would have to start yet more bots.
            if is_unplayable or (load.specs and not spec.heat and load.waits_for_a_start(spec)):
                for_later.append(queue.pop(worker))
                if len(for_later) == MOST_IN_FLIGHT:
                    break
                continue
            bots = spec.bots
            seconds += sum(map(seconds_for, bots))
            # A bot of unknown speed may take minutes over a match.
            is_sized = all(self._speeds[b].is_known or b in disqualified for b in bots)
            is_full = not is_sized or seconds > window or load.bots_with(bots) > most_live
            if load.specs and load.waits_for_a_start(spec):
                break
            if seconds * _CAUTION > time_left or (len(load.specs) > len(held_up) and is_full):
                break
            fresh.append(queue.pop(worker))
            load.add(spec)
        queue.put_back(for_later)
        return fresh

    def _absorb(
        self, report: Report, load: Load, queue: MatchQueue, judge: Judge
    ) -> list[tuple[MatchRecord, bytes]]:
        load.starting = report.starting
        for bot, activity in report.activity.items():
            self._busy.count(activity)
            load.seconds_played += activity.seconds
            self._speeds[bot].note_activity(activity)
            if activity.failure_at_end and bot not in self._failed_at_end:
                self._failed_at_end.add(bot)
                self._note(
                    f"{bot.name} failed when told of a match's end, which forfeits nothing. "
                    "`nanaref check` shows why."
                )
            judge.hear(bot, activity)
        # A cluster may run a step twice. Only matches that are still owed count.
        finished = [done for done in report.finished if done[0].id in load.specs]
        load.finished += len(finished)
        for record, _ in finished:
            spec = load.remove(record.id)
            judge.close_match(spec)
            for seated, timing in zip(spec.lineup, record.timings, strict=True):
                if seated:
                    self._speeds[seated].note_match(timing.decisions)
        lost = [load.remove(id_) for id_ in load.specs.keys() - report.in_flight]
        queue.put_back(map(judge.lose_match, lost))
        return finished


def _abandon(load: Load, judge: Judge) -> list[int]:
    """Strike off a worker's matches, but for the grounds of a disqualification. Returns the ids."""
    ids = [spec.id for spec in load.specs.values() if not judge.lose_match(spec).retried]
    for match_id in ids:
        judge.close_match(load.remove(match_id))
    return ids

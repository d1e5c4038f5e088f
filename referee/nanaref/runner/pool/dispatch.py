"""Keeping every worker supplied with matches, and gathering what the workers report."""

import contextlib
import copy
import dataclasses
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from nanaref.entries.snapshot import Snapshot
from nanaref.progress import OnNote
from nanaref.runner.limits import MAX_IN_FLIGHT, Resources
from nanaref.runner.match.loop import MatchLoop, Report, Trial
from nanaref.runner.pool import policy
from nanaref.runner.pool.admission import Admission
from nanaref.runner.pool.busy import BusyMachine
from nanaref.runner.pool.calls import Calls
from nanaref.runner.pool.load import BotCosts, Load
from nanaref.runner.pool.queue import MatchQueue, Obstacle
from nanaref.runner.pool.trials import StartTrials
from nanaref.runner.pool.worker import Worker, WorkerLost
from nanaref.runner.pool.workers import Machine, Workers
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import FaultMonitor, RunnerUpdate


class Dispatcher:
    def __init__(self, workers: Workers, note: OnNote) -> None:
        self.queue = MatchQueue()
        self.costs: dict[Snapshot, BotCosts] = {}
        self._workers = workers
        self._note = note
        self._busy = BusyMachine(note)
        self._failed_at_end: set[Snapshot] = set()
        self._trials = StartTrials(note)
        self._started: dict[Snapshot, Trial] = {}
        self._steps: Calls[tuple[Report, list[MatchSpec]]] = Calls(workers)
        self._loads: dict[Worker, Load] = defaultdict(Load)
        """Each worker that is in use, and so is a copy of the field."""
        self._lost: list[MatchSpec] = []
        self._abandoned: list[MatchSpec] = []

    def bots_at_once(self) -> int:
        """How many of the bots every machine can keep running."""
        footprints = [costs.footprint for costs in self.costs.values()]
        memory = min(machine.memory for machine in self._workers.machines())
        return policy.bots_that_fit(footprints, memory)

    def seconds_to_play(
        self, seats: Mapping[Snapshot, float], matches: int, move_time: float = math.inf
    ) -> float:
        """About how long these matches would take, if no move took over `move_time`."""
        slowest = 0.0
        for machine, share in self._shares():
            work = self._work(seats, share, move_time)
            given = (work, share * matches, len(machine.workers))
            copies = policy.best_copies(*given, machine.memory, self._running_on(machine))
            slowest = max(
                slowest, policy.seconds_to_play(*given, copies, self._running_on(machine))
            )
        return slowest

    def add_variant(self, known: Snapshot, variant: Snapshot) -> None:
        self.costs[variant] = copy.deepcopy(self.costs[known])

    def remove_bot(self, bot: Snapshot) -> None:
        """End and forget a bot, and drop its matches, those in flight too."""
        self._steps.wait_for_all()
        self.queue.remove_bot(bot)
        for worker, load in self._loads.items():
            with contextlib.suppress(WorkerLost):
                worker.call(MatchLoop.retire, [bot])
            ids = [spec.id for spec in load.specs.values() if bot in spec.bots]
            self._abandoned += map(load.remove, ids)
        self._abandoned += [spec for spec in self._lost if bot in spec.bots]
        self._lost = [spec for spec in self._lost if bot not in spec.bots]
        self.costs.pop(bot, None)
        self._started.pop(bot, None)
        self._failed_at_end.discard(bot)
        self._trials.forget_bot(bot)

    def try_start(self, bots: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Trial]]:
        """Start each bot once, and tell how that went as soon as it is known.

        One that has started before may be in the middle of its matches, and is left alone.
        """
        yield from [(bot, self._started[bot]) for bot in bots if bot in self._started]
        self._steps.wait_for_all()
        calls: Calls[dict[Snapshot, Trial]] = Calls(self._workers)
        waiting = [bot for bot in bots if bot not in self._started]
        starting: dict[Worker, set[Snapshot]] = defaultdict(set)
        while waiting or any(starting.values()):
            machines = self._workers.machines()
            for left, machine in zip(range(len(machines), 0, -1), machines, strict=True):
                worker = machine.workers[0]
                if worker in calls.busy:
                    continue
                share = math.ceil(len(waiting) / left)
                fresh, waiting = waiting[:share], waiting[share:]
                starting[worker].update(fresh)
                if starting[worker]:
                    playing = [each for each in machine.workers[1:] if self._has_matches(each)]
                    resources = _divide(machine, [worker, *playing])[worker]
                    self._loads.setdefault(worker, Load())
                    start = partial(worker.call, MatchLoop.try_start, fresh, resources)
                    calls.send(worker, fresh, start)
            for worker, trials in calls.replies():
                if trials is None:
                    waiting += starting.pop(worker)
                    self._lose(worker)
                for bot, trial in (trials or {}).items():
                    starting[worker].discard(bot)
                    self._trials.record(worker, bot, trial.failure)
                    self.costs.setdefault(bot, BotCosts()).note_trial(trial)
                    if not trial.failure:
                        self._started[bot] = dataclasses.replace(trial, output=b"")
                    yield bot, trial

    def play(
        self, monitor: FaultMonitor, deadline: float = math.inf, seconds_to_risk: float = math.inf
    ) -> Iterator[RunnerUpdate]:
        """Play the queue's matches, with an update several times a second.

        After the first, no match is begun that is not expected to end by `deadline`, a
        `time.monotonic()`. While over `seconds_to_risk` of play is queued, matches begin in order
        and a few at a time, so that an early stop wastes little. That is slower.
        """
        update, finished, copies, has_begun = RunnerUpdate(), 0, 1, False
        while True:
            self._settle_losses(monitor)
            disqualified = set(monitor.disqualified)
            in_flight = sum(len(load.specs) for load in self._loads.values())
            wanted = self.queue.count
            may_stop_early = (
                seconds_to_risk < math.inf
                and self.seconds_to_play(self.queue.seats(), wanted) > seconds_to_risk
            )
            if may_stop_early:
                at_first = policy.matches_to_risk(self._work(self.queue.seats(), 1), wanted)
                wanted = min(wanted, max(0, at_first + finished - in_flight))
            seconds_left = (deadline - time.monotonic()) / self._busy.slowdown
            for worker, (resources, share) in self._copies(wanted + in_flight).items():
                if worker in self._steps.busy:
                    continue
                load = self._loads[worker]
                admission = Admission(
                    load,
                    resources,
                    self.costs,
                    disqualified,
                    max_matches=min(MAX_IN_FLIGHT, math.ceil(share * (wanted + in_flight))),
                    seconds_left=seconds_left,
                    must_begin_one=not has_begun,
                    keeps_order=may_stop_early or deadline < math.inf,
                )
                fresh = self._top_up(worker, admission)
                if load.specs:
                    has_begun = True
                    step = partial(self._step, worker, fresh, disqualified, resources)
                    self._steps.send(worker, list(load.seats), step)
            copies = max(copies, len(self._steps.busy))
            update.under_way = sum((Counter(x.under_way) for x in self._loads.values()), Counter())
            update.calls_per_bot = policy.calls_per_bot(finished + in_flight + wanted, copies)
            queued = self.queue.count
            yield update  # only now, so that the workers play while the caller stores
            update = RunnerUpdate()
            if not self._steps.busy:
                if self.queue.count <= queued:  # or else the caller has just submitted more
                    self.queue = MatchQueue()
                    return
                continue
            for worker, reply in self._steps.replies():
                if reply is None:
                    self._lose(worker)
                elif worker in self._loads:  # or else it has been lost since it replied
                    self._absorb(worker, *reply, monitor, update)
            finished += len(update.finished)

    def _work(
        self, seats: Mapping[Snapshot, float], share: float, move_time: float = math.inf
    ) -> list[policy.BotWork]:
        """Of every bot, since one that has no seat still takes memory."""
        return [each.work(share * seats.get(bot, 0), move_time) for bot, each in self.costs.items()]

    def _shares(self) -> list[tuple[Machine, float]]:
        """Each machine, with its share of the work."""
        machines = self._workers.machines()
        cores = sum(len(machine.workers) for machine in machines)
        return [(machine, len(machine.workers) / cores) for machine in machines]

    def _running_on(self, machine: Machine) -> int:
        loads = [self._loads[worker] for worker in machine.workers if worker in self._loads]
        return max(1, sum(bool(load.specs or load.seat_limits) for load in loads))

    def _has_matches(self, worker: Worker) -> bool:
        return worker in self._loads and bool(self._loads[worker].specs)

    def _copies(self, matches: int) -> dict[Worker, tuple[Resources, float]]:
        """The workers that are to play, and the most that each may hold of so many matches."""
        seats = Counter(self.queue.seats())
        for load in self._loads.values():
            seats.update(load.seats)
        unfinished = self.queue.count + sum(len(load.specs) for load in self._loads.values())
        copies: dict[Worker, tuple[Resources, float]] = {}
        for machine, share in self._shares():
            work = self._work(seats, share * matches / max(1, unfinished))
            cores, running = len(machine.workers), self._running_on(machine)
            wanted = policy.best_copies(work, share * matches, cores, machine.memory, running)
            if any(bot.address for bot in self.costs):  # there is only one of such a bot
                wanted = 1
            are_open = machine.workers[:wanted] if self.queue.count else []
            playing = [w for w in machine.workers if w in are_open or self._has_matches(w)]
            starting = [w for w in are_open[1:] if self._loads[w].is_starting]
            ahead, behind = policy.shares_of_copies(
                work, share * matches, cores, wanted, wanted - len(starting)
            )
            for worker, own in _divide(machine, playing).items():
                part = behind if worker in starting else ahead if worker in are_open else 0
                copies[worker] = own, share * part
            for worker in machine.workers[policy.copies_that_fit(work, cores, machine.memory) :]:
                if worker in self._loads and worker not in {*playing, *self._steps.busy}:
                    self._close_copy(worker)
        return copies

    def _close_copy(self, worker: Worker) -> None:
        """End the bots of a copy for which the field has grown too large."""
        del self._loads[worker]
        with contextlib.suppress(WorkerLost):
            worker.call(MatchLoop.retire, list(self.costs))

    def _top_up(self, worker: Worker, admission: Admission) -> list[MatchSpec]:
        def obstacle(spec: MatchSpec, priority: int) -> Obstacle:
            if self._workers.is_one_machine or not (missing := self._trials.missing(worker, spec)):
                return admission.obstacle(spec, priority)
            firsts = [machine.workers[0] for machine in self._workers.machines()]
            self._trials.check_playable(firsts, spec)
            return missing[0]

        fresh = []
        for spec, priority in self.queue.take(worker, obstacle):
            admission.add(spec, priority)
            fresh.append(spec)
        return fresh

    def _step(
        self,
        worker: Worker,
        fresh: list[MatchSpec],
        disqualified: set[Snapshot],
        resources: Resources,
    ) -> tuple[Report, list[MatchSpec]]:
        """Have a worker play for a moment. This runs on a thread of its own.

        Also returns the matches that were left out, since their bots do not start there.
        """
        refused = []
        if not self._workers.is_one_machine:
            bots = [bot for spec in fresh for bot in spec.bots if bot not in disqualified]
            self._trials.try_new(worker, bots, resources)
            refused = [spec for spec in fresh if self._trials.missing(worker, spec)]
            fresh = [spec for spec in fresh if not self._trials.missing(worker, spec)]
        return worker.call(MatchLoop.step, fresh, disqualified, resources), refused

    def _absorb(
        self,
        worker: Worker,
        report: Report,
        refused: list[MatchSpec],
        monitor: FaultMonitor,
        update: RunnerUpdate,
    ) -> None:
        """Bring the load, the costs, the monitor and the update up to date."""
        load = self._loads[worker]
        load.under_way, load.seat_limits = report.under_way, report.seat_limits
        for bot in self.costs.keys() & report.footprints:
            self.costs[bot].footprint = report.footprints[bot]
        for bot, activity in report.activity.items():
            if bot not in self.costs:  # it has just been removed
                continue
            # What happened in a match that has been abandoned counts for nothing.
            activity.begun = [match for match in activity.begun if match in load.specs]
            activity.failed = [match for match in activity.failed if match in load.specs]
            self._busy.count(activity)
            self.costs[bot].note_activity(activity)
            monitor.record_activity(bot, activity)
            update.activity.append((bot, activity))
            if activity.failure_at_end and bot not in self._failed_at_end:
                self._failed_at_end.add(bot)
                self._note(
                    f"{bot.name} failed when told of a match's end, which forfeits nothing. "
                    "`nanaref check` shows why."
                )

        # A cluster may run a step twice. Only matches that are still owed count.
        for record, digest in report.finished:
            if record.id in load.specs:
                self._workers.note_progress()
                spec = load.remove(record.id)
                monitor.forget_match(spec)
                update.finished.append((record, digest))
                for seated, timing in zip(spec.lineup, record.timings, strict=True):
                    if seated:
                        self.costs[seated].note_match(timing.decisions)
        self._lost += [load.remove(spec.id) for spec in refused if spec.id in load.specs]

    def _lose(self, worker: Worker) -> None:
        self._trials.forget_worker(worker)
        self._lost += self._loads.pop(worker, Load()).specs.values()

    def _settle_losses(self, monitor: FaultMonitor) -> None:
        """Queue again what a worker could not play. What happened in it counts against no bot."""
        self.queue.put_back([monitor.withdraw_match(spec) for spec in self._lost])
        for spec in self._abandoned:
            monitor.withdraw_match(spec)
            monitor.forget_match(spec)
        self._lost, self._abandoned = [], []


def _divide(machine: Machine, playing: Sequence[Worker]) -> dict[Worker, Resources]:
    """Each keeps its own core, and they share those of the other workers, and the memory."""
    spare = [worker.core for worker in machine.workers if worker not in playing]
    return {
        worker: Resources((worker.core, *spare[at :: len(playing)]), machine.memory / len(playing))
        for at, worker in enumerate(playing)
    }

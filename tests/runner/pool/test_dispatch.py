"""The dispatcher, with workers that only pretend to play."""

import itertools
import math
import time
from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from nanaref import Error
from nanaref.entries.snapshot import Snapshot
from nanaref.progress import ignore
from nanaref.results.record import Timing
from nanaref.runner.limits import Limits
from nanaref.runner.match.loop import MatchLoop, Report, Trial
from nanaref.runner.pool import workers
from nanaref.runner.pool.dispatch import Dispatcher
from nanaref.runner.pool.load import BotCosts
from nanaref.runner.pool.policy import BOT_SECONDS_PER_CALL
from nanaref.runner.pool.queue import FULL, MatchQueue
from nanaref.runner.pool.worker import WorkerLost
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity
from nanaref.tournament.disqualification import Disqualifier
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Rules

DECISIONS = 55


class Pretender:
    """Finishes its oldest match in each step, once it has stopped being given more."""

    seconds_per_seat = 0.001
    steps_to_live = math.inf
    finishes = 1
    footprint = 0
    extra = staticmethod(dict)
    cores = itertools.count()

    def __init__(self, *_):
        self.specs, self.most, self.steps = {}, 0, 0
        self.core, self.resources, self.most_seats = next(self.cores), None, Counter()

    def call(self, function, *arguments):
        if function is MatchLoop.retire:
            self.specs = {n: s for n, s in self.specs.items() if set(s.bots).isdisjoint(*arguments)}
            return None
        if function is MatchLoop.try_start:
            return {bot: self._trial(bot) for bot in arguments[0]}
        self.resources = self.resources or arguments[-1]
        self.steps += 1
        if self.steps > self.steps_to_live:
            raise WorkerLost
        self.specs |= {spec.id: spec for spec in arguments[0]}
        self.most = max(self.most, len(self.specs))
        self.most_seats |= Counter(bot for spec in self.specs.values() for bot in spec.bots)
        over = [] if arguments[0] else list(self.specs)[: self.finishes]
        timings = [Timing(DECISIONS)] * 4
        done = [(SimpleNamespace(id=self.specs.pop(n).id, timings=timings), b"") for n in over]
        return Report(done, **self.extra())

    def _trial(self, bot):
        seconds = self.slow_bots.get(bot.name, self.seconds_per_seat)
        practice = [seconds / DECISIONS + BOT_SECONDS_PER_CALL] * 200 if seconds else []
        return Trial(None, b"", (), self.footprint, 0.15, practice)

    def supply(self, bots):
        pass

    dismiss = close = lambda self: None


@pytest.fixture
def pool(monkeypatch):
    """Makes a dispatcher that has started some bots, its workers, and matches among the bots."""

    def make(bots=4, matches=100, jobs=1, memory=1000, slow_bots=(), **behaviour):
        behaviour["slow_bots"] = dict(slow_bots)
        monkeypatch.setattr(workers, "LocalWorker", type("Worker", (Pretender,), behaviour))
        monkeypatch.setattr(workers, "memory_for_bots", lambda: memory)
        local = workers.LocalWorkers(Limits(), SimpleNamespace(path=None), jobs)
        dispatcher = Dispatcher(local, ignore)
        field = [Snapshot(f"bot{number}", "") for number in range(bots)]
        list(dispatcher.try_start(field))
        lineups = [tuple(field[(4 * n + seat) % bots] for seat in range(4)) for n in range(matches)]
        specs = [MatchSpec(n, Rules(), lineup, Deal(b"", n)) for n, lineup in enumerate(lineups)]
        return dispatcher, local.machines()[0].workers, specs

    return make


def updates_of(dispatcher, specs, monitor=None, **options):
    dispatcher.queue.submit(specs, len(specs))
    return dispatcher.play(monitor or Disqualifier(), **options)


def play(dispatcher, specs, **options):
    updates = updates_of(dispatcher, specs, **options)
    return [record.id for update in updates for record in update.records]


WINDOWS = {  # bots, the seconds of a match, each bot's bytes; the most matches in flight
    "quick bots have all": (4, 0.03, 0, 300),
    "slower ones have 8 s each": (4, 0.3, 0, 106),
    "a core has a minute": (64, 0.7, 0, 86),
    "there is always one": (4, 500.0, 0, 1),
    "bots of unknown speed have one": (4, 0, 0, 1),
    "bots that do not fit in memory wait": (80, 0.001, 50, 5),
}


@pytest.mark.parametrize(("bots", "seconds", "footprint", "most"), WINDOWS.values(), ids=WINDOWS)
def test_how_many_matches_are_in_flight(pool, bots, seconds, footprint, most):
    behaviour = {"seconds_per_seat": seconds / 4, "finishes": 999, "footprint": footprint}
    dispatcher, [worker], specs = pool(bots, 300, **behaviour)
    assert sorted(play(dispatcher, specs)) == list(range(300))
    assert worker.most == most


@pytest.mark.parametrize(("seconds", "most"), [(0.1, 40), (0.001, 96)])
def test_a_run_that_may_stop_early_begins_with_matches_that_cost_little(pool, seconds, most):
    dispatcher, [worker], specs = pool(matches=1000, seconds_per_seat=seconds)
    for update in updates_of(dispatcher, specs, seconds_to_risk=0):
        if update.finished:
            break
    assert worker.most == pytest.approx(most, abs=1)


def test_one_copy_has_all_cores_unless_a_second_gains_and_fits(pool):
    thinkers = {"jobs": 2, "seconds_per_seat": 0.5, "finishes": 999}
    for footprint, cores, most in ((200, [2], [16, 0]), (100, [1, 1], [16, 16])):
        dispatcher, both, specs = pool(matches=64, footprint=footprint, **thinkers)
        play(dispatcher, specs)
        assert [len(each.resources.cores) for each in both if each.resources] == cores
        assert [abs(each.most - wanted) <= 1 for each, wanted in zip(both, most, strict=True)] == [
            True
        ] * 2


def test_past_the_deadline_only_the_first_matches_are_played(pool):
    dispatcher, _, specs = pool(seconds_per_seat=100)
    assert play(dispatcher, specs, deadline=time.monotonic() + 300) == [0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_one_match_is_begun_that_cannot_end_by_the_deadline(pool, jobs):
    dispatcher, _, specs = pool(jobs=jobs, seconds_per_seat=1.0)
    assert play(dispatcher, specs, deadline=time.monotonic() + 1) == [0]


def test_a_slow_bot_holds_few_matches_and_keeps_no_others_waiting(pool):
    dispatcher, [worker], specs = pool(8, 200, slow_bots={"bot0": 3.9}, finishes=999)
    assert sorted(play(dispatcher, specs)) == list(range(200))
    assert (worker.most, worker.most_seats[Snapshot("bot0", "")]) == (102, 2)


def test_under_a_deadline_no_match_overtakes_those_of_a_slow_bot(pool):
    dispatcher, _, specs = pool(8, 20, slow_bots={"bot0": 3.9}, finishes=999)
    assert play(dispatcher, specs, deadline=time.monotonic() + 999) == list(range(20))


def test_a_bot_at_its_seat_limit_keeps_no_others_waiting(pool):
    limits = {"seat_limits": {Snapshot("bot0", ""): 5}}
    dispatcher, [worker], specs = pool(8, 200, extra=staticmethod(lambda: limits), finishes=999)
    play(dispatcher, specs[:1])
    assert sorted(play(dispatcher, specs)) == list(range(200))
    assert worker.most == 110


def test_work_of_a_higher_priority_joins_a_worker_that_is_full(pool):
    slow_bots = {f"bot{number}": 100 for number in range(4)}
    dispatcher, [worker], specs = pool(8, 20, slow_bots=slow_bots, finishes=0)
    updates = updates_of(dispatcher, specs[::2])
    next(updates), next(updates)
    dispatcher.queue.submit(specs[1::2], 10, priority=1)
    next(updates), next(updates)
    assert sorted(worker.specs) == [0, *range(1, 20, 2)]


def test_a_higher_priority_is_not_kept_waiting_for_memory_by_a_lower(pool):
    dispatcher, _, specs = pool(8, 2000, footprint=250, seconds_per_seat=1.0)
    updates = updates_of(dispatcher, specs[::2])
    next(updates)
    dispatcher.queue.submit(specs[1:2], 1, priority=1)
    assert [record.id for update in updates for record in update.records].index(1) < 10


def test_a_bot_that_has_started_is_not_tried_again_in_the_middle_of_its_matches(pool):
    dispatcher, [worker], _ = pool()
    worker.call = None
    [(_, trial)] = dispatcher.try_start([Snapshot("bot0", "")])
    assert not trial.failure


@pytest.mark.parametrize("steps_to_live", [0, 1])
def test_a_worker_may_be_lost_while_one_version_replaces_another(pool, steps_to_live):
    dispatcher, [worker], specs = pool(8, 20)
    worker.steps_to_live = steps_to_live
    updates = updates_of(dispatcher, specs)
    next(updates)
    dispatcher._steps.wait_for_all()
    worker.call = Mock(side_effect=WorkerLost)
    list(dispatcher.try_start([Snapshot("bot0", "new")]))
    dispatcher.remove_bot(Snapshot("bot0", ""))
    assert [record.id for update in updates for record in update.records] == list(range(1, 20, 2))


def test_any_number_of_workers_may_be_lost_while_matches_go_on_finishing(pool):
    dispatcher, _, specs = pool(matches=20, steps_to_live=2)
    assert play(dispatcher, specs) == list(range(20))
    assert len(dispatcher._trials._tried) <= 1


def test_it_gives_up_when_workers_are_lost_and_no_match_finishes(pool):
    dispatcher, _, specs = pool(steps_to_live=1)
    with pytest.raises(Error, match="keep being killed"):
        play(dispatcher, specs)


def test_only_a_removed_bots_matches_are_abandoned_and_they_count_for_nothing(pool):
    rival = Snapshot("bot1", "")
    reports = iter([{"activity": {rival: Activity(begun=range(0, 20, 2), failed=range(0, 18, 2))}}])
    behaviour = {"seconds_per_seat": 1.0, "extra": staticmethod(lambda: next(reports, {}))}
    dispatcher, [worker], specs = pool(8, 40, **behaviour)
    monitor, finished = Disqualifier(), []
    for update in updates_of(dispatcher, specs, monitor):
        finished += [record.id for record in update.records]
        if update.activity:
            dispatcher.remove_bot(Snapshot("bot0", ""))
    assert set(finished) - {0} == set(range(1, 40, 2)) and not worker.specs
    monitor.record_activity(rival, Activity(begun=range(50, 70), failed=range(50, 68, 2)))
    assert not monitor.disqualified


def test_a_late_report_of_an_abandoned_match_counts_for_nothing(pool):
    late = {"activity": {Snapshot("bot1", ""): Activity(begun=range(50, 60), failed=range(50, 60))}}
    dispatcher, _, specs = pool(matches=1, extra=staticmethod(lambda: late))
    monitor = Disqualifier()
    list(updates_of(dispatcher, specs, monitor))
    assert not monitor.disqualified


def test_nothing_is_kept_of_a_bot_that_is_forgotten(pool):
    bot = Snapshot("bot0", "")
    report = {"activity": {bot: Activity(failure_at_end="it failed")}}
    dispatcher, _, specs = pool(matches=2, extra=staticmethod(lambda: report))
    play(dispatcher, specs)
    assert "bot0" in repr([vars(dispatcher), vars(dispatcher._trials)])
    dispatcher.remove_bot(bot)
    assert "bot0" not in repr([vars(dispatcher), vars(dispatcher._trials)])


def test_a_time_out_is_a_cost_of_its_match_and_not_of_every_decision():
    speed = BotCosts()
    speed.note_activity(Activity(decisions=10, seconds_lost=10.0, calls=10, begun=range(10)))
    assert speed.seconds_per_match == pytest.approx(1.0)


def test_a_heat_goes_to_one_worker_until_no_other_is_left():
    specs = [MatchSpec(n, Rules(), (), Deal(b"", n), heat=1 + n // 3) for n in range(6)]
    queue, taken = MatchQueue(), []
    queue.submit(specs, len(specs))
    for worker in "abaaab":
        one = iter([None])
        taken += [spec.id for spec, _ in queue.take(worker, lambda *_, one=one: next(one, FULL))]
    assert taken == [0, 3, 1, 2, 4, 5] and queue.count == 0

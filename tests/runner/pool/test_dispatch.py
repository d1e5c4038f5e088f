"""The dispatcher, with workers that only pretend to play."""

import math
import time
from types import SimpleNamespace

import pytest

from nanaref import Error
from nanaref.entries.snapshot import Snapshot
from nanaref.progress import ignore
from nanaref.results.record import Timing
from nanaref.runner.limits import Limits
from nanaref.runner.match.loop import MatchLoop, Report, Trial
from nanaref.runner.pool import workers
from nanaref.runner.pool.dispatch import Dispatcher
from nanaref.runner.pool.load import Speed
from nanaref.runner.pool.queue import MatchQueue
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
    extra = staticmethod(dict)

    def __init__(self, *_):
        self.specs, self.most, self.steps = {}, 0, 0

    def call(self, function, *arguments):
        if function is MatchLoop.try_start:
            # The dispatcher takes a millisecond of each call to be the wire's.
            each = self.seconds_per_seat and self.seconds_per_seat / DECISIONS
            return Trial(
                None, b"", practice_seconds=[min(8 * each, each + 0.00098)] * 4 if each else []
            )
        if function is MatchLoop.abandon:
            self.specs = {id_: spec for id_, spec in self.specs.items() if id_ not in arguments[0]}
            return Report(in_flight=set(self.specs))
        self.steps += 1
        if self.steps > self.steps_to_live:
            raise WorkerLost
        self.specs |= {spec.id: spec for spec in arguments[0]}
        self.most = max(self.most, len(self.specs))
        over = [] if arguments[0] else list(self.specs)[: self.finishes]
        timings = [Timing(DECISIONS)] * 4
        done = [(SimpleNamespace(id=self.specs.pop(n).id, timings=timings), b"") for n in over]
        return Report(done, set(self.specs), **self.extra())

    def supply(self, bots):
        pass

    dismiss = close = lambda self: None


def queue_of(specs, may_stop_early=False, may_be_cut_short=False):
    queue = MatchQueue()
    queue.submit(specs, len(specs))
    queue.may_stop_early = may_stop_early
    queue.may_be_cut_short = may_be_cut_short or may_stop_early
    return queue


@pytest.fixture
def pool(monkeypatch):
    """Makes a dispatcher that has started some bots, its workers, and matches among the bots."""

    def make(bots=4, matches=100, jobs=1, **behaviour):
        monkeypatch.setattr(workers, "LocalWorker", type("Worker", (Pretender,), behaviour))
        local = workers.LocalWorkers(Limits(), SimpleNamespace(path=None), jobs)
        dispatcher = Dispatcher(local, ignore)
        field = [Snapshot(f"bot{number}", "") for number in range(bots)]
        list(dispatcher.try_start(field))
        lineups = [tuple(field[(4 * n + seat) % bots] for seat in range(4)) for n in range(matches)]
        specs = [MatchSpec(n, Rules(), lineup, Deal(b"", n)) for n, lineup in enumerate(lineups)]
        return dispatcher, local.current(), specs

    return make


def play(dispatcher, specs, deadline=math.inf, **options):
    updates = dispatcher.play(queue_of(specs, **options), Disqualifier(), deadline)
    return [record.id for update in updates for record in update.records]


WINDOWS = {  # bots, the seconds of a match, how it is played; the most matches in flight
    "quick bots have 7 s": (4, 0.03, {}, 233),
    "a field has a second for each bot": (20, 0.07, {}, 285),
    "but at most a minute": (64, 0.23, {}, 260),
    "slow bots have 8 matches": (4, 5.0, {}, 8),
    "if those fit in a minute": (4, 25.0, {}, 2),
    "and always one": (4, 500.0, {}, 1),
    "bots of unknown speed have one": (4, 0, {}, 1),
    "a run that may be stopped has 7 s": (20, 0.07 + 1e-4, {"may_be_cut_short": True}, 99),
    "more bots than a job keeps running wait": (80, 0.001, {}, 16),
}


@pytest.mark.parametrize(("bots", "seconds", "how", "most"), WINDOWS.values(), ids=WINDOWS)
def test_how_many_matches_are_in_flight(pool, bots, seconds, how, most):
    dispatcher, [worker], specs = pool(bots, 300, seconds_per_seat=seconds / 4, finishes=999)
    assert sorted(play(dispatcher, specs, **how)) == list(range(300))
    assert worker.most == most


def test_a_busy_machine_keeps_as_much_work_in_flight_as_an_idle_one(pool):
    busy = {"activity": {Snapshot("other", ""): Activity(call_seconds=4.0, contention_seconds=3.0)}}
    behaviour = {"seconds_per_seat": 0.075, "finishes": 999, "extra": staticmethod(lambda: busy)}
    dispatcher, [worker], specs = pool(**behaviour)
    play(dispatcher, specs)
    assert worker.most == int(4 * 7 / 0.3)


def test_a_run_that_may_stop_early_begins_with_few_matches(pool):
    dispatcher, [worker], specs = pool()
    for update in dispatcher.play(queue_of(specs, may_stop_early=True), Disqualifier()):
        if update.finished:
            break
    assert worker.most in (40, 41)


@pytest.mark.parametrize(("reported", "shown"), [(0.1, 0), (4.0, 4.0)])
def test_progress_counts_unfinished_matches_once_they_are_going(pool, reported, shown):
    dispatcher, _, specs = pool(matches=10, extra=staticmethod(lambda: {"under_way": reported}))
    updates = dispatcher.play(queue_of(specs), Disqualifier())
    assert next(filter(lambda update: update.finished, updates)).under_way == shown


def test_workers_share_the_last_matches(pool):
    dispatcher, both, specs = pool(matches=20, jobs=2, finishes=999)
    play(dispatcher, specs)
    assert [worker.most for worker in both] == [10, 10]


def test_past_the_deadline_only_the_first_matches_are_played(pool):
    dispatcher, _, specs = pool(seconds_per_seat=100)
    assert play(dispatcher, specs, deadline=time.monotonic() + 300) == [0]


HELD_UP = {
    "is starting": ({"starting": {Snapshot("bot0", "")}}, 16),
    "has room for 5": ({"concurrency": {Snapshot("bot0", ""): 5}}, 20),
}


@pytest.mark.parametrize(("extra", "its_own"), HELD_UP.values(), ids=HELD_UP)
def test_matches_that_would_only_wait_let_others_go_first(pool, extra, its_own):
    dispatcher, [worker], specs = pool(8, 200, extra=staticmethod(lambda: extra), finishes=999)
    assert sorted(play(dispatcher, specs)) == list(range(200))
    assert worker.most == 100 + its_own


def test_any_number_of_workers_may_be_lost_while_matches_go_on_finishing(pool):
    dispatcher, _, specs = pool(matches=20, steps_to_live=2)
    assert play(dispatcher, specs) == list(range(20))
    assert len(dispatcher._trials._tried) <= 1


def test_it_gives_up_when_workers_are_lost_and_no_match_finishes(pool):
    dispatcher, _, specs = pool(steps_to_live=1)
    with pytest.raises(Error, match="keep being killed"):
        play(dispatcher, specs)


@pytest.mark.parametrize(("failed", "played_out"), [(9, []), (10, list(range(10)))])
def test_abandoned_matches_count_for_nothing_unless_they_disqualified(pool, failed, played_out):
    bot = Snapshot("bot0", "")
    reports = iter([{"activity": {bot: Activity(begun=range(20), failed=range(failed))}}])
    dispatcher, [worker], specs = pool(matches=20, extra=staticmethod(lambda: next(reports, {})))
    queue, monitor, finished = queue_of(specs), Disqualifier(), []
    for update in dispatcher.play(queue, monitor):
        finished += [record.id for record in update.records]
        queue.close(abandon_at=0)
    assert finished == played_out and not worker.specs
    monitor.record_activity(bot, Activity(begun=range(20, 40), failed=range(20, 38, 2)))
    assert bool(monitor.disqualified) == bool(played_out)


def test_nothing_is_kept_of_a_bot_that_is_forgotten(pool):
    bot = Snapshot("bot0", "")
    report = {"activity": {bot: Activity(failure_at_end="it failed")}}
    dispatcher, _, specs = pool(matches=2, extra=staticmethod(lambda: report))
    play(dispatcher, specs)
    assert "bot0" in repr([vars(dispatcher), vars(dispatcher._trials)])
    dispatcher.forget(bot)
    assert dispatcher.seconds_per_match(bot) == math.inf
    assert "bot0" not in repr([vars(dispatcher), vars(dispatcher._trials)])


def test_a_time_out_is_a_cost_of_its_match_and_not_of_every_decision():
    speed = Speed()
    speed.note_activity(Activity(decisions=10, seconds_lost=10.0, calls=10, begun=range(10)))
    assert speed.seconds_per_match == pytest.approx(1.0)


def test_a_heat_goes_to_one_worker_until_no_other_is_left():
    specs = [MatchSpec(n, Rules(), (), Deal(b"", n), heat=1 + n // 3) for n in range(6)]
    queue = queue_of(specs)
    assert [queue.pop(worker).id for worker in "abaaab"] == [0, 3, 1, 2, 4, 5]
    assert queue.peek("a") is None and queue.count == 0

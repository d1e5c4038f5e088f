"""The match loop and its bot queues, with scripted bots in place of processes."""

import dataclasses
import math
import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from nanaref import Error
from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.limits import Limits, Resources, Usage
from nanaref.runner.match import lanes, loop, startup
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.base import CallFailure, OverLimit
from nanaref.runner.transport.messages import Answers
from nanaref_sdk.arrays import Views, weakest
from nanaref_sdk.dealing import Deal, numbers
from nanaref_sdk.rules import Rules

MEMORY = 1000
CRASH = CallFailure(FaultKind.CRASH, "died")
ONE_CORE = Resources((0,), math.inf)
SECRET = b"loop"
MATCH_OF = {
    f"{token:016x}": match for match in range(99) for token in numbers(SECRET, f"tokens {match}", 3)
}


class Script:
    """How a bot behaves, and what happened to it."""

    def __init__(self, fails=None, memory=None, seconds=1e-6, ignores_ends=True, most_starts=99):
        """`fails` gets the matches of a call, and `memory` the rounds by match that it holds."""
        self.fails = fails or (lambda matches: None)
        self.memory = memory or (lambda rounds: 10)
        self.seconds, self.ignores_ends, self.most_starts = seconds, ignores_ends, most_starts
        self.starts = self.most_held = self.footprint = 0
        self.cores = []
        self.calls, self.told, self.held = [], [], {}


class Scripted:
    """Stands in for a `Connection` and its peer. It makes the weakest play."""

    answers_whole_batches, contention_seconds, parameters = False, 0.0, None
    reads_packed, class_name, remarks = True, "", ()
    last_work = property(lambda self: self.last_call.used)

    def __init__(self, script):
        self.script, self.ignores_ends, self.last_call = script, script.ignores_ends, TimeSpent()
        self.peer, self.pin = self, script.cores.append
        script.starts += 1
        if script.starts > script.most_starts:
            raise StartFailure("it is broken")

    def decide(self, questions, limit=None):
        script, views = self.script, Views.from_bytes(bytes(questions.rows))
        tokens = [token.decode() for token in views.rows["token"]]
        script.held |= zip(tokens, views.round.tolist(), strict=True)
        script.most_held = max(script.most_held, len(script.held))
        self.last_call = TimeSpent(script.seconds * len(tokens))
        if self.memory_used() > MEMORY:
            raise OverLimit(FaultKind.CRASH, "was stopped for its memory")
        if limit is None:  # it is not practice
            script.calls.append([MATCH_OF[token] for token in tokens])
            if failure := script.fails(script.calls[-1]):
                raise failure
        return Answers(weakest(views).astype("<u2").tobytes(), {}, {})

    def private_bytes(self):
        return self.script.footprint

    def usage(self):
        return Usage(self.memory_used() / MEMORY)

    def memory_used(self):
        held = self.script.held.items()
        return self.script.memory([(MATCH_OF.get(token), round_) for token, round_ in held])

    def drop(self, token):
        self.script.held.pop(token, None)

    def end_matches(self, endings):
        for ending in endings:
            self.script.told.append(MATCH_OF[ending.token])
            self.drop(ending.token)
        return len(endings), ""

    def close(self):
        self.script.held = {}

    def say_hello(self):
        pass


@pytest.fixture
def table(monkeypatch):
    """Makes a loop for scripts, and specs that seat them in order."""
    launcher = SimpleNamespace(
        limits=Limits(memory=MEMORY),
        sandbox=SimpleNamespace(name="none"),
        watchdog=SimpleNamespace(delays=SimpleNamespace(are_measured=False)),
        hint=lambda bot, detail: "",
        check_machine=lambda detail: None,
    )
    for pinning in ("pin", "pin_this_thread"):
        monkeypatch.setattr(lanes.system, pinning, lambda *_: None)
    monkeypatch.setattr(loop, "Launcher", lambda *_: launcher)

    def make(*scripts, matches=12, **options):
        bots = {script: Snapshot(f"bot{at}", "") for at, script in enumerate(scripts)}
        script_of = {bot: script for script, bot in bots.items()}
        monkeypatch.setattr(startup, "Connection", lambda bot, *_: Scripted(script_of[bot]))
        lineup = (*map(bots.get, scripts), None, None)[:3]
        specs = [MatchSpec(n, Rules(3), lineup, Deal(SECRET, n), **options) for n in range(matches)]
        return loop.MatchLoop(launcher.limits, None), specs

    return make


def play(match_loop, specs, disqualified=(), resources=ONE_CORE):
    """The records by id, and why the first bot was restarted with no blame."""
    reports = [match_loop.step(specs, disqualified, resources)]
    while reports[-1].under_way or not match_loop._lanes.are_idle():
        reports.append(match_loop.step((), disqualified, resources))
    records = {record.id: record for report in reports for record in report.update.records}
    activities = [activity for report in reports for activity in report.activity.values()]
    assert sorted(records) == [spec.id for spec in specs]
    return records, [why for activity in activities for why in activity.restart_reasons]


def faults(records):
    return {id_: fault.kind for id_, record in records.items() for fault in record.faults}


def fails_in(match, failure):
    return lambda matches: failure if match in matches else None


def first_batch_fails():
    failures = iter([CRASH])
    return lambda matches: next(failures, None) if len(matches) > 1 else None


BLAME = {
    "a sound bot": (lambda: None, {}, 1, 0),
    "a crash in a batch is traced to its match": (lambda: fails_in(5, CRASH), {5: "crash"}, 3, 0),
    "a crash alone needs no tracing": (lambda: fails_in(0, CRASH), {0: "crash"}, 2, 0),
    "a time-out": (
        lambda: fails_in(5, CallFailure(FaultKind.TIMEOUT, "was late")),
        {5: "timeout"},
        3,
        0,
    ),
    "an error leaves it running": (
        lambda: fails_in(0, CallFailure(FaultKind.ERROR, "")),
        {0: "error"},
        1,
        0,
    ),
    "a failure that does not recur is no fault": (first_batch_fails, {}, 2, 1),
}


@pytest.mark.parametrize(
    ("fails", "blamed", "starts", "restart_reasons"), BLAME.values(), ids=BLAME
)
def test_only_a_decision_that_was_asked_alone_is_blamed(
    table, fails, blamed, starts, restart_reasons
):
    script = Script(fails())
    records, restarts = play(*table(script))
    assert (faults(records), script.starts, len(restarts)) == (blamed, starts, restart_reasons)


def test_each_decision_of_a_failed_batch_is_asked_alone_before_any_other(table):
    script = Script(first_batch_fails())
    play(*table(script))
    assert script.calls[:6] == [[0], [1, 2, 3, 4], [1], [2], [3], [4]]


def test_a_bot_that_cannot_start_again_forfeits_each_match(table):
    records, _ = play(*table(Script(fails_in(0, CRASH), most_starts=1), matches=3))
    assert faults(records) == {0: "crash", 1: "crash", 2: "crash"}
    assert records[2].faults[0].reason == "could not be started again: it is broken"


@pytest.mark.parametrize(("seconds", "largest"), [(1e-6, 12), (0.0039, 7), (0.1, 1)])
def test_a_batch_is_what_fits_the_time_slice(table, seconds, largest):
    script = Script(seconds=seconds)
    play(*table(script, script, script))
    assert max(map(len, script.calls)) == largest


def test_a_lane_goes_back_to_its_core_whenever_the_cores_change(table, monkeypatch):
    pinned = []
    monkeypatch.setattr(lanes.system, "pin_this_thread", pinned.append)
    match_loop, _ = table()
    for cores, times in (((0, 1), 1), ((0,), 1), ((0, 1), 2)):
        match_loop.step((), (), Resources(cores, math.inf))
        deadline = time.monotonic() + 20
        while pinned.count(1) < times and time.monotonic() < deadline:
            time.sleep(0.001)
        assert pinned.count(1) == times


def test_cores_call_different_bots_at_once_and_the_moves_are_the_same(table):
    expected = play(*table(Script(), Script(), Script(), matches=40))[0]
    awake, seen = [], set()

    def script(name):
        def think(matches):
            awake.append(name)
            time.sleep(0.0002)
            seen.add(tuple(sorted(awake)))
            awake.remove(name)

        return Script(think)

    match_loop, specs = table(*map(script, "abc"), matches=40)
    records = play(match_loop, specs, resources=Resources((0, 1), math.inf))[0]
    assert [records[n].rounds for n in range(40)] == [expected[n].rounds for n in range(40)]
    assert max(map(len, seen)) == 2 and all(len(set(names)) == len(names) for names in seen)


def test_idle_bots_make_room_for_one_that_starts(table):
    scripts = [Script(), Script(), Script()]
    match_loop, [spec] = table(*scripts, matches=1)
    for number, (bot, script) in enumerate([*zip(spec.bots, scripts, strict=True)] * 2):
        script.footprint = 400
        alone = MatchSpec(number, spec.rules, (bot, None, None), spec.deal)
        play(match_loop, [alone], resources=Resources((0,), 1000))
        assert sum(queue.process.is_live for queue in match_loop._queues.values()) <= 2
    assert [script.starts for script in scripts] == [2, 2, 2]


def test_a_batchs_time_is_no_single_moves_unless_its_last_was_slow(table):
    quick, pauses = Script(seconds=0.001), iter([0.5])

    def pause_once(matches):
        if len(matches) > 1:
            pausing.seconds = next(pauses, 0.001 * len(matches)) / len(matches)

    pausing = Script(pause_once, seconds=0.001)
    records = play(*table(quick, pausing))[0].values()
    slowest = [sorted(record.timings[seat].slowest_micros for record in records) for seat in (0, 1)]
    assert max(map(len, quick.calls)) > 4 and slowest[0][-1] == 1000
    assert slowest[1][-1] > 100_000


def test_a_failure_of_the_machine_stops_the_loop_and_blames_no_bot(table):
    match_loop, specs = table(Script(fails_in(0, CRASH)), matches=1)

    def check_machine(detail):
        raise Error("The disk is full.")

    match_loop.launcher.check_machine = check_machine
    with pytest.raises(Error, match="disk is full"):
        play(match_loop, specs)


def test_a_step_ends_at_a_crash_so_that_the_bot_can_be_disqualified(table):
    script = Script(lambda matches: CRASH)
    match_loop, specs = table(script)
    bot = specs[0].lineup[0]
    first = match_loop.step(specs, (), ONE_CORE)
    assert first.activity[bot].failed == [0]
    records = {record.id: record for record in first.update.records}
    records |= play(match_loop, specs[len(records) :], disqualified={bot})[0]
    assert Counter(faults(records).values()) == {"crash": 1, "disqualified": 11}
    assert script.starts == 1


def test_a_disqualified_bot_is_asked_in_a_match_that_is_retried(table):
    match_loop, specs = table(Script(), matches=1, retried=(Snapshot("bot0", ""),))
    assert faults(play(match_loop, specs, disqualified=specs[0].bots)[0]) == {}


def test_a_bot_that_wants_ends_is_told_of_each_once(table):
    script = Script(ignores_ends=False)
    play(*table(script))
    assert sorted(script.told) == list(range(12)) and not script.held


def test_a_retired_bots_matches_leave_nothing_and_change_no_other(table):
    expected = play(*table(Script(), matches=12))[0]
    has_begun, script = threading.Event(), Script()
    match_loop, specs = table(script, Script(lambda matches: has_begun.set() or time.sleep(0.01)))
    staying, leaving = specs[0].bots
    alone = [dataclasses.replace(spec, lineup=(staying, None, None)) for spec in specs[:6]]
    assert not match_loop.step(specs[6:], (), ONE_CORE).finished and has_begun.wait()
    match_loop.retire([leaving])
    records = play(match_loop, alone)[0]
    assert [records[n].rounds for n in range(6)] == [expected[n].rounds for n in range(6)]
    assert all(MATCH_OF.get(token, 0) < 6 for token in script.held)


def test_a_retired_bot_is_forgotten_and_its_number_is_used_again(table):
    match_loop, specs = table(Script(), Script(), matches=2)
    play(match_loop, specs)
    first, second = specs[0].bots
    match_loop.retire([first])
    assert list(match_loop._queues) == [second]
    assert faults(play(match_loop, specs)[0]) == {}
    assert sorted(queue.number for queue in match_loop._queues.values()) == [2, 3]


def each_costs(cost, base=10):
    return lambda held: base + cost * len(held)


def leak():
    seen = set()

    def memory(held):
        if len(seen) > 8:  # it has been stopped
            seen.clear()
        seen.update(match for match, _ in held)
        return 10 + 2 * MEMORY * (len(seen) > 8)

    return memory


ROOM = {  # its memory; then the faults, the most seats that it held, and whether it was restarted
    "a small table": (each_costs(1), {}, 12, False),
    "a large table": (each_costs(230), {}, 3, False),
    "a table that fits only once": (each_costs(600), {}, 2, True),
    "a large model is no table": (each_costs(1, base=900), {}, 12, False),
    "a table made in round 2": (lambda held: 300 * sum(r > 0 for _, r in held), {}, 12, True),
    "a leak": (leak(), {}, 12, True),
    "one match is too much": (lambda held: 2000 * ((5, 1) in held), {5: "crash"}, 12, True),
    "each is too much": (each_costs(2000), dict.fromkeys(range(12), "crash"), 1, True),
}


@pytest.mark.parametrize(("memory", "blamed", "most", "restarts"), ROOM.values(), ids=ROOM)
def test_a_bot_holds_what_fits_and_is_blamed_for_one_match(table, memory, blamed, most, restarts):
    script = Script(memory=memory)
    records, _ = play(*table(script))
    assert (faults(records), script.starts > 1) == (blamed, restarts)
    assert script.most_held <= most + 1 and (restarts or script.most_held == most)
    assert script.starts <= 6 + len(blamed)


def test_several_bots_that_are_short_of_room_all_finish(table):
    scripts = [
        Script(memory=each_costs(230), ignores_ends=False),
        Script(memory=lambda held: 300 * sum(round_ > 0 for _, round_ in held)),
        Script(memory=lambda held: 400 * sum(round_ > 1 for _, round_ in held)),
    ]
    assert faults(play(*table(*scripts))[0]) == {}
    assert scripts[0].starts == 1


def test_bots_share_the_memory_of_a_small_machine(table):
    scripts = [Script(memory=each_costs(50)), Script(memory=each_costs(50))]
    match_loop, specs = table(*scripts)
    play(match_loop, specs, resources=Resources((0,), 400))
    assert [script.most_held for script in scripts] == [3, 3]

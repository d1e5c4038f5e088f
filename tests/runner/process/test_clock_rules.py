"""The clock's rules, on a made-up machine whose every reading the test decides."""

import os
from dataclasses import dataclass

import pytest

from nanaref.runner.process import clock

BOT, MILLISECOND, LIMIT, SLACK = -1, 0.001, 1.0, 0.02


@dataclass
class Spell:
    """Milliseconds of one kind. `running` and `waiting` number the bot's threads."""

    length: int
    running: int | None = None
    waiting: tuple[int, ...] = ()
    referee_waits: bool = False
    is_frozen: bool = False


def computes(length):
    return Spell(length, running=0)


def sleeps(length):
    return Spell(length)


def waits(length):
    return Spell(length, waiting=(0,))


def crowds_itself(length):
    return [Spell(1, running=0, waiting=(1,)), Spell(1, running=1, waiting=(0,))] * (length // 2)


class Machine:
    def __init__(self, monkeypatch, reports_waits=True):
        self.now, self.readings = 100.0, 0
        self.reports_waits = lambda: reports_waits
        self._threads = {BOT: [[0, 0] for _ in range(4)], os.getpid(): [[0, 0]]}
        monkeypatch.setattr(clock, "system", self)
        monkeypatch.setattr(clock, "perf_counter", lambda: self.now)
        monkeypatch.setattr(clock, "thread_time", lambda: 0.0)
        self._delays = clock.RefereeDelays()
        self._clock = clock.Clock(lambda refresh: [BOT], self._delays, SLACK)

    def thread_times(self, pids, except_threads):
        [pid] = pids
        return [(str(number), *times) for number, times in enumerate(self._threads[pid])]

    def cpu_seconds(self, pids):
        self.readings += 1
        return sum(ran for ran, _ in self._threads[BOT]) / 1e9

    def live_cpu_seconds(self, pids):
        return sum(ran for ran, _ in self._threads[BOT]) / 1e9

    def call(self, *spells):
        """What it was charged and forgiven in milliseconds, and whether the watchdog cut it."""
        self._clock.start(LIMIT)
        is_cut = any(self._tick(spell) for spell in spells for _ in range(spell.length))
        return *(round(seconds / MILLISECOND) for seconds in self._clock.stop()), is_cut

    def _tick(self, spell):
        self.now += MILLISECOND
        if spell.running is not None:
            self._threads[BOT][spell.running][0] += 1_000_000
        for thread in spell.waiting:
            self._threads[BOT][thread][1] += 1_000_000
        if spell.referee_waits:
            self._threads[os.getpid()][0][1] += 1_000_000
        if spell.is_frozen:
            return False
        self._delays.beat()
        return self._clock.has_just_timed_out()


FROZEN, REFEREE_WAITS = {"is_frozen": True}, {"referee_waits": True}
RULES = {
    "computing is charged": ([computes(600)], 600, 0),
    "sleeping is charged": ([sleeps(600)], 600, 0),
    "waiting for a core is not": ([computes(300), waits(2000), computes(300)], 600, 2000),
    "sleep is charged on a busy machine too": ([waits(500), sleeps(400)], 400, 500),
    "its own threads' crowding is charged": (crowds_itself(600), 600, 0),
    "crowding buys no time to sleep in": ([*crowds_itself(400), sleeps(400)], 800, 0),
    "idle threads that wake together wait once": (
        [Spell(10, waiting=(1, 2, 3)), sleeps(500)],
        500,
        10,
    ),
    "a frozen machine is not charged": ([computes(500), Spell(3000, **FROZEN)], 500, 3000),
    "one stall counts once": ([Spell(900, waiting=(0,), **FROZEN), sleeps(500)], 500, 900),
    "the referee's wait to send is not charged": (
        [Spell(40, **REFEREE_WAITS), computes(500)],
        500,
        40,
    ),
    "the referee's wait in the middle holds nothing up": (
        [sleeps(200), Spell(200, **REFEREE_WAITS), sleeps(200)],
        600,
        0,
    ),
}


@pytest.mark.parametrize(("spells", "used", "forgiven"), RULES.values(), ids=RULES)
def test_what_a_call_is_charged(monkeypatch, spells, used, forgiven):
    assert Machine(monkeypatch).call(*spells) == pytest.approx((used, forgiven, False), abs=1)


@pytest.mark.parametrize(
    ("reports_waits", "spells", "forgiven"),
    [
        (True, [computes(5000)], 0),
        (True, [sleeps(5000)], 0),
        (True, [waits(700), computes(5000)], 700),
        (False, [waits(5000)], 0),
    ],
)
def test_a_call_is_cut_as_soon_as_it_has_used_its_limit(
    monkeypatch, reports_waits, spells, forgiven
):
    outcome = Machine(monkeypatch, reports_waits).call(*spells)
    assert outcome[:2] == pytest.approx((1000, forgiven), abs=1)
    assert outcome[2]


def test_one_calls_wait_is_no_credit_for_the_next(monkeypatch):
    machine = Machine(monkeypatch)
    assert machine.call(waits(800)) == (0, 800, False)
    assert machine.call(sleeps(900)) == (900, 0, False)


def test_quick_calls_share_a_reading_and_gain_at_most_the_slack_by_it(monkeypatch):
    machine = Machine(monkeypatch)
    for _ in range(119):
        machine.call(waits(1))
    assert machine.readings == 5
    used, _, _ = machine.call(sleeps(500))
    assert 500 - SLACK / MILLISECOND <= used <= 500

"""The runner's policies, which are pure functions."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import Usage
from nanaref.runner.match.seat_limit import NO_LIMIT, ceiling_after_overflow, seats_that_fit
from nanaref.runner.match.turns import Claim, idle_bots_to_stop, next_turns
from nanaref.runner.pool import policy
from nanaref.runner.pool.few_starts import in_order_of_few_starts
from nanaref.runner.pool.policy import BotWork
from nanaref.runner.process.clock import TimeSpent, work_of
from nanaref.runner.spec import MatchSpec
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Rules

GB = 1 << 30
LITTLE, MUCH = 2 * GB, 256 * GB


def bots(count, seats, seconds=0.0003, start=0.15, footprint=22 << 20, reads_packed=True):
    return [BotWork(seats, seconds, start, footprint, reads_packed)] * count


FIELDS = {  # then its copies on 2, 8 and 32 cores: with little memory, and with much
    "6 quick": (bots(6, 3333), (2, 4, 11), (2, 4, 11)),
    "60 quick": (bots(60, 400), (1, 1, 1), (1, 2, 4)),
    "60 over stdio": (
        bots(60, 400, seconds=0.00002, start=0.01, footprint=1 << 20, reads_packed=False),
        (2, 4, 9),
        (2, 4, 9),
    ),
    "30 with models": (bots(30, 400, start=2, footprint=GB // 2), (1, 1, 1), (1, 1, 1)),
    "4 that think": (bots(4, 400, 1.1), (2, 8, 23), (2, 8, 32)),
    "one thinks, with a model": (bots(1, 400, 5, 2, GB) + bots(3, 400), (1, 1, 1), (2, 8, 32)),
    "one match": (bots(4, 1), (1, 1, 1), (1, 1, 1)),
}


def plan(work, cores, memory):
    matches = sum(bot.seats for bot in work) / 4
    copies = policy.best_copies(work, matches, cores, memory)
    return copies, policy.seconds_to_play(work, matches, cores, copies)


@pytest.mark.parametrize(("work", "with_little", "with_much"), FIELDS.values(), ids=FIELDS)
def test_how_many_copies_of_a_field_run(work, with_little, with_much):
    for memory, copies in ((LITTLE, with_little), (MUCH, with_much)):
        assert tuple(plan(work, cores, memory)[0] for cores in (2, 8, 32)) == copies


@pytest.mark.parametrize(
    ("seats", "running", "shares"),
    [(3333, 2, (0.5, 0.5)), (3333, 1, (0.55, 0.45)), (10**6, 1, (0.5, 0.5)), (1, 1, (1, 0))],
)
def test_a_copy_that_must_start_first_is_given_fewer_matches(seats, running, shares):
    given = policy.shares_of_copies(bots(6, seats), 1.5 * seats, 2, 2, running)
    assert given == pytest.approx(shares, abs=0.01)


_KINDS = st.builds(
    bots,
    st.integers(1, 40),
    st.sampled_from([1, 40, 4000]),
    st.sampled_from([0.0003, 0.05, 1, 50]),
    st.sampled_from([0.1, 3, 25]),
    st.sampled_from([22 << 20, GB]),
)


@given(st.lists(_KINDS, min_size=1, max_size=3), st.sampled_from([LITTLE, 24 * GB, MUCH]))
def test_more_cores_are_never_slower_and_a_further_copy_fits_and_gains(kinds, memory):
    work = [bot for kind in kinds for bot in kind]
    plans = {cores: plan(work, cores, memory) for cores in (1, 2, 8, 32)}
    seconds = [each for _, each in plans.values()]
    assert seconds == sorted(seconds, reverse=True)
    for cores, (copies, each) in plans.items():
        if copies > 1:
            assert copies * sum(bot.footprint for bot in work) <= memory
            assert each < plan(work, cores, memory=0)[1]


@pytest.mark.parametrize(
    ("footprints", "memory", "fit"),
    [([5] * 30, 64, 12), ([50] + [1] * 29, 60, 11), ([5] * 30, 1, 6), ([0] * 999, 1, 256)],
)
def test_how_many_bots_fit(footprints, memory, fit):
    assert policy.bots_that_fit(footprints, memory) == fit


@pytest.mark.parametrize(
    ("seconds", "timed", "cores", "seats"),
    [
        (0.001, 10**6, 1, 8000),
        (0.001, 3, 1, 20),
        (1.1, 10**6, 1, 7),
        (50, 10**6, 1, 1),
        (50, 10**6, 4, 10),
        (math.inf, 0, 1, 1),
    ],
)
def test_how_many_seats_a_bot_has_in_flight(seconds, timed, cores, seats):
    assert policy.seats_in_flight(seconds, timed, cores) == seats


@pytest.mark.parametrize(
    ("first", "peak", "peak_seats", "spare", "seats"),
    [
        (Usage(0.1), Usage(0.1), 1, 1, 2),
        (Usage(0.1), Usage(0.1), 2, 1, NO_LIMIT + 1),
        (Usage(0.5), Usage(0.625), 2, 1, 3),
        (Usage(0.5), Usage(0.625), 2, 0.2, 2),
        (Usage(processes=5 / 32), Usage(processes=13 / 32), 3, 1, 5),
        (Usage(), Usage(0.01, threads=0.25, files=0.5), 11, 1, 15),
    ],
)
def test_how_many_seats_fit_a_bots_limits(first, peak, peak_seats, spare, seats):
    assert seats_that_fit(first, peak, peak_seats, spare) == seats


@pytest.mark.parametrize(("held", "finished", "seats"), [(40, 0, 10), (2, 1, 1), (4, 8, NO_LIMIT)])
def test_an_overflow_cuts_a_bots_seats_unless_it_is_a_leak(held, finished, seats):
    assert ceiling_after_overflow(held, finished) == seats


TURNS = {
    "the most work first": ([Claim(1), Claim(9), Claim(5), Claim(7)], 1, False, [1, 3, 2]),
    "a core leaves others their share": ([Claim(1), Claim(9)], 2, False, [1]),
    "none waits for long": ([Claim(1, seconds_waited=4), Claim(9)], 2, False, [0]),
    "a bot stays on its core": ([Claim(9, is_on_this_core=False), Claim(5)], 2, False, [1]),
    "unless that is far behind": ([Claim(11, is_on_this_core=False), Claim(5)], 2, False, [0]),
    "the quick get their time": ([Claim(9, is_slow=True), Claim(1)], 1, True, [1]),
    "if they have any work": ([Claim(9, is_slow=True)], 1, True, [0]),
}


@pytest.mark.parametrize(("claims", "cores", "owes", "turns"), TURNS.values(), ids=TURNS)
def test_whose_turn_it_is(claims, cores, owes, turns):
    assert next_turns(claims, cores, owes) == turns


@pytest.mark.parametrize(
    ("over", "bots", "stopped"), [(0, 0, 0), (6, 0, 2), (-9, 1, 1), (99, 0, 3)]
)
def test_how_many_idle_bots_make_room(over, bots, stopped):
    assert idle_bots_to_stop([5, 5, 5], over, bots) == stopped


@pytest.mark.parametrize(
    ("spent", "computed", "work"),
    [
        (TimeSpent(0.5), 0.001, 0.5),
        (TimeSpent(0.03, 0.04), 0.001, 0.001),
        (TimeSpent(0.9, 2), 0, 0.8),
    ],
    ids=["it sleeps", "the machine is busy", "both"],
)
def test_a_calls_work_leaves_out_the_machines_load(spent, computed, work):
    assert work_of(spent, computed) == pytest.approx(work)


def test_matches_with_no_heats_are_ordered_for_few_starts():
    chance, field = random.Random(1), [Snapshot(str(number), "") for number in range(12)]
    specs = [
        MatchSpec(n, Rules(), tuple(chance.sample(field, 4)), Deal(b"", n)) for n in range(900)
    ]

    def starts(in_order):
        running, count = [], 0
        for spec in in_order:
            count += len(set(spec.bots) - set(running))
            running = [*(bot for bot in running if bot not in spec.bots), *spec.bots][-8:]
        return count

    ordered = list(in_order_of_few_starts(specs, 8))
    assert sorted(ordered, key=lambda spec: spec.id) == specs
    assert starts(ordered) < 60 and starts(specs) > 1000

import pytest

from nanaref.ladder.waves import next_ladder_wave
from nanaref.tournament.tournament import Contender

SECONDS = {"q": 0.01, "s": 27.0, "S": 55.0, "?": float("inf")}


def wave(field, pending=(), goal=400):
    """In `field`, q12 is a quick bot with 12 matches, s a slow one and S a slower one."""
    bots = [Contender(id_, int(w[1:]), SECONDS[w[0]]) for id_, w in enumerate(field.split(), 1)]
    return next_ladder_wave(bots, pending, 3, goal)


@pytest.mark.parametrize(
    ("field", "seated"),
    [
        ("q400 q400 q0", (1, 2, 3)),
        ("s400 q400 q400 q0", (2, 3, 4)),
        ("s0 q400 q400 q99", (2, 3, 4)),
        ("?0 q400 q400 q0", (2, 3, 4)),
        ("s400 q400 q400 q390", (1, 2, 3, 4)),
        ("s0 q400 q400 q390", (1, 2, 3, 4)),
        ("S400 s400 q400 q0", (2, 3, 4)),
        ("s400 s400 s0", (1, 2, 3)),
    ],
)
def test_who_plays_next(field, seated):
    assert wave(field).entrants == seated


def test_a_newcomers_waves_start_short_and_first_and_end_at_the_goal():
    targets, priorities = [0], []
    while following := wave(f"q400 q400 q{targets[-1]}"):
        assert following.matches > targets[-1]
        targets.append(following.matches)
        priorities.append(following.priority)
    assert targets[1] <= 20 and targets[-1] == 400 and len(targets) < 10
    assert priorities == sorted(set(priorities), reverse=True)


def test_a_quick_newcomer_has_100_matches_before_it_meets_a_slow_bot():
    assert wave("s120 q120 q120 q99", goal=120)[:2] == ((2, 3, 4), 100)
    assert wave("s120 q120 q120 q100", goal=120)[:2] == ((1, 2, 3, 4), 120)


def test_a_bot_gets_no_wave_while_it_plays_unless_it_only_waits_for_a_slow_bot():
    assert wave("q400 q400 q12", [(1, 2, 3)]) is None
    assert wave("s400 q400 q400 q12", [(2, 3, 4)]) is None
    assert wave("s400 q400 q400 q12", [(1, 3, 4)] * 40)[:2] == ((2, 3, 4), 12 + 40 + 48)


def test_a_quick_newcomer_goes_before_a_slow_one():
    assert wave("s0 q400 q400 q200").priority > wave("s0 q400 q400 q400").priority

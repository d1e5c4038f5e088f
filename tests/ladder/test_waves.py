import pytest

from nanaref.ladder.waves import next_ladder_wave
from nanaref.tournament.tournament import Contender

SECONDS = {"q": 0.01, "s": 27.0, "S": 55.0, "?": float("inf")}


def wave(field, goal=400):
    """In `field`, q12 is a quick bot with 12 matches, s a slow one and S a slower one."""
    bots = [Contender(id_, int(w[1:]), SECONDS[w[0]]) for id_, w in enumerate(field.split(), 1)]
    return next_ladder_wave(bots, 3, goal)


@pytest.mark.parametrize(
    ("field", "seated", "is_interruptible"),
    [
        ("q400 q400 q0", (1, 2, 3), False),
        ("q400 q400 q12", (1, 2, 3), True),
        ("s400 q400 q400 q0", (2, 3, 4), False),
        ("s0 q400 q400 q99", (2, 3, 4), True),
        ("?0 q400 q400 q0", (2, 3, 4), False),
        ("s400 q400 q400 q390", (1, 2, 3, 4), True),
        ("s0 q400 q400 q390", (1, 2, 3, 4), True),
        ("S400 s400 q400 q0", (2, 3, 4), True),
        ("s400 s400 s0", (1, 2, 3), True),
    ],
)
def test_who_plays_next_and_whether_an_upload_interrupts_them(field, seated, is_interruptible):
    assert (wave(field).entrants, wave(field).is_interruptible) == (seated, is_interruptible)


def test_a_newcomers_waves_start_short_and_end_at_the_goal():
    targets = [0]
    while following := wave(f"q400 q400 q{targets[-1]}"):
        assert following.matches > targets[-1]
        targets.append(following.matches)
    assert targets[1] <= 20 and targets[-1] == 400 and len(targets) < 10


def test_a_quick_newcomer_has_100_matches_before_it_meets_a_slow_bot():
    assert wave("s120 q120 q120 q99", goal=120)[:2] == ((2, 3, 4), 100)
    assert wave("s120 q120 q120 q100", goal=120)[:2] == ((1, 2, 3, 4), 120)

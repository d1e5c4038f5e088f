import pytest

from nanaref.ladder.waves import next_ladder_wave
from nanaref.tournament.tournament import Contender

SECONDS = {"q": 0.01, "s": 27.0, "S": 55.0, "?": float("inf")}


def wave(field, goal=400):
    """In `field`, q12 is a quick bot with 12 matches, s a slow one and S a slower one."""
    bots = [Contender(id_, int(w[1:]), SECONDS[w[0]]) for id_, w in enumerate(field.split(), 1)]
    found = next_ladder_wave(bots, 3, goal)
    return found and ("".join(map(str, found.entrants)), found.matches, found.is_interruptible)


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("q400 q400 q400", None),
        ("q400 q400 q0", ("123", 12, False)),
        ("q400 q400 q12", ("123", 60, True)),
        ("q400 q60 q400", ("123", 210, True)),
        ("q400 q360 q400", ("123", 400, True)),
        ("s400 q400 q400 q0", ("234", 12, False)),
        ("s0 q400 q400 q210", ("234", 300, True)),
        ("?0 q400 q400 q0", ("234", 12, False)),
        ("s400 q400 q400 q300", ("1234", 400, True)),
        ("s0 q400 q400 q300", ("1234", 12, True)),
        ("S400 s400 q400 q0", ("234", 12, True)),
        ("s400 s400 s0", ("123", 12, True)),
    ],
)
def test_the_next_stage(field, expected):
    assert wave(field) == expected


def test_a_quick_newcomer_has_100_matches_before_it_meets_a_slow_bot():
    assert wave("s120 q120 q120 q99", goal=120) == ("234", 100, True)
    assert wave("s120 q120 q120 q100", goal=120) == ("1234", 120, True)

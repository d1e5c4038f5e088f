from nanaref.tournament.disqualification import Conduct


def verdict(begun, broke):
    conduct = Conduct()
    conduct.note(range(begun), broke)
    return conduct.verdict


def test_ten_breakdowns_running_disqualify():
    assert verdict(1000, range(9)) is None
    assert "10 matches running" in verdict(1000, [0, 1, 2, 3, 9, 8, 7, 6, 5, 4])


def test_scattered_breakdowns_must_exceed_both_ten_and_two_percent():
    assert verdict(30, range(0, 20, 2)) is None
    assert "11 of the 30" in verdict(30, range(0, 22, 2))
    assert verdict(1000, range(0, 40, 2)) is None
    assert "21 of the 1,000" in verdict(1000, range(0, 42, 2))

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.news import Activity
from nanaref.runner.spec import MatchSpec
from nanaref.tournament.disqualification import Conduct, Discipline
from nanaref_sdk import Rules
from nanaref_sdk.dealing import Deal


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


def test_matches_that_a_lost_worker_played_count_once():
    bot, discipline = Snapshot("bot", ""), Discipline()
    specs = [MatchSpec(n, Rules(3), (bot, None, None), Deal(b"", n)) for n in range(10)]

    def crash_in(ids):
        discipline.hear(bot, Activity(begun=list(ids), broke=list(ids)))

    for _ in range(3):
        crash_in(range(5))
        assert [discipline.lose_match(spec).retried for spec in specs[:5]] == [()] * 5
    assert not discipline.disqualified
    crash_in(range(10))
    assert discipline.disqualified
    assert discipline.lose_match(specs[0]).retried == (bot,)

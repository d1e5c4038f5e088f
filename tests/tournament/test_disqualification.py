import pytest

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity
from nanaref.tournament.disqualification import Disqualifier, FaultHistory
from nanaref_sdk import Rules
from nanaref_sdk.dealing import Deal


def verdict(begun, failed):
    history = FaultHistory()
    history.note(range(begun), failed)
    return history.verdict


def test_ten_breakdowns_running_disqualify():
    assert verdict(1000, range(9)) is None
    assert "10 matches running" in verdict(1000, [0, 1, 2, 3, 9, 8, 7, 6, 5, 4])


def test_scattered_breakdowns_must_exceed_both_ten_and_two_percent():
    assert verdict(30, range(0, 20, 2)) is None
    assert "11 of the 30" in verdict(30, range(0, 22, 2))
    assert verdict(1000, range(0, 40, 2)) is None
    assert "21 of the 1,000" in verdict(1000, range(0, 42, 2))


def test_matches_that_a_lost_worker_played_count_once():
    bot, disqualifier = Snapshot("bot", ""), Disqualifier()
    specs = [MatchSpec(n, Rules(3), (bot, None, None), Deal(b"", n)) for n in range(10)]

    def crash_in(ids):
        disqualifier.record_activity(bot, Activity(begun=list(ids), failed=list(ids)))

    for _ in range(3):
        crash_in(range(5))
        assert [disqualifier.withdraw_match(spec).retried for spec in specs[:5]] == [()] * 5
    assert not disqualifier.disqualified
    crash_in(range(10))
    assert disqualifier.disqualified
    assert disqualifier.withdraw_match(specs[0]).retried == (bot,)


@pytest.mark.parametrize(
    ("matches_judged", "unjudged", "is_disqualified"),
    [(200, (), True), (40, (), False), (200, range(40, 200), False)],
)
def test_standing_is_judged_on_the_matches_that_everyone_had(
    matches_judged, unjudged, is_disqualified
):
    bot, disqualifier = Snapshot("bot", ""), Disqualifier()
    disqualifier.matches_judged, disqualifier.unjudged = matches_judged, set(unjudged)
    disqualifier.record_activity(
        bot, Activity(begun=list(range(200)), failed=list(range(0, 200, 7)))
    )
    assert bool(disqualifier.disqualified) == is_disqualified


def test_a_verdict_that_is_not_stored_yet_outlasts_a_change_of_the_field():
    bot, disqualifier = Snapshot("bot", ""), Disqualifier()
    disqualifier.record_activity(bot, Activity(begun=list(range(10)), failed=list(range(10))))
    disqualifier.set_field({1: bot}, [], {1: 0}, list)
    assert bot in disqualifier.disqualified


def test_an_abandoned_match_is_not_one_of_those_that_are_judged():
    history = FaultHistory()
    history.note(range(5), (), matches_judged=10)
    for match in range(5):
        history.withdraw(match)
        history.forget(match)
    history.note(range(5, 15), range(5, 15), matches_judged=10)
    assert history.verdict

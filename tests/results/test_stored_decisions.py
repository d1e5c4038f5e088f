"""`Results.decisions` gives stored matches back as views and choices."""

from collections import Counter

import pytest

import nanaref
from helpers import FIXTURES
from nanaref.results.opening import read_store
from nanaref_sdk.actions import legal_action

FOLDER = FIXTURES / "format-3"  # it has a void match, and a bot that raises


def test_decisions_are_those_that_the_referee_asked_for_and_accepted():
    results = nanaref.open_results(FOLDER)
    decisions = list(results.decisions())
    asked, winners = Counter(), {}
    with read_store(FOLDER) as store:
        for result in store.results():
            winners[result.id] = set(result.winners) - set(result.faults)
            for seat, timing in enumerate(result.timings):
                asked[result.id, seat] = timing.decisions - (seat in result.faults)
    assert Counter((each.match, each.view.seat) for each in decisions) == +asked
    assert results.voided and not {each.match for each in decisions} & set(results.voided)
    assert all(legal_action(each.view, each.choice) is not None for each in decisions)
    assert all(each.won == (each.view.seat in winners[each.match]) for each in decisions)

    first = decisions[0]
    assert (first.move, len(first.view.history)) == (1, 1)
    own = [(each.match, each.move) for each in decisions if each.bot == first.bot]
    assert [(each.match, each.move) for each in results.decisions(first.bot)] == own


def test_an_unknown_bot_is_refused_at_once():
    with pytest.raises(nanaref.BadInput, match=r"There is no bot nobody\. There are: .*Pied Crow"):
        nanaref.open_results(FOLDER).decisions("nobody")

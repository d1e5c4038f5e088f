"""What `bench` measures for each round, and what it gives when it is stopped."""

import itertools
import random

import pytest

import nanaref
from helpers import BAD_BOTS
from nanaref.errors import Interrupted
from nanaref.results.opening import read_store
from nanaref.results.replay import new_game, orders_out, replay
from nanaref.workbench.intervals import rate_per_round
from nanaref_sdk import EventKind

pytestmark = pytest.mark.usefixtures("no_processes")


@pytest.mark.parametrize(("seats", "mode"), [(3, "advanced"), (6, "basic")])
def test_counting_cards_finds_who_went_out_as_the_rules_do(seats, mode):
    nanaref.run_tournament("sample/", out="out", matches=6, seats=seats, mode=mode, seed=1)
    with read_store(nanaref.open_results("out").folder) as store:
        for record in store.records():
            game = new_game(record)
            list(replay(record, game))
            out = [event.seat for event in game.history if event.kind is EventKind.OUT]
            orders = list(orders_out(record))
            assert list(itertools.chain(*orders)) == out
            assert set(map(len, orders)) == {seats - 1}


def test_points_and_shares_agree_with_the_matches_and_with_the_labels():
    result = nanaref.bench("sample/counter", against="sample/dice", matches=8, seed=1, out="out")
    stored = nanaref.open_results("out")
    matches = list(stored.matches())
    points = sum(match.points[match.bots.index("sample/counter")] for match in matches)
    assert result.points_per_round == pytest.approx(points / sum(len(m.rounds) for m in matches))
    assert result.points_per_round == pytest.approx(
        2 + 2 * result.first_out_rate - 2 * result.last_rate
    )
    decisions = list(stored.decisions("sample/counter"))
    by_round = {(d.match, d.view.round): d.round_points[d.view.seat] for d in decisions}
    assert sum(by_round.values()) == points and len(result.slowest) == 3
    for each in decisions:
        assert each.hands[each.view.seat] == each.view.hand
        assert tuple(map(len, each.hands)) == each.view.hand_sizes


def test_a_forfeit_scores_nothing_and_no_match_is_singled_out_without_a_folder():
    result = nanaref.bench(BAD_BOTS / "raises.py", matches=4)
    assert (result.points_per_round, result.first_out_rate, result.last_rate) == (0, 0, 1)
    assert result.points_per_round_interval[1] > 1 and not result.slowest


def test_ctrl_c_gives_the_first_matches_in_their_order():
    def interrupt(progress):
        if progress.done == 5:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        nanaref.bench("sample/greedy", matches=50, seed=1, progress=interrupt)
    assert stop.value.so_far == nanaref.bench("sample/greedy", matches=5, seed=1)


@pytest.mark.parametrize("matches", [3, 10, 60])
def test_the_interval_covers_the_truth_although_a_matchs_rounds_are_alike(matches):
    rng, covered = random.Random(matches), 0
    for _ in range(1000):
        rounds = [rng.randint(3, 5) for _ in range(matches)]
        chances = [rng.choice([0.1, 0.5]) for _ in rounds]
        totals = [
            sum(rng.random() < chance for _ in range(n))
            for n, chance in zip(rounds, chances, strict=True)
        ]
        _, (low, high) = rate_per_round(totals, rounds)
        covered += low < 0.3 < high
    assert 930 < covered < (1000 if matches < 10 else 975)

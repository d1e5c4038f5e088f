import math
import random
from itertools import permutations
from statistics import mean

import numpy as np
import pytest

from nanaref.audit.table import claims_of, false_claims
from nanaref.rating.fit import Fit
from nanaref.rating.reference import environment, trueskill
from nanaref.rating.separation import bonferroni_above, ranges_among
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref.rating.table import compute_standings
from nanaref.rating.updates import mills_ratio
from nanaref.results.model import Entrant, Result, Status
from nanaref.results.record import FaultKind, Host, rank_seats


def simulated(skills, matches, seats=4, seed=0):
    rng = np.random.default_rng(seed)
    lineups = np.array([rng.permutation(len(skills))[:seats] for _ in range(matches)])
    scores = np.round((np.array(skills)[lineups] + rng.normal(0, 4, lineups.shape)) / 4)
    return lineups, (scores[:, :, None] < scores[:, None, :]).sum(axis=2)


def fitted_by_the_package(bots, lineups, ranks, draw_probability):
    """Take each match's contribution out and rate it again, with nothing but `trueskill.rate`."""
    model = environment(draw_probability)
    beliefs = np.array([[1, model.mu]] * bots) / model.sigma**2
    evidence = np.zeros((*lineups.shape, 2))
    for _ in range(12):
        for lineup, rank, old in zip(lineups, ranks, evidence, strict=True):
            others = beliefs[lineup] - old
            teams = [(trueskill.Rating(tau / pi, pi**-0.5),) for pi, tau in others]
            orders = [o for o in permutations(range(len(rank))) if all(np.diff(rank[[*o]]) >= 0)]
            beliefs[lineup] = 0
            for order in map(list, orders):
                rated = model.rate([teams[at] for at in order], rank[order].tolist())
                beliefs[lineup[order]] += np.array([(r.pi, r.tau) for (r,) in rated]) / len(orders)
            old[:] = beliefs[lineup] - others
    mu = beliefs[:, 1] / beliefs[:, 0]
    return mu - mu.mean() + 25, beliefs[:, 0] ** -0.5


@pytest.mark.parametrize("seats", [3, 4, 6])
def test_the_fit_is_the_trueskill_packages(seats):
    lineups, ranks = simulated([0, 1, 2, 4, 6, 9], 20, seats)
    fit = Fit(6, lineups, ranks, method=2)
    mu, sigma = fitted_by_the_package(6, lineups, ranks, fit.draw_probability)
    assert fit.mu == pytest.approx(mu, abs=0.02)
    assert fit.sigma == pytest.approx(sigma, abs=0.02)
    assert fit.disagreement_with_package() < 0.002
    fit.mu[0] += 0.1
    assert fit.disagreement_with_package() > 0.02


def test_the_mills_ratio_is_accurate():
    xs = np.linspace(-8, 30, 200)
    exact = [math.erfc(x / 2**0.5) * math.exp(x * x / 2) * (math.pi / 2) ** 0.5 for x in xs]
    assert mills_ratio(xs) == pytest.approx(exact, rel=1e-7)


def test_neither_the_order_of_matches_nor_of_bots_matters():
    lineups, ranks = simulated(range(12), 600)
    rng = np.random.default_rng(1)
    order, renamed = rng.permutation(600), rng.permutation(12)
    again = Fit(12, renamed[lineups][order], ranks[order], method=2)
    assert again.mu[renamed] == pytest.approx(Fit(12, lineups, ranks, method=2).mu, abs=1e-6)


def test_tied_bots_get_equal_ratings():
    fit = Fit(4, np.array([[0, 1, 2, 3]]), np.array([[0, 1, 1, 3]]), method=2)
    assert fit.mu[1] == pytest.approx(fit.mu[2], abs=1e-6)


def test_bots_that_win_or_lose_every_match_are_rated():
    lineups, ranks = simulated([-1000, 0, 0, 0, 0, 1000], 5000)
    fit = Fit(6, lineups, ranks, method=2)
    assert fit.mu[0] + 10 < fit.mu[1:5].min() < fit.mu[1:5].max() < fit.mu[5] - 10 < 100
    assert fit.sigma.max() < 8
    assert fit.iterations < 500


def two_always_forfeit(matches):
    """Nothing but the prior holds the two groups together, so their gap grows very slowly."""
    lineups, ranks = simulated([0, 0, 0, 0], matches)
    scores = np.where(lineups < 2, -9, -ranks)
    return lineups, (scores[:, :, None] < scores[:, None, :]).sum(axis=2)


def test_a_fit_that_is_slow_to_converge_goes_on_until_it_has():
    cut_short, whole = (Fit(4, *two_always_forfeit(12_000), 1, stops) for stops in (True, False))
    assert whole.iterations > cut_short.iterations
    assert np.ptp(whole.mu) > np.ptp(cut_short.mu) + 0.01


def test_a_table_that_an_earlier_release_cut_short_still_verifies():
    entrants = [Entrant(id_, f"bot{id_}", "", Status.OK, False) for id_ in range(4)]
    results = [
        Result(id_, tuple(lineup), tuple(9 - rank for rank in ranks), (), {}, Host("none"), ())
        for id_, (lineup, ranks) in enumerate(
            zip(*map(np.ndarray.tolist, two_always_forfeit(12_000)), strict=True)
        )
    ]
    claims = claims_of(compute_standings(4, entrants, results, 1, stops_at_first_check=True)[0])
    assert not list(false_claims(claims, 4, entrants, results, 1))
    claims[0]["mu"] += 0.01
    assert list(false_claims(claims, 4, entrants, results, 1))


def test_a_fit_that_oscillates_is_started_again_with_smaller_steps():
    rng = np.random.default_rng(3)
    skills = np.array([60, 20, 20, *rng.normal(0, 4, 9)])
    keys = rng.exponential(size=(3000, 12)) / np.where(skills >= 20, 100, 1)  # as in long finals
    lineups = np.argsort(keys, axis=1)[:, :3]
    scores = np.round(skills[lineups] + rng.normal(0, 4, lineups.shape))
    ranks = (scores[:, :, None] < scores[:, None, :]).sum(axis=2)
    fit = Fit(12, lineups, ranks, 3)
    assert fit.went_past_first_check
    assert 10 < fit.mu[0] - fit.mu[1] < 50 and abs(fit.mu[1] - fit.mu[2]) < 1


@pytest.mark.parametrize("ranks", [[0, 0, 0], [0, 1, 2]])
def test_all_ties_or_none_are_rated(ranks):
    fit = Fit(3, np.array([[0, 1, 2]] * 500), np.array([ranks] * 500), method=2)
    assert np.sign(np.round(np.diff(fit.mu), 2)).tolist() == [-ranks[1]] * 2


@pytest.mark.parametrize(
    ("points", "winners", "forfeits", "ranks"),
    [
        ((12, 10, 6, 6), (0, 1), (), (0, 0, 2, 2)),
        ((12, 10, 6, 0), (0,), (), (0, 1, 2, 3)),
        ((12, 8, 6, 0), (0,), (0,), (3, 0, 1, 2)),
        ((12, 8, 6, 0), (0,), (1, 2), (0, 2, 2, 1)),
    ],
)
def test_winners_tie_first_and_a_forfeit_is_last(points, winners, forfeits, ranks):
    assert rank_seats(points, winners, forfeits) == ranks


def test_a_forfeit_is_no_win_and_no_points_and_the_field_is_centred():
    entrants = [Entrant(n, f"bot{n}", "", Status.OK, retired=n == 3) for n in range(4)]
    result = Result(1, (0, 1, 2, 3), (12, 10, 4, 2), (0, 1), {0: FaultKind.CRASH}, Host("none"), ())
    bots = compute_standings(4, entrants, [result], 2)[0].bots
    assert [(b.name, b.wins, b.score) for b in bots] == [
        ("bot1", 1, 10),
        ("bot2", 0, 4),
        ("bot0", 0, 0),
    ]
    assert mean(bot.mu for bot in bots) == pytest.approx(25)


def rank_ranges(ratings):
    above = bonferroni_above(*np.array(ratings).T)
    return list(ranges_among(above, range(len(ratings))).values())


def test_rank_ranges_separate_only_clear_gaps_and_allow_for_the_size_of_the_field():
    assert rank_ranges([(30, 0.5), (25, 0.5), (24.5, 0.5)]) == [(1, 1), (2, 3), (2, 3)]
    assert rank_ranges([(27, 0.5), (25, 0.5)])[0] == (1, 1)
    assert rank_ranges([(27, 0.5), *[(25, 0.5)] * 49])[0] == (1, 50)


def run_test(only_new, only_old, seed, margin=0.02, most=4000):
    rng, test = random.Random(seed), PairedTest(margin)
    while test.verdict is Verdict.UNDECIDED and test.pairs < most:
        draw = rng.random()
        test.add(draw < only_new, draw > 1 - only_old)
    return test


@pytest.mark.parametrize(
    ("only_new", "only_old", "verdict"),
    [(0.3, 0.15, "better"), (0.1, 0.3, "worse"), (0, 0, "equal")],
)
def test_the_sequential_test_stops_with_the_truth_inside_its_interval(only_new, only_old, verdict):
    test = run_test(only_new, only_old, seed=1)
    low, high = test.interval
    assert test.verdict == verdict
    assert low < only_new - only_old < high
    assert {"better": low > 0, "worse": high < 0, "equal": -0.02 < low < high < 0.02}[verdict]


def test_looking_after_every_pair_gives_few_false_verdicts():
    verdicts = [run_test(0.2, 0.2, seed, most=400).verdict for seed in range(200)]
    assert verdicts.count(Verdict.UNDECIDED) >= 190


def test_the_package_agrees_with_a_fit_to_a_few_matches_full_of_ties():
    rng = np.random.default_rng(0)
    lineups = np.array([rng.permutation(30)[:6] for _ in range(15)])
    ranks = np.array([rng.permutation([0, 0, 0, 0, 0, 5]) for _ in lineups])
    assert Fit(30, lineups, ranks, method=2).disagreement_with_package() < 0.002


@pytest.mark.parametrize("ranks", [[0, 0, 0, 3], [1, 1, 1, 0], [0] * 4, [0] * 5 + [5], [0] * 6])
def test_bots_that_tie_in_every_match_are_equal_wherever_they_sit(ranks):
    fit = Fit(len(ranks), np.array([range(len(ranks))] * 30), np.array([ranks] * 30), method=2)
    tied = np.array(ranks) == ranks[0]
    assert np.ptp(fit.mu[tied]) < 1e-9
    assert np.ptp(fit.sigma[tied]) < 1e-9


def test_the_draw_probability_is_that_of_equal_bots_however_mixed_the_field():
    rng, model = np.random.default_rng(0), environment(0.3)
    lineups = np.array([rng.permutation(8)[:2] for _ in range(20_000)])
    gaps = np.diff(3.0 * lineups + rng.normal(0, model.beta, lineups.shape))[:, 0]
    margin = trueskill.calc_draw_margin(0.3, 2, model)
    ranks = np.array([gaps > margin, gaps < -margin], dtype=int).T
    assert Fit(8, lineups, ranks, method=1).draw_probability < 0.2
    fit = Fit(8, lineups, ranks, method=2)
    assert fit.draw_probability == pytest.approx(0.3, abs=0.015)
    assert np.diff(fit.mu).mean() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("method", [1, 2])
def test_a_bot_with_no_matches_has_no_rank(method):
    entrants = [Entrant(n, f"bot{n}", "", Status.OK, False) for n in range(4)]
    result = Result(1, (1, 2, 3), (12, 4, 2), (0,), {}, Host("none"), ())
    bots = compute_standings(3, entrants, [result], method)[0].bots
    assert [(bot.name, bot.rank) for bot in bots] == [
        *[(f"bot{n}", n) for n in (1, 2, 3)],
        ("bot0", None),
    ]
    assert (bots[-1].mu, bots[-1].best_rank, bots[-2].worst_rank) == (None, None, 3)

"""Are the ratings honest? Run: python benchmarks/ratings.py

Simulated tournaments draw their matches from a pool of real ones, so the truth that an interval
should cover is known: it is the rating that the whole pool gives.
"""

import random
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations

import numpy as np

from blunderers import play
from nanaref.rating.fit import Fit
from nanaref.rating.reference import trueskill
from nanaref.rating.separation import bonferroni_above
from nanaref.results.record import rank_seats
from nanaref.schedule.round_robin import make_schedule
from nanaref_sdk import Mode, Rules

CLOSE_FIELD = [0.02 * step for step in range(12)]  # blunder rates, so the best comes first
WIDE_FIELD = [0, 0.1, 0.25, 0.45, 0.7, 1]
POOL = 4000
RUNS = 200


def pool(rules, field):
    rng = random.Random(0)
    lineups = [rng.sample(range(len(field)), rules.seats) for _ in range(POOL)]
    games = (
        play(rules, [field[bot] for bot in lineup], deal) for deal, lineup in enumerate(lineups)
    )
    ranks = [rank_seats(game.points, game.winners, ()) for game in games]
    return np.array(lineups), np.array(ranks)


def samples(lineups, ranks, runs):
    rng = np.random.default_rng(0)
    for _ in range(runs):
        drawn = rng.integers(len(lineups), size=600)
        yield lineups[drawn], ranks[drawn]


def misordered(mu):
    return sum(better < worse for better, worse in combinations(mu, 2))


def library_default(bots, lineups, ranks):
    ratings = [trueskill.Rating() for _ in range(bots)]
    for lineup, rank in zip(lineups, ranks.tolist(), strict=True):
        for bot, (rating,) in zip(
            lineup, trueskill.rate([(ratings[b],) for b in lineup], rank), strict=True
        ):
            ratings[bot] = rating
    return [rating.mu for rating in ratings]


def coverage(rules, field):
    lineups, ranks = pool(rules, field)
    truth = Fit(len(field), lineups, ranks, method=2).mu
    fits = [Fit(len(field), *sample, method=2) for sample in samples(lineups, ranks, RUNS)]
    covered = np.mean([np.abs(fit.mu - truth) <= 1.96 * fit.sigma for fit in fits])
    line = f"{len(field)} bots, {rules.seats} seats, {rules.mode}: intervals cover {covered:.1%}"
    if field == CLOSE_FIELD and rules == Rules():
        ours = np.mean([misordered(fit.mu) for fit in fits[:30]])
        theirs = np.mean([misordered(library_default(12, *s)) for s in samples(lineups, ranks, 30)])
        line += f"; of 66 pairs {ours:.1f} are misordered, and {theirs:.1f} by library defaults"
    return line


def copies(rules):
    _, ranks = pool(rules, [0] * rules.seats)
    rng = np.random.default_rng(0)
    shares = []
    for bots in (rules.seats, 12, 60, 200)[: 4 if rules == Rules() else 3]:
        lineups = make_schedule([100] * bots, rules.seats, 0).lineups
        fits = (
            Fit(bots, lineups, ranks[rng.integers(POOL, size=len(lineups))], method=2)
            for _ in range(RUNS)
        )
        separated = [bonferroni_above(fit.mu, fit.sigma).any() for fit in fits]
        shares.append(f"{np.mean(separated):.1%} with {bots}")
    return f"Copies, {rules.seats} seats, {rules.mode}: a pair is separated in {', '.join(shares)}"


def main():
    variants = (Rules(), Rules(3), Rules(6), Rules(4, Mode.BASIC))
    with ProcessPoolExecutor() as workers:
        jobs = [workers.submit(coverage, rules, CLOSE_FIELD) for rules in variants]
        jobs += [workers.submit(coverage, Rules(), WIDE_FIELD)]
        jobs += [workers.submit(copies, rules) for rules in variants]
        for job in jobs:
            print(job.result(), flush=True)


if __name__ == "__main__":
    main()

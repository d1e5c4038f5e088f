"""Are finals honest, and what do they save? Run: python benchmarks/finals.py

Simulated tournaments go through the real `next_wave`. Their results are drawn from a pool of real
matches, between players that blunder at five known rates. A bot between two of those plays as one
or the other at random, so the true order is known.
"""

import argparse
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np

import blunderers
from nanaref.rating.separation import RatingGaps, place_ranges
from nanaref.schedule.round_robin import make_schedule
from nanaref.tournament.waves import PlanState, Targets, next_wave

PLACES, SEATS, LEVELS, POOL = 3, 4, 5, 400


@cache
def pool():
    """By the four seats' levels, and then by match: the ranks."""
    levels = np.indices((LEVELS,) * SEATS).reshape(SEATS, -1).T / (LEVELS - 1)
    rng = np.random.default_rng(0)
    ranks = [blunderers.finishing_ranks(np.repeat(levels, 10, 0), rng) for _ in range(POOL // 10)]
    return np.concatenate([r.reshape(*(LEVELS,) * SEATS, 10, SEATS) for r in ranks], axis=SEATS)


def finishing_ranks(rates, rng):
    levels = (rates * (LEVELS - 1) + rng.random(rates.shape)).astype(int)
    return pool()[(*levels.T, rng.integers(POOL, size=len(rates)))]


@cache
def round_robin(bots, matches):
    return make_schedule([matches * SEATS // bots] * bots, SEATS, 0).lineups


def season(rates, first_matches, further, seed):
    """The order of the table, each bot's range of places, and the matches after the round-robin."""
    rng, bots = np.random.default_rng(seed), list(range(len(rates)))
    lineups = rng.permutation(bots)[round_robin(len(bots), first_matches)]
    ranks = finishing_ranks(rates[lineups], rng)
    meetings = np.diag(np.bincount(lineups.ravel()))
    targets, first = Targets(0, places=PLACES, max_further=further), len(lineups)
    while True:
        gaps = RatingGaps.of(bots, lineups, ranks, method=2)
        so_far = PlanState(SEATS, meetings, 0, len(lineups) - first, [], lambda gaps=gaps: gaps)
        if not (wave := next_wave(so_far, targets, int(rng.integers(2**32)))):
            return np.argsort(-gaps.lead[:, 0]), place_ranges(gaps, bots, PLACES), so_far.further
        lineups = np.vstack([lineups, wave.lineups])
        ranks = np.vstack([ranks, finishing_ranks(rates[wave.lineups], rng)])


def forty(seed):
    """Blunder rates with a bell-shaped spread of about 3 rating points."""
    rng = random.Random(seed)
    return np.sort([min(1, max(0, rng.gauss(0.5, 0.2))) for _ in range(40)])


FIELDS = {
    "4 copies": [0.2] * 4,
    "12 copies": [0.2] * 12,
    "two pairs of copies on top": [0, 0, 0.3, 0.3, 0.6, 0.7, 0.8, 0.9],
    "one clear winner, then 3 copies": [0, 0.3, 0.3, 0.3, 0.6, 0.7, 0.8, 0.9],
    "12 close bots": [0.02 * step for step in range(12)],
}


def judged(rates, first_matches, further, seed):
    """Whether the podium is right, whether a decided place is wrong, and how many are decided."""
    rates = np.array(rates)
    order, ranges, _ = season(rates, first_matches, further, seed)
    decided = [(bot, best) for bot, (best, worst) in enumerate(ranges) if best == worst <= PLACES]
    is_wrong = any(
        (rates < rates[b]).sum() != p - 1 or (rates == rates[b]).sum() > 1 for b, p in decided
    )
    return (rates[order[:PLACES]] == rates[:PLACES]).all(), is_wrong, len(decided)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    trials = {name: ([rates] * runs, 300, 3000) for name, rates in FIELDS.items()}
    fields = [forty(seed) for seed in range(runs)]
    trials |= {
        "40 bots, 1,000 and finals of 3,000": (fields, 1000, 3000),
        "40 bots, a round-robin of 4,000": (fields, 4000, 0),
        "40 bots, a round-robin of 16,000": (fields, 16_000, 0),
    }
    pool()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as workers:
        for name, (each, first, further) in trials.items():
            results = workers.map(judged, each, [first] * runs, [further] * runs, range(runs))
            right, wrong, decided = np.mean(list(results), axis=0)
            print(
                f"{name}: a decided place is wrong in {wrong:.1%} of {runs} runs; "
                f"{decided:.2f} places decided; podium right in {right:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Are the ratings honest? Run: python benchmarks/ratings.py

Simulated tournaments draw their matches from a pool of real ones, so the truth that an interval
should cover is known: it is the rating that the whole pool gives.

With the argument `ladder`, it measures a ladder's running estimates against the exact table.
"""

import dataclasses
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np

from blunderers import play
from nanaref.rating.current import Rater
from nanaref.rating.fit import Fit
from nanaref.rating.reference import trueskill
from nanaref.rating.separation import bonferroni_above
from nanaref.rating.standings import NEWEST_METHOD
from nanaref.results.model import Entrant, Status
from nanaref.results.opening import write_store
from nanaref.results.record import Host, MatchRecord, Round, Timing, rank_seats
from nanaref.schedule.round_robin import make_schedule
from nanaref.settings.declarations import Settings
from nanaref_sdk import Mode, Rules

CLOSE_FIELD = [0.02 * step for step in range(12)]  # blunder rates, so the best comes first
WIDE_FIELD = [0, 0.1, 0.25, 0.45, 0.7, 1]
POOL = 4000
RUNS = 200
ENTRANTS, BASELINES = 60, 3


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


def simulated_record(id_, lineup, skills, rng):
    """A match with no moves, whose scores come from the skills and TrueSkill's own luck."""
    performances = [rng.gauss(skills[bot], trueskill.BETA) for bot in lineup]
    scores = tuple(max(0, round(performance / 3)) for performance in performances)
    return MatchRecord(
        id=id_,
        rules=Rules(),
        move_time=1.0,
        bots=(),
        seeds=(),
        rounds=(Round(bytes(63), 0, bytes(1000)),),
        scores=scores,
        winners=tuple(seat for seat, score in enumerate(scores) if score == max(scores)),
        faults=(),
        host=Host("none"),
        timings=(Timing(40, 1000, 100),) * len(lineup),
    )


class SimulatedLadder:
    """Three baselines and 57 entrants, who take turns to upload a slightly better version."""

    def __init__(self, store):
        self.store, self.rng, self.skills, self.field = store, random.Random(0), {}, {}
        with store.transaction():
            store.save_settings(Settings().changed(seats=4), NEWEST_METHOD)
            self.run = store.add_run(bytes(32))
            for entry in range(ENTRANTS):
                self.enter(entry, self.rng.gauss(25, 3))

    def enter(self, entry, skill):
        id_ = len(self.skills) + 1
        role = "baseline" if entry < BASELINES else ""
        self.field[entry] = Entrant(id_, f"bot{entry}", str(id_), Status.OK, False, role=role)
        self.skills[id_] = skill
        self.store.save_entrant(self.field[entry])
        return id_

    def upload(self, matches):
        entry = self.rng.randrange(BASELINES, ENTRANTS)
        old = self.field[entry]
        with self.store.transaction():
            self.store.save_entrant(dataclasses.replace(old, retired=True))
            new = self.enter(entry, self.skills[old.id] + self.rng.gauss(0.3, 1))
            others = [bot.id for bot in self.field.values() if bot.id != new]
            lineups = [[new, *self.rng.sample(others, 3)] for _ in range(matches)]
            first = self.store.planned + 1
            self.store.extend_plan(self.run, [(lineup, 0, 0) for lineup in lineups])
            self.store.add_matches(
                (simulated_record(id_, lineup, self.skills, self.rng), bytes(32))
                for id_, lineup in enumerate(lineups, first)
            )


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def running(uploads=600, matches_each=170, uploads_for_a_table=10):
    """How close and how quick are a ladder's estimates, after a long time with no exact fit?"""
    with tempfile.TemporaryDirectory() as folder, write_store(Path(folder)) as store:
        ladder, table = SimulatedLadder(store), Rater(store)
        for upload in range(uploads):
            ladder.upload(matches_each)
            if upload % uploads_for_a_table == 0:
                table.update()
        table.update()
        ladder.upload(12)
        estimate, seconds = timed(table.update)
        exact, exact_seconds = timed(Rater(store).update)
        digest_seconds = timed(lambda: store.compute_digest())[1]
    print(
        f"{len(ladder.skills)} versions, {exact.matches:,} matches, in CPU time: an update takes "
        f"{seconds:.2f} s, an exact table {exact_seconds:.1f} s, the digest {digest_seconds:.2f} s"
    )
    estimated = {bot.id: bot for bot in [*estimate.rated, *estimate.retired_versions]}
    for kind, bots in (("current", exact.rated), ("retired", exact.retired_versions)):
        errors = [abs(estimated[bot.id].mu - bot.mu) for bot in bots]
        shares = [error / bot.margin for error, bot in zip(errors, bots, strict=True)]
        print(
            f"  {kind}: off by {np.mean(errors):.3f} on average and {max(errors):.3f} at most, "
            f"or {max(shares):.0%} of its ±"
        )


def main():
    if sys.argv[1:] == ["ladder"]:
        running()
        return
    variants = (Rules(), Rules(3), Rules(6), Rules(4, Mode.BASIC))
    with ProcessPoolExecutor() as workers:
        jobs = [workers.submit(coverage, rules, CLOSE_FIELD) for rules in variants]
        jobs += [workers.submit(coverage, Rules(), WIDE_FIELD)]
        jobs += [workers.submit(copies, rules) for rules in variants]
        for job in jobs:
            print(job.result(), flush=True)


if __name__ == "__main__":
    main()

"""Is `compare` honest, and what does pairing save? Run: python benchmarks/verdicts.py

Simulated comparisons draw their pairs of matches from a pool of real ones.
"""

import random
import statistics
from concurrent.futures import ProcessPoolExecutor

from blunderers import play
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref_sdk import Rules

POOL = 3000
CAP = 20_000


def pool(new, old, same_luck):
    """Whether each version won, for each deal. The opponents never blunder."""
    pairs = []
    for deal in range(POOL):
        seat = deal % 4
        wins = []
        for version, rate in enumerate((new, old)):
            rates = [rate * (at == seat) for at in range(4)]
            luck = [0 if same_luck or at != seat else version for at in range(4)]
            wins.append(seat in play(Rules(), rates, deal, luck).winners)
        pairs.append(tuple(wins))
    return pairs


def compare(draw):
    test = PairedTest(margin=0.02)
    while test.verdict is Verdict.UNDECIDED and test.pairs < CAP:
        test.add(*draw())
    return test


def false_verdicts(runs=500):
    pairs, rng = pool(0.1, 0.1, same_luck=False), random.Random(0)
    pairs += [pair[::-1] for pair in pairs]  # so that the pool's own difference is exactly 0
    tests = [compare(lambda: rng.choice(pairs)) for _ in range(runs)]
    false = sum(test.verdict in (Verdict.BETTER, Verdict.WORSE) for test in tests)
    equal = sum(test.verdict is Verdict.EQUAL for test in tests)
    median = statistics.median(test.pairs for test in tests)
    return (
        f"Equally strong, {runs} runs: {false / runs:.1%} better or worse, {equal / runs:.1%} "
        f"equal, after a median of {median:,.0f} matches each"
    )


def saving(old, runs=100):
    pairs, rng = pool(0, old, same_luck=True), random.Random(0)
    gap = statistics.mean(new_won - old_won for new_won, old_won in pairs)
    paired, unpaired = (
        statistics.median(compare(draw).pairs for _ in range(runs))
        for draw in (
            lambda: rng.choice(pairs),
            lambda: (rng.choice(pairs)[0], rng.choice(pairs)[1]),
        )
    )
    return (
        f"Blunder rate {old:.0%} against none, a gap of {100 * gap:.1f} points: a median of "
        f"{paired:,.0f} matches each when paired, and {unpaired:,.0f} when not"
    )


def main():
    with ProcessPoolExecutor() as workers:
        jobs = [workers.submit(false_verdicts)]
        jobs += [workers.submit(saving, rate) for rate in (0.01, 0.05, 0.3)]
        for job in jobs:
            print(job.result(), flush=True)


if __name__ == "__main__":
    main()

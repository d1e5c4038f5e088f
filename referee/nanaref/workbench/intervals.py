"""95% intervals of rates."""

import math
from collections.abc import Sequence

Z95 = 1.959964  # standard errors to each side


def wilson_interval(successes: float, trials: float) -> list[float]:
    centre, total = successes + Z95**2 / 2, trials + Z95**2
    spread = Z95 * math.sqrt(successes * (trials - successes) / trials + Z95**2 / 4)
    return [max(0, (centre - spread) / total), min(1, (centre + spread) / total)]


def rate_per_round(
    totals: Sequence[int], rounds: Sequence[int], most: int = 1
) -> tuple[float, list[float]]:
    """The mean of something from 0 to `most`, and its interval, from each match's total and rounds.

    A match's rounds are not independent. So the variance is taken between matches, and the interval
    is Wilson's for the number of independent trials that would have that variance.
    """
    matches, all_rounds = len(rounds), sum(rounds)
    share = sum(totals) / most / all_rounds
    squares = sum((total / most - share * n) ** 2 for total, n in zip(totals, rounds, strict=True))
    trials: float = matches
    if squares > 1e-9:
        variance = squares / all_rounds**2 * matches / (matches - 1)
        # A few matches give a rough variance, for which this allows as Student's t would.
        trials = max(matches, share * (1 - share) / variance * (matches - 1) / (matches + 1.5))
    return most * share, [most * end for end in wilson_interval(share * trials, trials)]

"""The TrueSkill update, for many matches at once.

Each array has a row for each finishing position and a column for each match. A Gaussian is held as
its precision and its precision times its mean, so that multiplying two is adding them.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Gaussians: TypeAlias = Floats
"""Indexed first by 0 for the precision or 1 for the precision times the mean."""


def _exact_mills_ratio(x: float) -> float:
    return math.sqrt(math.pi / 2) * math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2)


# numpy has no erfc. In terms of t = 4 / (4 + x), the ratio over t is nearly a polynomial.
_MILLS_OVER_T = Chebyshev.interpolate(
    lambda ts: np.array([_exact_mills_ratio(4 / t - 4) / t for t in ts]), 14, domain=(0.1, 1)
).convert(kind=np.polynomial.Polynomial, domain=(-1, 1))


def mills_ratio(x: Floats) -> Floats:
    """The normal tail beyond x over the density at x. Unlike either, it does not underflow."""
    t = 4 / (4 + np.abs(x))
    ratio = np.zeros_like(t)
    for coefficient in _MILLS_OVER_T.coef[::-1]:
        ratio += coefficient
        ratio *= t
    mirrored = math.sqrt(2 * math.pi) * np.exp(np.minimum(x * x / 2, 300)) - ratio
    return np.asarray(np.where(x < 0, mirrored, ratio))


def normal_tail(x: Floats) -> Floats:
    return np.asarray(mills_ratio(x) * np.exp(-x * x / 2) / math.sqrt(2 * math.pi))


class Chains:
    """TrueSkill's factor graph for each match: neighbours in the finishing order tie or differ.

    What is known of each difference is kept between calls, so repeated calls converge together
    with the ratings.
    """

    def __init__(self, tied: NDArray[np.bool_], beta: float) -> None:
        self._tied = tied
        self._noise = beta**2
        self._differences: Gaussians = np.zeros((2, *tied.shape))

    def evidence(self, skills: Gaussians, draw_margin: float) -> Gaussians:
        """What each match says of each skill in it, given what all the other matches say."""
        performances = self._blurred(skills)
        from_above, from_below = self._pass_along(performances)
        upper = (performances + from_above)[:, :-1]
        lower = (performances + from_below)[:, 1:]
        mean = upper[1] / upper[0] - lower[1] / lower[0]
        self._differences = self._observe(mean, 1 / upper[0] + 1 / lower[0], draw_margin)
        from_above, from_below = self._pass_along(performances)
        return self._blurred(from_above + from_below)

    def _blurred(self, beliefs: Gaussians) -> Gaussians:
        blurred: Gaussians = beliefs / (1 + self._noise * beliefs[0])
        return blurred

    def _pass_along(self, performances: Gaussians) -> tuple[Gaussians, Gaussians]:
        from_above, from_below = np.zeros_like(performances), np.zeros_like(performances)
        links = range(len(self._tied))
        for link in links:
            known = performances[:, link] + from_above[:, link]
            from_above[:, link + 1] = _shifted(known, self._differences[:, link], -1)
        for link in reversed(links):
            known = performances[:, link + 1] + from_below[:, link + 1]
            from_below[:, link] = _shifted(known, self._differences[:, link], +1)
        return from_above, from_below

    def _observe(self, mean: Floats, variance: Floats, draw_margin: float) -> Gaussians:
        """The Gaussian that stands for "within the draw margin", or for "beyond it"."""
        spread = np.sqrt(variance)
        lead, margin = mean / spread, draw_margin / spread
        near = np.where(self._tied, np.abs(lead) - margin, margin - lead)
        far = np.abs(lead) + margin
        far_density = np.where(self._tied, np.exp(-2 * np.abs(lead) * margin), 0)
        mass = mills_ratio(near) - far_density * mills_ratio(far)
        pull = (1 - far_density) / mass
        shrink = np.clip(pull**2 - (near - far * far_density) / mass, 0, 1 - 1e-9)
        pull = np.where(self._tied, -np.sign(lead) * pull, pull)
        scale = variance * (1 - shrink)
        return np.asarray([shrink / scale, (spread * pull + mean * shrink) / scale])


def _shifted(known: Gaussians, difference: Gaussians, sign: int) -> Gaussians:
    """`known + sign * difference`, as random variables."""
    weighted_mean = known[1] * difference[0] + sign * difference[1] * known[0]
    total = known[0] + difference[0]
    return np.asarray([known[0] * difference[0] / total, weighted_mean / total])

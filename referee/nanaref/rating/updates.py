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

_MAX_EXPONENT = 300
_MAX_SHRINK = 1 - 1e-9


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
    over_density = math.sqrt(2 * math.pi) * np.exp(np.minimum(x * x / 2, _MAX_EXPONENT))
    return np.asarray(np.where(x < 0, over_density - ratio, ratio))


def normal_tail(x: Floats) -> Floats:
    return np.asarray(mills_ratio(x) * np.exp(-x * x / 2) / math.sqrt(2 * math.pi))


class FactorGraphs:
    """TrueSkill's factor graph for each match: neighbours in the finishing order tie or differ.

    What is known of each difference is kept between calls, so repeated calls converge together
    with the ratings.
    """

    def __init__(self, tied: NDArray[np.bool_], beta: float) -> None:
        self._ties, self._wins = np.flatnonzero(tied), np.flatnonzero(~tied)
        self._links = range(len(tied))
        self._noise = beta**2
        self._differences: Gaussians = np.zeros((2, *tied.shape))

    def evidence(self, skills: Gaussians, draw_margin: float) -> Gaussians:
        """Each match's message to each skill in it, given `skills` from all the other matches."""
        performances = self._with_noise(skills)
        from_above, from_below = self._pass_messages(performances)
        upper = (performances + from_above)[:, :-1]
        lower = (performances + from_below)[:, 1:]
        mean = upper[1] / upper[0] - lower[1] / lower[0]
        self._differences = self._observe(mean, 1 / upper[0] + 1 / lower[0], draw_margin)
        from_above, from_below = self._pass_messages(performances)
        return self._with_noise(from_above + from_below)

    def _with_noise(self, beliefs: Gaussians) -> Gaussians:
        """Add the performance noise, to pass from a skill to a performance or back."""
        noisy: Gaussians = beliefs / (1 + self._noise * beliefs[0])
        return noisy

    def _pass_messages(self, performances: Gaussians) -> tuple[Gaussians, Gaussians]:
        """The messages to each place's performance from the places above, and from those below."""
        from_above, from_below = np.zeros_like(performances), np.zeros_like(performances)
        for link in self._links:
            known = performances[:, link] + from_above[:, link]
            from_above[:, link + 1] = _shifted(known, self._differences[:, link], -1)
        for link in reversed(self._links):
            known = performances[:, link + 1] + from_below[:, link + 1]
            from_below[:, link] = _shifted(known, self._differences[:, link], +1)
        return from_above, from_below

    def _observe(self, mean: Floats, variance: Floats, draw_margin: float) -> Gaussians:
        """The Gaussian that stands for "within the draw margin", or for "beyond it"."""
        deviation = np.sqrt(variance)
        lead, margin = (mean / deviation).ravel(), (draw_margin / deviation).ravel()
        mean_shift, shrink = np.empty((2, len(lead)))
        for links, truncate in ((self._wins, _given_a_win), (self._ties, _given_a_tie)):
            mean_shift[links], shrink[links] = truncate(lead[links], margin[links])
        mean_shift, shrink = (
            mean_shift.reshape(mean.shape),
            shrink.reshape(mean.shape).clip(0, _MAX_SHRINK),
        )
        scale = variance * (1 - shrink)
        return np.asarray([shrink / scale, (deviation * mean_shift + mean * shrink) / scale])


# These two take a lead and the draw margin, in standard deviations. They return how far the result
# shifts the lead's mean, and by what share it shrinks its variance: v and w in the TrueSkill paper.
def _given_a_win(lead: Floats, margin: Floats) -> tuple[Floats, Floats]:
    shortfall = margin - lead
    mean_shift = 1 / mills_ratio(shortfall)
    return mean_shift, mean_shift * (mean_shift - shortfall)


def _given_a_tie(lead: Floats, margin: Floats) -> tuple[Floats, Floats]:
    near, far = np.abs(lead) - margin, np.abs(lead) + margin
    far_density = np.exp(-2 * np.abs(lead) * margin)  # relative to that at the near edge
    mass = mills_ratio(near) - far_density * mills_ratio(far)
    mean_shift = (1 - far_density) / mass
    return -np.sign(lead) * mean_shift, mean_shift**2 - (near - far * far_density) / mass


def _shifted(known: Gaussians, difference: Gaussians, sign: int) -> Gaussians:
    """`known + sign * difference`, as random variables."""
    shifted: Gaussians = known * difference[0]
    shifted[1] += sign * difference[1] * known[0]
    shifted /= known[0] + difference[0]
    return shifted


def coupling(precision: Floats) -> Floats:
    """How strongly each match links each pair of its ratings, given its evidence's precision.

    The finals of published tournaments were decided by this, so it must not change.
    """
    seats = len(precision)
    links: Floats = (precision[:, None] + precision) / (2 * (seats - 1))
    links[range(seats), range(seats)] = 0
    return links

"""The `trueskill` package: its model, and its `rate` as a reference for our vectorised updates."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from nanaref.errors import Error
from nanaref.rating.updates import FactorGraphs, Floats, Gaussians, Ints

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # its docstrings hold escapes that newer Pythons warn of
    import trueskill

MU: float = trueskill.MU
SIGMA: float = trueskill.SIGMA
BETA: float = trueskill.BETA

_PASSES = 10  # over a match's factor graph: the most that the package makes
_TOLERANCE = 0.005
_MAX_DISTANCE_FROM_MU = 10  # the package's arithmetic fails on far greater upsets


def environment(draw_probability: float) -> Any:
    """The package's model with no drift, since a bot's skill does not change."""
    return trueskill.TrueSkill(tau=0, draw_probability=draw_probability)


def draw_margin(draw_probability: float) -> float:
    return float(trueskill.calc_draw_margin(draw_probability, 2, environment(draw_probability)))


def rate(skills: Gaussians, ranks: Sequence[int], draw_probability: float) -> Gaussians:
    """The posterior skills after one match, as the package computes them."""
    teams = [(trueskill.Rating(tau / pi, pi**-0.5),) for pi, tau in skills.T.tolist()]
    rated = environment(draw_probability).rate(teams, ranks)
    return np.array([(rating.pi, rating.tau) for (rating,) in rated]).T


def check_updates(mu: Floats, ranks: Ints, draw_probability: float) -> None:
    """Raise `Error` unless `FactorGraphs` and the package rate these matches alike.

    Each column is a match in finishing order. The skills are given a large sigma first: one match
    hardly moves a settled rating, so a wrong update would not show.
    """
    seats = len(ranks)
    sigma = np.linspace(BETA / 2, BETA, seats)[:, None] * np.ones_like(mu)
    mu = np.clip(mu, MU - _MAX_DISTANCE_FROM_MU, MU + _MAX_DISTANCE_FROM_MU)
    before = np.array([sigma**-2, mu * sigma**-2])

    graphs, margin = FactorGraphs(ranks[1:] == ranks[:-1], BETA), draw_margin(draw_probability)
    for _ in range(_PASSES):
        ours = before + graphs.evidence(before, margin)
    for match, match_ranks in enumerate(ranks.T.tolist()):
        theirs = rate(before[:, :, match], match_ranks, draw_probability)
        difference = np.abs(_mu_and_sigma(ours[:, :, match]) - _mu_and_sigma(theirs)).max()
        if not difference <= _TOLERANCE:  # written so that NaN fails too
            raise Error(
                f"The ratings cannot be trusted: nanaref's update for a match is {difference:.3g} "
                "away from the trueskill package's. No table was published, and the matches are "
                "safe. Reinstall nanaref, numpy and trueskill, and run the same command again."
            )


def _mu_and_sigma(skills: Gaussians) -> Floats:
    precision, weighted_mean = skills
    return np.array([weighted_mean / precision, precision**-0.5])

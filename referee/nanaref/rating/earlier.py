"""A summary that stands in for matches that are no longer rated one by one."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from nanaref.rating.package import MU
from nanaref.rating.updates import Floats, Gaussians


@dataclass(frozen=True)
class Earlier:
    """What some matches said of the ratings, and to first order how that moves with the ratings.

    Its size does not depend on the number of matches.
    """

    mu: Floats
    """The ratings at which `evidence` holds."""
    evidence: Gaussians
    pulls: Floats
    """For each two bots, how firmly these matches tie their ratings together."""
    pairs: int = 0
    tied_pairs: int = 0
    ties_for_a_unit_margin: float = 0.0
    """The ties that the model expects in these matches, over the draw margin."""

    @classmethod
    def nothing(cls) -> Self:
        return cls(np.zeros(0), np.zeros((2, 0)), np.zeros((0, 0)))

    def for_bots(self, bots: int) -> Self:
        """The same, with room for bots that have entered since."""
        new = (0, bots - len(self.mu))
        return dataclasses.replace(
            self,
            mu=np.pad(self.mu, new, constant_values=MU),
            evidence=np.pad(self.evidence, [(0, 0), new]),
            pulls=np.pad(self.pulls, new),
        )

    def evidence_at(self, mu: Floats) -> Gaussians:
        """Matches tell only differences: if every rating shifts alike, so does their evidence."""
        precision, weighted_mean = self.evidence
        if not self.pairs:
            return self.evidence
        shifts = mu - self.mu
        pulled_back = self.pulls.sum(axis=1) * shifts - self.pulls @ shifts
        return np.array([precision, weighted_mean + precision * shifts - pulled_back])

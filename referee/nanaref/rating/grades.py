"""Where each entrant stands against each baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from nanaref.rating.separation import RISK, Gaps
from nanaref.results.model import Entrant, Status

CONFIDENCE = 1 - RISK


@dataclass(frozen=True)
class Grade:
    verdict: str
    """above, below or undecided."""
    chance_above: float


def grades(
    entrants: Sequence[Entrant], baselines: Sequence[Entrant], gaps: Gaps
) -> dict[int, list[Grade]]:
    """By id, for each entrant in good standing or with the same code as one that is."""
    above, chance = gaps.clearly_above(RISK), gaps.chance_above
    playing = [e for e in entrants if e.status is Status.OK and not e.retired]
    by_code = {entrant.code_hash or entrant.id: entrant.id - 1 for entrant in playing}

    def grade(own: int, other: int) -> Grade:
        verdict = "above" if above[own, other] else "below" if above[other, own] else "undecided"
        return Grade(verdict, round(float(chance[own, other]), 4))

    return {
        entrant.id: [grade(by_code[code], baseline.id - 1) for baseline in baselines]
        for entrant in entrants
        if (code := entrant.code_hash or entrant.id) in by_code
    }

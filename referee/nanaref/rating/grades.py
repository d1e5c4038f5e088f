"""Where each entrant stands against each baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from nanaref.rating.separation import RISK, RatingGaps
from nanaref.results.model import Entrant, Status

CONFIDENCE = 1 - RISK


@dataclass(frozen=True)
class Grade:
    verdict: str
    """above, below or undecided."""
    chance_above: float


def grades(
    entrants: Sequence[Entrant], baselines: Sequence[Entrant], gaps: RatingGaps
) -> dict[int, list[Grade]]:
    """Each entrant's grade against each baseline, by the entrant's id.

    Only entrants in good standing, and those with the same code as one, have grades.
    """
    above, chance = gaps.clearly_above(RISK), gaps.chance_above
    playing = [e for e in entrants if e.status is Status.OK and not e.retired]
    row_of_code = {_code(entrant): entrant.id - 1 for entrant in playing}

    def grade(own: int, other: int) -> Grade:
        verdict = "undecided"
        if above[own, other]:
            verdict = "above"
        elif above[other, own]:
            verdict = "below"
        return Grade(verdict, round(float(chance[own, other]), 4))

    return {
        entrant.id: [grade(row_of_code[_code(entrant)], baseline.id - 1) for baseline in baselines]
        for entrant in entrants
        if _code(entrant) in row_of_code
    }


def _code(entrant: Entrant) -> str | int:
    """A key that entrants with the same code share. With no code hash, the key is unique."""
    return entrant.code_hash or entrant.id

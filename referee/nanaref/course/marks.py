"""Turning an entry's grades into a number, by the contest's `[marks]`."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from nanaref.rating.grades import Grade
from nanaref.settings.contest import PLAYS

_LIKELY = 0.8


class Mark(NamedTuple):
    number: float | None
    why: str
    """Whole sentences, for the entrant to read."""
    is_close: bool = False
    """Whether an undecided grade could change the number."""


def mark_for(marks: Mapping[str, float], grades: Mapping[str, Grade], plays: bool = True) -> Mark:
    """The highest of `marks` that an entry reaches. `grades` has each baseline that they name."""
    sure = {PLAYS} if plays else set()
    sure |= {name for name, grade in grades.items() if grade.verdict == "above"}
    undecided = {name for name, grade in grades.items() if grade.verdict == "undecided"}
    reached = sure | {name for name in undecided if _lies_above(grades[name])}

    def highest(names: Collection[str]) -> float:
        return max((marks[name] for name in names if name in marks), default=0)

    number = highest(reached)
    earned_by = [name for name in marks if name in reached and marks[name] == number]
    higher = [name for name in marks if name in grades and marks[name] > number]
    sentences = []
    if earned_by:
        name = earned_by[0]
        deed = (
            "played, and was not disqualified" if name == PLAYS else _standing(name, grades[name])
        )
        sentences.append(f"It {deed}. That earns {shown(number)}.")
    elif marks:
        sentences.append("It reached nothing that earns a mark.")
    if higher:
        name = min(higher, key=marks.__getitem__)
        sentences.append(
            f"It {_standing(name, grades[name])}. Reaching {name} earns {shown(marks[name])}."
        )
    is_close = highest(sure) != highest(sure | undecided)
    return Mark(number, " ".join(sentences), is_close)


def shown(number: float | None) -> str:
    """As a gradebook takes it: 60, 62.5, or nothing."""
    return "" if number is None else f"{number:.10g}"


def in_words(grade: Grade) -> str:
    """A grade for people to read. A bare "undecided" beside a chance of 99% would puzzle them."""
    if grade.verdict != "undecided":
        return grade.verdict
    side = "above" if _lies_above(grade) else "below"
    is_likely = max(grade.chance_above, 1 - grade.chance_above) >= _LIKELY
    return f"probably {side}" if is_likely else f"perhaps {side}"


def _lies_above(grade: Grade) -> bool:
    """A copy of the baseline is exactly level with it, and so reaches it."""
    return grade.chance_above >= 0.5


def _standing(name: str, grade: Grade) -> str:
    if grade.verdict != "undecided":
        return f"is clearly {grade.verdict} {name}"
    return f"is {in_words(grade)} {name}: that is too close to be sure, so its rating decides"

"""Turning an entry's grades into a number, by the contest's `[marks]`."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from nanaref.rating.grades import Grade
from nanaref.settings.contest import PLAYS

_LIKELY_THRESHOLD = 0.8


class Mark(NamedTuple):
    """An entry's mark, and the reason for it."""

    number: float | None
    why: str
    """Whole sentences, for the entrant to read."""
    is_close: bool = False
    """Whether an undecided grade could change the number."""


def mark_for(marks: Mapping[str, float], grades: Mapping[str, Grade], plays: bool = True) -> Mark:
    """The highest of `marks` that an entry reaches. `grades` must cover each baseline in them."""
    certain = {PLAYS} if plays else set()
    certain |= {name for name, grade in grades.items() if grade.verdict == "above"}
    undecided = {name for name, grade in grades.items() if grade.verdict == "undecided"}
    reached = certain | {name for name in undecided if _lies_above(grades[name])}

    def highest(names: Collection[str]) -> float:
        return max((marks[name] for name in names if name in marks), default=0)

    number = highest(reached)
    earned_by = [name for name in marks if name in reached and marks[name] == number]
    higher = [name for name in marks if name in grades and marks[name] > number]
    sentences = []
    if earned_by:
        name = earned_by[0]
        achievement = (
            "finished at least half of its matches without a forfeit"
            if name == PLAYS
            else _describe_grade(name, grades[name])
        )
        sentences.append(f"It {achievement}. That earns {format_mark(number)}.")
    elif marks:
        sentences.append("It reached nothing that earns a mark.")
    if higher:
        name = min(higher, key=marks.__getitem__)
        sentences.append(
            f"It {_describe_grade(name, grades[name])}. "
            f"Reaching {name} earns {format_mark(marks[name])}."
        )
    is_close = highest(certain) != highest(certain | undecided)
    return Mark(number, " ".join(sentences), is_close)


def format_mark(number: float | None) -> str:
    """Format a mark for a gradebook: 60, 62.5, or nothing."""
    return "" if number is None else f"{number:.10g}"


def in_words(grade: Grade) -> str:
    """A grade for people to read. A bare "undecided" beside a chance of 99% would puzzle them."""
    if grade.verdict != "undecided":
        return grade.verdict
    side = "above" if _lies_above(grade) else "below"
    is_likely = max(grade.chance_above, 1 - grade.chance_above) >= _LIKELY_THRESHOLD
    return f"probably {side}" if is_likely else f"perhaps {side}"


def _lies_above(grade: Grade) -> bool:
    """Whether the rating is at or above the baseline's. A copy of it is exactly level."""
    return grade.chance_above >= 0.5


def _describe_grade(name: str, grade: Grade) -> str:
    if grade.verdict != "undecided":
        return f"is clearly {grade.verdict} {name}"
    return f"is {in_words(grade)} {name}: that is too close to be sure, so its rating decides"

"""How a gradebook writes its numbers, and the highest mark that a column takes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from nanaref.sheets import Record, Sheet

_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)*")
_DECIMALS = re.compile(r"([.,])([0-9]{1,2}|[0-9]{4,})$")  # three digits may be thousands
_CANVAS_MAXIMUM = "points possible"
_MOODLE_MAXIMUM = "maximum grade"


def number_in(cell: str) -> float | None:
    """The number in a cell, with either decimal sign. None if it holds anything else."""
    if not _NUMBER.fullmatch(cell):
        return None
    decimals = _DECIMALS.search(cell)
    whole = re.sub("[.,]", "", cell[: decimals.start()] if decimals else cell)
    return float(f"{whole}.{decimals[2] if decimals else 0}")


def maximum_cell(sheet: Sheet, record: Record, column: int, is_worksheet: bool) -> str:
    """The cell with the highest mark that this row's `column` takes, or "" if there is none.

    Moodle translates its headings, but in a worksheet the maximum always follows the grade.
    """
    if is_worksheet or sheet.heading.cell(column + 1).casefold() == _MOODLE_MAXIMUM:
        return record.cell(column + 1)
    for row in sheet.records[:2]:  # a row that says how marks are posted may come first
        if _CANVAS_MAXIMUM in map(str.casefold, row.cells):
            return row.cell(column)
    return ""


def decimal_sign(own_cells: Iterable[str], other_columns: Iterable[Sequence[str]]) -> str:
    """The sign in the marks' own column and its maximum, or else in most columns of numbers."""
    if signs := _signs_in(own_cells):
        return signs.most_common(1)[0][0]
    for cells in other_columns:
        if all(_NUMBER.fullmatch(cell) for cell in cells if any(map(str.isdecimal, cell))):
            signs.update(_signs_in(cells).keys())
    return "," if signs[","] > signs["."] else "."


def _signs_in(cells: Iterable[str]) -> Counter[str]:
    decimals = (_DECIMALS.search(cell) for cell in cells if _NUMBER.fullmatch(cell))
    return Counter(found[1] for found in decimals if found)

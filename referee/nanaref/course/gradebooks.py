"""A platform's own gradebook or worksheet: reading who is on it, and filling in one column."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nanaref.course.marks import shown
from nanaref.course.roster import refuse_rounded_id, respellings
from nanaref.errors import BadInput
from nanaref.sheets import Record, Sheet, read_sheet, tidied
from nanaref.text import listing, one_line

# Best first: a column that a download's ids come from, and then those that they may come from.
_ID_HEADINGS = (
    re.compile(r"id|identifier|user ?name", re.IGNORECASE),
    re.compile(
        r"((sis |student |user |login |integration |orgdefined)+id|(id|student) number|login"
        r"|e-?mail( address)?)",
        re.IGNORECASE,
    ),
)
_NAME_HEADING = re.compile(r"student|(full |first |last |sur|student )?name", re.IGNORECASE)
# Moodle's "Participant 101", in any language.
_PARTICIPANT = re.compile(r"\D{3,}(\d+)")
_CANVAS_ASSIGNMENT_NUMBER = re.compile(r" \(\d+\)$")
_EXCUSED = "EX"


class Listed(NamedTuple):
    """A person in a gradebook."""

    id: str
    name: str
    record: Record

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name and self.name != self.id else self.id


@dataclass
class Filled:
    """What became of a gradebook's rows."""

    marked: list[str] = field(default_factory=list)
    """The ids, as they were given, of those whose mark went in."""
    matched: set[str] = field(default_factory=set)
    strangers: list[str] = field(default_factory=list)
    """Those in the gradebook to whom no id belongs."""
    kept: list[str] = field(default_factory=list)
    """Those who are excused, or have no mark and a cell that is not empty."""


def read_class_list(path: Path, ids: Collection[str]) -> list[Listed]:
    """Everyone on it, by whichever of its columns has the most of `ids`."""
    return _people(_read(path), ids)


def fill(path: Path, heading: str, output: Path, marks: Mapping[str, float | None]) -> Filled:
    """Write a copy of the gradebook with these marks, which are by id, in one column."""
    sheet = _read(path)
    column = _column(sheet, heading)
    people = _people(sheet, marks)
    spellings = respellings({person.id for person in people}, marks)
    has_decimal_commas = any(
        re.fullmatch(r"\d+,\d\d?", cell) for record in sheet.records for cell in record.cells
    )
    filled, cells = Filled(), {}
    for person in people:
        id_, before = spellings.get(person.id, person.id), person.record.cell(column)
        if id_ not in marks:
            filled.strangers.append(str(person))
            continue
        filled.matched.add(id_)
        if marks[id_] is not None and before.upper() != _EXCUSED:
            text = shown(marks[id_])
            cells[person.record.line] = text.replace(".", ",") if has_decimal_commas else text
            filled.marked.append(id_)
        elif before:
            filled.kept.append(f"{person.id} ({one_line(before)})")
    if not filled.matched:
        raise BadInput(
            f"Nobody in {path} is in this tournament. It has {listing(filled.strangers, 3)}, and "
            f"the roster has {listing(list(marks), 3)}. Give the gradebook of the assignment that "
            "was imported, or see `entry` in the roster to tie its ids to entries."
        )
    sheet.write_filled(output, column, cells)
    return filled


def _read(path: Path) -> Sheet:
    sheet = read_sheet(path, _find_heading)
    if not sheet:
        raise BadInput(
            f"{path} has no column of ids. Give the gradebook or the worksheet as the platform "
            "exports it, or call that column ID."
        )
    for record in sheet.records:
        if len(record.cells) > len(sheet.headings):
            raise BadInput(
                f"{path}, line {record.line}: it has more cells than the heading. "
                "Put a cell that holds a comma in quotes."
            )
    return sheet


def _find_heading(records: Sequence[Record]) -> int | None:
    for at, record in enumerate(records):
        if any(kind.fullmatch(cell) for kind in _ID_HEADINGS for cell in record.cells):
            return at
    # Moodle's headings are in the grader's language. Its rows are as wide as they are.
    for at, record in enumerate(records[1:]):
        is_a_row = len(record.cells) > 2 and len(records[at].cells) >= len(record.cells)
        if is_a_row and _PARTICIPANT.fullmatch(record.cell(0)):
            return at
    return None


def _people(sheet: Sheet, ids: Collection[str]) -> list[Listed]:
    """A row with no id is nobody's, such as Canvas's Points Possible."""
    records = [record for record in sheet.records if record.cells != sheet.headings]
    names = [at for at, heading in enumerate(sheet.headings) if _NAME_HEADING.fullmatch(heading)]
    readings = []
    if records and all(_PARTICIPANT.fullmatch(record.cell(0)) for record in records):
        readings.append([_PARTICIPANT.sub(r"\1", record.cell(0)) for record in records])
        names = names or [1]
    for column in [*_id_columns(sheet), *names]:
        readings.append([record.cell(column) for record in records])

    def matches(cells: Sequence[str]) -> int:
        return len(set(cells) & set(ids)) + len(respellings(set(cells) - {""}, ids))

    people = []
    for id_, record in zip(max(readings, key=matches, default=[]), records, strict=False):
        refuse_rounded_id(sheet.path, record.line, id_)
        name = " ".join(filter(None, map(record.cell, names)))
        if id_:
            people.append(Listed(one_line(id_), one_line(name), record))
    if not people:
        raise BadInput(f"{sheet.path} lists nobody. Export it from the platform again.")
    return people


def _id_columns(sheet: Sheet) -> Iterator[int]:
    for kind in _ID_HEADINGS:
        yield from (at for at, heading in enumerate(sheet.headings) if kind.fullmatch(heading))


def _column(sheet: Sheet, wanted: str) -> int:
    """The heading may be typed in another case, or without Canvas's number after it."""

    def loosely(heading: str) -> str:
        return _CANVAS_ASSIGNMENT_NUMBER.sub("", heading).casefold()

    typed = tidied(wanted).strip()
    headings = dict(enumerate(sheet.headings))
    found = [at for at, heading in headings.items() if heading.casefold() == typed.casefold()]
    found = found or [
        at for at, heading in headings.items() if loosely(heading) == typed.casefold()
    ]
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        choices = [repr(headings[at]) for at in found or headings if headings[at]]
        raise BadInput(
            f"{sheet.path} has {problem} called {wanted!r}. It has {listing(choices, 40)}."
        )
    [column] = found
    if column in _id_columns(sheet) or _NAME_HEADING.fullmatch(headings[column]):
        raise BadInput(f"--column {wanted!r} says who people are. Name the column for the marks.")
    return column

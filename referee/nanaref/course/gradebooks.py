"""A platform's own gradebook or worksheet: reading who is on it, and filling in one column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nanaref.course.marks import shown
from nanaref.entries.roster import refuse_rounded_id, respellings
from nanaref.errors import BadInput
from nanaref.sheets import Record, Sheet, read_sheet, tidied
from nanaref.text import listing, one_line

# Best first: a column that a download's ids come from, and then those that they may come from.
_ID_HEADINGS = (
    re.compile(r"id|identifier|user ?name", re.IGNORECASE),
    re.compile(
        r"((sis |student |user |login |integration |orgdefined)+id|(id|student) number|login|sid"
        r"|e-?mail( address)?)",
        re.IGNORECASE,
    ),
)
_SUBMISSION_HEADING = re.compile(r"submission id", re.IGNORECASE)
_NAME_HEADING = re.compile(r"student|(full |first |last |sur|student )?name", re.IGNORECASE)
_SECTION = re.compile(r"sections?|groups?", re.IGNORECASE)
# Moodle's "Participant 101", in any language.
_PARTICIPANT = re.compile(r"(\D{3,})(\d+)")
_CANVAS_ASSIGNMENT_NUMBER = re.compile(r" \(\d+\)$")
_EXCUSED = "EX"
_NO_MARK_YET = re.compile(r"needs (grading|marking)|in progress|no grade|n/a", re.IGNORECASE)


class Listed(NamedTuple):
    """A person in a gradebook."""

    id: str
    name: str
    record: Record
    all_ids: tuple[str, ...]
    """Their cell in each column of ids."""
    submission: str
    """Gradescope's number for what they handed in."""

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


def read_class_list(path: Path, students: Mapping[str, str]) -> list[Listed]:
    """Everyone on it, by whichever of its columns has the most of these ids.

    `students` has real names by id, empty where they are unknown.
    """
    return _people(_read(path), students)


def fill(
    path: Path,
    heading: str,
    output: Path,
    marks: Mapping[str, float | None],
    students: Mapping[str, str],
) -> Filled:
    """Write a copy of the gradebook with these marks in one column. Both mappings are by id."""
    sheet = _read(path)
    column = _column(sheet, heading)
    people = _people(sheet, students)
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
            if re.search(r"[^\W\d_]", before) and not _NO_MARK_YET.fullmatch(before):
                raise BadInput(
                    f"{path}, line {person.record.line}: --column {heading!r} holds the text "
                    f"{before!r}, which a mark would replace. Name the column for the marks, or "
                    "clear its text."
                )
            text = shown(marks[id_])
            cells[person.record.line] = text.replace(".", ",") if has_decimal_commas else text
            filled.marked.append(id_)
        elif before:
            filled.kept.append(f"{person.id} ({one_line(before)})")
    if not filled.matched:
        raise BadInput(
            f"Nobody in {path} is in this tournament. It has {listing(filled.strangers, 3)}, and "
            f"the roster has {listing(list(marks), 3)}. Give the gradebook of the assignment that "
            "was imported, or tie its ids to entries with the roster's entry column."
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


def _people(sheet: Sheet, students: Mapping[str, str]) -> list[Listed]:
    """A row with no id is nobody's, such as Canvas's Points Possible."""
    records = [record for record in sheet.records if record.cells != sheet.headings]
    names = [at for at, heading in enumerate(sheet.headings) if _NAME_HEADING.fullmatch(heading)]
    readings = []
    first = next(_id_columns(sheet, _ID_HEADINGS[:1]), 0)
    if participants := _participants([record.cell(first) for record in records]):
        readings.append(participants)
        # The names come next, unless marking is blind. Then comes a status, which many share.
        if not names and 2 * len({record.cell(first + 1) for record in records}) > len(records):
            names = [first + 1]
    for column in [*_id_columns(sheet), *names]:
        readings.append([record.cell(column) for record in records])

    def matches(cells: Sequence[str]) -> int:
        return len(set(cells) & set(students)) + len(respellings(set(cells) - {""}, students))

    ids = max(readings, key=matches, default=[])
    id_columns = list(_id_columns(sheet))
    submissions = list(_id_columns(sheet, [_SUBMISSION_HEADING]))
    people = []
    for id_, record in zip(ids, records, strict=False):
        refuse_rounded_id(sheet.path, record.line, id_)
        name = " ".join(filter(None, map(record.cell, names)))
        if id_:
            all_ids = tuple(filter(None, map(record.cell, id_columns)))
            submission = record.cell(submissions[0]) if submissions else ""
            people.append(Listed(one_line(id_), one_line(name), record, all_ids, submission))
    if not people:
        raise BadInput(f"{sheet.path} lists nobody. Export it from the platform again.")
    if ids is participants:
        for person in people:
            _refuse_a_team(sheet.path, person, students.get(person.id, ""))
    return people


def _refuse_a_team(path: Path, person: Listed, student: str) -> None:
    """Moodle puts a team's own number in a download, and some participant may have the same."""
    words = [word for word in re.findall(r"[^\W\d_]+", student.casefold()) if len(word) > 1]
    names = re.findall(r"[^\W\d_]+", person.name.casefold())
    is_blind = any(re.fullmatch(rf"{re.escape(student)} ?\d+", c) for c in person.record.cells)
    if words and names and not is_blind and set(words).isdisjoint(names):
        raise BadInput(
            f"{path}, line {person.record.line}: {person.id} is {person.name}, but that entry came "
            f"from {student}. If that is a team, import into a new folder with --pattern "
            '"{id}_*_assignsubmission_*", and give its members that entry in the roster.'
        )


def _participants(cells: Sequence[str]) -> list[str] | None:
    """The number in each cell, if most are one word and a number, as Moodle's are."""
    matches = [_PARTICIPANT.fullmatch(cell) for cell in cells]
    words = [found[1] for found in matches if found]
    if len(set(words)) != 1 or 2 * len(words) <= len(cells):
        return None
    return [found[2] if found else "" for found in matches]


def _id_columns(sheet: Sheet, kinds: Sequence[re.Pattern[str]] = _ID_HEADINGS) -> Iterator[int]:
    for kind in kinds:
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
    if column in _id_columns(sheet, [*_ID_HEADINGS, _NAME_HEADING, _SUBMISSION_HEADING, _SECTION]):
        raise BadInput(f"--column {wanted!r} says who people are. Name the column for the marks.")
    return column

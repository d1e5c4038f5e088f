"""A platform's own gradebook or worksheet: reading who is on it, and filling in one column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nanaref.course.marks import format_mark
from nanaref.course.sheet_numbers import decimal_sign, maximum_cell, number_in
from nanaref.entries.roster import refuse_rounded_id, resolve_ids
from nanaref.errors import BadInput
from nanaref.files import write_atomically
from nanaref.outputs import check_output
from nanaref.sheets import Record, Sheet, normalized, read_sheet
from nanaref.text import listing, one_line

# Headings of id columns: first those that hold a download's ids, and then those that might.
_ID_HEADINGS = (
    re.compile(r"id|identifier|user ?name", re.IGNORECASE),
    re.compile(
        r"((sis |student |user |login |integration |orgdefined)+id|(id|student) number|login|sid"
        r"|e-?mail( address)?)",
        re.IGNORECASE,
    ),
)
_SUBMISSION_HEADING = re.compile(r"submission id", re.IGNORECASE)
_NAME_HEADING = re.compile(
    r"student|(full |first ?|last ?|sur|student |last ?name, ?first ?)?name", re.IGNORECASE
)
_SECTION = re.compile(r"sections?|groups?", re.IGNORECASE)
_ABOUT_PEOPLE = (*_ID_HEADINGS, _NAME_HEADING, _SUBMISSION_HEADING, _SECTION)
# Moodle's "Participant 101", in any language.
_PARTICIPANT = re.compile(r"(\D{3,})(\d+)")
_CANVAS_ASSIGNMENT_NUMBER = re.compile(r" \(\d+\)$")
_CANVAS_TEST_LOGIN = re.compile(r"[0-9a-f]{40}")
_EXCUSED = "EX"
_NO_MARK_YET = re.compile(r"needs (grading|marking)|in progress|no grade|n/a", re.IGNORECASE)


class ClassMember(NamedTuple):
    """A person in a gradebook."""

    id: str
    name: str
    record: Record
    all_ids: tuple[str, ...]
    """Their cell in each column of ids."""
    submission: str
    """Gradescope's number for what they handed in."""
    is_a_test: bool = False
    """Whether it is the student that Canvas makes up for a teacher's Student View."""

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name and self.name != self.id else self.id


@dataclass
class FillResult:
    """What `fill` did with each row of a gradebook."""

    marked: list[str] = field(default_factory=list)
    """The ids, spelt as in `marks`, of the people whose mark was written."""
    changed: list[str] = field(default_factory=list)
    """Each person whose cell had another mark, with both marks."""
    matched: set[str] = field(default_factory=set)
    unmatched: list[str] = field(default_factory=list)
    """The people in the gradebook who match no id in `marks`."""
    kept: list[str] = field(default_factory=list)
    """The people whose non-empty cell was left alone: they are excused, or have no mark."""


def read_class_list(path: Path, students: Mapping[str, str]) -> list[ClassMember]:
    """Read the people on a class list, taking ids from the column that best matches `students`.

    `students` maps ids to real names, which are empty where they are unknown.
    """
    return _people(_read(path), students)


def fill(
    path: Path,
    heading: str,
    output: Path,
    marks: Mapping[str, float | None],
    students: Mapping[str, str],
) -> FillResult:
    """Write a copy of the gradebook with these marks in one column. Both mappings are by id."""
    sheet = _read(path)
    column = _find_mark_column(sheet, heading)
    people = _people(sheet, students)
    spellings = resolve_ids({person.id for person in people}, marks)
    if output.is_file() and not _is_copy_but_for(column, output, sheet):
        check_output("grade", output)
    is_worksheet = _is_moodle_worksheet(sheet, column)
    maxima = {p.id: maximum_cell(sheet, p.record, column, is_worksheet) for p in people}
    columns = [[record.cell(at) for record in sheet.records] for at in range(len(sheet.headings))]
    about_people = set(_id_columns(sheet, _ABOUT_PEOPLE))
    sign = decimal_sign(
        [*columns[column], *maxima.values()],
        [cells for at, cells in enumerate(columns) if at not in about_people],
    )
    filled, cells = FillResult(), {}
    for person in people:
        id_, old_cell = spellings.get(person.id, person.id), person.record.cell(column)
        if person.is_a_test:
            filled.matched |= {id_} & marks.keys()
            continue
        if id_ not in marks:
            filled.unmatched.append(str(person))
            continue
        filled.matched.add(id_)
        if (mark := marks[id_]) is not None and old_cell.upper() != _EXCUSED:
            if re.search(r"[^\W\d_]", old_cell) and not _NO_MARK_YET.fullmatch(old_cell):
                raise BadInput(
                    f"{path}, line {person.record.line}: --column {heading!r} holds the text "
                    f"{old_cell!r}, which a mark would replace. Name the column for the marks, or "
                    "clear its text."
                )
            text = format_mark(mark).replace(".", sign)
            if (maximum := number_in(maxima[person.id])) is not None and mark > maximum:
                raise BadInput(
                    f"{path}: the maximum of the column {heading!r} is {maxima[person.id]}, and "
                    f"{person.id} has {text}. Scale the contest's [marks], or raise the "
                    "assignment's maximum and export the gradebook again."
                )
            cells[person.record.line] = text
            if old_cell and not _NO_MARK_YET.fullmatch(old_cell) and number_in(old_cell) != mark:
                filled.changed.append(f"{person.id} ({one_line(old_cell)} to {text})")
            filled.marked.append(id_)
        elif old_cell:
            filled.kept.append(f"{person.id} ({one_line(old_cell)})")
    if not filled.matched:
        raise BadInput(
            f"Nobody in {path} is in this tournament. It has {listing(filled.unmatched, 3)}, and "
            f"the roster has {listing(list(marks), 3)}. Give the gradebook of the assignment that "
            "was imported, or tie its ids to entries with the roster's entry column."
        )
    content = sheet.edited({line: {column: text} for line, text in cells.items()})
    write_atomically(output, content, is_sensitive=True)
    return filled


def _is_copy_but_for(column: int, path: Path, sheet: Sheet) -> bool:
    """Whether the file has the sheet's headings and rows, whatever is in that one column."""

    def other_cells(each: Sheet) -> list[list[str]]:
        others = [at for at in range(len(each.headings)) if at != column]
        return [[record.cell(at) for at in others] for record in each.records]

    try:
        other = _read(path)
    except BadInput:
        return False
    return other.headings == sheet.headings and other_cells(other) == other_cells(sheet)


def _is_moodle_worksheet(sheet: Sheet, column: int) -> bool:
    """Whether its rows are participants, who all have one number in the column after `column`."""
    has_participants = _participants([record.cell(0) for record in sheet.records]) is not None
    return has_participants and len({record.cell(column + 1) for record in sheet.records}) == 1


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
    for index, record in enumerate(records):
        if any(kind.fullmatch(cell) for kind in _ID_HEADINGS for cell in record.cells):
            return index
    # Moodle translates its headings, so look for a participant's row, no wider than the row above.
    for index, record in enumerate(records[1:]):
        is_a_row = len(record.cells) > 2 and len(records[index].cells) >= len(record.cells)
        if is_a_row and _PARTICIPANT.fullmatch(record.cell(0)):
            return index
    return None


def _people(sheet: Sheet, students: Mapping[str, str]) -> list[ClassMember]:
    """The people in a sheet. Rows with no id, such as Canvas's Points Possible, are skipped."""
    records = [record for record in sheet.records if record.cells != sheet.headings]
    name_columns = [
        index for index, heading in enumerate(sheet.headings) if _NAME_HEADING.fullmatch(heading)
    ]
    candidates = []
    id_column = next(_id_columns(sheet, _ID_HEADINGS[:1]), 0)
    if participants := _participants([record.cell(id_column) for record in records]):
        candidates.append(participants)
        # The next column has names, or with blind marking a status, which many rows share.
        if not name_columns and 2 * len({record.cell(id_column + 1) for record in records}) > len(
            records
        ):
            name_columns = [id_column + 1]
    for column in [*_id_columns(sheet), *name_columns]:
        candidates.append([record.cell(column) for record in records])

    def count_matches(cells: Sequence[str]) -> int:
        return len(set(cells) & set(students)) + len(resolve_ids(set(cells) - {""}, students))

    ids = max(candidates, key=count_matches, default=[])
    id_columns = list(_id_columns(sheet))
    submission_columns = list(_id_columns(sheet, [_SUBMISSION_HEADING]))
    people = []
    for id_, record in zip(ids, records, strict=False):
        refuse_rounded_id(sheet.path, record.line, id_)
        name = " ".join(filter(None, map(record.cell, name_columns)))
        if id_:
            all_ids = tuple(filter(None, map(record.cell, id_columns)))
            submission = record.cell(submission_columns[0]) if submission_columns else ""
            people.append(ClassMember(one_line(id_), one_line(name), record, all_ids, submission))
    if not people:
        raise BadInput(f"{sheet.path} lists nobody. Export it from the platform again.")
    with_a_test_login = [p for p in people if any(map(_CANVAS_TEST_LOGIN.fullmatch, p.all_ids))]
    if "SIS Login ID" in sheet.headings and with_a_test_login == people[-1:]:
        people[-1] = people[-1]._replace(is_a_test=True)
    if ids is participants:
        for person in people:
            _refuse_a_team(sheet.path, person, students.get(person.id, ""))
    return people


def _refuse_a_team(path: Path, person: ClassMember, student: str) -> None:
    """Refuse a participant whose name is unlike that on the upload with the same number.

    Moodle puts a team's own number in a download, and some participant may have the same one.
    """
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
    """The number in each cell, if most cells are the same word and a number, as in Moodle."""
    matches = [_PARTICIPANT.fullmatch(cell) for cell in cells]
    words = [found[1] for found in matches if found]
    if len(set(words)) != 1 or 2 * len(words) <= len(cells):
        return None
    return [found[2] if found else "" for found in matches]


def _id_columns(sheet: Sheet, kinds: Sequence[re.Pattern[str]] = _ID_HEADINGS) -> Iterator[int]:
    for kind in kinds:
        yield from (
            index for index, heading in enumerate(sheet.headings) if kind.fullmatch(heading)
        )


def _find_mark_column(sheet: Sheet, wanted: str) -> int:
    """Find the column for marks. `wanted` may differ in case, or lack Canvas's trailing number."""

    def loose_key(heading: str) -> str:
        return _CANVAS_ASSIGNMENT_NUMBER.sub("", heading).casefold()

    typed = normalized(wanted).strip()
    headings = dict(enumerate(sheet.headings))
    found = [index for index, heading in headings.items() if heading.casefold() == typed.casefold()]
    found = found or [
        index for index, heading in headings.items() if loose_key(heading) == typed.casefold()
    ]
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        choices = [repr(headings[index]) for index in found or headings if headings[index]]
        raise BadInput(
            f"{sheet.path} has {problem} called {wanted!r}. It has {listing(choices, 40)}."
        )
    [column] = found
    if column in _id_columns(sheet, _ABOUT_PEOPLE):
        raise BadInput(f"--column {wanted!r} says who people are. Name the column for the marks.")
    return column

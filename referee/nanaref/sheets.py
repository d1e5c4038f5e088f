"""CSV, as spreadsheets save it and as they can safely open it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from nanaref.errors import BadInput
from nanaref.files import open_text, read_text, write_whole
from nanaref.text import plain_spaces, size

Cell: TypeAlias = str | int | float | bool | None

_LARGEST = 4 << 20
_DELIMITERS = ",;\t|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx or .ods, and .xls, begin
_FENCES = ("```", "~~~")
_RULE = re.compile(r"[\s:|+]*[-=]{3}[-=\s:|+]*")
_TOTAL = re.compile(r"(?=[A-Z])(?i:(grand |sub)?totals?|sum|count|average|mean)( ?:.*| \(?\d.*)?")
_FIGURE = re.compile(r"([-+=$€£]?\d[^@]*|=.*)?")
_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?%?")


class Record(NamedTuple):
    """One row of a sheet. A quoted cell can make it several lines long."""

    line: int
    last_line: int
    cells: list[str]
    """As they were meant, without stray spaces, and without the empty ones at the end."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    heading: Record
    records: list[Record]

    @property
    def headings(self) -> list[str]:
        return self.heading.cells

    def write_filled(self, output: Path, column: int, cells: Mapping[int, str]) -> None:
        """Write a copy that differs in no byte but these cells, given by their record's line."""
        with open_text(self.path) as file:
            assert isinstance(file, io.TextIOWrapper)
            file.reconfigure(newline="")
            lines, encoding = file.readlines(), file.encoding
        for record in reversed(self.records):
            if record.line in cells:
                span = slice(record.line - 1, record.last_line)
                lines[span] = [self._with_cell("".join(lines[span]), column, cells[record.line])]
        write_whole(output, "".join(lines).encode(encoding))

    def _with_cell(self, row: str, column: int, text: str) -> str:
        body = row.rstrip("\r\n")
        delimiter = re.escape(self.delimiter)
        one_cell = rf'((?: *"(?:[^"]|"")*")?[^{delimiter}]*){delimiter}'
        # Cells were told apart with odd spaces made plain, and must be here too.
        plain = "".join(plain_spaces(character) or " " for character in body)
        spans = [found.span(1) for found in re.finditer(one_cell, plain + self.delimiter)]
        cells = [body[start:end] for start, end in spans]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = f'"{text}"' if self.delimiter in text else text
        return self.delimiter.join(cells) + row[len(body) :]


def read_sheet(path: Path, find_heading: Callable[[Sequence[Record]], int | None]) -> Sheet | None:
    """Read the table in a CSV file, without any title above it or total below it.

    `find_heading` gives the index of the heading among all records, and so decides the delimiter.
    The result is None if it finds none.
    """
    lines = _lines_of(path)
    sheets = []
    for delimiter in _DELIMITERS:
        records = list(_records(path, lines, delimiter))
        at = find_heading(records)
        if at is not None:
            sheets.append(Sheet(path, delimiter, records[at], _body(records[at + 1 :])))
    if not sheets:
        return None
    sheet = max(sheets, key=lambda sheet: len(sheet.headings))
    for record in [sheet.heading, *sheet.records]:
        if _has_a_stray_quote(lines[record.line - 1 : record.last_line], sheet):
            raise _stray_quote(path, record.line)
    return sheet


def tidied(text: str) -> str:
    """Without the differences that nobody can see: odd spaces, and how accents are composed."""
    return unicodedata.normalize("NFC", plain_spaces(text))


def csv_line(row: Iterable[Cell]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_inert, row))
    return line.getvalue().removesuffix("\n")


def _lines_of(path: Path) -> list[str]:
    if not path.is_file():
        raise BadInput(f"There is no file {path}. Check its name.")
    if path.stat().st_size > _LARGEST:
        raise BadInput(f"{path} is over {size(_LARGEST)}, which is too large for a list of people.")
    with path.open("rb") as file:
        if file.read(4) in _WORKBOOKS:
            raise BadInput(f"{path} is not a CSV file. Save the workbook as CSV UTF-8.")
    text = read_text(path, "Open it in a spreadsheet, and save it as CSV UTF-8.")
    text = tidied(text).rstrip("\x1a")  # DOS's end of file
    # With a line after the last, a quote that is never closed always spans two.
    return [f"{line}\n" for line in [*text.split("\n"), ""]]


def _records(path: Path, lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for written in reader:
            cells = [_as_meant(cell) for cell in written]
            while cells and not cells[-1]:
                cells.pop()
            is_a_remark = lines[line - 1].startswith("# ") or _RULE.fullmatch(lines[line - 1])
            if reader.line_num > line or (cells and not is_a_remark):
                yield Record(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error:  # a cell of over 128 KB
        raise _stray_quote(path, line) from None


def _body(records: Sequence[Record]) -> list[Record]:
    """The records down to a total, or to the end of a Markdown fence."""
    body = []
    for record in records:
        if record.cell(0).startswith(_FENCES):
            break
        body.append(record)
    while body and _is_a_total(body[-1]):
        body.pop()
    return body


def _is_a_total(record: Record) -> bool:
    label, *figures = [cell for cell in record.cells if cell] or [""]
    return bool(_TOTAL.fullmatch(label)) and all(map(_FIGURE.fullmatch, figures))


def _has_a_stray_quote(lines: Sequence[str], sheet: Sheet) -> bool:
    """Whether one record's lines are rows that a quote has run together."""
    if len(lines) == 1:
        return False
    try:
        next(csv.reader(lines, delimiter=sheet.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote may have closed the first.
    whole_rows = [line.count(sheet.delimiter) + 1 >= len(sheet.headings) for line in lines]
    return sum(whole_rows) > 1


def _stray_quote(path: Path, line: int) -> BadInput:
    return BadInput(
        f"{path}, line {line}: a quote opens here and takes in the rows below. "
        "Check its quotes: remove that one, or close it on the same line."
    )


def _as_meant(cell: str) -> str:
    """Undo `csv_line`'s guard against formulas, and the ="007" that keeps leading zeros."""
    cell = re.sub(r'^="(.*)"$', r"\1", cell.strip())
    return re.sub(r"(^|;)'(?=[\s\"]*[=+@-])", r"\1", cell)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet runs text that starts like a formula, also after a `;` that it splits at."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", cell)

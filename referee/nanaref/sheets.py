"""Reading CSV as spreadsheets save it, and writing CSV that is safe to open in one."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from nanaref.errors import BadInput
from nanaref.files import open_text, read_text
from nanaref.text import normalize_spaces, size

Cell: TypeAlias = str | int | float | bool | None

_MAX_FILE_BYTES = 4 << 20
_DELIMITERS = ",;\t|"
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx or .ods, and .xls, begin
_FENCES = ("```", "~~~")
_HORIZONTAL_RULE = re.compile(r"[\s:|+]*[-=]{3}[-=\s:|+]*")
_TOTAL = re.compile(r"(?=[A-Z])(?i:(grand |sub)?totals?|sum|count|average|mean)( ?:.*| \(?\d.*)?")
_FIGURE = re.compile(r"([-+=$€£]?\d[^@]*|=.*)?")
_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?%?")


class Record(NamedTuple):
    """One row of a sheet. A quoted cell can make it several lines long."""

    line: int
    last_line: int
    cells: list[str]
    """Stripped and unescaped. Trailing empty cells are dropped."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    """The table in a CSV file: its heading and the records below it."""

    path: Path
    delimiter: str
    heading: Record
    records: list[Record]

    @property
    def headings(self) -> list[str]:
        return self.heading.cells

    def edited(
        self, cells: Mapping[int, Mapping[int, str]], new_rows: Iterable[Sequence[str]] = ()
    ) -> bytes:
        """The file with `cells`, keyed by line and column, and more rows. No other byte changes."""
        with open_text(self.path) as file:
            assert isinstance(file, io.TextIOWrapper)
            file.reconfigure(newline="")
            lines, encoding = file.readlines(), file.encoding
        records = [self.heading, *self.records]
        last = records[-1].last_line - 1
        line_end = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
        if added := [self.delimiter.join(map(self._as_cell, row)) + line_end for row in new_rows]:
            lines[last : last + 1] = [lines[last].rstrip("\r\n\x1a") + line_end, *added]
        for record in reversed(records):
            span = slice(record.line - 1, record.last_line)
            row = "".join(lines[span])
            for column, text in cells.get(record.line, {}).items():
                row = self._with_cell(row, column, text)
            lines[span] = [row]
        return "".join(lines).encode(encoding)

    def _as_cell(self, text: str) -> str:
        return csv_line([text], self.delimiter) if text else ""

    def _with_cell(self, row: str, column: int, text: str) -> str:
        body = row.rstrip("\r\n")
        delimiter = re.escape(self.delimiter)
        one_cell = rf'((?: *"(?:[^"]|"")*")?[^{delimiter}]*){delimiter}'
        # The reader normalised spaces before it split the cells, so do the same here.
        plain = "".join(normalize_spaces(character) or " " for character in body)
        spans = [found.span(1) for found in re.finditer(one_cell, plain + self.delimiter)]
        cells = [body[start:end] for start, end in spans]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = self._as_cell(text)
        return self.delimiter.join(cells) + row[len(body) :]


def read_sheet(path: Path, find_heading: Callable[[Sequence[Record]], int | None]) -> Sheet | None:
    """Read the table in a CSV file, without any title above it or total below it.

    Each delimiter is tried in turn, and `find_heading` returns the index of the heading among the
    records. The delimiter that gives the widest heading wins. Returns None if none gives a heading.
    """
    lines = _read_lines(path)
    sheets = []
    for delimiter in _DELIMITERS:
        records = list(_records(path, lines, delimiter))
        index = find_heading(records)
        if index is not None:
            sheets.append(Sheet(path, delimiter, records[index], _body(records[index + 1 :])))
    if not sheets:
        return None
    sheet = max(sheets, key=lambda sheet: len(sheet.headings))
    for record in [sheet.heading, *sheet.records]:
        if _has_a_stray_quote(lines[record.line - 1 : record.last_line], sheet):
            raise _stray_quote_error(path, record.line)
    return sheet


def normalized(text: str) -> str:
    """Remove invisible differences: Unicode spaces, and how accents are composed."""
    return unicodedata.normalize("NFC", normalize_spaces(text))


def csv_line(row: Iterable[Cell], delimiter: str = ",") -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(map(_escape_cell, row))
    return line.getvalue().removesuffix("\n")


def _read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise BadInput(f"There is no file {path}. Check its name.")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise BadInput(
            f"{path} is over {size(_MAX_FILE_BYTES)}, which is too large for a list of people."
        )
    with path.open("rb") as file:
        if file.read(4) in _WORKBOOK_MAGIC:
            raise BadInput(f"{path} is not a CSV file. Save the workbook as CSV UTF-8.")
    text = read_text(path, "Open it in a spreadsheet, and save it as CSV UTF-8.")
    text = normalized(text).rstrip("\x1a")  # DOS's end of file
    # The extra empty line makes an unclosed quote span two lines, even in the last row.
    return [f"{line}\n" for line in [*text.split("\n"), ""]]


def _records(path: Path, lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw_cells in reader:
            cells = [_unescape_cell(cell) for cell in raw_cells]
            while cells and not cells[-1]:
                cells.pop()
            is_comment = lines[line - 1].startswith("# ") or _HORIZONTAL_RULE.fullmatch(
                lines[line - 1]
            )
            if reader.line_num > line or (cells and not is_comment):
                yield Record(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error:  # a cell of over 128 KB
        raise _stray_quote_error(path, line) from None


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
    """Whether one record's lines are really several rows, joined by a stray quote."""
    if len(lines) == 1:
        return False
    try:
        next(csv.reader(lines, delimiter=sheet.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote may have closed the first.
    whole_rows = [line.count(sheet.delimiter) + 1 >= len(sheet.headings) for line in lines]
    return sum(whole_rows) > 1


def _stray_quote_error(path: Path, line: int) -> BadInput:
    return BadInput(
        f"{path}, line {line}: a quote opens here and takes in the rows below. "
        "Check its quotes: remove that one, or close it on the same line."
    )


def _unescape_cell(cell: str) -> str:
    """Undo `csv_line`'s guard against formulas, and the ="007" that keeps leading zeros."""
    cell = re.sub(r'^="(.*)"$', r"\1", cell.strip())
    return re.sub(r"(^|;)'(?=[\s\"]*[=+@-])", r"\1", cell)


def _escape_cell(cell: Cell) -> Cell:
    """Escape what a spreadsheet would run as a formula, also after a `;`, where it may split."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", cell)

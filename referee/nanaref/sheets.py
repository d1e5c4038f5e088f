"""CSV, as spreadsheets save it and as they can safely open it."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

Cell: TypeAlias = str | int | float | bool | None

# Excel saves in the system's code page. Among all encodings, a short file is often misread.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp932")


def read_sheet(path: Path) -> str:
    import chardet

    saved = path.read_bytes()
    encoding = chardet.detect(saved, include_encodings=_ENCODINGS)["encoding"]
    return saved.decode(encoding or "utf-8", errors="replace")


def csv_line(row: Iterable[Cell]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_inert, row))
    return line.getvalue().removesuffix("\n")


def as_typed(cell: str) -> str:
    """Undo `csv_line`'s guard against formulas."""
    return re.sub(r"(^|;)'(?=[\s\"]*[=+@-])", r"\1", cell)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet runs text that starts like a formula, also after a `;` that it splits at."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", cell) if isinstance(cell, str) else cell

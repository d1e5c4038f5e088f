"""Adding rows to `roster.csv`, in the form in which its organiser saved it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from nanaref.entries.roster import Row, column_name, find_heading
from nanaref.sheets import csv_line, read_sheet


def roster_with(path: Path, rows: Sequence[Row], names: Mapping[str, str]) -> bytes:
    """A roster's file with more rows, and with any column that they need.

    `names` is by id. It fills the name column of the other rows, if that column is new.
    """
    sheet = read_sheet(path, find_heading) if path.exists() else None
    had = [column_name(heading).lower() for heading in sheet.headings] if sheet else []
    rows = [{column.lower(): cell for column, cell in row.items()} for row in rows]
    wanted = [*(had or ("id", "name", "role")), *(column for row in rows for column in row)]
    columns = had + [column for column in dict.fromkeys(wanted) if column not in had]
    new_rows = [[row.get(column, "") for column in columns] for row in rows]
    if not sheet:
        return "".join(f"{csv_line(row)}\n" for row in [columns, *new_rows]).encode()
    cells = {sheet.heading.line: dict(enumerate(columns[len(had) :], len(had)))}
    for record in [] if "name" in had else sheet.records:
        cells[record.line] = {columns.index("name"): names.get(record.cell(had.index("id")), "")}
    return sheet.edited(cells, new_rows)

"""Reading `roster.csv`: who is entered, under what public name, and in what role."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nanaref.entries import layout
from nanaref.entries.discovery import SAMPLE_PREFIX, BotSource, Shape, find_bots, home_of
from nanaref.errors import BadInput
from nanaref.progress import OnNote
from nanaref.sheets import as_typed, read_sheet
from nanaref.text import listing, one_line, plain_spaces, size

BASELINE, EXCLUDED = "baseline", "excluded"
HOW_TO_NAME_A_BASELINE = (
    "In roster.csv, give a bot the role baseline, or add a row such as: sample/greedy,Pass,baseline"
)
_LARGEST = 4 << 20
_LONGEST_NAME = 100
_OUR_COLUMNS = ("id", "name", "role")
_EXAMPLE = "Its first row should be like: id,name,role"

Row = dict[str, str]


@dataclass(frozen=True)
class Roster:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    """Any column but id, name and role is private."""

    @property
    def by_id(self) -> dict[str, Row]:
        return {row["id"]: row for row in self.rows}

    def with_ids(self, ids: Collection[str]) -> Self:
        """With each id spelt as its entry is. A spreadsheet drops leading zeros, for one."""
        spellings: dict[str, list[str]] = {}
        for id_ in sorted(set(ids) - self.by_id.keys()):
            spellings.setdefault(_loosely(id_), []).append(id_)
        rows = []
        for row in self.rows:
            typed = (row["id"], layout.without_suffix(row["id"]))
            near = next(filter(None, (spellings.get(_loosely(id_)) for id_ in typed)), [])
            rows.append(
                row | {"id": near.pop()} if row["id"] not in ids and len(near) == 1 else row
            )
        return replace(self, rows=tuple(rows))


def roster_beside(paths: Sequence[Path]) -> Path | None:
    """The roster in the folder of bots, if it has one."""
    home = home_of(paths)
    found = (
        sorted(p for p in home.iterdir() if p.name.lower() == layout.ROSTER)
        if home.is_dir()
        else []
    )
    return found[0] if found else None


def enrol(entries: Sequence[BotSource], roster: Roster, note: OnNote) -> list[BotSource]:
    """The entries less the excluded, and one for each entrant who handed in nothing."""
    rows, by_name = roster.by_id, {entry.name: entry for entry in entries}
    absent = [
        id_ for id_, row in rows.items() if id_ not in by_name and row.get("role") != EXCLUDED
    ]
    for id_ in absent:
        if id_.startswith(SAMPLE_PREFIX):
            [by_name[id_]] = find_bots([Path(id_)], note)
        else:
            problem = ("It is on the roster, but has no file or folder.", "it handed in nothing")
            by_name[id_] = BotSource(id_, Path(id_), Shape.NO_CODE, problem)
    strangers = [e for e in entries if e.name not in rows and not e.name.startswith(SAMPLE_PREFIX)]
    for entry in strangers:
        if entry.shape is Shape.NO_CODE and entry.path.is_file():
            note(f"Skipped {one_line(str(entry.path))}: it is not a bot, and not on the roster.")
            del by_name[entry.name]
    if playing := [entry.name for entry in strangers if entry.name in by_name]:
        note(f"Not on the roster, but entered all the same: {listing(playing)}.")
    if excluded := [id_ for id_ in by_name if rows.get(id_, {}).get("role") == EXCLUDED]:
        note(f"Excluded by the roster: {listing(excluded)}.")
    return [by_name[id_] for id_ in sorted(by_name.keys() - set(excluded))]


def read_roster(path: Path) -> Roster:
    if not path.is_file():
        raise BadInput(f"There is no roster {path}. Check --roster.")
    if path.stat().st_size > _LARGEST:
        raise BadInput(f"{path} is over {size(_LARGEST)}, which is too large for a roster.")
    try:
        columns, records = _table(path)
    except csv.Error as error:
        raise BadInput(f"{path} cannot be read ({error}). Check its quotes.") from None
    rows: list[Row] = []
    lines: dict[tuple[str, str], int] = {}
    for line, cells in records:
        row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        row.pop("", None)
        row |= {name: one_line(row[name]) for name in {"id", "name"} & row.keys()}
        row |= {"role": row["role"].lower()} if "role" in row else {}
        if row["id"].lower() == "id":  # the heading again, as from two pasted lists
            continue
        problem = _problem(row, len(cells) > len(columns))
        for column in ("id", "name"):
            if row.get(column) and lines.setdefault((column, row[column]), line) != line:
                first = lines[column, row[column]]
                problem = f"line {first} has the {column} {row[column]} too. Change one of them."
        if problem:
            raise BadInput(f"{path}, line {line}: {problem}")
        rows.append(row)
    return Roster(tuple(filter(None, columns)), tuple(rows))


def _problem(row: Row, is_too_long: bool) -> str | None:
    if is_too_long:
        return "it has more cells than the heading. Put a cell that holds a comma in quotes."
    if not row["id"]:
        return "it has no id. Give it the name of the entry's file or folder."
    if re.fullmatch(r"\d[.,]\d+E\+\d+", row["id"]):
        return f"a spreadsheet has rounded the id to {row['id']}. Format the column as text."
    if row.get("role", "") not in ("", BASELINE, EXCLUDED):
        return f"the role is empty, {BASELINE} or {EXCLUDED}, not {row['role']!r}."
    if len(row.get("name", "")) > _LONGEST_NAME or "\\n" in row.get("name", ""):
        return f"a name is one line of at most {_LONGEST_NAME} characters. Check its quotes."
    return None


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The columns, and the rows under them. The heading decides the delimiter."""
    text = unicodedata.normalize("NFC", plain_spaces(read_sheet(path))).rstrip("\x1a")
    readings = []
    for delimiter in ",;\t|":
        records = _records(text, delimiter)
        for _, cells in records:
            if "id" in map(str.lower, cells):
                columns = [c.lower() if c.lower() in _OUR_COLUMNS else c for c in cells]
                readings.append((columns, records))
                break
    if not readings:
        is_a_workbook = text.startswith("PK")
        advice = "Save the workbook as CSV." if is_a_workbook else _EXAMPLE
        raise BadInput(f"{path} has no column called id. {advice}")
    columns, records = max(readings, key=lambda reading: len(reading[0]))
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise BadInput(f"{path} has two columns called {twice[0]}. Rename one.")
    return columns, list(records)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for record in reader:
        cells = [as_typed(re.sub(r'^="(.*)"$', r"\1", cell.strip())) for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("# "):
            yield reader.line_num, cells


def _loosely(id_: str) -> str:
    return id_.casefold().lstrip("'0")

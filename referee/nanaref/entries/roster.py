"""Reading `roster.csv`: who is entered, under what public name, and in what role."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Self

import msgspec

from nanaref.entries import layout
from nanaref.entries.discovery import (
    SAMPLE_PREFIX,
    BotSource,
    Shape,
    entries_in,
    find_bots,
    homes_of,
    is_one_entry,
)
from nanaref.errors import BadInput
from nanaref.files import real
from nanaref.progress import OnNote
from nanaref.sheets import Record, read_sheet
from nanaref.text import listing, one_line

BASELINE, EXCLUDED = "baseline", "excluded"
HOW_TO_NAME_A_BASELINE = (
    "In roster.csv, give a bot the role baseline, or add a row like: sample/greedy,Bronze,baseline"
)
HANDED_IN_NOTHING = "it handed in nothing"
"""The stored reason by which an absentee is known."""
FILE_SUFFIX = r"\.(?:py|py\.txt|ipynb|zip|tgz|tar(?:\.\w+)?|rar|7z|cpp|rs|java|js|pdf|docx?|txt)"
"""What may follow an id in a file's name. Any other dot is part of the id, as in ada.lovelace."""
NAMES_GIVEN = "names.json"
"""In the history of imports: the public name of each entry, as the last import left it."""
_LONGEST_NAME = 100
_OUR_COLUMNS = ("id", "name", "role", "entry")

Row = dict[str, str]


class Roster(msgspec.Struct, frozen=True):
    """People as the file lists them, and the entries that they come to. A tournament stores it."""

    columns: tuple[str, ...]
    people: tuple[Row, ...] = msgspec.field(name="rows")
    """The file's rows, as it spells them. Any column but name and role is private."""
    entries: dict[str, str] = {}
    """By person's id, each entry that is not spelt as that id."""

    def entry_of(self, person: Row) -> str:
        return self.entries.get(person["id"], person["id"])

    @property
    def by_id(self) -> dict[str, Row]:
        """The id, public name and role of each entry, however many people share it."""
        teams: dict[str, list[Row]] = {}
        for person in self.people:
            teams.setdefault(self.entry_of(person), []).append(person)
        return {entry: _row_of(entry, team) for entry, team in teams.items()}

    @property
    def rows(self) -> tuple[Row, ...]:
        return tuple(self.by_id.values())

    def with_ids(self, ids: Collection[str]) -> Self:
        """With each entry spelt as it is among `ids`, the names of files and folders."""
        spellings = respellings(self.by_id, ids)
        entries = {}
        for person in self.people:
            entry = spellings.get(self.entry_of(person), self.entry_of(person))
            if entry != person["id"]:
                entries[person["id"]] = entry
        return msgspec.structs.replace(self, entries=entries)


def _row_of(entry: str, team: Sequence[Row]) -> Row:
    """An entry is named by its owner's row, and plays unless all who share it are excluded."""
    owner_first = sorted(team, key=lambda person: bool(person.get("entry")))
    name = next((person["name"] for person in owner_first if person.get("name")), "")
    roles = {person.get("role", "") for person in team}
    role = ""
    if BASELINE in roles:
        role = BASELINE
    elif roles == {EXCLUDED}:
        role = EXCLUDED
    return {"id": entry, "name": name, "role": role}


def respellings(typed: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """For each typed id that is not among `ids`, the one that it surely stands for, if any.

    A spreadsheet drops leading zeros or adds .0, and people change the case or add a suffix.
    """
    typed, ids = list(typed), set(ids)
    unclaimed: dict[str, list[str]] = {}
    for id_ in ids - set(typed):
        unclaimed.setdefault(_loosely(id_), []).append(id_)
    found = {}
    for id_ in typed:
        bare = re.sub(rf"({FILE_SUFFIX}|\.0)$", "", id_, flags=re.IGNORECASE)
        near = unclaimed.get(_loosely(id_)) or unclaimed.get(_loosely(bare))
        if id_ not in ids and near and len(near) == 1:
            found[id_] = near.pop()
    return found


def roster_in(folder: Path) -> Path | None:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((path for path in paths if path.name.lower() == layout.ROSTER), None)


def roster_beside(paths: Sequence[Path]) -> Path | None:
    """The roster of the folders of bots that `paths` name or come from, if they have one.

    Of several, it is the first that keeps ids private, or else the first.
    """
    files = list(dict.fromkeys(filter(None, map(_roster_of, homes_of(paths)))))
    if len(files) > 1:
        files = [file for file in files if "name" in read_roster(file).columns] or files
    return files[0] if files else None


def _roster_of(home: Path) -> Path | None:
    above = real(home).parent / layout.ROSTER
    if above.is_file() and is_one_entry(home):
        return above
    return roster_in(home)


def hiding_imported_ids(roster: Roster | None, entries: Sequence[BotSource]) -> Roster | None:
    """The roster, with public names if any of `entries` lies in a folder that import filled."""
    for folder in dict.fromkeys(real(entry.path).parent for entry in entries):
        if (folder / layout.IMPORT_HISTORY).is_dir():
            everyone = tuple({"id": entry.name} for entry in entries)
            return _with_names_given(roster or Roster(("id",), everyone), folder)
    return roster


def _with_names_given(roster: Roster, folder: Path) -> Roster:
    """If import filled the folder, a roster with no names gets those that import gave."""
    history = folder / layout.IMPORT_HISTORY
    if "name" in roster.columns or not history.is_dir():
        return roster
    try:
        names = msgspec.json.decode((history / NAMES_GIVEN).read_bytes(), type=dict[str, str])
    except (FileNotFoundError, msgspec.DecodeError):  # older histories have none
        names = {}
    spellings = respellings(roster.by_id, names)
    people = []
    for person in roster.people:
        entry = roster.entry_of(person)
        name = names.get(spellings.get(entry, entry), "")
        if names and not name and person.get("role") == BASELINE:
            name = entry  # it is the organiser's own, and [marks] may name it
        people.append(person | {"name": name})
    return Roster((*roster.columns, "name"), tuple(people), roster.entries)


def enrol(entries: Sequence[BotSource], roster: Roster, note: OnNote) -> list[BotSource]:
    """The entries less the excluded, and one for each entrant who handed in nothing."""
    rows = roster.by_id
    field = {}
    strangers, excluded = [], []
    for entry in entries:
        path = one_line(str(entry.path))
        if entry.name in rows and rows[entry.name]["role"] == EXCLUDED:
            excluded.append(entry.name)
        elif entry.name in rows or entry.name.startswith(SAMPLE_PREFIX):
            field[entry.name] = entry
        elif entry.name in roster.entries:
            note(f"Skipped {path}: the roster gives them the entry {roster.entries[entry.name]}.")
        elif entry.shape is Shape.NO_CODE and entry.path.is_file():
            note(f"Skipped {path}: it is not a bot, and not on the roster.")
        else:
            field[entry.name] = entry
            strangers.append(entry.name)
    if strangers:
        note(f"Not on the roster, but entered all the same: {listing(strangers)}.")
    if excluded:
        note(f"Excluded by the roster: {listing(excluded)}.")
    for person in roster.people:
        if person.get("role") == EXCLUDED and (shared := roster.entry_of(person)) in field:
            note(
                f"{person['id']} is excluded, but the entry {shared} plays for those who share it."
            )
    field |= _not_named(entries, roster, note)
    return [field[id_] for id_ in sorted(field)]


def _not_named(entries: Sequence[BotSource], roster: Roster, note: OnNote) -> dict[str, BotSource]:
    """The roster's samples, baselines and absentees that are not among `entries`."""
    named = {entry.name for entry in entries}
    missing = [row for row in roster.rows if row["id"] not in named and row["role"] != EXCLUDED]
    # Whoever picks a few entries from a folder passes the rest over. Those are not absent.
    beside: dict[str, BotSource] = {}
    own = [entry for entry in entries if not entry.is_sample]
    if missing and not any(entry.is_listed for entry in own):
        for folder in {entry.path.parent for entry in own}:
            beside |= {each.name: each for each in entries_in(folder, folder / layout.ROSTER)}
    spellings = respellings(roster.by_id, beside)
    added = {}
    for row in missing:
        id_ = row["id"]
        if id_.startswith(SAMPLE_PREFIX):
            [added[id_]] = find_bots([Path(id_)], note)
        elif spellings.get(id_, id_) not in beside:
            problem = ("It is on the roster, but has no file or folder.", HANDED_IN_NOTHING)
            added[id_] = BotSource(id_, Path(id_), Shape.NO_CODE, problem)
        elif row["role"] == BASELINE:
            added[id_] = dataclasses.replace(beside[spellings.get(id_, id_)], name=id_)
    return added


def read_roster(path: Path) -> Roster:
    if not path.is_file():
        raise BadInput(f"There is no roster {path}. Check --roster.")
    sheet = read_sheet(path, _find_heading)
    if not sheet:
        raise BadInput(f"{path} has no column called id. Its first row should be: id,name,role")
    columns = [each.lower() if each.lower() in _OUR_COLUMNS else each for each in sheet.headings]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise BadInput(f"{path} has two columns called {twice[0]}. Rename one.")
    by_line = {}
    for record in sheet.records:
        person = _person(columns, record)
        if person["id"].lower() == "id":  # the heading again, as from two pasted lists
            continue
        if problem := _problem(person, len(record.cells) > len(columns)):
            raise BadInput(f"{path}, line {record.line}: {problem}")
        by_line[record.line] = person
    people = tuple(by_line.values())
    roster = Roster(tuple(filter(None, columns)), people, _shared_entries(people))
    _refuse_clashes(path, roster, by_line)
    return _with_names_given(roster, path.parent)


def refuse_rounded_id(path: Path, line: int, id_: str) -> None:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", id_):
        raise BadInput(
            f"{path}, line {line}: a spreadsheet has rounded the id to {id_}. "
            "Format the column as text."
        )


def _find_heading(records: Sequence[Record]) -> int | None:
    for at, record in enumerate(records):
        if "id" in map(str.lower, record.cells):
            return at
    return None


def _person(columns: Sequence[str], record: Record) -> Row:
    person = {name: record.cell(at) for at, name in enumerate(columns) if name}
    for name in person.keys() & _OUR_COLUMNS:
        person[name] = one_line(person[name])
    if "role" in person:
        person["role"] = person["role"].lower()
    return person


def _shared_entries(people: Sequence[Row]) -> dict[str, str]:
    """The `entry` column. A cell that means somebody's id is spelt as their row has it."""
    typed = {person["id"]: person["entry"] for person in people if person.get("entry")}
    spellings = respellings(set(typed.values()), [person["id"] for person in people])
    return {id_: spellings.get(entry, entry) for id_, entry in typed.items()}


def _problem(person: Row, is_too_long: bool) -> str | None:
    if is_too_long:
        return "it has more cells than the heading. Put a cell that holds a comma in quotes."
    if not person["id"]:
        return (
            "it has no id. Give it the name of the entry's file or folder. If this is a "
            "platform's gradebook, give it to: nanaref import --class-list"
        )
    if person.get("role", "") not in ("", BASELINE, EXCLUDED):
        return f"the role is empty, {BASELINE} or {EXCLUDED}, not {person['role']!r}."
    if len(person.get("name", "")) > _LONGEST_NAME or "\\n" in person.get("name", ""):
        return f"a name is one line of at most {_LONGEST_NAME} characters. Check its quotes."
    return None


def _refuse_clashes(path: Path, roster: Roster, by_line: dict[int, Row]) -> None:
    line_of_id: dict[str, int] = {}
    line_of_name: dict[str, int] = {}
    for line, person in by_line.items():
        id_, name, entry = person["id"], person.get("name", ""), roster.entry_of(person)
        refuse_rounded_id(path, line, id_)
        refuse_rounded_id(path, line, entry)
        same_id, same_name = line_of_id.setdefault(id_, line), line_of_name.setdefault(name, line)
        if same_id != line:
            problem = f"line {same_id} has the id {id_} too. Change one of them."
        elif name and roster.entry_of(by_line[same_name]) != entry:
            problem = f"line {same_name} has the name {name} too. Change one of them."
        elif (further := roster.entries.get(entry, entry)) != entry:
            problem = f"its entry is {entry}, whose own entry is {further}. Give them the same one."
        else:
            continue
        raise BadInput(f"{path}, line {line}: {problem}")


def _loosely(id_: str) -> str:
    return id_.casefold().lstrip("'0").rstrip("_")  # import ends a name such as con with _

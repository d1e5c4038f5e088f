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
from nanaref.files import real_path
from nanaref.progress import OnNote
from nanaref.sheets import Record, read_sheet
from nanaref.text import listing, one_line

BASELINE, EXCLUDED = "baseline", "excluded"
HOW_TO_NAME_A_BASELINE = (
    "In roster.csv, give a bot the role baseline, or add a row like: sample/greedy,Bronze,baseline"
)
NO_SUBMISSION = "it handed in nothing"
"""The stored reason that marks an entrant as absent."""
FILE_SUFFIX = r"\.(?:py|py\.txt|ipynb|zip|tgz|tar(?:\.\w+)?|rar|7z|cpp|rs|java|js|pdf|docx?|txt)"
"""What may follow an id in a file's name. Any other dot is part of the id, as in ada.lovelace."""
PUBLIC_NAMES_FILE = "names.json"
"""A file in the import history, with each entry's public name as of the last import."""
_MAX_NAME_LENGTH = 100
ADJUSTED_MARK, PUBLIC_REASON = "adjusted_mark", "public_reason"
DECISION_COLUMNS = ("role", "entry", ADJUSTED_MARK, PUBLIC_REASON)
"""The columns that hold an organiser's decisions. The others say who a person is."""
_KNOWN_COLUMNS = ("id", "name", *DECISION_COLUMNS)
_MAX_REASON_LENGTH = 1000
_MARK = re.compile(r"[0-9]{1,9}(\.[0-9]+|,[0-9]{1,2})?")  # 1,000 could be either of two numbers

Row = dict[str, str]


class Roster(msgspec.Struct, frozen=True):
    """The people in a roster file, and the entry of each. A tournament stores it."""

    columns: tuple[str, ...]
    people: tuple[Row, ...] = msgspec.field(name="rows")
    """The file's rows, as it spells them. Only name, role and public_reason are public."""
    entries: dict[str, str] = {}
    """Maps a person's id to their entry's id, where the two differ."""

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
        """A copy with each entry spelt as it is in `ids`, the names of files and folders."""
        spellings = resolve_ids(self.by_id, ids)
        entries = {}
        for person in self.people:
            entry = spellings.get(self.entry_of(person), self.entry_of(person))
            if entry != person["id"]:
                entries[person["id"]] = entry
        return msgspec.structs.replace(self, entries=entries)

    def with_details_of(self, earlier: "Roster | None") -> Self:
        """A copy with the private details that it has lost, and with the names if it has none.

        So saving a roster without its name column never makes the ids public.
        """
        if not earlier:
            return self
        details = [name for name in earlier.columns if name not in DECISION_COLUMNS]
        lost = [name for name in details if name not in self.columns]
        refilled = [name for name in details if name in lost or name not in ("name", "late")]
        before = {person["id"]: person for person in earlier.people}
        people = []
        for person in self.people:
            old = before.get(person["id"], {})
            people.append(
                person | {name: person.get(name) or old.get(name, "") for name in refilled}
            )
        return msgspec.structs.replace(self, columns=(*self.columns, *lost), people=tuple(people))


def adjusted_mark(person: Row) -> float | None:
    """The mark that replaces this person's computed one, if they have one."""
    text = person.get(ADJUSTED_MARK, "")
    # Before 0.4 the column was a private one, so a stored roster may have any text in it.
    return float(text.replace(",", ".")) if _MARK.fullmatch(text) else None


def _row_of(entry: str, team: Sequence[Row]) -> Row:
    """Merge a team's rows. The owner's name is preferred, and it plays unless all are excluded."""
    owner_first = sorted(team, key=lambda person: bool(person.get("entry")))
    name = next((person["name"] for person in owner_first if person.get("name")), "")
    roles = {person.get("role", "") for person in team}
    role = ""
    if BASELINE in roles:
        role = BASELINE
    elif roles == {EXCLUDED}:
        role = EXCLUDED
    return {"id": entry, "name": name, "role": role}


def resolve_ids(typed: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """Map each typed id that is not in `ids` to the one id that it loosely matches, if any.

    A spreadsheet drops leading zeros or adds .0, and people change the case or add a suffix.
    """
    typed, ids = list(typed), set(ids)
    unclaimed: dict[str, list[str]] = {}
    for id_ in ids - set(typed):
        unclaimed.setdefault(_loose_key(id_), []).append(id_)
    found = {}
    for id_ in typed:
        bare = re.sub(rf"({FILE_SUFFIX}|\.0)$", "", id_, flags=re.IGNORECASE)
        candidates = unclaimed.get(_loose_key(id_)) or unclaimed.get(_loose_key(bare))
        if id_ not in ids and candidates and len(candidates) == 1:
            found[id_] = candidates.pop()
    return found


def roster_in(folder: Path) -> Path | None:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((path for path in paths if path.name.lower() == layout.ROSTER), None)


def find_roster(paths: Sequence[Path]) -> Path | None:
    """Find the roster of the folders of bots that `paths` name or lie in.

    If there are several, prefer the first with a name column, since that keeps ids private.
    """
    files = list(dict.fromkeys(filter(None, map(_roster_of, homes_of(paths)))))
    if len(files) > 1:
        files = [file for file in files if "name" in read_roster(file).columns] or files
    return files[0] if files else None


def _roster_of(home: Path) -> Path | None:
    parent_roster = real_path(home).parent / layout.ROSTER
    if parent_roster.is_file() and is_one_entry(home):
        return parent_roster
    return roster_in(home)


def with_public_names(roster: Roster | None, entries: Sequence[BotSource]) -> Roster | None:
    """Add public names to the roster if any of `entries` is in a folder that import filled."""
    for folder in dict.fromkeys(real_path(entry.path).parent for entry in entries):
        if (folder / layout.IMPORT_HISTORY).is_dir():
            everyone = tuple({"id": entry.name} for entry in entries)
            return _with_imported_names(roster or Roster(("id",), everyone), folder)
    return roster


def _with_imported_names(roster: Roster, folder: Path) -> Roster:
    """If import filled the folder and the roster has no name column, add import's public names."""
    history = folder / layout.IMPORT_HISTORY
    if "name" in roster.columns or not history.is_dir():
        return roster
    try:
        names = msgspec.json.decode((history / PUBLIC_NAMES_FILE).read_bytes(), type=dict[str, str])
    except (FileNotFoundError, msgspec.DecodeError):  # older histories have none
        names = {}
    spellings = resolve_ids(roster.by_id, names)
    people = []
    for person in roster.people:
        entry = roster.entry_of(person)
        name = names.get(spellings.get(entry, entry), "")
        if names and not name and person.get("role") == BASELINE:
            name = entry  # a baseline is the organiser's, and [marks] may use its id
        people.append(person | {"name": name})
    return Roster((*roster.columns, "name"), tuple(people), roster.entries)


def enrol(entries: Sequence[BotSource], roster: Roster, note: OnNote) -> list[BotSource]:
    """`entries` less the excluded, plus the roster's samples, baselines and absentees."""
    rows = roster.by_id
    field = {}
    unlisted, excluded = [], []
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
            unlisted.append(entry.name)
    if unlisted:
        note(f"Not on the roster, but entered all the same: {listing(unlisted)}.")
    if excluded:
        note(f"Excluded by the roster: {listing(excluded)}.")
    for person in roster.people:
        if person.get("role") == EXCLUDED and (shared := roster.entry_of(person)) in field:
            note(
                f"{person['id']} is excluded, but the entry {shared} plays for those who share it."
            )
    field |= _roster_only_entries(entries, roster, note)
    return [field[id_] for id_ in sorted(field)]


def _roster_only_entries(
    entries: Sequence[BotSource], roster: Roster, note: OnNote
) -> dict[str, BotSource]:
    """The roster's samples, baselines and absentees that are not among `entries`."""
    given_ids = {entry.name for entry in entries}
    missing = [row for row in roster.rows if row["id"] not in given_ids and row["role"] != EXCLUDED]
    # If the user picked a few entries from a folder, the others in it are not absent.
    siblings: dict[str, BotSource] = {}
    non_samples = [entry for entry in entries if not entry.is_sample]
    if missing and not any(entry.is_listed for entry in non_samples):
        for folder in {entry.path.parent for entry in non_samples}:
            siblings |= {each.name: each for each in entries_in(folder, folder / layout.ROSTER)}
    spellings = resolve_ids(roster.by_id, siblings)
    added = {}
    for row in missing:
        id_ = row["id"]
        if id_.startswith(SAMPLE_PREFIX):
            [added[id_]] = find_bots([Path(id_)], note)
        elif spellings.get(id_, id_) not in siblings:
            problem = ("It is on the roster, but has no file or folder.", NO_SUBMISSION)
            added[id_] = BotSource(id_, Path(id_), Shape.NO_CODE, problem)
            if sharers := [p["id"] for p in roster.people if _names_entry(roster, p, id_)]:
                note(no_such_entry(sharers, id_))
        elif row["role"] == BASELINE:
            added[id_] = dataclasses.replace(siblings[spellings.get(id_, id_)], name=id_)
    return added


def _names_entry(roster: Roster, person: Row, entry: str) -> bool:
    return bool(person.get("entry")) and roster.entry_of(person) == entry


def no_such_entry(people: Sequence[str], entry: str) -> str:
    return (
        f"The roster gives {listing(people)} the entry {entry}, but nothing was handed in under "
        "that id. Check the entry column."
    )


def read_roster(path: Path) -> Roster:
    if not path.is_file():
        raise BadInput(f"There is no roster {path}. Check --roster.")
    sheet = read_sheet(path, find_heading)
    if not sheet:
        raise BadInput(f"{path} has no column called id. Its first row should be: id,name,role")
    columns = list(map(column_name, sheet.headings))
    if duplicates := [name for name in columns if name and columns.count(name) > 1]:
        raise BadInput(f"{path} has two columns called {duplicates[0]}. Rename one.")
    by_line = {}
    for record in sheet.records:
        person = _parse_person(columns, record)
        if person["id"].lower() == "id":  # the heading again, as from two pasted lists
            continue
        if problem := _row_problem(person, len(record.cells) > len(columns)):
            raise BadInput(f"{path}, line {record.line}: {problem}")
        by_line[record.line] = person
    people = tuple(by_line.values())
    roster = Roster(tuple(filter(None, columns)), people, _shared_entries(people))
    _refuse_conflicts(path, roster, by_line)
    return _with_imported_names(roster, path.parent)


def refuse_rounded_id(path: Path, line: int, id_: str) -> None:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", id_):
        raise BadInput(
            f"{path}, line {line}: a spreadsheet has rounded the id to {id_}. "
            "Format the column as text."
        )


def find_heading(records: Sequence[Record]) -> int | None:
    for index, record in enumerate(records):
        if "id" in map(str.lower, record.cells):
            return index
    return None


def column_name(heading: str) -> str:
    known = re.sub(r"[ -]", "_", heading.lower())
    return known if known in _KNOWN_COLUMNS else heading


def _parse_person(columns: Sequence[str], record: Record) -> Row:
    person = {name: record.cell(index) for index, name in enumerate(columns) if name}
    for name in person.keys() & _KNOWN_COLUMNS:
        person[name] = one_line(person[name])
    if "role" in person:
        person["role"] = person["role"].lower()
    return person


def _shared_entries(people: Sequence[Row]) -> dict[str, str]:
    """The `entry` column, by id. A cell that loosely matches someone's id takes that spelling."""
    typed = {person["id"]: person["entry"] for person in people if person.get("entry")}
    spellings = resolve_ids(set(typed.values()), [person["id"] for person in people])
    return {id_: spellings.get(entry, entry) for id_, entry in typed.items()}


def _row_problem(person: Row, has_extra_cells: bool) -> str | None:
    if has_extra_cells:
        return "it has more cells than the heading. Put a cell that holds a comma in quotes."
    if not person["id"]:
        return (
            "it has no id. Give it the name of the entry's file or folder. If this is a "
            "platform's gradebook, give it to: nanaref import --class-list"
        )
    if person.get("role", "") not in ("", BASELINE, EXCLUDED):
        return f"the role is empty, {BASELINE} or {EXCLUDED}, not {person['role']!r}."
    if len(person.get("name", "")) > _MAX_NAME_LENGTH or "\\n" in person.get("name", ""):
        return f"a name is one line of at most {_MAX_NAME_LENGTH} characters. Check its quotes."
    if person.get(ADJUSTED_MARK) and adjusted_mark(person) is None:
        return f"{ADJUSTED_MARK} is empty, or a number such as 62.5, not {person[ADJUSTED_MARK]!r}."
    if len(person.get(PUBLIC_REASON, "")) > _MAX_REASON_LENGTH:
        return f"keep {PUBLIC_REASON} under {_MAX_REASON_LENGTH:,} characters: the site shows it."
    return None


def _refuse_conflicts(path: Path, roster: Roster, by_line: dict[int, Row]) -> None:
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
        elif (indirect := roster.entries.get(entry, entry)) != entry:
            problem = (
                f"its entry is {entry}, whose own entry is {indirect}. Give them the same one."
            )
        else:
            continue
        raise BadInput(f"{path}, line {line}: {problem}")


def _loose_key(id_: str) -> str:
    """A key that is the same for different spellings of one id."""
    return id_.casefold().lstrip("'0").rstrip("_")  # import adds _ to reserved names, like con

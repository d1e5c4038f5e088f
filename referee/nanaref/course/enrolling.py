"""Adding to the roster the people of a class list and of a download."""

import itertools
import random
from collections.abc import Collection, Iterator, Mapping, Sequence

from nanaref.course.gradebooks import ClassMember
from nanaref.course.submissions import Submission
from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import BASELINE, Roster, Row, resolve_ids
from nanaref.errors import BadInput
from nanaref.sheets import csv_line
from nanaref.text import listing, one_line

_COLOURS = (
    "amber azure coral ebony golden hazel indigo ivory jade lilac olive rosy ruby silver teal"
)
_BIRDS = "crane dove egret finch heron ibis kite lark owl puffin raven robin swift tern wren"


def merge_people(
    roster: Roster,
    listed: Mapping[str, str],
    entered: Mapping[str, str],
    late: Mapping[str, bool],
    linked: Mapping[str, str],
) -> list[Row]:
    """The roster's rows, plus one for each new person. Only empty cells and `late` change.

    All four mappings are by id. `listed` and `entered` hold the real names from the class list and
    from the download. `late` holds the late flags that have changed. `linked` holds the entry of
    each listed person whom the download knows by another id.
    """
    people = {person["id"]: dict(person) for person in roster.people}
    shared = {entry: id_ for id_, entry in reversed(roster.with_ids(entered).entries.items())}
    for students in (listed, entered):
        spellings = resolve_ids(students, people)
        for id_, student in students.items():
            row_id = spellings.get(id_, id_)
            if students is entered and row_id not in people:
                row_id = shared.get(id_, id_)  # a team's entry needs no row of its own
            person = people.setdefault(row_id, {"id": row_id})
            if student and not person.get("student"):
                person["student"] = student
            if students is listed and id_ in linked and not person.get("entry"):
                person["entry"] = linked[id_]
                shared.setdefault(linked[id_], row_id)
            if students is entered and id_ in late:
                person["late"] = "yes" if late[id_] else "no"
    return list(people.values())


def add_partners(
    people: list[Row], uploads: Mapping[str, Sequence[Submission]], listed: Sequence[ClassMember]
) -> None:
    """Give each author of an upload a row that shares its entry, unless they have one."""
    all_ids = {person.id: person.all_ids for person in listed}
    for entry, submissions in uploads.items():
        authors = submissions[-1].authors
        team = [row for row in people if (row.get("entry") or row["id"]) == entry]
        names = {row.get("student") for row in team}
        ids = {i.casefold() for row in team for i in (row["id"], *all_ids.get(row["id"], ()))}
        missing = [
            author
            for author in authors
            if one_line(author.name) not in names and ids.isdisjoint(map(str.casefold, author.ids))
        ]
        # A row that goes by neither their name nor an id of theirs may still be theirs.
        if len(missing) == len(authors) <= len(team):
            continue
        for author in missing:
            numbered = f"{entry}-{authors.index(author) + 1}"
            id_ = one_line(next((i for i in author.ids if i not in uploads), numbered))
            row = next((row for row in people if row["id"] == id_), None)
            if row is None:
                people.append(row := {"id": id_})
            row["student"] = row.get("student") or one_line(author.name)
            row["entry"] = row.get("entry") or entry


def link_entries(
    people: Sequence[ClassMember], uploads: Mapping[str, Sequence[Submission]]
) -> dict[str, str]:
    """By id, the entry of each person on a class list whom a download knows by another id."""
    entries_by_other_id: dict[str, set[str]] = {}
    for entry, submissions in uploads.items():
        for id_ in (id_ for author in submissions[-1].authors for id_ in author.ids):
            entries_by_other_id.setdefault(id_.casefold(), set()).add(entry)
    linked = {}
    for person in people:
        entries = {
            entry for id_ in person.all_ids for entry in entries_by_other_id.get(id_.casefold(), ())
        }
        if person.submission in uploads:
            entries = {person.submission}
        if len(entries) == 1 and person.id not in entries:
            linked[person.id] = entries.pop()
    return linked


def refuse_new_ids(earlier: Mapping[str, str], now: Mapping[str, str], source: str) -> None:
    """Refuse a known person under a new id. `earlier` and `now` map ids to real names."""
    spellings = resolve_ids(now, earlier)
    still_here = {spellings.get(id_, id_) for id_ in now}
    gone = {student: id_ for id_, student in earlier.items() if student and id_ not in still_here}
    duplicates = [
        f"{student} ({gone[student]}, now {id_})"
        for id_, student in now.items()
        if student in gone and spellings.get(id_, id_) not in earlier
    ]
    if duplicates:
        raise BadInput(
            f"{source} has other ids for people who are known already, so they would enter twice: "
            f"{listing(duplicates, 3)}. Moodle gives new ids for each assignment, and Gradescope "
            "for each submission. Import into a new folder, with a class list of the same "
            "assignment. If these are namesakes, add their new ids to the roster first."
        )


def as_csv(first_columns: Sequence[str], people: Sequence[Row]) -> Iterator[str]:
    columns = list(dict.fromkeys(itertools.chain(first_columns, ["name"], *people)))
    yield f"{csv_line(columns)}\n"
    for person in people:
        yield f"{csv_line(person.get(column, '') for column in columns)}\n"


def assign_pseudonyms(people: Sequence[Row], has_names: bool) -> None:
    """Give a pseudonym to each entry that has no name, so that no id is ever published."""
    named = {person.get("entry") or person["id"] for person in people if person.get("name")}
    nameless = []
    for person in people:
        entry = person.get("entry") or person["id"]
        if entry in named or entry.startswith(SAMPLE_PREFIX):
            continue
        named.add(entry)
        if person.get("role") != BASELINE:
            nameless.append(person)
        elif not has_names:  # a baseline's id has been public, and [marks] may use it
            person["name"] = person["id"]
    taken = {person.get("name", "") for person in people}
    for person, name in zip(nameless, _pseudonyms(len(nameless), taken), strict=True):
        person["name"] = name


def _pseudonyms(count: int, taken: Collection[str]) -> list[str]:
    """Unused names in random order, so that not even a name's number hints at its id."""
    plain = [f"{colour}-{bird}" for colour in _COLOURS.split() for bird in _BIRDS.split()]
    unused = [name for name in plain if name not in taken]
    for suffix in itertools.count(2):
        if len(unused) >= count:
            break
        unused += [f"{name}-{suffix}" for name in plain if f"{name}-{suffix}" not in taken]
    return random.SystemRandom().sample(unused, count)

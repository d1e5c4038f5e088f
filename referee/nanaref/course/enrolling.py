"""Adding to the roster the people of a class list and of a download."""

import itertools
import random
from collections.abc import Collection, Iterator, Mapping, Sequence

from nanaref.course.gradebooks import Listed
from nanaref.course.submissions import Submission
from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import BASELINE, Roster, Row, respellings
from nanaref.errors import BadInput
from nanaref.sheets import csv_line
from nanaref.text import listing

_COLOURS = (
    "amber azure coral ebony golden hazel indigo ivory jade lilac olive rosy ruby silver teal"
)
_BIRDS = "crane dove egret finch heron ibis kite lark owl puffin raven robin swift tern wren"


def with_people(
    roster: Roster,
    listed: Mapping[str, str],
    entered: Mapping[str, str],
    late: Mapping[str, bool],
    tied: Mapping[str, str],
) -> list[Row]:
    """The roster's rows, and one for each newcomer. No cell that holds anything changes, but late.

    `listed` and `entered` have the real names of a class list's and a download's people, by id.
    `late` has the flags that are news. `tied` has the entries of those listed under another id.
    """
    people = {person["id"]: dict(person) for person in roster.people}
    shared = {entry: id_ for id_, entry in reversed(roster.with_ids(entered).entries.items())}
    for students in (listed, entered):
        spellings = respellings(students, people)
        for id_, student in students.items():
            row_id = spellings.get(id_, id_)
            if students is entered and row_id not in people:
                row_id = shared.get(id_, id_)  # a team's entry needs no row of its own
            person = people.setdefault(row_id, {"id": row_id})
            if student and not person.get("student"):
                person["student"] = student
            if students is listed and id_ in tied and not person.get("entry"):
                person["entry"] = tied[id_]
                shared.setdefault(tied[id_], row_id)
            if students is entered and id_ in late:
                person["late"] = "yes" if late[id_] else "no"
    _give_names(list(people.values()), "name" in roster.columns)
    return list(people.values())


def entries_of(
    people: Sequence[Listed], uploads: Mapping[str, Sequence[Submission]]
) -> dict[str, str]:
    """By id, the entry of each person on a class list whom a download knows by another id."""
    owned: dict[str, set[str]] = {}
    for entry, own in uploads.items():
        for id_ in own[-1].other_ids:
            owned.setdefault(id_.casefold(), set()).add(entry)
    tied = {}
    for person in people:
        entries = {entry for id_ in person.all_ids for entry in owned.get(id_.casefold(), ())}
        if person.submission in uploads:
            entries = {person.submission}
        if len(entries) == 1 and person.id not in entries:
            tied[person.id] = entries.pop()
    return tied


def refuse_new_ids(earlier: Mapping[str, str], now: Mapping[str, str], source: str) -> None:
    """Refuse to enter people a second time. Both have real names by id."""
    spellings = respellings(now, earlier)
    still_here = {spellings.get(id_, id_) for id_ in now}
    gone = {student: id_ for id_, student in earlier.items() if student and id_ not in still_here}
    twice = [
        f"{student} ({gone[student]}, now {id_})"
        for id_, student in now.items()
        if student in gone and spellings.get(id_, id_) not in earlier
    ]
    if twice:
        raise BadInput(
            f"{source} has other ids for people who are known already, so they would enter twice: "
            f"{listing(twice, 3)}. Moodle gives new ids for each assignment, and Gradescope for "
            "each submission. Import into a new folder, with a class list of the same assignment. "
            "If these are namesakes, add their new ids to the roster first."
        )


def as_csv(first_columns: Sequence[str], people: Sequence[Row]) -> Iterator[str]:
    columns = list(dict.fromkeys(itertools.chain(first_columns, ["name"], *people)))
    yield f"{csv_line(columns)}\n"
    for person in people:
        yield f"{csv_line(person.get(column, '') for column in columns)}\n"


def _give_names(people: Sequence[Row], has_names: bool) -> None:
    """Give a made-up name to each entry that has none, so that no id is ever published."""
    named = {person.get("entry") or person["id"] for person in people if person.get("name")}
    nameless = []
    for person in people:
        entry = person.get("entry") or person["id"]
        if entry in named or entry.startswith(SAMPLE_PREFIX):
            continue
        named.add(entry)
        if person.get("role") != BASELINE:
            nameless.append(person)
        elif not has_names:  # it has been public under its id, which [marks] may name
            person["name"] = person["id"]
    taken = {person.get("name", "") for person in people}
    for person, name in zip(nameless, _made_up_names(len(nameless), taken), strict=True):
        person["name"] = name


def _made_up_names(wanted: int, taken: Collection[str]) -> list[str]:
    """In random order, so that not even the number on a name says where its id comes."""
    plain = [f"{colour}-{bird}" for colour in _COLOURS.split() for bird in _BIRDS.split()]
    free = [name for name in plain if name not in taken]
    for lap in itertools.count(2):
        if len(free) >= wanted:
            break
        free += [f"{name}-{lap}" for name in plain if f"{name}-{lap}" not in taken]
    return random.SystemRandom().sample(free, wanted)

"""Everyone's grades and marks, from a tournament's results."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nanaref.course.gradebooks import fill
from nanaref.course.marking import has_no_entry, mark_of_entry, with_adjustment
from nanaref.course.marks import Mark, in_words
from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import (
    BASELINE,
    EXCLUDED,
    HOW_TO_NAME_A_BASELINE,
    Roster,
    Row,
    adjusted_mark,
    no_such_entry,
    read_roster,
)
from nanaref.errors import BadInput, api_function, refuse_blank
from nanaref.progress import OnNote, ignore
from nanaref.rating.current import current_standings, stored_gaps
from nanaref.rating.grades import CONFIDENCE, Grade, grades
from nanaref.report.leaderboard import provisional_json
from nanaref.results.model import Entrant, Status
from nanaref.results.store import Store
from nanaref.settings.contest import problem_with_marks, read_contest
from nanaref.settings.forms import PathLike, as_path
from nanaref.text import count, listing
from nanaref.tournament.comparison import read_for_handing_out
from nanaref.tournament.copies import note_copies


@dataclass(frozen=True)
class Graded:
    """One person's grades and mark."""

    id: str
    """As the roster spells it."""
    name: str
    status: str
    baselines: dict[str, str | None]
    """The verdict against each baseline: above, below, undecided, or None with no rating."""
    chances: dict[str, float | None]
    """The probability that the entry is above each baseline."""
    files_hash: str | None
    """The hash of the version that was marked."""
    roster: dict[str, str]
    entry: str
    """The id of their entry, which they may share."""
    mark: float | None
    close: bool
    """Whether an undecided grade could change the mark."""
    why: str
    """The reason for the mark. It is empty where no marks are given."""
    is_absent: bool
    """Whether they have no entry in the tournament. Their status is then did_not_start."""
    matches: int
    forfeits: int
    """How many of those matches its own faults cost it."""
    student: str
    """Their real name, if the roster has it."""
    place: int | None
    is_waiting: bool
    """Whether they have handed in a version that has yet to play."""

    def in_words(self, baseline: str) -> str | None:
        """The grade against this baseline, such as "probably above", if there is one."""
        verdict, chance = self.baselines[baseline], self.chances[baseline]
        if verdict is None or chance is None:
            return None
        return in_words(Grade(verdict, chance))


@dataclass(frozen=True)
class Gradebook:
    """The fields of `grade --format json`."""

    confidence: float
    baselines: list[str]
    entrants: list[Graded]
    marks: dict[str, float]
    """The contest's `[marks]`."""
    provisional: list[str]
    """Why these are not final. It is empty if they are."""
    settled_by: str | None
    """The command that makes them final."""

    @property
    def has_marks(self) -> bool:
        return bool(self.marks) or any(each.mark is not None for each in self.entrants)


@api_function
def grade(
    folder: PathLike,
    *,
    roster: PathLike | None = None,
    contest: PathLike | None = None,
    into: PathLike | None = None,
    column: str | None = None,
    output: PathLike | None = None,
    provisional: bool = False,
    note: OnNote | None = None,
) -> Gradebook:
    """Grade and mark everyone. `roster` and `contest` default to the files of the last run.

    With `into`, also write to `output` a copy of that gradebook with the marks in `column`. That is
    refused for results that are not final, unless `provisional` is true.
    """
    note = note or ignore
    refuse_blank("--column", column)
    if len({into is None, column is None, output is None}) > 1:
        raise BadInput(
            "To fill in a gradebook, give --into GRADEBOOK --column HEADING --output FILE."
        )
    roster_file = None if roster is None else as_path(roster, "--roster")
    contest_file = None if contest is None else as_path(contest, "--contest")
    must_be_final = into is not None and not provisional
    with read_for_handing_out(as_path(folder), note, must_be_final) as store:
        book = gradebook_of(store, roster_file, contest_file, note)
        note_copies(store, note)
    if not (book.baselines or book.has_marks):
        raise BadInput(
            f"There is no baseline to grade against. {HOW_TO_NAME_A_BASELINE}\n"
            "Then run the tournament again, unless that bot has played."
        )
    if into is not None and column is not None and output is not None:
        _fill_in(book, as_path(into, "--into"), column, as_path(output, "--output"), note)
    return book


def gradebook_of(
    store: Store,
    roster_file: Path | None = None,
    contest_file: Path | None = None,
    note: OnNote = ignore,
) -> Gradebook:
    """Grade each person on the roster, and then each entry that is not on it, except baselines.

    The two files are used in place of the contest's own.
    """
    everyone = store.entrants()
    present = {entrant.entry: entrant for entrant in everyone if not entrant.retired}
    roster = read_roster(roster_file) if roster_file else store.roster() or Roster(("id",), ())
    roster = roster.with_ids(present)
    marks = dict((read_contest(contest_file) if contest_file else store.settings).marks or {})
    marks = {name: _whole_if_possible(number) for name, number in marks.items()}
    rows = roster.by_id
    standings = current_standings(store)
    rated = {bot.id for bot in standings.rated}
    bots = {bot.id: bot for bot in standings.bots}
    baselines = _baselines(rows, present, rated, note)
    if problem := problem_with_marks(marks, baselines):
        raise BadInput(problem)
    by_entrant = _grades(store, everyone, baselines, rated)

    remarks = store.remarks()

    graded = []
    for person in [*roster.people, *_unlisted_rows(present, rows)]:
        entry = roster.entry_of(person)
        row = rows.get(entry, {})
        if row.get("role") == BASELINE:
            continue
        is_excluded = person.get("role") == EXCLUDED
        entrant = None if is_excluded else present.get(entry)
        bot = bots[entrant.id] if entrant else None
        own_grades = by_entrant.get(entrant.id, {}) if entrant else {}
        status: str = entrant.status if entrant else Status.DID_NOT_START
        is_waiting = entry in store.provisional.waiting
        is_absent = not (is_excluded or is_waiting) and has_no_entry(entrant)
        if is_absent and entrant and person.get("entry"):
            note(no_such_entry([person["id"]], entry))
        mark = Mark(None, "")
        if marks and is_excluded:
            mark = Mark(None, "The roster excludes it.")
        elif marks:
            mark = mark_of_entry(entrant, bot, own_grades, marks, is_waiting)
            if entrant and entrant.id in remarks:
                mark = mark._replace(why=" ".join([mark.why, *remarks[entrant.id]]))
        if (adjusted := adjusted_mark(person)) is not None:
            mark = with_adjustment(mark, _whole_if_possible(adjusted))
        graded.append(
            Graded(
                id=person["id"],
                name=row.get("name") or (entrant.shown if entrant else person["id"]),
                status=EXCLUDED if is_excluded else status,
                baselines={
                    name: own_grades[name].verdict if own_grades else None for name in baselines
                },
                chances={
                    name: own_grades[name].chance_above if own_grades else None
                    for name in baselines
                },
                files_hash=(entrant and entrant.files_hash) or None,
                roster=person,
                entry=entry,
                mark=mark.number,
                close=mark.is_close,
                why=mark.why,
                is_absent=is_absent,
                matches=bot.matches if bot else 0,
                forfeits=bot.own_faults if bot else 0,
                student=person.get("student", ""),
                place=bot.place if bot else None,
                is_waiting=is_waiting,
            )
        )
    provisional = provisional_json(store.provisional)
    return Gradebook(CONFIDENCE, list(baselines), graded, marks, **provisional)


def _fill_in(book: Gradebook, into: Path, column: str, output: Path, note: OnNote) -> None:
    if not book.has_marks:
        raise BadInput(
            "A gradebook takes numbers, and this contest has no marks. Add lines such as these to "
            "contest.toml, and name it with --contest if the last run had none:\n"
            f"  [marks]\n  plays = 40\n  {json.dumps(book.baselines[0], ensure_ascii=False)} = 60"
        )
    marks = {each.id: each.mark for each in book.entrants}
    students = {each.id: each.student for each in book.entrants}
    filled = fill(into, column, output, marks, students)
    note(f"Wrote {output}, with {count(len(filled.marked), 'mark')}.")
    matched = [each for each in book.entrants if each.id in filled.matched]
    # A team's entry may have no row in the gradebook. Its mark went to the team's members.
    placed = filled.matched | {each.entry for each in matched}
    unplaced = [each for each in book.entrants if each.id not in placed]
    groups = {
        "Too close to a baseline to be sure, so marked by rating": [
            e.id for e in matched if e.close
        ],
        "Changed from an earlier mark": filled.changed,
        "No mark": [each.id for each in matched if each.mark is None],
        "Left as they were": filled.kept,
        f"In {into}, but not on the roster": filled.unmatched,
        f"On the roster, but not in {into}": [each.id for each in unplaced],
    }
    for label, names in groups.items():
        if names:
            note(f"{label}: {listing(names, len(names))}.")


def _whole_if_possible(number: float) -> float:
    """So that JSON and CSV have 40, and not 40.0."""
    return int(number) if number == int(number) else number


def _unlisted_rows(present: Collection[str], rows: Collection[str]) -> list[Row]:
    return [{"id": id_} for id_ in present if id_ not in rows and not id_.startswith(SAMPLE_PREFIX)]


def _baselines(
    rows: Mapping[str, Row], present: Mapping[str, Entrant], rated: Collection[int], note: OnNote
) -> dict[str, Entrant]:
    """The baselines that can be graded against, by public name."""
    baselines, unusable = {}, []
    for id_, row in rows.items():
        if row["role"] != BASELINE:
            continue
        entrant = present.get(id_)
        if entrant and entrant.status is Status.OK and entrant.id in rated:
            baselines[row["name"] or entrant.shown] = entrant
        else:
            unusable.append(id_)
    if unusable:
        note(f"These baselines did not play through, and are left out: {listing(unusable)}.")
    return baselines


def _grades(
    store: Store,
    everyone: Sequence[Entrant],
    baselines: Mapping[str, Entrant],
    rated: Collection[int],
) -> dict[int, dict[str, Grade]]:
    """The grades of each rated entrant, by its id and then by the baseline's name."""
    if not baselines:
        return {}
    found = grades(everyone, list(baselines.values()), stored_gaps(store, everyone))
    return {
        id_: dict(zip(baselines, own_grades, strict=True))
        for id_, own_grades in found.items()
        if id_ in rated
    }

"""Everyone's grades and marks, from a tournament's results."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nanaref.course.gradebooks import fill
from nanaref.course.marks import Mark, in_words, mark_for
from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import (
    BASELINE,
    EXCLUDED,
    HOW_TO_NAME_A_BASELINE,
    NO_SUBMISSION,
    Roster,
    Row,
    read_roster,
)
from nanaref.errors import BadInput, api_function, refuse_blank
from nanaref.progress import OnNote, ignore
from nanaref.rating.current import current_standings, stored_gaps
from nanaref.rating.grades import CONFIDENCE, Grade, grades
from nanaref.results.model import Entrant, Status
from nanaref.results.opening import read_store
from nanaref.results.store import Store
from nanaref.settings.contest import problem_with_marks, read_contest
from nanaref.settings.forms import PathLike, as_path
from nanaref.text import count, listing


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


@api_function
def grade(
    folder: PathLike,
    *,
    roster: PathLike | None = None,
    contest: PathLike | None = None,
    into: PathLike | None = None,
    column: str | None = None,
    output: PathLike | None = None,
    note: OnNote | None = None,
) -> Gradebook:
    """Grade and mark everyone. `roster` and `contest` default to the files of the last run.

    With `into`, also write to `output` a copy of that gradebook with the marks in `column`.
    """
    note = note or ignore
    refuse_blank("--column", column)
    if len({into is None, column is None, output is None}) > 1:
        raise BadInput(
            "To fill in a gradebook, give --into GRADEBOOK --column HEADING --output FILE."
        )
    roster_file = None if roster is None else as_path(roster, "--roster")
    contest_file = None if contest is None else as_path(contest, "--contest")
    with read_store(as_path(folder)) as store:
        book = gradebook_of(store, roster_file, contest_file, note)
        if not store.digest or store.to_plan_again():
            note("The tournament is unfinished, so these grades may change.")
    if not (book.baselines or book.marks):
        raise BadInput(
            f"There is no baseline to grade against. {HOW_TO_NAME_A_BASELINE}\n"
            "Then run the tournament again, unless that bot has played."
        )
    if problem := problem_with_marks(book.marks, book.baselines):
        raise BadInput(problem)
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

    The last run's roster and contest file are read again, so later edits count. If `[marks]` names
    a baseline that is not in play, nobody has a mark.
    """
    everyone = store.entrants()
    present = {entrant.entry: entrant for entrant in everyone if not entrant.retired}
    roster = _roster(store, roster_file).with_ids(present)
    marks = _marks(store, contest_file)
    rows = roster.by_id
    standings = current_standings(store)
    rated = {bot.id for bot in standings.rated}
    records = {bot.id: (bot.own_faults, bot.matches) for bot in standings.bots}
    baselines = _baselines(rows, present, rated, note)
    by_entrant = _grades(store, everyone, baselines, rated)
    can_mark = bool(marks) and not problem_with_marks(marks, baselines)

    graded = []
    for person in [*roster.people, *_unlisted_rows(present, rows)]:
        entry = roster.entry_of(person)
        row = rows.get(entry, {})
        if row.get("role") == BASELINE:
            continue
        is_excluded = person.get("role") == EXCLUDED
        entrant = None if is_excluded else present.get(entry)
        own_grades = by_entrant.get(entrant.id, {}) if entrant else {}
        status: str = entrant.status if entrant else Status.DID_NOT_START
        forfeits, matches = records.get(entrant.id, (0, 0)) if entrant else (0, 0)
        mark = Mark(None, "")
        if can_mark and is_excluded:
            mark = Mark(None, "The roster excludes it.")
        elif can_mark:
            mark = _mark(entrant, own_grades, marks, rated)
            if forfeits and status == Status.OK:
                forfeit_note = f"It forfeited {forfeits:,} of {count(matches, 'match', 'matches')}."
                mark = mark._replace(why=f"{mark.why} {forfeit_note}")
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
                is_absent=not is_excluded and _is_absent(entrant),
                matches=matches,
                forfeits=forfeits,
            )
        )
    return Gradebook(CONFIDENCE, list(baselines), graded, marks)


def _fill_in(book: Gradebook, into: Path, column: str, output: Path, note: OnNote) -> None:
    if not book.marks:
        raise BadInput(
            "A gradebook takes numbers, and this contest has no marks. Add lines such as these to "
            "contest.toml, and name it with --contest if the last run had none:\n"
            f"  [marks]\n  plays = 40\n  {json.dumps(book.baselines[0], ensure_ascii=False)} = 60"
        )
    if output.is_file() and output.suffix.lower() not in (into.suffix.lower(), ".csv"):
        raise BadInput(f"{output} exists, and is not a gradebook. Give --output another name.")
    marks = {each.id: each.mark for each in book.entrants}
    students = {each.id: each.roster.get("student", "") for each in book.entrants}
    filled = fill(into, column, output, marks, students)
    note(f"Wrote {output}, with {count(len(filled.marked), 'mark')}.")
    matched = [each for each in book.entrants if each.id in filled.matched]
    # A team's entry may have no row in the gradebook. Its mark went to the team's members.
    placed = filled.matched | {each.entry for each in matched}
    unplaced = [each for each in book.entrants if each.id not in placed]
    groups = {
        "Close, so marked by the side that the rating is on": [e.id for e in matched if e.close],
        "No mark": [each.id for each in matched if each.mark is None],
        "Left as they were": filled.kept,
        f"In {into}, but not on the roster": filled.unmatched,
        f"On the roster, but not in {into}": [each.id for each in unplaced],
    }
    for label, names in groups.items():
        if names:
            note(f"{label}: {listing(names, len(names))}.")


def _roster(store: Store, override: Path | None) -> Roster:
    """The roster in `override`, or else in the last run's file, or else the stored one."""
    if override:
        return read_roster(override)
    file = _existing_file(store.source_files.roster_file)
    if file and (roster := read_roster(file)).people:
        return roster
    return store.roster() or Roster(("id",), ())


def _marks(store: Store, override: Path | None) -> dict[str, float]:
    """The `[marks]` in `override`, or else in the last run's file, or else the stored ones."""
    if override:
        return dict(read_contest(override).marks or {})
    file = _existing_file(store.source_files.contest_file)
    if file and (marks := read_contest(file).marks) is not None:
        return dict(marks)
    return dict(store.settings.marks or {})


def _existing_file(file: str | None) -> Path | None:
    return Path(file) if file and Path(file).is_file() else None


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


def _is_absent(entrant: Entrant | None) -> bool:
    return entrant is None or entrant.reason_to_publish == NO_SUBMISSION


def _mark(
    entrant: Entrant | None,
    own_grades: Mapping[str, Grade],
    marks: Mapping[str, float],
    rated: Collection[int],
) -> Mark:
    if entrant is None:
        return Mark(None, "It was not in this tournament.")
    if _is_absent(entrant):
        return Mark(None, "Nothing was handed in.")
    if entrant.status is Status.DID_NOT_START:
        return Mark(0, f"It did not start: {entrant.reason}.")
    if entrant.status is Status.DISQUALIFIED:
        why = f"It was disqualified: {entrant.reason}."
        if not own_grades:
            return Mark(0, why)
        mark = mark_for(marks, own_grades, plays=False)
        return mark._replace(why=f"{why} It is graded by its code's other matches. {mark.why}")
    if entrant.id not in rated:
        return Mark(None, "It has yet to play a match.")
    return mark_for(marks, own_grades)

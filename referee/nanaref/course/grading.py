"""A gradebook: every entrant on the roster, against every baseline."""

from dataclasses import dataclass, field
from pathlib import Path

from nanaref.course.roster import BASELINE, EXCLUDED, HOW_TO_NAME_A_BASELINE, Roster, read_roster
from nanaref.errors import BadInput, api_function
from nanaref.progress import OnNote, ignore
from nanaref.rating.grades import CONFIDENCE, grades
from nanaref.rating.standings import stored_gaps
from nanaref.results.model import Entrant, Status
from nanaref.results.opening import read_store
from nanaref.settings.forms import PathLike, as_path
from nanaref.text import listing


@dataclass(frozen=True)
class Graded:
    id: str
    name: str
    status: str
    baselines: dict[str, str | None]
    """above, below or undecided; or None if it has no rating."""
    chances: dict[str, float | None]
    """That it is above each."""
    files_hash: str | None
    """Of the version that was marked."""
    roster: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Gradebook:
    """The fields of `grade --format json`."""

    confidence: float
    baselines: list[str]
    entrants: list[Graded]


@api_function
def grade(
    folder: PathLike, *, roster: PathLike | None = None, note: OnNote | None = None
) -> Gradebook:
    """By the roster of the last run, unless `roster` names another."""
    note = note or ignore
    with read_store(as_path(folder)) as store:
        everyone = store.entrants()
        present = {entrant.entry: entrant for entrant in everyone if not entrant.retired}
        listed = read_roster(Path(roster)).with_ids(present) if roster else store.roster(Roster)
        rows = listed.by_id if listed else {}
        baselines = _baselines(rows, present, note)
        by_entrant = grades(everyone, list(baselines.values()), stored_gaps(store, everyone))
        if not store.digest:
            note("The tournament is unfinished, so these grades may change.")
    graded = []
    for id_ in {**rows, **present}:
        row, entrant = rows.get(id_, {"id": id_}), present.get(id_)
        if row.get("role") == BASELINE:
            continue
        entrant = None if row.get("role") == EXCLUDED else entrant
        own = dict(zip(baselines, by_entrant.get(entrant.id if entrant else 0, ()), strict=False))
        graded.append(
            Graded(
                id_,
                row.get("name") or (entrant.shown if entrant else id_),
                row.get("role") or (entrant.status if entrant else Status.DID_NOT_START),
                {name: own[name].verdict if own else None for name in baselines},
                {name: own[name].chance_above if own else None for name in baselines},
                (entrant and entrant.files_hash) or None,
                row,
            )
        )
    return Gradebook(CONFIDENCE, list(baselines), graded)


def _baselines(
    rows: dict[str, dict[str, str]], present: dict[str, Entrant], note: OnNote
) -> dict[str, Entrant]:
    wanted = [id_ for id_, row in rows.items() if row.get("role") == BASELINE]
    usable = [id_ for id_ in wanted if id_ in present and present[id_].status is Status.OK]
    if unusable := [id_ for id_ in wanted if id_ not in usable]:
        note(f"These baselines did not play through, and are left out: {listing(unusable)}.")
    if not usable:
        raise BadInput(
            f"There is no baseline to grade against. {HOW_TO_NAME_A_BASELINE}\n"
            "Then run the tournament again, or if that bot has played, give --roster."
        )
    return {rows[id_].get("name") or present[id_].shown: present[id_] for id_ in usable}

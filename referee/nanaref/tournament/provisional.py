"""Why results are not final: what a further run would play. The reasons may be published."""

from collections.abc import Iterator, Mapping
from typing import Any

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import NO_SUBMISSION, Roster, enrol
from nanaref.progress import ignore
from nanaref.results.awaited import awaited_keys
from nanaref.results.model import Provisional, State
from nanaref.results.store import Store
from nanaref.text import count, listing, matches
from nanaref.tournament.contest_folder import ContestFolder, is_ladder
from nanaref.tournament.request import edited_values

_FURTHER_AIMS = ("finals", "grades", "final_matches")
_MAX_LISTED = 12


def why_provisional(
    store: Store, folder: ContestFolder, roster: Roster | None, new_names: Mapping[int, str]
) -> Provisional:
    """`roster` is the one that a further run would take."""
    waiting, differences = _field_differences(store, folder, roster, new_names)
    reasons = (
        *_unplayed(store),
        *differences,
        *(f"{what} cannot be read." for what in folder.unreadable),
        *_new_aims(store, folder.contest),
    )
    command = "nanaref serve" if is_ladder(store) else "nanaref tournament"
    return Provisional(reasons, command, waiting)


def _unplayed(store: Store) -> Iterator[str]:
    if not store.digest:
        pending = store.count(State.PENDING)
        to_go = f", with {matches(pending)} to go" if pending else ""
        yield f"The tournament is unfinished{to_go}."
    if void := store.to_plan_again():
        yield f"After a ruling, {matches(len(void))} must be played again."
    if awaited := awaited_keys(store.folder):
        yield f"The check of {count(len(awaited), 'upload')} is not over."


def _field_differences(
    store: Store, folder: ContestFolder, roster: Roster | None, new_names: Mapping[int, str]
) -> tuple[frozenset[str], list[str]]:
    """The entries that have yet to play, and how a further run would change the field."""
    in_play = {entrant.entry: entrant for entrant in store.entrants() if not entrant.retired}
    rows = roster.by_id if roster else {}
    has_entries = any(not entry.is_sample for entry in folder.entries)
    if has_entries:
        sources = enrol(folder.entries, roster, ignore) if roster else folder.entries
        field = {source.name for source in sources}
        absent = {source.name for source in sources if not source.path.exists() and source.problem}
    else:  # the entries have been cleared away, so only the roster can differ
        field, absent = set(in_play), set()
    was_absent = {id_ for id_, e in in_play.items() if e.reason_to_publish == NO_SUBMISSION}

    new_role = {id_ for id_, e in in_play.items() if rows.get(id_, {}).get("role", "") != e.role}
    fillers = {id_ for id_ in in_play if id_.startswith(SAMPLE_PREFIX)}
    if store.settings.finals:  # in which these are baselines without being on the roster
        new_role -= fillers - rows.keys()
    gone = ((in_play.keys() - field - fillers) | (absent & in_play.keys() - was_absent)) - new_role
    arrived = folder.changed & field
    groups = {
        "A new version has yet to play": (arrived & in_play.keys()) - was_absent,
        "An entry has come in since the last run": arrived & was_absent,
        "An entry has been withdrawn since the last run": gone,
        "A role has changed since the last run": new_role,
    }
    reasons = []
    for text, ids in groups.items():
        if names := sorted(new_names.get(in_play[id_].id, in_play[id_].shown) for id_ in ids):
            reasons.append(f"{text}: {listing(names, _MAX_LISTED)}.")
    if new := field - in_play.keys():
        reasons.append(f"The roster or the folder has {count(len(new), 'new entrant')}.")
    return frozenset(arrived), reasons


def _new_aims(store: Store, file: dict[str, Any] | None) -> Iterator[str]:
    settings, files = store.settings, store.source_files
    edited = edited_values(file or {}, settings, files.contest)
    wanted = settings.changed(**{name: edited[name] for name in _FURTHER_AIMS if name in edited})
    is_new = any(getattr(wanted, name) != getattr(settings, name) for name in _FURTHER_AIMS)
    asks_for_further = is_new and wanted.plays_further and not is_ladder(store)
    if asks_for_further or edited.get("matches", 0) > store.goal.matches:
        yield "The contest now asks for more matches."

"""Comparing a store with its contest's folder. Every command and page that shows results does.

A change to how results are shown applies at once. One that needs play makes them provisional.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import (
    DECISION_COLUMNS,
    NO_SUBMISSION,
    Roster,
    adjusted_mark,
    enrol,
)
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.progress import OnNote, ignore
from nanaref.rating.standings import NEWEST_METHOD
from nanaref.report.folders import pages_locked
from nanaref.results.awaited import awaited_keys
from nanaref.results.database import find_store_file
from nanaref.results.metadata import Presentation
from nanaref.results.model import Provisional, State
from nanaref.results.opening import read_store, write_store
from nanaref.results.store import Store
from nanaref.settings.declarations import Settings
from nanaref.text import count, listing, matches, quote_path
from nanaref.tournament.config import completed_roster
from nanaref.tournament.contest_folder import ContestFolder, is_another_contest, read_contest_folder
from nanaref.tournament.entrants import renamed_entrants
from nanaref.tournament.request import edited_values

_SHOWN_SETTINGS = ("title", "marks")
_FURTHER_AIMS = ("finals", "grades", "final_matches")
_MAX_LISTED = 12


@dataclass(frozen=True)
class Comparison:
    """What `compare_with_folder` found. The notes are for the organiser, and may have ids."""

    presentation: Presentation
    notes: list[str]
    command: str
    """The whole command that settles provisional results."""
    contest: dict[str, Any]
    """The contest file's settings that will have been applied once `presentation` is stored."""
    is_worth_storing: bool
    """Whether the presentation has changed, and the folder surely holds this very contest."""


def compare_with_folder(store: Store, note: OnNote = ignore) -> Comparison:
    """Have `store` show its results as the contest's folder asks, and say what has changed."""
    store.presentation = None
    comparison = _compare(store)
    store.presentation = comparison.presentation
    for line in comparison.notes:
        note(line)
    if provisional := store.provisional:
        note(f"Provisional: {' '.join(provisional.reasons)}\nTo settle it: {comparison.command}")
    return comparison


@contextlib.contextmanager
def read_results(folder: Path, note: OnNote = ignore) -> Iterator[Store]:
    """Open results in order to show them. This changes no file."""
    with read_store(folder) as store:
        compare_with_folder(store, note)
        yield store


@contextlib.contextmanager
def read_for_handing_out(
    folder: Path, note: OnNote, must_be_final: bool, title: str | None = None
) -> Iterator[Store]:
    """Like `read_results`, but how they are shown is stored too, so that it outlasts the folder.

    `title` is a new title. Meanwhile, no other command writes these results' pages.
    """
    title = Settings.read({"title": title}).title
    with pages_locked(find_store_file(folder).parent):
        with read_store(folder) as store:
            comparison = compare_with_folder(store, note)
            if must_be_final and store.provisional:
                raise BadInput(
                    "These results are provisional, so nothing was written. Settle them first, "
                    "or give --provisional to hand them out as they are."
                )
            if not (comparison.is_worth_storing or title):
                yield store
                return
        try:
            _store_presentation(store.folder, title)
        except Error as error:
            note(f"The changes apply, but cannot be stored now. {error}")
        with read_results(folder) as store:
            yield store


def _store_presentation(folder: Path, title: str | None) -> None:
    with os_errors_explained(), write_store(folder) as store:
        comparison = _compare(store)  # again, since a run may have ended meanwhile
        shown, settings, files = comparison.presentation, store.settings, store.source_files
        applied = dict(files.contest)
        with store.transaction():
            if comparison.is_worth_storing:
                settings, applied = shown.applied_to(settings), comparison.contest
                if shown.roster:
                    store.save_roster(shown.roster)
                for entrant_id, name in shown.names.items():
                    store.rename(entrant_id, name)
            if title:
                settings = settings.changed(title=title)
                applied["title"] = comparison.contest.get("title")  # so that the flag is newer
            store.save_settings(settings, store.rating_method or NEWEST_METHOD)
            applied = {name: value for name, value in applied.items() if value is not None}
            store.save_source_files(dataclasses.replace(files, contest=applied))


def _compare(store: Store) -> Comparison:
    folder, notes = read_contest_folder(store), []
    name = "nanaref serve" if store.source_files.is_ladder else "nanaref tournament"
    if is_another_contest(store, folder):
        if folder.roster or any(not entry.is_sample for entry in folder.entries):
            where = _typed(folder.paths) or "The roster"
            notes.append(f"{where} now holds another contest, which is ignored.")
        folder = ContestFolder([])
    notes += map(str, folder.unreadable.values())

    now = completed_roster(folder.roster, folder.entries, store.source_files.is_ladder)
    if now and (folder.roster or not store.roster()):
        ids = [entry.name for entry in folder.entries] + [e.entry for e in store.entrants()]
        now = now.with_ids(set(ids))
    else:
        now = store.roster()
    roster = _with_nothing_lost(now, store.roster())
    renamed = renamed_entrants(store.entrants(), roster) if roster else []
    settings, contest = _shown_settings(store, folder.contest)
    shown = Presentation(
        settings.title, settings.marks, roster, {e.id: e.shown for e in renamed}, Provisional()
    )
    notes += _describe_changes(store, shown)
    has_changed = bool(renamed) or (roster, settings) != (store.roster(), store.settings)

    waiting, differences = _field_differences(store, folder, now, shown.names)
    differences += [f"{what} cannot be read." for what in folder.unreadable]
    reasons = (*_unplayed(store), *differences, *_new_aims(store, folder.contest))
    return Comparison(
        dataclasses.replace(shown, provisional=Provisional(reasons, name, waiting)),
        notes,
        f"{name} {_typed(folder.paths) or 'BOTS'} --out {quote_path(store.folder)}",
        contest,
        is_worth_storing=has_changed and not differences,
    )


def _typed(paths: Sequence[Path]) -> str:
    here = Path.cwd()
    short = [path.relative_to(here) if path.is_relative_to(here) else path for path in paths]
    return " ".join(map(quote_path, short))


def _with_nothing_lost(now: Roster | None, stored: Roster | None) -> Roster | None:
    """The roster, with the people and the columns that only the stored one has."""
    if not (now and stored):
        return now
    lost = [name for name in stored.columns if name not in (*now.columns, *DECISION_COLUMNS)]
    missing = {stored.entry_of(person) for person in stored.people} - now.by_id.keys()
    ids, before = {p["id"] for p in now.people}, {p["id"]: p for p in stored.people}
    people = [
        {name: before.get(person["id"], {}).get(name, "") for name in lost} | person
        for person in now.people
    ]
    kept = [p for p in stored.people if p["id"] not in ids and stored.entry_of(p) in missing]
    entries = {p["id"]: stored.entries[p["id"]] for p in kept if p["id"] in stored.entries}
    in_order = [{"id": person["id"]} | person for person in people] if lost else now.people
    return Roster((*now.columns, *lost), (*in_order, *kept), now.entries | entries)


def _shown_settings(store: Store, file: dict[str, Any] | None) -> tuple[Settings, dict[str, Any]]:
    """The settings with the title and marks that a run would take, and what the file then set."""
    settings, previous = store.settings, store.source_files.contest
    if file is None:
        return settings, dict(previous)
    shown = {name: file[name] for name in _SHOWN_SETTINGS if name in file}
    deleted = [name for name in _SHOWN_SETTINGS if name in previous and name not in file]
    kept = {name: value for name, value in previous.items() if name not in deleted}
    edited = edited_values(shown, settings, previous)
    return settings.without(deleted).changed(**edited), kept | shown


def _describe_changes(store: Store, shown: Presentation) -> Iterator[str]:
    in_play = [entrant for entrant in store.entrants() if not entrant.retired]
    if renamed := [f"{e.shown} to {shown.names[e.id]}" for e in in_play if e.id in shown.names]:
        yield f"Renamed {listing(renamed, _MAX_LISTED)}."
    if shown.title != store.settings.title:
        yield f"The title is now {shown.title}." if shown.title else "The title is removed."
    yield from _changed_marks("The mark for", store.settings.marks or {}, shown.marks or {})
    yield from _changed_marks(
        "The adjusted mark of", _adjusted_marks(store.roster()), _adjusted_marks(shown.roster)
    )


def _adjusted_marks(roster: Roster | None) -> dict[str, float]:
    people = roster.people if roster else ()
    return {person["id"]: mark for person in people if (mark := adjusted_mark(person)) is not None}


def _changed_marks(
    label: str, before: Mapping[str, float], now: Mapping[str, float]
) -> Iterator[str]:
    for name in dict.fromkeys([*before, *now]):
        old, new = (f"{marks[name]:.10g}" if name in marks else "none" for marks in (before, now))
        if old != new:
            yield f"{label} {name} changed from {old} to {new}."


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
        reasons.append(f"The field lacks {count(len(new), 'new entrant')}.")
    return frozenset(arrived), reasons


def _new_aims(store: Store, file: dict[str, Any] | None) -> Iterator[str]:
    settings, files = store.settings, store.source_files
    edited = edited_values(file or {}, settings, files.contest)
    aims = [name for name in _FURTHER_AIMS if not files.is_ladder and edited.get(name)]
    asks_for_more = edited.get("matches", 0) > store.goal.matches
    if asks_for_more or any(edited[name] != getattr(settings, name) for name in aims):
        yield "The contest now asks for more matches."

"""Comparing a store with its contest's folder. Every command and page that shows results does.

A change to how results are shown applies at once. One that needs play makes them provisional.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanaref.entries.roster import Roster, adjusted_mark
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.progress import OnNote, ignore
from nanaref.rating.standings import NEWEST_METHOD
from nanaref.report.folders import pages_locked
from nanaref.results.database import find_store_file
from nanaref.results.metadata import Presentation
from nanaref.results.opening import read_store, write_store
from nanaref.results.store import Store
from nanaref.settings.declarations import FIXED, Settings, key, names_of
from nanaref.text import listing, quote_path, quote_paths
from nanaref.tournament.config import completed_roster
from nanaref.tournament.contest_folder import (
    ContestFolder,
    is_another_contest,
    is_ladder,
    is_surely_same_contest,
    read_contest_folder,
)
from nanaref.tournament.entrants import renamed_entrants
from nanaref.tournament.provisional import why_provisional
from nanaref.tournament.request import edited_values

_SHOWN_SETTINGS = ("title", "marks")
_MAX_LISTED = 12


@dataclass(frozen=True)
class Comparison:
    """What `compare_with_folder` found. The notes are for the organiser, and may have ids."""

    presentation: Presentation
    notes: list[str]
    title_in_file: str | None
    command: str
    """The whole command that settles provisional results."""
    contest: dict[str, Any]
    """The contest file's settings that will have been applied once `to_store` is stored."""
    to_store: Presentation | None
    """The part of the presentation that is new, and that cannot be another contest's."""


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
            if not (comparison.to_store or title):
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
        settings, applied = store.settings, dict(comparison.contest)
        with store.transaction():
            if shown := comparison.to_store:
                settings = shown.applied_to(settings)
                if shown.roster:
                    store.save_roster(shown.roster)
                for entrant_id, name in shown.names.items():
                    store.rename(entrant_id, name)
            if title:
                settings = settings.changed(title=title)
                applied.pop("title", None)
                if comparison.title_in_file:  # so that the flag counts as the later of the two
                    applied["title"] = comparison.title_in_file
            store.save_settings(settings, store.rating_method or NEWEST_METHOD)
            store.save_source_files(dataclasses.replace(store.source_files, contest=applied))


def _compare(store: Store) -> Comparison:
    folder, notes = read_contest_folder(store), []
    if is_another_contest(store, folder):
        if folder.roster or any(not entry.is_sample for entry in folder.entries):
            where = quote_paths(folder.paths) or "The roster"
            notes.append(f"{where} now holds another contest, which is ignored.")
        folder = ContestFolder([])
    notes += map(str, folder.unreadable.values())

    now = _roster_of_a_further_run(store, folder)
    roster = _with_lost_rows(now, store.roster())
    renamed = renamed_entrants(store.entrants(), roster) if roster else []
    settings, contest = _shown_settings(store, folder.contest)
    names = {entrant.id: entrant.shown for entrant in renamed}
    provisional = why_provisional(store, folder, now, names)
    shown = Presentation(settings.title, settings.marks, roster, names, provisional, folder.about)
    changes = list(_describe_changes(store, shown))
    to_store = None
    if is_surely_same_contest(store, folder):
        if renamed or (roster, settings) != (store.roster(), store.settings):
            to_store = shown
    else:
        contest = store.source_files.contest
        if changes:
            changes.append("Most entries differ too, so only a run will store all of this.")
        if _has_names(roster) and not _has_names(store.roster()):  # the ids must stay off the site
            stored = store.settings
            to_store = dataclasses.replace(shown, title=stored.title, marks=stored.marks)
    notes += [*changes, *_changed_rules(store, folder.contest or {})]

    bots = quote_paths(folder.paths) or "BOTS"
    command = f"{provisional.command} {bots} --out {quote_path(store.folder)}"
    if folder.contest_flag:
        command += f" --contest {quote_paths([folder.contest_flag])}"
    return Comparison(
        presentation=shown,
        notes=notes,
        title_in_file=(folder.contest or {}).get("title"),
        command=command,
        contest=contest,
        to_store=to_store,
    )


def _has_names(roster: Roster | None) -> bool:
    return roster is not None and "name" in roster.columns


def _roster_of_a_further_run(store: Store, folder: ContestFolder) -> Roster | None:
    stored = store.roster()
    if stored and not folder.roster:
        return stored
    roster = folder.roster and folder.roster.with_details_of(stored)
    roster = completed_roster(roster, folder.entries, is_ladder(store))
    ids = {entry.name for entry in folder.entries} | {each.entry for each in store.entrants()}
    return roster and roster.with_ids(ids)


def _with_lost_rows(now: Roster | None, stored: Roster | None) -> Roster | None:
    """The roster, and those people of the stored one whose entry it no longer has."""
    if not (now and stored):
        return now
    listed = {person["id"] for person in now.people} | now.by_id.keys()
    kept = [p for p in stored.people if listed.isdisjoint({p["id"], stored.entry_of(p)})]
    entries = {p["id"]: stored.entries[p["id"]] for p in kept if p["id"] in stored.entries}
    return Roster(now.columns, (*now.people, *kept), now.entries | entries)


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


def _changed_rules(store: Store, file: dict[str, Any]) -> Iterator[str]:
    settings = store.settings
    edited = edited_values(file, settings, store.source_files.contest)
    fixed = [name for name in names_of(FIXED) if name in edited]
    if keys := [key(name) for name in fixed if edited[name] != getattr(settings, name)]:
        yield f"The contest file has a new {listing(keys)}. These results keep their own rules."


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

"""What the folder from which a tournament was played holds now."""

import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nanaref.entries import discovery
from nanaref.entries.about import read_about
from nanaref.entries.discovery import SAMPLE_PREFIX, BotSource
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.roster import BASELINE, DECISION_COLUMNS, Roster, Row, find_roster, read_roster
from nanaref.entries.snapshot import take_snapshot
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.files import real_path
from nanaref.progress import ignore
from nanaref.results.model import Entrant
from nanaref.results.store import Store
from nanaref.settings.contest import read_contest
from nanaref.text import unescaped
from nanaref.tournament.config import LADDER_BASELINES
from nanaref.tournament.field import find_contest_file, fingerprint
from nanaref_sdk.serving.variants import BadVariant, split_variant

_NOT_IDENTIFYING = ("id", "name", "late", *DECISION_COLUMNS)
_MIN_DISTINCT_SHARE = 0.8


@dataclass
class ContestFolder:
    """The entries, the roster and the contest file that a further run would find."""

    paths: list[Path]
    entries: list[BotSource] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    """The entries whose files are not those of the version in the field."""
    roster: Roster | None = None
    contest_flag: Path | None = None
    """The contest file, if a run would not find it without --contest."""
    contest: dict[str, Any] | None = None
    """The settings in the contest file, if there is one."""
    about: str = ""
    unreadable: dict[str, Error] = field(default_factory=dict)
    """By what could not be read, in words that may be published."""


def read_contest_folder(store: Store) -> ContestFolder:
    files = store.source_files
    in_play = {entrant.entry: entrant for entrant in store.entrants() if not entrant.retired}
    paths = [_located(store, path) for path in files.bots or _paths_of_0_3(store)]
    folder = ContestFolder([path for path in paths if _exists(path)])

    with _noting_errors(folder, "The folder of bots"):
        folder.entries = _find_entries(folder.paths, store)
        folder.changed = {
            entry.name
            for entry in folder.entries
            if not _is_unchanged(entry, in_play.get(entry.name), files.fingerprints)
        }
        homes = [p for p in folder.paths if p.is_dir() and not discovery.is_one_entry(p)]
        folder.about = read_about(homes[0]) if homes else ""
    with _noting_errors(folder, "The roster"):
        file = _located(store, files.roster_file) if files.roster_file else None
        if not store.settings.roster:
            file = find_roster(folder.paths) or file
        if file and file.is_file() and (roster := read_roster(file)).people:
            folder.roster = roster
    with _noting_errors(folder, "The contest file"):
        file = _located(store, files.contest_file) if files.contest_file else None
        found = find_contest_file(folder.paths, folder.entries)
        if not (file and file.is_file()):
            file = found
        elif not found or real_path(found) != real_path(file):
            folder.contest_flag = file
        if file:
            folder.contest = read_contest(file).chosen()
    return folder


def is_ladder(store: Store) -> bool:
    """Whether a ladder played last. 0.3 did not store that, but its ladders added baselines."""
    files, roster = store.source_files, store.roster()
    if files.results or not roster:
        return files.is_ladder
    return all({"id": id_, "role": BASELINE} in roster.people for id_ in LADDER_BASELINES)


def is_another_contest(store: Store, folder: ContestFolder) -> bool:
    """Whether most of those who took part are gone from the folder, or are other people now.

    Ids may be used again. An id is another person's if its code and their private details differ.
    """
    rows_then = _rows_by_entry(store.roster())
    ids = _entries_in_play(store) | rows_then.keys()
    rows_now = _rows_by_entry(folder.roster and folder.roster.with_ids(ids))
    on_both = len(rows_then.keys() & rows_now.keys())
    if 2 * on_both < min(len(rows_then), len(rows_now.keys() - ids)):
        return True  # the next class's roster, before its entries have come
    entries = {entry.name for entry in folder.entries}
    unchanged = entries - folder.changed
    columns = _identifying_columns(rows_then.values())

    def is_still_here(id_: str) -> bool:
        then, now = rows_then.get(id_, {}), rows_now.get(id_, {})
        shared = [name for name in columns if then.get(name) and now.get(name)]
        if shared and id_ not in unchanged:
            return any(then[name] == now[name] for name in shared)
        return id_ in entries or id_ in rows_now

    return 2 * sum(map(is_still_here, ids)) < len(ids)


def is_surely_same_contest(store: Store, folder: ContestFolder) -> bool:
    """Whether at least half of the entries that played are in the folder, unchanged."""
    with_files = {entrant.entry for entrant in store.entrants() if entrant.files_hash}
    played = _entries_in_play(store) & with_files
    unchanged = played & {entry.name for entry in folder.entries} - folder.changed
    return bool(folder.entries) and 2 * len(unchanged) >= len(played)


def _entries_in_play(store: Store) -> set[str]:
    entries = {entrant.entry for entrant in store.entrants() if not entrant.retired}
    return {entry for entry in entries if not entry.startswith(SAMPLE_PREFIX)}


def _rows_by_entry(roster: Roster | None) -> dict[str, Row]:
    rows = {roster.entry_of(person): person for person in roster.people} if roster else {}
    return {entry: row for entry, row in rows.items() if not entry.startswith(SAMPLE_PREFIX)}


def _identifying_columns(rows: Iterable[Row]) -> list[str]:
    """The private columns whose cells mostly differ, as real names do and sections do not."""
    cells = defaultdict(list)
    for row in rows:
        for name, cell in row.items():
            if cell and name not in _NOT_IDENTIFYING:
                cells[name].append(cell)
    return [name for name, own in cells.items() if len(set(own)) > _MIN_DISTINCT_SHARE * len(own)]


@contextlib.contextmanager
def _noting_errors(folder: ContestFolder, what: str) -> Iterator[None]:
    try:
        with os_errors_explained():
            yield
    except Error as error:
        folder.unreadable[what] = error


def _paths_of_0_3(store: Store) -> list[str]:
    """Older stores have only each entry's path as it was typed, and those of the two files."""
    files = store.source_files
    if files.results:  # those of `bench`, which has no folder of bots
        return []
    for file in filter(None, (files.roster_file, files.contest_file)):
        if is_ladder(store) or Path(file).parent.name == real_path(store.folder).name:
            return [str(Path(file).parent)]
    typed = [Path(unescaped(e.path)) for e in store.entrants() if e.path and not e.retired]
    homes = [path.parent for path in typed if path.parent.name == real_path(store.folder).name]
    return list(map(str, dict.fromkeys(homes or typed)))


def _located(store: Store, stored: str) -> Path:
    """A stored path. If the results have moved, and it has moved with them, its new place."""
    then, now = store.source_files.results, real_path(store.folder)
    if then and Path(then) != now and Path(stored).is_absolute():
        with contextlib.suppress(ValueError):  # on another drive
            moved = Path(os.path.normpath(now / os.path.relpath(stored, then)))
            if _exists(moved):
                return moved
    return Path(stored)


def _exists(path: Path) -> bool:
    """Whether it names a sample or something on the disk, with or without a variant."""
    if path.parts[:1] == Path(SAMPLE_PREFIX).parts:
        return True
    with contextlib.suppress(BadVariant, OSError):
        return split_variant(path)[0].exists()
    return False


def _find_entries(paths: list[Path], store: Store) -> list[BotSource]:
    if is_ladder(store):
        folders = filter(Path.is_dir, paths)
        found = [entry for path in folders for entry in discovery.entries_in(path, store.folder)]
        return discovery.distinct_bots(found)
    try:
        found = discovery.find_entries(paths, ignore, store.folder)
    except BadInput:  # no bot is left there
        return []
    return discovery.distinct_bots(found)


def _is_unchanged(entry: BotSource, entrant: Entrant | None, fingerprints: dict[str, str]) -> bool:
    if not entrant:
        return False
    if entry.is_sample:
        return True
    if not entry.problem and fingerprints.get(entry.name, "") == fingerprint(entry.path):
        return True
    with tempfile.TemporaryDirectory(prefix="nanaref-") as snapshots:
        try:
            return take_snapshot(entry, Path(snapshots))[0].files_hash == entrant.files_hash
        except UnusableBot:
            return not entrant.files_hash

"""A tournament's settings and roster, from its store, its flags and the organiser's files."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from nanaref.entries.discovery import SAMPLE_PREFIX, BotSource
from nanaref.entries.roster import BASELINE, Roster, enrol, read_roster, with_public_names
from nanaref.files import PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE, real_path
from nanaref.progress import OnNote
from nanaref.rating.standings import NEWEST_METHOD
from nanaref.report.folders import PRIVATE
from nanaref.results.logs import LOGS
from nanaref.results.model import SourceFiles
from nanaref.results.opening import write_store
from nanaref.results.store import Store
from nanaref.settings.contest import problem_with_marks, read_contest
from nanaref.settings.declarations import Settings
from nanaref.tournament import validation
from nanaref.tournament.request import RunRequest, inherited_flags, resumed_settings
from nanaref_sdk.serving.variants import split_variant

LADDER_BASELINES = ("sample/counter", "sample/greedy", "sample/lowest", "sample/dice")


class TournamentConfig:
    """A run's settings and roster, validated before any bot starts. Only `save` writes."""

    def __init__(self, store: Store, request: RunRequest, note: OnNote) -> None:
        self.store, self.request, self.note = store, request, note
        self.opened_at = time.monotonic()
        """A budget is counted from here."""
        self.settings = _settings_for(request, store, note)
        self.roster: Roster | None = None
        self._roster_file: Path | None = None

    def enrol(self, sources: list[BotSource], default_roster: Path | None) -> list[BotSource]:
        """Read the roster. Returns the entries less the excluded, and one for each absentee."""
        file = Path(self.settings.roster) if self.settings.roster else default_roster
        roster = read_roster(file).with_ids({each.name for each in sources}) if file else None
        if roster and roster.rows:
            roster = roster.with_details_of(self.store.roster())
        else:
            roster = self.store.roster()
            # Dropping the stored roster would make its ids public.
            if roster and not all(id_.startswith(SAMPLE_PREFIX) for id_ in roster.by_id):
                self.note("There is no roster now, so the last one still holds.")
        roster = completed_roster(roster, sources, self.request.is_ladder)
        if roster:
            sources = enrol(sources, roster, self.note)
        rows = roster.rows if roster else ()
        baselines = [row["name"] or row["id"] for row in rows if row["role"] == BASELINE]
        if problem := problem_with_marks(self.settings.marks, baselines):
            self.note(problem)
        validation.check_finals_and_grades(self.settings, roster)
        validation.check_size(self.settings, len(sources))
        self.roster, self._roster_file = roster, file
        return sources

    def enrol_by_last_roster(self, sources: list[BotSource]) -> list[BotSource]:
        """Like `enrol`, but it does not read the roster's file again."""
        if not self.roster:
            return sources
        self.roster = self.roster.with_ids({source.name for source in sources})
        return enrol(sources, self.roster, self.note)

    def follow_contest_file(self, file: Path, name: str) -> None:
        """Apply an edit to one setting in the contest file, which is later than any flag."""
        request = self.request
        in_file = read_contest(file).chosen([name]) if file.exists() else request.from_file
        if in_file.get(name) != request.from_file.get(name):
            others = {each: value for each, value in request.from_file.items() if each != name}
            self.request = dataclasses.replace(request, file=file, from_file=others | in_file)
            self.settings = self.settings.without([name]).changed(**in_file)

    def save(self, fingerprints: dict[str, str]) -> None:
        """Store the settings and the roster. Call it inside a transaction."""
        store = self.store
        store.save_settings(self.settings, store.rating_method or NEWEST_METHOD)
        if not store.source_files.results:
            _make_private(store)
        store.save_source_files(self._source_files(fingerprints))
        if self.roster:
            store.save_roster(self.roster)

    def _source_files(self, fingerprints: dict[str, str]) -> SourceFiles:
        request = self.request
        files = dataclasses.replace(
            self.store.source_files,
            bots=tuple(map(_as_stored, request.bots)),
            results=str(real_path(self.store.folder)),
            is_ladder=request.is_ladder,
            fingerprints=fingerprints,
        )
        if request.file:
            kept = {n: value for n, value in files.contest.items() if n not in request.accepted}
            files = dataclasses.replace(
                files, contest_file=str(request.file.absolute()), contest=kept | request.from_file
            )
        if self._roster_file:
            files = dataclasses.replace(files, roster_file=str(self._roster_file.absolute()))
        return files


@contextlib.contextmanager
def open_config(folder: Path, request: RunRequest, note: OnNote) -> Iterator[TournamentConfig]:
    """Lock the tournament in `folder`, or make a new one."""
    with write_store(folder) as store:
        yield TournamentConfig(store, request, note)


def completed_roster(
    roster: Roster | None, sources: Sequence[BotSource], is_ladder: bool
) -> Roster | None:
    """The roster with import's public names. A ladder that has no baseline gets some samples."""
    roster = with_public_names(roster, sources)
    if not is_ladder or (roster and any(row["role"] == BASELINE for row in roster.rows)):
        return roster
    roster = roster or Roster(("id", "role"), ())
    added = [{"id": id_, "role": BASELINE} for id_ in LADDER_BASELINES if id_ not in roster.by_id]
    return msgspec.structs.replace(roster, people=(*roster.people, *added))


def _as_stored(path: Path) -> str:
    is_sample = path.parts[:1] == Path(SAMPLE_PREFIX).parts and not split_variant(path)[0].exists()
    return path.as_posix() if is_sample else str(path.absolute())


def _make_private(store: Store) -> None:
    """Releases before 0.4 left these readable by everyone."""
    for path in (store.file, store.folder / LOGS, store.folder / PRIVATE):
        with contextlib.suppress(OSError):
            path.chmod(PRIVATE_FOLDER_MODE if path.is_dir() else PRIVATE_FILE_MODE)


def _settings_for(request: RunRequest, store: Store, note: OnNote) -> Settings:
    settings = request.initial_settings
    if store.has_started:
        stored = store.settings
        if "matches" in request.from_file and store.goal.matches:
            stored = stored.changed(matches=store.goal.matches)
        settings = resumed_settings(request, stored, store.source_files.contest, store.folder)
    if line := request.describe(settings):
        note(line)
    if inherited := inherited_flags(request, settings):
        note(f"As before: {inherited}")
    return settings

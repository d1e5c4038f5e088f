"""The ladder's loop: a tournament that follows its folder. New work joins the matches in flight."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from nanaref.entries import discovery
from nanaref.entries.about import read_about
from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import ROSTER, listed
from nanaref.entries.roster import find_roster
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.ladder.waves import FIRST_MATCHES, next_ladder_wave
from nanaref.progress import Progress, ignore
from nanaref.rating.fit import NotConverged
from nanaref.rating.standings import Standings
from nanaref.results.logs import log_path
from nanaref.runner.interface import Runner
from nanaref.settings.contest import CONTEST_FILE
from nanaref.settings.forms import closing_time
from nanaref.tournament.config import TournamentConfig
from nanaref.tournament.field import fingerprint
from nanaref.tournament.tournament import Tournament

_SECONDS_BETWEEN_SCANS, _SECONDS_BETWEEN_TABLES = 3.0, 5.0
_MAX_TIME_SHARE = 0.1  # for making tables, and likewise for planning


class _Closed(Exception):
    """Interrupts play once `Ladder.close` has been called."""


class _FolderChanged(Exception):
    """Interrupts the computation of the digest when the entries or the roster change."""


class _Fingerprints(NamedTuple):
    """These differ whenever the folder of bots has changed."""

    notices: object = None
    """Of the files that change only what the pages say."""
    field: object = None


class Ladder:
    def __init__(self, bots: Path, config: TournamentConfig) -> None:
        self.bots, self.config, self.tell = bots, config, config.note
        config.note = self._note_once
        self.folder_lock = threading.Lock()
        """To be held while an entry is being replaced, or someone is being entered."""
        self.newcomers: dict[str, str] = {}
        """The names, by id, of those who have joined since the roster was last read."""
        self._woken = threading.Event()
        self._waiters: SimpleQueue[threading.Event] = SimpleQueue()
        self._is_closing = False
        self._has_published = self._is_idle = False
        self._table_due = math.inf
        self._table_seconds = 0.0
        """How long the last table took to make."""
        self._notes: set[str] = set()
        self._previous_notes: set[str] = set()
        self._scan_due = self._plan_due = 0.0
        self._unrated: set[int] = set()
        self._fingerprints = _Fingerprints()
        self.sources = self._enrol(self._entries())

    @property
    def entrants(self) -> list[str]:
        """Those who may upload: the roster's entrants or, with no roster, those with an entry."""
        assert self.config.roster
        rows = self.config.roster.by_id
        has_only_samples = all(id_.startswith(discovery.SAMPLE_PREFIX) for id_ in rows)
        if has_only_samples:
            ids = [source.name for source in self.sources]
        else:
            ids = [id_ for id_, row in rows.items() if not row["role"]]
        return [id_ for id_ in dict.fromkeys([*ids, *self.newcomers]) if _is_valid_entry_name(id_)]

    @property
    def roster_file(self) -> Path:
        """It may not exist yet."""
        return Path(self.config.settings.roster or find_roster([self.bots]) or self.bots / ROSTER)

    @property
    def _contest_file(self) -> Path:
        return self.config.request.file or self.bots / CONTEST_FILE

    @property
    def closes(self) -> datetime | None:
        closes = self.config.settings.closes
        return closing_time("--closes", closes) if closes else None

    def name_of(self, id_: str) -> str:
        """The public name of someone who is not in a table yet."""
        assert self.config.roster
        return self.newcomers.get(id_) or self.config.roster.by_id.get(id_, {}).get("name", "")

    def wake(self) -> threading.Event:
        """Request a scan of the folder. The event is set once the field has been updated."""
        is_updated = threading.Event()
        self._waiters.put(is_updated)
        self._woken.set()
        return is_updated

    def close(self) -> None:
        self._is_closing = True
        self._woken.set()

    def run(self, runner: Runner, on_table: Callable[[Standings], None]) -> None:
        """Play, or wait for something to play, until `close` is called."""
        self._on_table = on_table
        self._tournament = Tournament(self.config, runner, self._publish_if_due, announce=ignore)
        with contextlib.suppress(_Closed):
            while not self._is_closing:
                self._update_field()
                self._tournament.submit_unplayed()
                if self._plan_waves():
                    self._play()
                else:
                    self._finish_and_wait()

    def _update_field(self) -> None:
        self._woken.clear()
        waiters = [self._waiters.get() for _ in range(self._waiters.qsize())]
        notices_before, self._fingerprints = self._fingerprints.notices, self._fingerprint_files()
        self._previous_notes, self._notes = self._notes, set()
        store = self.config.store
        before = store.entrants()
        if self._scan() or not self._has_published:
            self._tournament.update_field(self.sources, is_accepting_entries=True)
        for waiter in waiters:
            waiter.set()
        after = store.entrants()
        for was, now in zip(before, after, strict=False):
            if now.retired and not was.retired:
                log_path(store.folder, now).unlink(missing_ok=True)
        if not self._has_published or notices_before != self._fingerprints.notices:
            self._publish()
        elif after != before:
            # Wait a little: a newcomer's first wave may take less time than a table without it.
            self._table_due = min(self._table_due, time.monotonic() + self._table_seconds)

    def _play(self) -> None:
        """Play until nothing is pending. No change in the folder interrupts a match."""
        self._is_idle = False
        has_finished = False
        for update in self._tournament.play_submitted():
            self._publish_if_due()
            has_finished |= bool(update.finished)
            if self._has_changed():
                self._update_field()
                self._plan_waves()
            elif has_finished and time.monotonic() >= self._plan_due:
                has_finished = False
                self._plan_waves()

    def _plan_waves(self) -> bool:
        """Plan the waves that are due. Returns whether any match is pending."""
        tournament, began = self._tournament, time.monotonic()
        seats, goal = tournament.settings.seats, tournament.goal.matches
        field, pending = tournament.contenders()
        if any(bot.id in self._unrated and bot.played >= min(FIRST_MATCHES, goal) for bot in field):
            self._table_due = 0
        self._unrated = {bot.id for bot in field if bot.played < min(FIRST_MATCHES, goal)}
        while wave := next_ladder_wave(field, pending, seats, goal):
            tournament.add_wave(wave.entrants, wave.matches, wave.priority)
            field, pending = tournament.contenders()
        self._plan_due = began + (time.monotonic() - began) / _MAX_TIME_SHARE
        return bool(pending)

    def _finish_and_wait(self) -> None:
        tournament = self._tournament
        if not (self._is_idle and tournament.store.digest):
            with contextlib.suppress(_FolderChanged):
                tournament.finish(between_pages=self._raise_if_changed)
                self._publish()
                self.tell("Every bot has its matches. Waiting for uploads.")
                self._is_idle = True
        while not self._has_changed():
            self._woken.wait(_SECONDS_BETWEEN_SCANS)

    def _raise_if_changed(self) -> None:
        if self._has_changed():
            raise _FolderChanged

    def _has_changed(self) -> bool:
        if not self._woken.is_set() and time.monotonic() >= self._scan_due:
            self._scan_due = time.monotonic() + _SECONDS_BETWEEN_SCANS
            if self._fingerprint_files() != self._fingerprints:
                self._woken.set()
        return self._woken.is_set()

    def _scan(self) -> bool:
        """List the folder and read the roster. Returns False if the folder cannot be listed."""
        try:
            with os_errors_explained():
                entries = self._entries()
        except Error as error:
            self._note_once(f"{error}\nThe ladder goes on with the field that it had.")
            return False
        try:
            with os_errors_explained():
                self.config.follow_contest_file(self._contest_file, "closes")
        except Error as error:
            self._note_once(f"{error}\nThe ladder goes on with the closing time that it had.")
        try:
            joined = list(self.newcomers)
            self.sources = self._enrol(entries)
            for id_ in joined:
                del self.newcomers[id_]
        except BadInput as error:
            self._note_once(f"{error}\nThe ladder goes on with the roster that it had.")
            self.sources = self.config.enrol_by_last_roster(entries)
        return True

    def _entries(self) -> list[BotSource]:
        with self.folder_lock:
            found = discovery.entries_in(self.bots, self.config.store.folder, self._note_once)
        return discovery.distinct_bots(found)

    def _enrol(self, entries: list[BotSource]) -> list[BotSource]:
        return self.config.enrol(entries, find_roster([self.bots]))

    def _fingerprint_files(self) -> _Fingerprints:
        results = self.config.store.folder.absolute()
        try:
            paths = [p for p in listed(self.bots) if not results.is_relative_to(p.absolute())]
            paths.append(self.roster_file)
            about = read_about(self.bots)
        except OSError:
            return _Fingerprints()
        notices = about, fingerprint(self._contest_file)
        return _Fingerprints(notices, list(map(fingerprint, paths)))

    def _note_once(self, text: str) -> None:
        """Print the note, unless the previous scan printed it too."""
        if text not in self._previous_notes:
            self.tell(text)
        self._notes.add(text)

    def _publish_if_due(self, progress: Progress | None = None) -> None:
        if self._is_closing:
            raise _Closed
        if time.monotonic() > self._table_due:
            self._publish()

    def _publish(self) -> None:
        began = time.monotonic()
        try:
            self._on_table(self._tournament.standings())
        except NotConverged:
            if not self._has_published:
                raise
            self._note_once("The ratings have not converged, so the last table stays up for now.")
        self._has_published = True
        self._table_seconds = time.monotonic() - began
        pause = max(_SECONDS_BETWEEN_TABLES, self._table_seconds / _MAX_TIME_SHARE)
        self._table_due = time.monotonic() + pause


def _is_valid_entry_name(id_: str) -> bool:
    """A file called bot.py would make one bot of the whole folder."""
    return "/" not in id_ and not id_.startswith(".") and id_ != "bot"

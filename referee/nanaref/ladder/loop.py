"""The ladder's loop: a tournament that follows its folder, a stage at a time."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue

from nanaref.course.roster import roster_beside
from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import listed
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.ladder.stages import next_stage
from nanaref.progress import OnNote, Progress, ignore
from nanaref.rating.standings import Standings
from nanaref.results.logs import log_path
from nanaref.tournament.field import stamp
from nanaref.tournament.tournament import Tournament

_USUAL_BASELINES = ("sample/counter", "sample/greedy", "sample/lowest", "sample/dice")
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_TABLES = 3.0, 5.0
_MOST_SHARE_FOR_TABLES = 0.1


class _Closed(Exception):
    pass


class _HasNews(Exception):
    pass


class Ladder:
    def __init__(self, bots: Path, tournament: Tournament, note: OnNote) -> None:
        self.bots, self.tournament, self._note = bots, tournament, note
        tournament.announce = ignore
        tournament.remark = self._note_once
        tournament.progress = self._progress
        self.folder_lock = threading.Lock()
        """To be held while an entry is being replaced."""
        self._woken = threading.Event()
        self._waiters: SimpleQueue[threading.Event] = SimpleQueue()
        self._is_closing = False
        self._has_published = self._is_resting = False
        self._table_due = math.inf
        self._said: set[str] = set()
        self._said_before: set[str] = set()
        self._look_due = 0.0
        self._files: list[object] = []
        self._sources = self._enrol(self._entries())

    @property
    def entrants(self) -> list[str]:
        """Those who may upload: the roster's entrants or, with no roster, those with an entry."""
        assert self.tournament.roster
        rows = self.tournament.roster.by_id
        has_only_samples = all(id_.startswith(discovery.SAMPLE_PREFIX) for id_ in rows)
        if has_only_samples:
            ids = [source.name for source in self._sources]
        else:
            ids = [id_ for id_, row in rows.items() if not row["role"]]
        return [id_ for id_ in ids if _can_name_an_entry(id_)]

    def wake(self) -> threading.Event:
        """Have it look at the folder. The event is set once it has taken in what is there now."""
        taken_in = threading.Event()
        self._waiters.put(taken_in)
        self._woken.set()
        return taken_in

    def close(self) -> None:
        self._is_closing = True
        self._woken.set()

    def run(self, on_table: Callable[[Standings], None]) -> None:
        """Play and rest until `close` is called."""
        self._on_table = on_table
        self.tournament.start(self._sources, has_strangers=True, hidden=[self.bots])
        with contextlib.suppress(_Closed):
            while not self._is_closing:
                self._take_in()
                if not self._play_a_stage():
                    self._rest()

    def _take_in(self) -> None:
        self._woken.clear()
        waiters = [self._waiters.get() for _ in range(self._waiters.qsize())]
        self._files = self._state_of_files()
        self._said_before, self._said = self._said, set()
        store = self.tournament.store
        before = store.entrants()
        if self._look() or not self._has_published:
            self.tournament.take_in(self._sources, is_still_open=True)
        for waiter in waiters:
            waiter.set()
        after = store.entrants()
        for was, now in zip(before, after, strict=False):
            if now.retired and not was.retired:
                log_path(store.folder, now).unlink(missing_ok=True)
        if after != before or not self._has_published:
            self._publish()

    def _play_a_stage(self) -> bool:
        """Returns whether there was anything to play."""
        tournament = self.tournament
        seats, goal = tournament.settings.seats, tournament.goal.matches
        stage = next_stage(tournament.contenders(), seats, goal)
        if stage:
            self._is_resting = False
            must_stop = self._has_news if stage.gives_way else None
            tournament.play(stage.entrants, stage.matches, must_stop)
            self._publish()
        return stage is not None

    def _rest(self) -> None:
        tournament = self.tournament
        if not (self._is_resting and tournament.store.digest):
            tournament.play(must_stop=self._has_news)  # what a kill or a ruling has left owing
            with contextlib.suppress(_HasNews):
                tournament.finish(between_pages=self._give_way)
                self._publish()
                self._note("Every bot has its matches. Waiting for uploads.")
                self._is_resting = True
        while not self._has_news():
            self._woken.wait(_SECONDS_BETWEEN_LOOKS)

    def _give_way(self) -> None:
        if self._has_news():
            raise _HasNews

    def _has_news(self) -> bool:
        if not self._woken.is_set() and time.monotonic() >= self._look_due:
            self._look_due = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            if self._state_of_files() != self._files:
                self._woken.set()
        return self._woken.is_set()

    def _look(self) -> bool:
        """List the folder and read the roster. Returns False if the folder cannot be listed."""
        try:
            with os_errors_explained():
                entries = self._entries()
        except Error as error:
            self._note_once(f"{error}\nThe ladder goes on with the field that it had.")
            return False
        try:
            self._sources = self._enrol(entries)
        except BadInput as error:
            self._note_once(f"{error}\nThe ladder goes on with the roster that it had.")
            self._sources = self.tournament.enrol_as_before(entries)
        return True

    def _entries(self) -> list[BotSource]:
        with self.folder_lock:
            found = discovery.entries_in(self.bots, self.tournament.store.folder)
        return discovery.distinct_bots(found)

    def _enrol(self, entries: list[BotSource]) -> list[BotSource]:
        return self.tournament.enrol(entries, roster_beside([self.bots]), _USUAL_BASELINES)

    def _state_of_files(self) -> list[object]:
        results = self.tournament.store.folder.absolute()
        try:
            paths = [p for p in listed(self.bots) if not results.is_relative_to(p.absolute())]
            roster = self.tournament.settings.roster or roster_beside([self.bots])
        except OSError:
            return []
        if roster:
            paths.append(Path(roster))
        return [stamp(path) for path in paths]

    def _note_once(self, text: str) -> None:
        """Say it, unless it was said at the last look too."""
        if text not in self._said_before:
            self._note(text)
        self._said.add(text)

    def _progress(self, news: Progress) -> None:
        if self._is_closing:
            raise _Closed
        if time.monotonic() > self._table_due:
            self._publish()

    def _publish(self) -> None:
        self._has_published = True
        began = time.monotonic()
        self._on_table(self.tournament.standings())
        took = time.monotonic() - began
        rest = max(_SECONDS_BETWEEN_TABLES, took / _MOST_SHARE_FOR_TABLES)
        self._table_due = time.monotonic() + rest


def _can_name_an_entry(id_: str) -> bool:
    """A file called bot.py would make one bot of the whole folder."""
    return "/" not in id_ and not id_.startswith(".") and id_ != "bot"

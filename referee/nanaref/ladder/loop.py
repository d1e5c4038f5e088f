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
from nanaref.errors import BadInput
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
        tournament.remark = ignore
        tournament.progress = self._progress
        self.folder_lock = threading.Lock()
        """To be held while an entry is being replaced."""
        self._woken = threading.Event()
        self._waiters: SimpleQueue[threading.Event] = SimpleQueue()
        self._is_closing = False
        self._table_due = math.inf
        self._look_due = 0.0
        self._files: list[object] = []
        self._sources = self._look()

    @property
    def entrants(self) -> list[str]:
        """Those who may upload. An id must be able to name a file in the folder of bots."""
        assert self.tournament.roster
        rows = self.tournament.roster.by_id
        ids = [id_ for id_, row in rows.items() if not row.get("role")]
        if all(id_.startswith(discovery.SAMPLE_PREFIX) for id_ in rows):  # it has no roster
            ids = [source.name for source in self._sources]
        return [id_ for id_ in ids if "/" not in id_ and id_[0] != "." and id_ != "bot"]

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
        try:
            self._sources = self._look()
        except BadInput as error:
            self._note(f"{error}\nThe ladder goes on with the field that it had.")
        store = self.tournament.store
        before = store.entrants()
        self.tournament.take_in(self._sources, needs_a_starter=False)
        for waiter in waiters:
            waiter.set()
        after = store.entrants()
        for was, now in zip(before, after, strict=False):
            if now.retired and not was.retired:
                log_path(store.folder, now).unlink(missing_ok=True)
        if after != before or self._table_due == math.inf:
            self._publish()

    def _play_a_stage(self) -> bool:
        """Returns whether there was anything to play."""
        tournament = self.tournament
        seats, goal = tournament.settings.seats, tournament.goal.matches
        stage = next_stage(tournament.contenders(), seats, goal)
        if stage:
            must_stop = self._has_news if stage.gives_way else None
            tournament.play(stage.entrants, stage.matches, must_stop)
            self._publish()
        return stage is not None

    def _rest(self) -> None:
        # Matches that a kill or a ruling left owing are played here.
        self.tournament.play(must_stop=self._has_news)
        with contextlib.suppress(_HasNews):
            self.tournament.finish(between_pages=self._give_way)
            self._publish()
            self._note("Every bot has its matches. Waiting for uploads.")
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

    def _look(self) -> list[BotSource]:
        with self.folder_lock:
            found = discovery.entries_in(self.bots, self.tournament.store.folder)
        sources = discovery.distinct_bots(found)
        return self.tournament.enrol(sources, roster_beside([self.bots]), _USUAL_BASELINES)

    def _state_of_files(self) -> list[object]:
        results = self.tournament.store.folder.absolute()
        paths = [path for path in listed(self.bots) if not results.is_relative_to(path.absolute())]
        if roster := self.tournament.settings.roster or roster_beside([self.bots]):
            paths.append(Path(roster))
        return [stamp(path) for path in paths]

    def _progress(self, news: Progress) -> None:
        if self._is_closing:
            raise _Closed
        if time.monotonic() > self._table_due:
            self._publish()

    def _publish(self) -> None:
        began = time.monotonic()
        self._on_table(self.tournament.standings())
        took = time.monotonic() - began
        rest = max(_SECONDS_BETWEEN_TABLES, took / _MOST_SHARE_FOR_TABLES)
        self._table_due = time.monotonic() + rest

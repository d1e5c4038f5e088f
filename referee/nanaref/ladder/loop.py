"""The ladder's loop: a tournament that follows its folder, a stage at a time."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path

from nanaref.course.roster import roster_beside
from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import listed
from nanaref.errors import BadInput
from nanaref.progress import OnNote, Progress, ignore
from nanaref.rating.standings import Standings
from nanaref.tournament.field import stamp
from nanaref.tournament.tournament import Tournament

_FIRST_MATCHES, _LONGEST_STAGE, _GROWTH = 12, 150, 4
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_TABLES = 3.0, 5.0
_MOST_SHARE_FOR_TABLES = 0.1


class _Closed(Exception):
    pass


def next_stage(fewest: int) -> int:
    """How many matches every bot is to have next, when the one furthest behind has `fewest`."""
    return fewest + min(_LONGEST_STAGE, max(_FIRST_MATCHES, _GROWTH * fewest))


class Ladder:
    """Each stage brings up the bots that are furthest behind, so a newcomer plays first."""

    def __init__(self, bots: Path, tournament: Tournament, note: OnNote) -> None:
        self._bots, self.tournament, self._note = bots, tournament, note
        tournament.remark, tournament.progress = ignore, self._progress
        self.hidden = (bots, tournament.store.folder)
        """What no bot may see."""
        self.folder_lock = threading.Lock()
        """To be held while an entry is being replaced."""
        self._woken = threading.Event()
        self._is_closing = False
        self._table_due = float("inf")
        self._sources = self._look()

    @property
    def entries(self) -> list[str]:
        return [source.name for source in self._sources]

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._is_closing = True
        self.wake()

    def run(self, on_table: Callable[[Standings], None]) -> None:
        """Play and rest until `close` is called."""
        self._on_table = on_table
        self.tournament.start(self._sources, has_strangers=True, hidden=self.hidden)
        with contextlib.suppress(_Closed):
            while not self._is_closing:
                self._woken.clear()
                before = self._state_of_files()
                if not self._play_a_stage():
                    self._rest(before)

    def _play_a_stage(self) -> bool:
        """Returns whether there was anything to play."""
        tournament = self.tournament
        try:
            self._sources = self._look()
        except BadInput as error:
            self._note(f"{error}\nThe ladder goes on with the field that it had.")
        tournament.take_in(self._sources, needs_a_starter=False)
        if self._table_due == float("inf"):
            self._publish()
        fewest = tournament.fewest_matches
        # A newcomer's first stage is played out, so that a stream of uploads starves nobody.
        must_stop = self._woken.is_set if fewest else None
        tournament.play(next_stage(fewest), must_stop)
        is_more_to_play = fewest < tournament.goal.matches
        if not is_more_to_play:
            tournament.finish()
        self._publish()
        return is_more_to_play

    def _rest(self, files_before: list[object]) -> None:
        self._note("Every bot has its matches. Waiting for uploads.")
        while self._state_of_files() == files_before:
            if self._woken.wait(_SECONDS_BETWEEN_LOOKS):
                return

    def _look(self) -> list[BotSource]:
        with self.folder_lock:
            found = discovery.entries_in(self._bots, self.tournament.store.folder)
        return self.tournament.enrol(discovery.distinct_bots(found), roster_beside([self._bots]))

    def _state_of_files(self) -> list[object]:
        roster = self.tournament.settings.roster or roster_beside([self._bots])
        paths = listed(self._bots)
        if roster:
            paths.append(Path(roster))
        results = self.tournament.store.folder.absolute()
        return [stamp(path) for path in paths if not results.is_relative_to(path.absolute())]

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

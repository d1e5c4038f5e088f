"""A tournament that follows its folder, in run after run on one pool."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable
from pathlib import Path

from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.roster import Roster, roster_beside
from nanaref.errors import BadInput
from nanaref.pool.pool import Arrival, Pool, open_pool
from nanaref.process.limits import Limits
from nanaref.process.workspace import remove_tree
from nanaref.progress import OnNote, Progress, ignore
from nanaref.rating.standings import Standings, current_standings
from nanaref.results.model import Goal
from nanaref.results.store import Store
from nanaref.tournament.config import Config
from nanaref.tournament.run import Run
from nanaref.tournament.settings import check_size
from nanaref_sdk.rules import Rules

_FIRST_MATCHES, _LONGEST_STAGE = 12, 150
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_TABLES = 3.0, 5.0


class _Closed(Exception):
    pass


class Ladder:
    """Each run brings the bots that are furthest behind up a stage, so a newcomer plays first."""

    def __init__(self, bots: Path, store: Store, config: Config, note: OnNote) -> None:
        self._bots, self._store, self._note = bots, store, note
        config = Run(store, config, note, ignore).config
        # Uploads change the size of the field, so that must not decide the seats.
        seats = config.seats or Rules.seats
        self.config = dataclasses.replace(config, seats=seats, finals=0, grades=False)
        self.folder_lock = threading.Lock()
        """To be held while an entry is being replaced."""
        self._woken, self._is_closing = threading.Event(), False
        self._arrivals: dict[BotSource, tuple[object, Arrival]] = {}
        self._table_due = 0.0
        self._sources, self.roster = self._look()
        check_size(self.config, len(self._sources), is_new=False)

    @property
    def limits(self) -> Limits:
        hidden = (str(self._bots.absolute()), str(self._store.folder.absolute()))
        return dataclasses.replace(self.config.limits(), hidden=hidden)

    @property
    def entries(self) -> list[str]:
        return [source.name for source in self._sources]

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._is_closing = True
        self.wake()

    def run(self, on_table: Callable[[Standings], None]) -> None:
        """It returns only after `close`."""
        self._on_table = on_table
        with (
            contextlib.suppress(_Closed),
            open_pool(self.limits, self._sources, self._note, jobs=self.config.jobs) as pool,
        ):
            while not self._is_closing:
                self._woken.clear()
                before = self._state_of_files()
                if not self._play_a_stage(pool):
                    self._note("Every bot has its matches. Waiting for uploads.")
                    while self._state_of_files() == before:
                        if self._woken.wait(_SECONDS_BETWEEN_LOOKS):
                            break

    def _play_a_stage(self, pool: Pool) -> bool:
        """Returns whether there is more to play."""
        run = Run(self._store, self.config, ignore, self._progress)
        try:
            self._sources, self.roster = self._look()
        except BadInput as error:
            self._note(f"{error}\nThe ladder goes on with the field that it had.")
        run.roster = self.roster
        arrivals = self._admit(pool, self._sources)
        arrivals += self._admit(pool, run.fillers(arrivals))
        self._retire_all_but(pool, arrivals)

        plan = run.settle(arrivals)
        fewest = min(run.found.played.get(bot, 0) for bot in plan.contenders)
        stage = fewest + min(_LONGEST_STAGE, max(_FIRST_MATCHES, 4 * fewest))
        plan_now = dataclasses.replace(plan, goal=Goal(min(stage, plan.goal.matches)))
        run.play(pool, arrivals, plan_now, lambda: fewest > 0 and self._woken.is_set())
        self._publish()
        return fewest < plan.goal.matches

    def _look(self) -> tuple[list[BotSource], Roster | None]:
        with self.folder_lock:
            found = discovery.entries_in(self._bots, self._store.folder)
        run = Run(self._store, self.config, ignore, ignore)
        return run.enrol(discovery.distinct_bots(found), roster_beside([self._bots])), run.roster

    def _admit(self, pool: Pool, sources: list[BotSource]) -> list[Arrival]:
        """Only an entry that is new, or whose file has been replaced, is copied and started."""
        stamps = {source: _stamp(source.path) for source in sources}
        known = {
            s: self._arrivals[s][1] for s in sources if self._arrivals.get(s, [0])[0] == stamps[s]
        }
        fresh = {each.source: each for each in pool.admit([s for s in sources if s not in known])}
        for source, arrival in fresh.items():
            if before := self._arrivals.get(source):
                self._arrivals[dataclasses.replace(source, name="")] = before  # to be retired
            self._arrivals[source] = (
                stamps[source],
                dataclasses.replace(arrival, output=b"", notes=()),
            )
        return [*known.values(), *fresh.values()]

    def _retire_all_but(self, pool: Pool, arrivals: list[Arrival]) -> None:
        sources, bots = {a.source for a in arrivals}, {a.snapshot for a in arrivals}
        for source in self._arrivals.keys() - sources:
            gone = self._arrivals.pop(source)[1].snapshot
            if gone not in bots:
                pool.retire(gone)
            if gone.files_hash not in {"", *(bot.files_hash for bot in bots)}:
                remove_tree(pool.workspace.snapshots / gone.files_hash)

    def _state_of_files(self) -> list[object]:
        roster = [Path(self.config.roster)] if self.config.roster else []
        return [_stamp(path) for path in (*sorted(self._bots.iterdir()), *roster)]

    def _progress(self, news: Progress) -> None:
        if self._is_closing:
            raise _Closed
        if time.monotonic() > self._table_due:
            self._publish()

    def _publish(self) -> None:
        began, standings = time.monotonic(), current_standings(self._store)
        with self._store.transaction():
            self._store.save_table(standings)
        self._on_table(standings)
        took = time.monotonic() - began
        self._table_due = time.monotonic() + max(_SECONDS_BETWEEN_TABLES, 10 * took)


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size

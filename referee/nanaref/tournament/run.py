"""A tournament, from a folder of bots to stored results."""

import dataclasses
import textwrap
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from nanaref.audit.damage import write_store
from nanaref.audit.digest import overall_digest
from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.roster import Roster, enrol, read_roster, roster_beside
from nanaref.errors import Error, os_errors_explained
from nanaref.files import real
from nanaref.pool.pool import Arrival, Pool, open_pool
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.standings import NEWEST_METHOD, current_standings
from nanaref.results.database import FILE_NAME
from nanaref.results.model import State
from nanaref.results.store import Store
from nanaref.text import unescaped
from nanaref.tournament import settings
from nanaref.tournament.changes import Cancel, Note, Plan, Save, Stored, changes
from nanaref.tournament.config import Config, PathLike, Paths, TournamentFlags, as_path, as_paths
from nanaref.tournament.results import Results, publish
from nanaref_sdk.rules import MIN_SEATS


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run that had planned its matches. Those that finished are in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"The results so far are in {folder}. Run it again to resume.")
        self.folder = folder


@os_errors_explained()
def run_tournament(
    bots: Paths,
    *,
    out: PathLike | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[TournamentFlags],
) -> Results:
    """Play what the tournament in `out` still needs, rate the bots and write the site."""
    config, paths, note = Config.of(**flags), as_paths(bots), note or ignore
    usual_folder = Path("results", real(discovery.home_of(paths)).name or "bots")
    folder = usual_folder if out is None else as_path(out, "--out")
    folder = folder.parent if folder.name == FILE_NAME and folder.is_file() else folder
    sources = discovery.distinct_bots(discovery.find_entries(paths, note, folder), note)
    settings.check_size(config, len(sources), is_new=not (folder / FILE_NAME).exists())
    with write_store(folder) as store:
        try:
            _play(Run(store, config, note, progress or ignore), sources, paths, out is None, note)
        except KeyboardInterrupt:
            if not store.planned:
                raise
            with store.transaction():
                store.save_table(current_standings(store))
            raise Interrupted(folder) from None
        return publish(store)


def _play(
    run: "Run", sources: list[BotSource], paths: list[Path], out_is_default: bool, note: OnNote
) -> None:
    if out_is_default and run.store.has_started:
        _refuse_another_field(run.store, sources)
    sources, config = run.enrol(sources, roster_beside(paths)), run.config
    settings.check_size(config, len(sources), is_new=not run.store.has_started)
    with open_pool(
        config.limits(),
        sources,
        note,
        jobs=config.jobs,
        scheduler=config.scheduler,
        results=run.store.folder,
    ) as pool:
        arrivals = run.admit(pool, sources)
        run.play(pool, arrivals, run.settle(arrivals))


def _refuse_another_field(store: Store, sources: list[BotSource]) -> None:
    entrants, named = store.entrants(), {real(source.path) for source in sources}
    paths = {entrant.path: Path(unescaped(entrant.path)) for entrant in entrants}
    left_out = {k for k, path in paths.items() if path.exists() and real(path) not in named}
    by_name = {source.name: source.path for source in sources}
    settings.refuse_another_field(entrants, by_name, left_out, store.folder)


class Run:
    """One run of a tournament, as its steps in order. The store is whole at every moment of it."""

    def __init__(self, store: Store, config: Config, note: OnNote, progress: OnProgress) -> None:
        self.store, self.config, self._note, self._progress = store, config, note, progress
        self._started = time.monotonic()
        self.roster: Roster | None = None
        if store.has_started:
            self.config, carried = settings.continued(config, store.settings, store.folder)
            if carried:
                note(f"As before: {carried}")

    def enrol(self, sources: list[BotSource], usual_roster: Path | None) -> list[BotSource]:
        self.roster = self._read_roster(usual_roster, sources)
        if self.roster:
            sources = enrol(sources, self.roster, self._note)
        settings.check_aims(self.config, self.roster)
        return sources

    def admit(self, pool: Pool, sources: list[BotSource]) -> list[Arrival]:
        """Start the bots, settle the number of seats, and fill any that are empty."""
        arrivals = []
        self._progress(Progress("Starting bots", 0, len(sources)))
        for arrival in pool.admit(sources):
            arrivals.append(arrival)
            self._progress(Progress("Starting bots", len(arrivals), len(sources)))
            if arrival.failure:
                self._note(f"{arrival.source.typed_path} did not start, and is left out.")
            elif arrival.notes:
                more = f" Its log has {len(arrival.notes) - 1} more." * (len(arrival.notes) > 1)
                first = textwrap.shorten(arrival.notes[0], 150, placeholder="...")
                self._note(f"{arrival.source.typed_path}: {first}{more}")
        starters = sum(arrival.failure is None for arrival in arrivals)
        if not starters:
            raise Error("\n".join(["No bot started.", *(each.why_not for each in arrivals)]))
        if starters == MIN_SEATS and not self.config.seats:
            self.config = dataclasses.replace(self.config, seats=MIN_SEATS)
            if starters < len(arrivals):
                self._note(
                    "Only 3 bots started, so this tournament has 3 seats, now and in later runs. "
                    "For 4, give --seats 4 and another --out."
                )
        return arrivals + pool.admit_all(self.fillers(arrivals))

    def fillers(self, arrivals: list[Arrival]) -> list[BotSource]:
        present = {arrival.source.name for arrival in arrivals}
        empty = self.config.rules().seats - sum(arrival.failure is None for arrival in arrivals)
        samples = [sample for sample in discovery.sample_bots() if sample.name not in present]
        if fillers := samples[: max(0, empty)]:
            names = ", ".join(sample.name for sample in fillers)
            self._note(
                f"There are too few bots for a match, so sample bots fill the field: {names}."
            )
        return fillers

    def settle(self, arrivals: list[Arrival]) -> Plan:
        """Store the settings and the field."""
        store, self.found = self.store, _read(self.store)
        with store.transaction():
            store.save_settings(
                settings.to_store(self.config), store.rating_method or NEWEST_METHOD
            )
            if self.roster:
                store.save_roster(self.roster)
            for change in changes(self.found, self.config, arrivals, self.roster):
                match change:
                    case Note(text):
                        self._note(text)
                    case Save(entrant):
                        store.save_entrant(entrant)
                    case Cancel(match_ids):
                        store.cancel(match_ids)
                    case Plan(goal) as plan:
                        store.save_goal(goal)
        return plan

    def play(
        self, pool: Pool, arrivals: list[Arrival], plan: Plan, must_stop: Callable[[], bool] = bool
    ) -> None:
        """Once `must_stop()`, no further match is begun."""
        from nanaref.tournament.playing import Playing  # slow to import, so not before the workers

        playing = Playing(self.store, self.config, plan, self._started, self._note, self._progress)
        playing.run(pool.dispatcher, arrivals, must_stop)
        with self.store.transaction():
            self.store.finish_runs()
            self.store.save_digest(overall_digest(self.store))

    def _read_roster(self, usual: Path | None, sources: list[BotSource]) -> Roster | None:
        if path := Path(self.config.roster) if self.config.roster else usual:
            return read_roster(path).with_ids({source.name for source in sources})
        if last := self.store.roster(Roster):  # or its ids would become public
            self._note("There is no roster now, so the last one still holds.")
        return last


def _read(store: Store) -> Stored:
    void = store.voided()
    counted = [planned for planned in store.plan(State.PLAYED) if planned.id not in void]
    played = Counter(bot for planned in counted if not planned.wave for bot in planned.lineup)
    further = sum(planned.wave > 0 for planned in counted)
    return Stored(store.entrants(), store.goal, played, list(store.plan(State.PENDING)), further)

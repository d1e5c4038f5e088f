"""A tournament, from a folder of bots to stored results."""

import dataclasses
import time
from collections import Counter
from collections.abc import Iterable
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
from nanaref.tournament.changes import Cancel, Change, Note, Plan, Save, Stored, changes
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
            run = _Run(store, config, note, progress or ignore)
            run.play(sources, roster_beside(paths), out is None)
        except KeyboardInterrupt:
            if not store.planned:
                raise
            with store.transaction():
                store.save_table(current_standings(store))
            raise Interrupted(folder) from None
        return publish(store)


class _Run:
    """One run of a tournament. The store is whole at every moment of it."""

    def __init__(self, store: Store, config: Config, note: OnNote, progress: OnProgress) -> None:
        self._store, self._config, self._note, self._progress = store, config, note, progress
        self._started = time.monotonic()

    def play(
        self, sources: list[BotSource], usual_roster: Path | None, out_is_default: bool
    ) -> None:
        store = self._store
        if store.has_started:
            self._config, carried = settings.continued(self._config, store.settings, store.folder)
            if carried:
                self._note(f"As before: {carried}")
            if out_is_default:
                self._refuse_another_field(sources)
        config = self._config
        if roster := self._roster(usual_roster, sources):
            sources = enrol(sources, roster, self._note)
            settings.check_size(config, len(sources), is_new=not store.has_started)
        settings.check_aims(config, roster)
        with open_pool(
            config.limits(),
            sources,
            self._note,
            jobs=config.jobs,
            scheduler=config.scheduler,
            results=store.folder,
        ) as pool:
            from nanaref.tournament.playing import Playing  # not before the workers are starting

            arrivals = self._admit(pool, sources)
            plan = self._apply(changes(_read(store), self._config, arrivals, roster), roster)
            playing = Playing(store, self._config, plan, self._started, self._note, self._progress)
            playing.run(pool.dispatcher, arrivals)
        with store.transaction():
            store.finish_runs()
            store.save_digest(overall_digest(store))

    def _roster(self, usual: Path | None, sources: list[BotSource]) -> Roster | None:
        if path := Path(self._config.roster) if self._config.roster else usual:
            return read_roster(path).with_ids({source.name for source in sources})
        if last := self._store.roster(Roster):  # or its ids would become public
            self._note("There is no roster now, so the last one still holds.")
        return last

    def _refuse_another_field(self, sources: list[BotSource]) -> None:
        entrants, named = self._store.entrants(), {real(source.path) for source in sources}
        paths = {entrant.path: Path(unescaped(entrant.path)) for entrant in entrants}
        left_out = {k for k, path in paths.items() if path.exists() and real(path) not in named}
        names = {source.name for source in sources}
        settings.refuse_another_field(entrants, names, left_out, self._store.folder)

    def _admit(self, pool: Pool, sources: list[BotSource]) -> list[Arrival]:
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
                self._note(f"{arrival.source.typed_path}: {arrival.notes[0][:150]}{more}")
        starters = sum(arrival.failure is None for arrival in arrivals)
        if not starters:
            raise Error("\n".join(["No bot started.", *(each.why_not for each in arrivals)]))
        if starters == MIN_SEATS and not self._config.seats:
            self._config = dataclasses.replace(self._config, seats=MIN_SEATS)
            if starters < len(arrivals):
                self._note(
                    "Only 3 bots started, so this tournament has 3 seats, now and in later runs. "
                    "For 4, give --seats 4 and another --out."
                )
        present = {source.name for source in sources}
        samples = [sample for sample in discovery.sample_bots() if sample.name not in present]
        if fillers := samples[: max(0, self._config.rules().seats - starters)]:
            names = ", ".join(sample.name for sample in fillers)
            self._note(
                f"There are too few bots for a match, so sample bots fill the field: {names}."
            )
        return arrivals + pool.admit_all(fillers)

    def _apply(self, wanted: Iterable[Change], roster: Roster | None) -> Plan:
        store = self._store
        with store.transaction():
            store.save_settings(
                settings.to_store(self._config), store.rating_method or NEWEST_METHOD
            )
            if roster:
                store.save_roster(roster)
            for change in wanted:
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


def _read(store: Store) -> Stored:
    void = store.voided()
    counted = [planned for planned in store.plan(State.PLAYED) if planned.id not in void]
    played = Counter(bot for planned in counted if not planned.wave for bot in planned.lineup)
    further = sum(planned.wave > 0 for planned in counted)
    return Stored(store.entrants(), store.goal, played, list(store.plan(State.PENDING)), further)

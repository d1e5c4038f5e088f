"""The `Tournament`: a store and its field of bots, played by the runner that it is given."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nanaref.entries.discovery import BotSource, sample_bots
from nanaref.entries.roster import EXCLUDED
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import Error
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.current import Rater
from nanaref.rating.standings import Standings
from nanaref.results.model import Goal
from nanaref.runner.interface import AddedBot, Runner
from nanaref.runner.updates import RunnerUpdate
from nanaref.settings.declarations import Settings
from nanaref.tournament.changes import Cancel, Note, Plan, Save, StoredState, changes
from nanaref.tournament.config import TournamentConfig
from nanaref.tournament.executor import PlanExecutor
from nanaref.tournament.field import Field
from nanaref.tournament.planning import Planner
from nanaref.tournament.totals import PlanCounter
from nanaref.tournament.wave_loop import WaveLoop
from nanaref.tournament.waves import Targets
from nanaref_sdk.rules import MIN_SEATS

_MAX_NOTE_LENGTH = 150


class Contender(NamedTuple):
    """An entrant that can be seated, with its number of matches so far and its speed."""

    id: int
    played: int
    seconds_per_match: float


class Tournament:
    """Call `update_field`, `play` and `finish`, in that order. A ladder runs for weeks.

    In place of `play` it calls `play_submitted`, and between updates `update_field` and `add_wave`.
    The store is consistent at every moment, so the process may be killed at any point.
    """

    def __init__(
        self,
        config: TournamentConfig,
        runner: Runner,
        progress: OnProgress = ignore,
        announce: OnNote | None = None,
    ) -> None:
        """Lines about plans and waves go to `announce`, which defaults to `config.note`."""
        self.config, self.store = config, config.store
        self._runner, self._progress = runner, progress
        self._note, self._announce = config.note, announce or config.note
        self._field = Field(runner)
        self._counter = PlanCounter(self.store)
        self._executor = PlanExecutor(self.store, runner, self._note)
        self._rater = Rater(self.store)
        self._is_playing = False

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def goal(self) -> Goal:
        return self._plan.goal

    def update_field(
        self, sources: Sequence[BotSource], is_accepting_entries: bool = False
    ) -> list[AddedBot]:
        """Make these the field: start those that are new or changed, and retire the rest.

        While a contest `is_accepting_entries`, it is no error if no bot starts.
        """
        bots = []
        self._progress(Progress("Starting bots", 0, len(sources)))
        for bot in self._field.add_bots(sources):
            bots.append(bot)
            self._progress(Progress("Starting bots", len(bots), len(sources)))
            if bot.source.path.exists():  # the table names those who handed in nothing
                self._report_start(bot)
        started = sum(bot.failure is None for bot in bots)
        if not started and not is_accepting_entries:
            raise Error("\n".join(["No bot started.", *(bot.failure_message for bot in bots)]))
        is_field_complete = self._entries_on_roster() <= {source.name for source in sources}
        if started == MIN_SEATS and is_field_complete and "seats" not in self.settings.given:
            self.config.settings = self.settings.changed(seats=MIN_SEATS)
            if started < len(bots):
                self._note(
                    "Only 3 bots started, so this tournament has 3 seats, now and in later runs. "
                    "For 4, give --seats 4 and another --out."
                )
        bots += self._fill_seats(self.settings.seats - started, sources)
        self._field.retire_all_but(bots)
        self.store_field(bots)
        return bots

    def store_field(self, bots: Sequence[AddedBot]) -> None:
        """Store the settings, and these bots as the field. The runner must have them already."""
        store, totals = self.store, self._counter.totals()
        further_played = totals.further - sum(planned.wave > 0 for planned in totals.pending)
        stored = StoredState(
            store.entrants(), store.goal, totals.played, totals.pending, further_played
        )
        with store.transaction():
            self.config.save(self._field.fingerprints)
            for change in changes(
                stored, self.settings, bots, self.config.roster, self._is_playing
            ):
                match change:
                    case Note(text):
                        self._note(text)
                    case Save(entrant):
                        store.save_entrant(entrant)
                    case Cancel(match_ids):
                        store.cancel(match_ids)
                    case Plan(goal) as plan:
                        store.save_goal(goal)
            ids = {entrant.entry: entrant.id for entrant in store.entrants() if not entrant.retired}
            store.save_remarks({ids[bot.snapshot.name]: bot.remarks for bot in bots})
            store.save_main_files({ids[bot.snapshot.name]: bot.found for bot in bots})
        self._plan = plan
        self.planner = self._new_planner(plan.contenders)
        self._executor.set_field(bots, totals.played)

    def contenders(self) -> tuple[list[Contender], list[tuple[int, ...]]]:
        """Those that can be seated, and the lineups of the matches that are pending."""
        totals, bots = self._counter.totals(), self._executor.bots
        ids = [id_ for id_ in self._plan.contenders if id_ not in self._executor.disqualified]
        contenders = [
            Contender(id_, totals.played[id_], self._runner.seconds_per_match(bots[id_]))
            for id_ in (ids if len(ids) >= self.settings.seats else self._plan.contenders)
        ]
        return contenders, [planned.lineup for planned in totals.pending]

    def play(self) -> None:
        """Play until the goal is reached, or the budget is spent."""
        self._executor.count_faults_up_to(self.goal)
        WaveLoop(
            plan=self._plan,
            config=self.config,
            counter=self._counter,
            planner=self._new_planner(self._plan.contenders),
            executor=self._executor,
            announce=self._announce,
            progress=self._progress,
        ).run()

    def submit_unplayed(self) -> None:
        """Give the runner what a kill or a ruling has left. It must have none of it yet."""
        self._new_planner(self._plan.contenders).replan_void_matches()
        self._executor.submit(after=0, priority=0)

    def add_wave(self, among: Sequence[int], matches: int, priority: int) -> None:
        """Plan and submit matches among these until each has so many, pending ones included."""
        planned_before = self.store.planned
        self._new_planner(among).extend(Targets(matches))
        self._executor.submit(planned_before, priority)

    def play_submitted(self) -> Iterator[RunnerUpdate]:
        """Play until nothing that was submitted is left."""
        self._executor.count_faults_up_to(self.goal)
        self._is_playing = True
        try:
            yield from self._executor.play_submitted()
        finally:
            self._is_playing = False

    def play_lineups(
        self, lineups: Iterable[Sequence[Snapshot]], deadline: float
    ) -> Iterator[RunnerUpdate]:
        """Store and play a plan that the caller has made."""
        ids = {bot: id_ for id_, bot in self._executor.bots.items()}
        self.planner.add_lineups([ids[bot] for bot in lineup] for lineup in lineups)
        return self._executor.play_pending(deadline)

    def finish(self, between_pages: Callable[[], None] | None = None) -> None:
        """Reveal the secrets behind the deals so far, and store the digest.

        The digest reads the whole plan. If `between_pages` raises meanwhile, nothing is changed.
        """
        with self.store.transaction():
            self.store.finish_runs()
            self.store.save_digest(self.store.compute_digest(between_pages))

    def standings(self) -> Standings:
        """Rate all that has been played, and store the table for readers."""
        standings = self._rater.standings()
        with self.store.transaction():
            self.store.save_table(standings)
        return standings

    def _new_planner(self, among: Sequence[int]) -> Planner:
        return Planner(self.store, self._counter, among, self._runner.bots_at_once())

    def _entries_on_roster(self) -> set[str]:
        rows = self.config.roster.rows if self.config.roster else ()
        return {row["id"] for row in rows if row["role"] != EXCLUDED}

    def _report_start(self, bot: AddedBot) -> None:
        path, notes = bot.source.typed_path, bot.notes
        for remark in bot.remarks:
            self._note(f"{path}: {remark}")
        if bot.failure:
            self._note(f"{path} did not start, and is left out.")
        elif notes:
            summary = textwrap.shorten(notes[0], _MAX_NOTE_LENGTH, placeholder="...")
            if len(notes) > 1:
                summary += f" Its log has {len(notes) - 1} more."
            self._note(f"{path}: {summary}")

    def _fill_seats(self, empty: int, field: Sequence[BotSource]) -> list[AddedBot]:
        present = {source.name for source in field}
        spare = [bot for bot in sample_bots() if bot.name not in present]
        samples = [replace(bot, fills_a_seat=True) for bot in spare[: max(0, empty)]]
        if samples:
            names = ", ".join(bot.name for bot in samples)
            self._note(
                f"There are too few bots for a match, so sample bots fill the field: {names}."
            )
        bots = list(self._field.add_bots(samples))
        for bot in bots:
            if bot.failure:
                raise Error(bot.failure_message)
        return bots

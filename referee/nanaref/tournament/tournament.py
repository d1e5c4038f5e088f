"""The `Tournament`: a store, its settings, its field and a runner, for as long as it is open."""

import contextlib
import dataclasses
import math
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from nanaref.course import marks
from nanaref.course.roster import (
    BASELINE,
    EXCLUDED,
    Roster,
    enrol,
    hiding_imported_ids,
    read_roster,
)
from nanaref.entries.discovery import BotSource, sample_bots
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import Error
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.running import RunningStandings
from nanaref.rating.standings import NEWEST_METHOD, Standings
from nanaref.results.digest import overall_digest
from nanaref.results.model import Goal, Origins, State
from nanaref.results.opening import write_store
from nanaref.results.store import Store
from nanaref.runner.limits import MOST_LIVE_BOTS
from nanaref.runner.news import News
from nanaref.runner.runner import Arrival, Runner, open_runner
from nanaref.settings.declarations import Settings
from nanaref.tournament import refusals
from nanaref.tournament.carrying_over import Asked, carried_over, continued
from nanaref.tournament.changes import Cancel, Note, Plan, Save, Stored, changes
from nanaref.tournament.disqualification import Discipline
from nanaref.tournament.field import Field
from nanaref.tournament.ledger import Ledger
from nanaref.tournament.planning import Planner, pending_specs
from nanaref.tournament.playing import Playing
from nanaref.tournament.recorder import Recorder
from nanaref.tournament.results import Results, publish
from nanaref_sdk.rules import MIN_SEATS

_LONGEST_NOTE = 150
_SECONDS_TO_STOP = 1.0


class Contender(NamedTuple):
    id: int
    played: int
    seconds_per_match: float


@contextlib.contextmanager
def open_tournament(folder: Path, asked: Asked, note: OnNote) -> Iterator["Tournament"]:
    """The tournament in `folder`, or a new one. Nothing is stored until it takes in a field."""
    with write_store(folder) as store, contextlib.ExitStack() as stack:
        yield Tournament(store, asked, note, stack)


class Tournament:
    """`nanaref tournament` uses each verb once, and a ladder for weeks.

    In order: `enrol`, `start`, `take_in`, `play`, `finish` and `publish`. All but `start` may be
    repeated. The store is whole at every moment.
    """

    runner: Runner

    def __init__(
        self, store: Store, asked: Asked, note: OnNote, stack: contextlib.ExitStack
    ) -> None:
        self.store, self.ledger = store, Ledger(store)
        self.opened_at = time.monotonic()
        self.remark: OnNote = note
        """Hears of the field and of disqualifications."""
        self.announce: OnNote = note
        """Hears of plans and waves. A ladder, which makes them for ever, does not listen."""
        self.progress: OnProgress = ignore
        self.settings = _settings_for(asked, store, note)
        self.roster: Roster | None = None
        self.asked, self._note, self._stack = asked, note, stack
        self._roster_file: Path | None = None
        self._discipline = Discipline()
        self._running = RunningStandings(store)
        self._bots: dict[int, Snapshot] = {}

    def enrol(
        self,
        sources: list[BotSource],
        usual_roster: Path | None,
        usual_baselines: Sequence[str] = (),
    ) -> list[BotSource]:
        """Read the roster. Returns the entries less the excluded, and one for each absentee.

        The samples `usual_baselines` are added to a roster that has no baseline.
        """
        file = Path(self.settings.roster) if self.settings.roster else usual_roster
        roster = read_roster(file).with_ids({each.name for each in sources}) if file else None
        if not (roster and roster.rows):
            roster = self.store.roster(Roster)
            if roster:  # without it, its ids would become public
                self.remark("There is no roster now, so the last one still holds.")
        roster = hiding_imported_ids(roster, sources)
        if usual_baselines:
            roster = _with_baselines(roster or Roster(("id", "role"), ()), usual_baselines)
        if roster:
            sources = enrol(sources, roster, self.remark)
        rows = roster.rows if roster else ()
        baselines = [row["name"] or row["id"] for row in rows if row["role"] == BASELINE]
        if problem := marks.problem_with(self.settings.marks, baselines):
            self.remark(problem)
        refusals.check_aims(self.settings, roster)
        refusals.check_size(self.settings, len(sources))
        self.roster, self._roster_file = roster, file
        return sources

    def enrol_as_before(self, sources: list[BotSource]) -> list[BotSource]:
        """Like `enrol`, by the roster that was last read."""
        if not self.roster:
            return sources
        self.roster = self.roster.with_ids({source.name for source in sources})
        return enrol(sources, self.roster, self.remark)

    def start(
        self, sources: Sequence[BotSource], has_strangers: bool, hidden: Iterable[Path] = ()
    ) -> Runner:
        """Get ready to run bots such as `sources`, which can see no results and nothing hidden."""
        hidden = [*hidden, self.store.folder]
        opening = open_runner(self.settings, sources, self._note, hidden, has_strangers)
        self.runner = self._stack.enter_context(opening)
        self._field = Field(self.runner)
        return self.runner

    def take_in(self, sources: Sequence[BotSource], is_still_open: bool = False) -> None:
        """Make these the field: start those that are new or changed, and retire the rest.

        While a contest `is_still_open`, it is no news that an entrant has handed in nothing.
        """
        arrivals = []
        self.progress(Progress("Starting bots", 0, len(sources)))
        for arrival in self._field.admit(sources):
            arrivals.append(arrival)
            self.progress(Progress("Starting bots", len(arrivals), len(sources)))
            if arrival.source.path.exists() or not is_still_open:
                self._remark_on(arrival)
        starters = sum(arrival.failure is None for arrival in arrivals)
        if not starters and not is_still_open:
            raise Error("\n".join(["No bot started.", *(each.why_not for each in arrivals)]))
        is_the_whole_field = self._entries_on_roster() <= {source.name for source in sources}
        if starters == MIN_SEATS and is_the_whole_field and "seats" not in self.settings.given:
            self.settings = self.settings.changed(seats=MIN_SEATS)
            if starters < len(arrivals):
                self.remark(
                    "Only 3 bots started, so this tournament has 3 seats, now and in later runs. "
                    "For 4, give --seats 4 and another --out."
                )
        arrivals += self._fill_seats(self.settings.seats - starters, sources)
        self._field.retire_all_but(arrivals)
        self.enter(arrivals)

    def enter(self, arrivals: Sequence[Arrival]) -> None:
        """Store the settings, and these bots as the field."""
        store, totals = self.store, self.ledger.totals()
        further_played = totals.further - sum(planned.wave > 0 for planned in totals.pending)
        found = Stored(store.entrants(), store.goal, totals.played, totals.pending, further_played)
        with store.transaction():
            store.save_settings(self.settings, store.rating_method or NEWEST_METHOD)
            store.save_origins(self._origins())
            if self.roster:
                store.save_roster(self.roster)
            for change in changes(found, self.settings, arrivals, self.roster):
                match change:
                    case Note(text):
                        self.remark(text)
                    case Save(entrant):
                        store.save_entrant(entrant)
                    case Cancel(match_ids):
                        store.cancel(match_ids)
                    case Plan(goal) as plan:
                        store.save_goal(goal)
        self._plan = plan
        self.planner = Planner(store, self.ledger, plan.contenders)

        entrants = [entrant for entrant in store.entrants() if not entrant.retired]
        snapshots = {arrival.snapshot.name: arrival.snapshot for arrival in arrivals}
        self._bots = {entrant.id: snapshots[entrant.entry] for entrant in entrants}
        self._discipline.follow(self._bots, entrants, totals.played, store.results)
        self._recorder = Recorder(store, self._discipline, self.remark)
        for arrival in arrivals:
            notes = "".join(f"[nanaref] {line}\n" for line in arrival.notes)
            self._recorder.log(arrival.snapshot, notes.encode(errors="replace") + arrival.output)

    @property
    def goal(self) -> Goal:
        return self._plan.goal

    @property
    def disqualified(self) -> set[int]:
        return {id_ for id_, bot in self._bots.items() if bot in self._discipline.disqualified}

    def contenders(self) -> list[Contender]:
        played = self.ledger.totals().played
        return [
            Contender(id_, played[id_], self.runner.seconds_per_match(self._bots[id_]))
            for id_ in self._plan.contenders
        ]

    def play(
        self,
        among: tuple[int, ...] = (),
        matches: int = 0,
        must_stop: Callable[[], bool] | None = None,
    ) -> None:
        """Play until the goal is reached, or until `must_stop()`.

        Or play just one stage of that: until each entrant `among` some has so many `matches`.
        """
        most_live = self.runner.most_live
        if most_live < min(len(self._bots), MOST_LIVE_BOTS):
            self.remark(
                f"Memory lets each job keep only {most_live} bots running, so bots will often be "
                "restarted. Unless they think for long, fewer --jobs are quicker."
            )
        plan = self._plan
        if among:
            plan = Plan(Goal(matches), among)
        self._discipline.matches_judged = math.inf if self.goal.is_open_ended else self.goal.matches
        Playing(self, plan, must_stop).run()

    def plan_lineups(self, lineups: Iterable[Sequence[Snapshot]]) -> None:
        """Store a plan of the caller's own, for `play_pending`."""
        ids = {bot: id_ for id_, bot in self._bots.items()}
        self.planner.add_lineups([ids[bot] for bot in lineup] for lineup in lineups)

    def play_pending(
        self, deadline: float, must_stop: Callable[[], bool] | None = None
    ) -> Iterator[News]:
        """Play the stored plan. Each piece of news is stored before it is yielded."""
        store = self.store
        self._discipline.unjudged = {p.id for p in store.plan(State.PENDING) if p.wave}
        specs, pending = pending_specs(store, self._bots), store.count(State.PENDING)
        playing = self.runner.play(
            specs, pending, self._discipline, deadline, must_stop, grace=_SECONDS_TO_STOP
        )
        for news in playing:
            self._recorder.record(news)
            yield news
        self._recorder.record(News(), is_last=True)

    def finish(self, between_pages: Callable[[], None] | None = None) -> None:
        """Reveal the secrets behind the deals so far, and take the digest.

        That reads the whole plan. If `between_pages` raises meanwhile, nothing is changed.
        """
        with self.store.transaction():
            self.store.finish_runs()
            self.store.save_digest(overall_digest(self.store, between_pages))

    def standings(self) -> Standings:
        """The table of all that has been played, which is also stored for readers."""
        standings = self._running.update()
        with self.store.transaction():
            self.store.save_table(standings)
        return standings

    def stop_bots(self) -> None:
        self._stack.close()

    def publish(self) -> Results:
        """End the bots, store the table and write the site."""
        self.stop_bots()
        return publish(self.store)

    def _entries_on_roster(self) -> set[str]:
        rows = self.roster.rows if self.roster else ()
        return {row["id"] for row in rows if row["role"] != EXCLUDED}

    def _remark_on(self, arrival: Arrival) -> None:
        path, notes = arrival.source.typed_path, arrival.notes
        if arrival.failure:
            self.remark(f"{path} did not start, and is left out.")
        elif notes:
            said = textwrap.shorten(notes[0], _LONGEST_NOTE, placeholder="...")
            if len(notes) > 1:
                said += f" Its log has {len(notes) - 1} more."
            self.remark(f"{path}: {said}")

    def _fill_seats(self, empty: int, field: Sequence[BotSource]) -> list[Arrival]:
        present = {source.name for source in field}
        fillers = [bot for bot in sample_bots() if bot.name not in present][: max(0, empty)]
        if fillers:
            names = ", ".join(bot.name for bot in fillers)
            self.remark(
                f"There are too few bots for a match, so sample bots fill the field: {names}."
            )
        arrivals = list(self._field.admit(fillers))
        for arrival in arrivals:
            if arrival.failure:
                raise Error(arrival.why_not)
        return arrivals

    def _origins(self) -> Origins:
        origins, asked = self.store.origins, self.asked
        if asked.file:
            file = str(asked.file.absolute())
            passed_by = {n: value for n, value in origins.contest.items() if n not in asked.taken}
            contest = passed_by | asked.from_file
            origins = dataclasses.replace(origins, contest_file=file, contest=contest)
        if self._roster_file:
            origins = dataclasses.replace(origins, roster_file=str(self._roster_file.absolute()))
        return origins


def _with_baselines(roster: Roster, samples: Sequence[str]) -> Roster:
    if any(row.get("role") == BASELINE for row in roster.rows):
        return roster
    added = [{"id": name, "role": BASELINE} for name in samples if name not in roster.by_id]
    return msgspec.structs.replace(roster, people=(*roster.people, *added))


def _settings_for(asked: Asked, store: Store, note: OnNote) -> Settings:
    settings = asked.afresh
    if store.has_started:
        stored = store.settings
        if "matches" in asked.from_file and store.goal.matches:
            stored = stored.changed(matches=store.goal.matches)
        settings = continued(asked, stored, store.origins.contest, store.folder)
    if asked.file:
        note(asked.describe(settings))
    if carried := carried_over(asked, settings):
        note(f"As before: {carried}")
    return settings

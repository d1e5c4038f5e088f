"""The loop of waves: plan one, store it, play it, and look at the results."""

import math
import time
from collections import Counter

from nanaref.entries.snapshot import Snapshot
from nanaref.progress import OnNote, OnProgress, Progress
from nanaref.results.model import State
from nanaref.text import count, duration, matches
from nanaref.tournament.changes import Plan
from nanaref.tournament.config import TournamentConfig
from nanaref.tournament.executor import PlanExecutor
from nanaref.tournament.planning import Planner
from nanaref.tournament.totals import PlanCounter
from nanaref.tournament.waves import Targets

_SHARE_BEFORE_FINALS = 0.25  # of a budget, when nothing else sets the round-robin's length
_NO_CAP = 2**31


class WaveLoop:
    """Plays until the goal of `plan` is reached, or the budget is spent."""

    def __init__(
        self,
        plan: Plan,
        config: TournamentConfig,
        counter: PlanCounter,
        planner: Planner,
        executor: PlanExecutor,
        announce: OnNote,
        progress: OnProgress,
    ) -> None:
        self._plan, self._counter, self._executor = plan, counter, executor
        self._announce, self._on_progress = announce, progress
        self._store, self._settings = config.store, config.settings
        self._planner = planner
        self._opened_at = config.opened_at
        self._deadline = config.opened_at + (self._settings.budget or math.inf)
        self._announced: set[int] = set()
        self._played = 0

    def run(self) -> None:
        settings, goal = self._settings, self._plan.goal
        round_robin = Targets(
            _NO_CAP if goal.is_open_ended else goal.matches, self._plan.is_incremental
        )
        self._plan_round_robin(round_robin)
        began = time.monotonic()
        if settings.plays_further and goal.is_open_ended:
            share = _SHARE_BEFORE_FINALS * (settings.budget or 0)
            self._play_waves(round_robin, self._opened_at + share)
            self._cancel_pending()
        else:
            self._play_waves(round_robin, self._deadline)
        if settings.plays_further and not self._store.count(State.PENDING):
            self._play_waves(self._further_targets(), self._deadline)
        if self._played:
            self._announce(
                f"Played {matches(self._played)} in {duration(time.monotonic() - began)}."
            )
        is_cut_short = any(not planned.wave for planned in self._store.plan(State.PENDING))
        if settings.matches and is_cut_short:
            self._announce(
                f"The budget ran out before every bot had its {matches(settings.matches)}. "
                "The same command plays on."
            )
        self._cancel_pending()

    def _further_targets(self) -> Targets:
        settings = self._settings
        default = math.inf if settings.budget else self._counter.totals().round_robin
        return Targets(
            matches=0,
            places=settings.finals,
            grades=settings.grades,
            max_further=settings.final_matches or default,
        )

    def _plan_round_robin(self, targets: Targets) -> None:
        store, goal, announce = self._store, self._plan.goal, self._announce
        if replanned := self._planner.replan_void_matches():
            announce(f"Planned {matches(replanned)} again, in place of void ones.")
        field = f"{count(len(self._plan.contenders), 'bot')}, {self._settings.describe()}"
        if targets.is_incremental:
            if not store.count(State.PENDING):
                self._planner.extend(targets)
            budget = duration(self._settings.budget or 0)
            announce(f"Plan: {field}; a balanced round-robin for {budget}.")
        elif wave := self._planner.extend(targets):
            size = f"{matches(len(wave.lineups))}, {goal.matches:,} for each bot"
            self._announce_with_estimate(f"Plan: {field}; a balanced round-robin of {size}.")
        elif pending := store.count(State.PENDING):
            self._announce_with_estimate(f"Plan: {field}; {matches(pending)} to go.")
        elif not self._settings.plays_further:
            announce(f"Every bot has its {matches(goal.matches)}. To play more, raise --matches.")

    def _announce_with_estimate(self, line: str) -> None:
        if self._settings.budget:
            self._announce(line)
            return
        forecast = self._executor.forecast()
        self._announce(f"{line} {forecast.sentence()}")
        for advice in forecast.advice(self._settings.move_time):
            self._announce(f"  {advice}")

    def _play_waves(self, targets: Targets, deadline: float) -> None:
        is_further = bool(targets.places or targets.grades)
        is_announced = False
        while True:
            self._play_pending(deadline)
            is_out_of_time = self._played and time.monotonic() > deadline
            if self._store.count(State.PENDING) or is_out_of_time:
                return
            disqualified = self._executor.disqualified
            if is_further and not self._planner.exclude(disqualified):
                self._announce("Too few bots are in good standing for any extra matches.")
                return
            wave = self._planner.extend(targets)
            if not wave:
                return
            if wave.is_further and not is_announced:
                is_announced = True
                self._announce(f"Playing extra matches: {wave.undecided_bots} bots are too close.")

    def _play_pending(self, deadline: float) -> None:
        pending = self._store.count(State.PENDING)
        if not pending:
            return
        self._announce_commitments()
        is_further = all(planned.wave for planned in self._store.plan(State.PENDING))
        task = "Playing extra matches" if is_further else "Playing"
        forecast = self._executor.forecast()
        bots = {e.name: self._executor.bots[e.id] for e in self._store.entrants() if not e.retired}
        seats_done: Counter[Snapshot] = Counter()
        for update in self._executor.play_pending(deadline):
            self._played += len(update.finished)
            seats_done.update(bots[name] for record in update.records for name in record.bots)
            share = forecast.share_done(update, seats_done)
            self._on_progress(self._progress(task, share, pending))

    def _progress(self, task: str, share: float, pending: int) -> Progress:
        budget = self._settings.budget
        if not budget:
            detail = f"{math.floor(100 * share)}% of {matches(pending)}"
            return Progress(task, share * pending, pending, detail)
        of_the_time = (time.monotonic() - self._opened_at) / budget
        is_last_wave = not (self._plan.is_incremental or self._settings.plays_further)
        share = max(share, of_the_time) if is_last_wave else of_the_time
        return Progress("Playing", min(1, share), 1, matches(self._played), deadline=self._deadline)

    def _cancel_pending(self) -> None:
        with self._store.transaction():
            self._store.cancel([planned.id for planned in self._store.plan(State.PENDING)])

    def _announce_commitments(self) -> None:
        if self._settings.seed is not None:
            return
        for run in self._store.runs():
            if not run.finished and run.id not in self._announced:
                self._announced.add(run.id)
                whose = "the deals" if run.id == 1 else f"the deals of run {run.id}"
                self._announce(f"SHA-256 of the secret behind {whose}:\n  {run.commitment}")

"""The loop of waves: plan one, store it, play it, and look at the results."""

import math
import time
from collections.abc import Callable, Sequence

from nanaref.pool.dispatch import Dispatcher, News
from nanaref.pool.pool import Arrival
from nanaref.pool.queue import MatchQueue
from nanaref.process.limits import MOST_LIVE_BOTS
from nanaref.progress import OnNote, OnProgress, Progress
from nanaref.results.model import State
from nanaref.results.store import Store
from nanaref.text import count, duration, matches
from nanaref.tournament.changes import Plan
from nanaref.tournament.config import Config
from nanaref.tournament.disqualification import Discipline
from nanaref.tournament.planning import Planner, pending_specs
from nanaref.tournament.recorder import Recorder
from nanaref.tournament.waves import Aims

_SHARE_BEFORE_FINALS = 0.25  # of a budget, when nothing else sets the round-robin's length
_NO_CAP = 2**31


class Playing:
    def __init__(
        self,
        store: Store,
        config: Config,
        plan: Plan,
        started: float,
        note: OnNote,
        progress: OnProgress,
    ) -> None:
        """`started` is when the budget began to run, by `time.monotonic`."""
        self._store, self._config, self._plan = store, config, plan
        self._started, self._note, self._progress = started, note, progress
        self._planner = Planner(store, plan.contenders)
        self._aims = Aims(_NO_CAP if plan.goal.is_open_ended else plan.goal.matches, plan.in_stages)
        self._deadline = started + (config.budget or math.inf)
        self._announced: set[int] = set()
        self._played = 0

    def run(
        self, dispatcher: Dispatcher, arrivals: Sequence[Arrival], must_stop: Callable[[], bool]
    ) -> None:
        store, config, note = self._store, self._config, self._note
        started = {each.snapshot.name: each.snapshot for each in arrivals}
        self._bots = {e.id: started[e.entry] for e in store.entrants() if not e.retired}
        self._dispatcher, self._must_stop = dispatcher, must_stop
        self._discipline = Discipline.resumed(self._bots, store.entrants(), store.results())
        self._recorder = Recorder(store, self._discipline, note)
        for arrival in arrivals:
            notes = "".join(f"[nanaref] {line}\n" for line in arrival.notes)
            self._recorder.log(arrival.snapshot, notes.encode(errors="replace") + arrival.output)
        self._plan_the_round_robin()
        if dispatcher.most_live < min(len(self._bots), MOST_LIVE_BOTS):
            note(
                f"Memory lets each job keep only {dispatcher.most_live} bots running, so bots will "
                "often be restarted. Unless they think for long, fewer --jobs are quicker."
            )

        began = time.monotonic()
        if config.plays_further and self._plan.goal.is_open_ended:
            self._play_waves(self._started + _SHARE_BEFORE_FINALS * (config.budget or 0))
            with store.transaction():
                store.cancel([planned.id for planned in store.plan(State.PENDING)])
            self._planner = Planner(store, self._plan.contenders)
            self._aims = Aims(0)
        else:
            self._play_waves(self._deadline)
        if config.plays_further and not store.count(State.PENDING):
            most = config.final_matches or (
                math.inf if config.budget else self._planner.round_robin
            )
            places, grades = config.finals or 0, bool(config.grades)
            self._aims = Aims(0, places=places, grades=grades, most_further=most)
            self._play_waves(self._deadline, is_further=True)
        if self._played:
            note(f"Played {matches(self._played)} in {duration(time.monotonic() - began)}.")
        if config.matches and any(not planned.wave for planned in store.plan(State.PENDING)):
            note(
                f"The budget ran out before every bot had its {matches(config.matches)}. "
                "The same command plays on."
            )

    def _plan_the_round_robin(self) -> None:
        store, plan, note = self._store, self._plan, self._note
        if again := self._planner.make_up_for_void_matches():
            note(f"Planned {matches(again)} again, in place of void ones.")
        field = f"{count(len(plan.contenders), 'bot')}, {store.settings.describe()}"
        if plan.in_stages:
            if not store.count(State.PENDING):
                self._planner.extend(self._aims)
            note(f"Plan: {field}; a balanced round-robin for {duration(self._config.budget or 0)}.")
        elif wave := self._planner.extend(self._aims):
            note(f"Plan: {field}; {matches(len(wave.lineups))}, for {plan.goal.matches:,} each.")
            note(f"  {wave.description}")
        elif not (store.count(State.PENDING) or self._config.plays_further):
            note(f"Every bot has its {matches(plan.goal.matches)}. To play more, raise --matches.")

    def _play_waves(self, deadline: float, is_further: bool = False) -> None:
        while True:
            if pending := self._store.count(State.PENDING):
                self._play_pending(pending, deadline, is_further)
            if self._store.count(State.PENDING) or (self._played and time.monotonic() > deadline):
                return
            out = {id_ for id_, bot in self._bots.items() if bot in self._discipline.disqualified}
            if is_further and not self._planner.leave_out(out):
                self._note("Too few bots are in good standing for any further wave.")
                return
            if not (wave := self._planner.extend(self._aims)):
                return
            if wave.is_further:
                self._note(f"A wave of {matches(len(wave.lineups))}: {wave.description}.")

    def _play_pending(self, pending: int, deadline: float, is_further: bool) -> None:
        self._announce_commitments()
        budget, done = self._config.budget, 0
        queue = MatchQueue(pending_specs(self._store, self._bots), pending)
        for news in self._dispatcher.play(queue, self._discipline, deadline):
            self._recorder.record(news)
            done += len(news.finished)
            if self._must_stop():
                queue.close()
            if budget:
                is_the_last = not (self._plan.in_stages or self._config.plays_further)
                share = max(
                    (time.monotonic() - self._started) / budget, done / pending * is_the_last
                )
                self._progress(Progress("Playing", min(1, share), 1, matches(self._played + done)))
            else:
                self._progress(
                    Progress("Playing a wave" if is_further else "Playing", done, pending)
                )
        self._recorder.record(News(), is_last=True)
        self._played += done

    def _announce_commitments(self) -> None:
        for run in self._store.runs():
            if not (run.finished or run.id in self._announced) and self._config.seed is None:
                self._announced.add(run.id)
                whose = "the deals" if run.id == 1 else f"the deals of run {run.id}"
                self._note(f"SHA-256 of the secret behind {whose}:\n  {run.commitment}")

"""Appending waves to a tournament's stored plan."""

from collections.abc import Iterable, Sequence

import numpy as np

from nanaref.rating.current import stored_gaps
from nanaref.rating.separation import RatingGaps
from nanaref.results.store import Store
from nanaref.tournament.totals import PlanCounter
from nanaref.tournament.waves import PlanState, Targets, Wave, next_wave
from nanaref_sdk.dealing import make_secret, numbers


class Planner:
    """Plans matches among `contenders`, which are entrants' ids."""

    def __init__(
        self, store: Store, plan_counter: PlanCounter, contenders: Sequence[int], bots_at_once: int
    ) -> None:
        self._bots_at_once = bots_at_once
        self._store, self._plan_counter = store, plan_counter
        self._settings = store.settings
        self._contenders = list(contenders)
        self._run = next((run for run in reversed(store.runs()) if not run.finished), None)
        self.secret = (self._run and self._run.secret) or make_secret(self._settings.seed)
        self._round_robin_waves = 0

    def replan_void_matches(self) -> int:
        """Plan each void match again, with the same seats and a new deal. Returns how many.

        A match is skipped unless all its bots are still contenders.
        """
        wanted = set(self._store.to_plan_again())
        if not wanted:
            return 0
        again = [
            (planned.lineup, 0, planned.wave)
            for planned in self._store.plan()
            if planned.id in wanted and set(planned.lineup) <= set(self._contenders)
        ]
        with self._store.transaction():
            self._store.save_to_plan_again([])
            if again:
                self._append(again)
        return len(again)

    def extend(self, targets: Targets) -> Wave | None:
        """Plan and store the next wave. Returns None if there is nothing more to plan."""
        store, contenders = self._store, self._contenders
        entrants, totals = store.entrants(), self._plan_counter.totals()

        def gaps() -> RatingGaps:
            return stored_gaps(store, entrants).among([id_ - 1 for id_ in contenders])

        state = PlanState(
            seats=self._settings.seats,
            meetings=totals.meetings_among(contenders),
            round_robin_waves=self._round_robin_waves,
            further=totals.further,
            baselines=[at for at, id_ in enumerate(contenders) if entrants[id_ - 1].role],
            gaps=gaps,
            bots_at_once=self._bots_at_once,
        )
        [seed] = numbers(self.secret, f"plan {store.planned}", 1)
        wave = next_wave(state, targets, seed)
        if not wave:
            return None
        if wave.is_further:
            number = totals.last_wave + 1
        else:
            number = 0
            self._round_robin_waves += 1
        lineups = np.array(contenders)[wave.lineups]
        rows = zip(lineups, wave.heats.tolist(), strict=True)
        with store.transaction():
            self._append((lineup.tolist(), heat, number) for lineup, heat in rows)
        return wave

    def add_lineups(self, lineups: Iterable[Sequence[int]]) -> None:
        """Store matches that the caller has chosen."""
        with self._store.transaction():
            self._append((lineup, 0, 0) for lineup in lineups)

    def exclude(self, entrants: set[int]) -> bool:
        """Exclude these from later waves. Returns False if too few would be left for a match."""
        kept = [id_ for id_ in self._contenders if id_ not in entrants]
        if len(kept) < self._settings.seats:
            return False
        self._contenders = kept
        return True

    def _append(self, rows: Iterable[tuple[Sequence[int], int, int]]) -> None:
        self._run = self._run or self._store.add_run(self.secret)
        self._store.extend_plan(self._run, rows)

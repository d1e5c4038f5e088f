"""Appending waves to a tournament's stored plan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.rating.separation import Gaps
from nanaref.rating.standings import stored_gaps
from nanaref.results.model import State
from nanaref.results.store import Store
from nanaref.runner.spec import MatchSpec
from nanaref.tournament.ledger import Ledger
from nanaref.tournament.waves import Aims, SoFar, Wave, next_wave
from nanaref_sdk.dealing import Deal, make_secret, numbers


class Planner:
    """Plans matches among `contenders`, which are entrants' ids."""

    def __init__(self, store: Store, ledger: Ledger, contenders: Sequence[int]) -> None:
        self._store, self._ledger = store, ledger
        self._settings = store.settings
        self._contenders = list(contenders)
        self._run = next((run for run in reversed(store.runs()) if not run.finished), None)
        self.secret = (self._run and self._run.secret) or make_secret(self._settings.seed)
        self._stages = 0

    def make_up_for_void_matches(self) -> int:
        """Plan each again, with the same seats and a new deal, if its bots are all still here."""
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

    def extend(self, aims: Aims) -> Wave | None:
        """Store the next wave, if there is one."""
        store, contenders = self._store, self._contenders
        entrants, totals = store.entrants(), self._ledger.totals()

        def gaps() -> Gaps:
            return stored_gaps(store, entrants).among([id_ - 1 for id_ in contenders])

        so_far = SoFar(
            seats=self._settings.seats,
            meetings=totals.meetings_among(contenders),
            stages=self._stages,
            further=totals.further,
            baselines=[at for at, id_ in enumerate(contenders) if entrants[id_ - 1].role],
            gaps=gaps,
        )
        [seed] = numbers(self.secret, f"plan {store.planned}", 1)
        wave = next_wave(so_far, aims, seed)
        if not wave:
            return None
        if wave.is_further:
            number = totals.last_wave + 1
        else:
            number = 0
            self._stages += 1
        lineups = np.array(contenders)[wave.lineups]
        rows = zip(lineups, wave.heats.tolist(), strict=True)
        with store.transaction():
            self._append((lineup.tolist(), heat, number) for lineup, heat in rows)
        return wave

    def add_lineups(self, lineups: Iterable[Sequence[int]]) -> None:
        """Store matches that the caller has chosen."""
        with self._store.transaction():
            self._append((lineup, 0, 0) for lineup in lineups)

    def leave_out(self, entrants: set[int]) -> bool:
        """Keep these out of later waves. Returns False if too few would be left for a match."""
        kept = [id_ for id_ in self._contenders if id_ not in entrants]
        if len(kept) < self._settings.seats:
            return False
        self._contenders = kept
        return True

    def _append(self, rows: Iterable[tuple[Sequence[int], int, int]]) -> None:
        self._run = self._run or self._store.add_run(self.secret)
        self._store.extend_plan(self._run, rows)


def pending_specs(store: Store, bots: Mapping[int, Snapshot]) -> Iterator[MatchSpec]:
    rules = store.settings.rules
    names = {entrant.id: entrant.name for entrant in store.entrants()}
    secrets = {run.id: run.secret or b"" for run in store.runs()}
    for planned in store.plan(State.PENDING):
        yield MatchSpec(
            planned.id,
            rules,
            lineup=tuple(bots[id_] for id_ in planned.lineup),
            deal=Deal(secrets[planned.run], planned.id),
            heat=planned.heat,
            names=tuple(names[id_] for id_ in planned.lineup),
        )

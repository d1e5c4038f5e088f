"""Appending waves to a tournament's stored plan."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.match.spec import MatchSpec
from nanaref.rating.separation import Gaps
from nanaref.rating.standings import stored_gaps
from nanaref.results.model import Run, State
from nanaref.results.store import Store
from nanaref.tournament.waves import Aims, SoFar, Wave, next_wave
from nanaref_sdk.dealing import Deal, make_secret, numbers


class Planner:
    """Plans matches among `contenders`, which are entrants' ids in order of name."""

    def __init__(self, store: Store, contenders: Sequence[int]) -> None:
        self._store, self._settings, self._contenders = store, store.settings, list(contenders)
        self._run = next((run for run in reversed(store.runs()) if not run.finished), None)
        self._secret = (self._run and self._run.secret) or make_secret(self._settings.seed)
        self._stages = self._last_wave = self._last_counted = 0
        self.round_robin = self.further = 0
        """How many matches of each kind count, those still to be played included."""
        # The last row and column gather the bots that are no longer contenders.
        self._meetings = np.zeros((len(contenders) + 1,) * 2, dtype=np.int64)
        self._count()

    def make_up_for_void_matches(self) -> int:
        """Plan each again, with the same seats and a new deal, if its bots are all still here."""
        if not (wanted := set(self._store.to_plan_again())):
            return 0
        void = [planned for planned in self._store.plan() if planned.id in wanted]
        again = [(p.lineup, 0, p.wave) for p in void if set(p.lineup) <= set(self._contenders)]
        with self._store.transaction():
            self._store.save_to_plan_again([])
            if again:
                self._store.extend_plan(self._current_run(), again)
        self._count()
        return len(again)

    def extend(self, aims: Aims) -> Wave | None:
        """Store the next wave, if there is one."""
        store, entrants = self._store, self._store.entrants()
        bots = self._contenders
        baselines = [at for at, bot in enumerate(bots) if entrants[bot - 1].role]

        def gaps() -> Gaps:
            return stored_gaps(store, entrants).among([bot - 1 for bot in bots])

        meetings = self._meetings[:-1, :-1]
        so_far = SoFar(self._settings.seats, meetings, self._stages, self.further, baselines, gaps)
        if wave := next_wave(so_far, aims, numbers(self._secret, f"plan {store.planned}", 1)[0]):
            self._stages += not wave.is_further
            lineups = (lineup.tolist() for lineup in np.array(bots)[wave.lineups])
            number = [(self._last_wave + 1) * wave.is_further] * len(wave.heats)
            with store.transaction():
                rows = zip(lineups, wave.heats.tolist(), number, strict=True)
                store.extend_plan(self._current_run(), rows)
            self._count()
        return wave

    def leave_out(self, bots: set[int]) -> bool:
        """From later waves. Returns whether enough are left for a match."""
        kept = [at for at, bot in enumerate(self._contenders) if bot not in bots]
        if len(kept) < self._settings.seats:
            return False
        self._meetings = self._meetings[np.ix_([*kept, -1], [*kept, -1])]
        self._contenders = [self._contenders[at] for at in kept]
        return True

    def _current_run(self) -> Run:
        self._run = self._run or self._store.add_run(self._secret)
        return self._run

    def _count(self) -> None:
        """Take in what has been planned since the last count."""
        index, void = {bot: at for at, bot in enumerate(self._contenders)}, self._store.voided()
        lineups = []
        for planned in self._store.plan(after=self._last_counted):
            self._last_counted, self._last_wave = planned.id, max(self._last_wave, planned.wave)
            if planned.state is not State.CANCELLED and planned.id not in void:
                self.further += planned.wave > 0
                if not planned.wave:
                    lineups += [index.get(bot, -1) for bot in planned.lineup]
        seated = np.array(lineups, dtype=np.int64).reshape(-1, self._settings.seats)
        self.round_robin += len(seated)
        np.add.at(self._meetings, (seated[:, :, None], seated[:, None, :]), 1)


def pending_specs(store: Store, bots: Mapping[int, Snapshot]) -> Iterator[MatchSpec]:
    rules = store.settings.rules
    names = {entrant.id: entrant.name for entrant in store.entrants()}
    secrets = {run.id: run.secret or b"" for run in store.runs()}
    for id_, run, seated, heat, *_ in store.plan(State.PENDING):
        lineup, called = tuple(bots[bot] for bot in seated), tuple(names[bot] for bot in seated)
        yield MatchSpec(id_, rules, lineup, Deal(secrets[run], id_), heat, names=called)

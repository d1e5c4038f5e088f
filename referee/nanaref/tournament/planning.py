"""Appending to a tournament's stored plan."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.match.spec import MatchSpec
from nanaref.results.model import Planned, Run, State
from nanaref.results.store import Store
from nanaref.schedule.round_robin import Schedule, make_schedule
from nanaref_sdk.dealing import Deal, make_secret, numbers

_FIRST_STAGE = 24


class Planner:
    """Plans matches among `contenders`, which are entrants' ids in order of name."""

    def __init__(self, store: Store, contenders: Sequence[int]) -> None:
        self._store = store
        self._settings = store.settings
        self._contenders = np.array(contenders)
        self._run: Run | None = None
        # The last row and column gather the bots that are no longer contenders.
        self._meetings = np.zeros((len(contenders) + 1,) * 2, dtype=np.int64)
        self._count(self._indexed(p for p in store.plan() if p.state is not State.CANCELLED))

    @property
    def fewest_planned(self) -> int:
        return int(self._meetings.diagonal()[:-1].min())

    def resume(self) -> bool:
        """Plan on with the secret of an unfinished run. Returns whether there is one."""
        self._run = next((run for run in reversed(self._store.runs()) if not run.finished), None)
        return self._run is not None

    def extend_to(self, target: int) -> Schedule | None:
        """Plan what it takes for every contender to have `target` matches, if anything."""
        needs = np.maximum(0, target - self._meetings.diagonal()[:-1])
        if not needs.any():
            return None
        secret = self._run.secret if self._run else make_secret(self._settings.seed)
        assert secret
        [seed] = numbers(secret, f"plan {self._store.planned}", 1)
        meetings = self._meetings[:-1, :-1]
        schedule = make_schedule(needs.tolist(), self._settings.seats, seed, meetings)
        with self._store.transaction():
            self._run = self._run or self._store.add_run(secret)
            lineups = (lineup.tolist() for lineup in self._contenders[schedule.lineups])
            self._store.extend_plan(self._run, zip(lineups, schedule.heats.tolist(), strict=True))
        self._count(schedule.lineups)
        return schedule

    def stages(self, most: int | None) -> Iterator[Schedule]:
        """Extend the plan bit by bit, for a run that does not know how far it will get."""
        stage = _FIRST_STAGE
        while schedule := self.extend_to(min(self.fewest_planned + stage, most or 2**31)):
            yield schedule
            # Larger stages are more even in pairs; smaller ones are quicker to plan.
            stage = min(2 * stage, math.ceil(20_000 / len(self._contenders)) + _FIRST_STAGE)

    def _indexed(self, plan: Iterable[Planned]) -> np.ndarray:
        index = {bot: at for at, bot in enumerate(self._contenders.tolist())}
        lineups = ([index.get(bot, len(index)) for bot in planned.lineup] for planned in plan)
        return np.fromiter(lineups, np.dtype((np.int64, self._settings.seats)))

    def _count(self, lineups: np.ndarray) -> None:
        np.add.at(self._meetings, (lineups[:, :, None], lineups[:, None, :]), 1)


def pending_specs(
    store: Store, bots: Mapping[int, Snapshot], stages: Iterator[Schedule]
) -> Iterator[MatchSpec]:
    """The plan's unplayed matches. When they run out, the next of `stages` is planned."""
    rules = store.settings.rules
    names = {entrant.id: entrant.name for entrant in store.entrants()}
    last = 0
    while True:
        secrets = {run.id: run.secret or b"" for run in store.runs()}
        for planned in store.plan(State.PENDING, after=last):
            last = planned.id
            lineup = tuple(bots[bot] for bot in planned.lineup)
            deal, seated = Deal(secrets[planned.run], last), (names[n] for n in planned.lineup)
            yield MatchSpec(last, rules, lineup, deal, planned.heat, names=tuple(seated))
        if not next(stages, None):
            return

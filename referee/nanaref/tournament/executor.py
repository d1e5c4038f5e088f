"""Playing the stored plan with a runner, and storing the results."""

import math
from collections.abc import Iterator, Mapping, Sequence

from nanaref.entries.snapshot import Snapshot
from nanaref.progress import OnNote
from nanaref.results.model import Goal, State
from nanaref.results.store import Store
from nanaref.runner.interface import AddedBot, Runner
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import RunnerUpdate
from nanaref.tournament.disqualification import Disqualifier
from nanaref.tournament.estimate import Forecast
from nanaref.tournament.recorder import Recorder
from nanaref_sdk.dealing import Deal


class PlanExecutor:
    def __init__(self, store: Store, runner: Runner, note: OnNote) -> None:
        self._store, self._runner = store, runner
        self._disqualifier = Disqualifier()
        self.bots: dict[int, Snapshot] = {}
        """The field, by entrant's id."""
        self._recorder = Recorder(store, self._disqualifier, note)

    def set_field(self, bots: Sequence[AddedBot], played: Mapping[int, int]) -> None:
        """Set the bots that play. They must be the stored field. `played` counts their matches."""
        store = self._store
        entrants = [entrant for entrant in store.entrants() if not entrant.retired]
        snapshots = {bot.snapshot.name: bot.snapshot for bot in bots}
        self.bots = {entrant.id: snapshots[entrant.entry] for entrant in entrants}
        self._disqualifier.set_field(self.bots, entrants, played, store.results)
        self._recorder.set_field(entrants)
        for bot in bots:
            notes = "".join(f"[nanaref] {line}\n" for line in bot.notes)
            self._recorder.log(bot.snapshot, notes.encode(errors="replace") + bot.output)

    def count_faults_up_to(self, goal: Goal) -> None:
        """Only the matches that every bot is to have count towards a disqualification."""
        self._disqualifier.matches_judged = math.inf if goal.is_open_ended else goal.matches

    @property
    def disqualified(self) -> set[int]:
        return {id_ for id_, bot in self.bots.items() if bot in self._disqualifier.disqualified}

    def forecast(self) -> Forecast:
        """For the matches that are pending."""
        pending = self._store.plan(State.PENDING)
        return Forecast(self._runner, ([self.bots[id_] for id_ in each.lineup] for each in pending))

    def play_pending(self, deadline: float) -> Iterator[RunnerUpdate]:
        """Play the stored plan."""
        store = self._store
        self._disqualifier.unjudged = {p.id for p in store.plan(State.PENDING) if p.wave}
        self._runner.submit(pending_specs(store, self.bots), store.count(State.PENDING))
        return self.play_submitted(deadline)

    def submit(self, after: int, priority: int) -> None:
        """Give the runner, even while it plays, the pending matches whose id is above `after`."""
        specs = list(pending_specs(self._store, self.bots, after))
        self._runner.submit(specs, len(specs), priority)

    def play_submitted(self, deadline: float = math.inf) -> Iterator[RunnerUpdate]:
        """Each update is stored before it is yielded."""
        for update in self._runner.results(self._disqualifier, deadline):
            self._recorder.record(update)
            yield update
        self._recorder.record(RunnerUpdate(), is_last=True)


def pending_specs(
    store: Store, bots: Mapping[int, Snapshot], after: int = 0
) -> Iterator[MatchSpec]:
    rules = store.settings.rules
    names = {entrant.id: entrant.name for entrant in store.entrants()}
    secrets = {run.id: run.secret or b"" for run in store.runs()}
    for planned in store.plan(State.PENDING, after):
        yield MatchSpec(
            planned.id,
            rules,
            lineup=tuple(bots[id_] for id_ in planned.lineup),
            deal=Deal(secrets[planned.run], planned.id),
            heat=planned.heat,
            names=tuple(names[id_] for id_ in planned.lineup),
        )

"""Running totals of a tournament's plan, so that reading them does not slow down as it grows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nanaref.results.model import Planned, State
from nanaref.results.store import Store
from nanaref.schedule.pairing import Ints


@dataclass
class PlanTotals:
    """Totals over the planned matches, leaving out those that are cancelled or void."""

    rows: dict[int, int]
    """Each entrant's row of `meetings`. The last row gathers those that have retired."""
    meetings: Ints
    """How often each pair meets in the round-robin, matches still to be played included."""
    played: Counter[int] = field(default_factory=Counter)
    """Each entrant's matches in the round-robin so far."""
    pending: list[Planned] = field(default_factory=list)
    round_robin: int = 0
    further: int = 0
    """`round_robin` and `further` count matches, including those still to be played."""
    last_wave: int = 0

    def meetings_among(self, entrants: Sequence[int]) -> Ints:
        rows = [self.rows.get(entrant, -1) for entrant in entrants]
        return self.meetings[np.ix_(rows, rows)]

    def add(self, plan: Sequence[Planned], void: set[int]) -> None:
        lineups = []
        for planned in plan:
            self.last_wave = max(self.last_wave, planned.wave)
            if planned.state is State.CANCELLED or planned.id in void:
                continue
            if planned.state is State.PENDING:
                self.pending.append(planned)
            if planned.wave:
                self.further += 1
                continue
            lineups.append([self.rows.get(entrant, -1) for entrant in planned.lineup])
            if planned.state is State.PLAYED:
                self.played.update(planned.lineup)
        self.round_robin += len(lineups)
        if lineups:
            seated = np.array(lineups)
            np.add.at(self.meetings, (seated[:, :, None], seated[:, None, :]), 1)

    def for_field(self, entrants: Sequence[int]) -> "PlanTotals":
        """A copy with a row for each of `entrants`. One that had no row starts with no meetings."""
        meetings = np.zeros((len(entrants) + 1,) * 2, np.int64)
        known = [row for row, entrant in enumerate(entrants) if entrant in self.rows]
        meetings[np.ix_(known, known)] = self.meetings_among([entrants[row] for row in known])
        return PlanTotals(
            rows={entrant: row for row, entrant in enumerate(entrants)},
            meetings=meetings,
            played=self.played.copy(),
            round_robin=self.round_robin,
            further=self.further,
            last_wave=self.last_wave,
        )


class PlanCounter:
    """Computes `PlanTotals` incrementally, caching them up to the first pending match."""

    _settled: PlanTotals
    _settled_up_to: int

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reset()

    def totals(self) -> PlanTotals:
        field_ = [entrant.id for entrant in self._store.entrants() if not entrant.retired]
        settled = self._settled
        has_returned = any(settled.played[id_] and id_ not in settled.rows for id_ in field_)
        if has_returned:  # its meetings were dropped when it retired
            self._reset()
        self._settled = self._settled.for_field(field_)

        uncached = list(self._store.plan(after=self._settled_up_to))
        first_pending = next(
            (at for at, p in enumerate(uncached) if p.state is State.PENDING), len(uncached)
        )
        void = self._store.voided()
        self._settled.add(uncached[:first_pending], void)
        if first_pending:
            self._settled_up_to = uncached[first_pending - 1].id
        totals = self._settled.for_field(field_)
        totals.add(uncached[first_pending:], void)
        return totals

    def _reset(self) -> None:
        self._settled = PlanTotals({}, np.zeros((1, 1), np.int64))
        self._settled_up_to = 0

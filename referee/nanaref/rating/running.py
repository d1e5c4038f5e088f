"""A table that follows a growing tournament, at a cost that does not grow with its matches."""

from nanaref.rating.earlier import Earlier
from nanaref.rating.fit import Fit
from nanaref.rating.standings import NEWEST_METHOD, Standings
from nanaref.rating.table import Table
from nanaref.rating.tally import Tally
from nanaref.results.following import NewResults
from nanaref.results.store import Store

RECENT_MATCHES = 2000
"""How many are still rated one by one. A summary stands in for those before them."""


class RunningStandings:
    """Its first table is exact, and so is any while there are few matches, or finals or grades.

    The others are estimates, and say so. `current_standings` and `verify` never go by one.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._premises: object = None

    def update(self) -> Standings:
        """Read the matches that have been stored since the last call, and make the table."""
        store, settings = self._store, self._store.settings
        method, void = store.rating_method or NEWEST_METHOD, store.voided()
        premises = (settings.seats, settings.plays_further, void)
        if premises != self._premises:
            self._results, self._tally = NewResults(store), Tally(settings.seats)
            self._earlier: Earlier | None = None
        self._premises = None  # so that a call that is interrupted leaves no half-counted tally

        entrants, tally = store.entrants(), self._tally
        tally.add(entrants, self._results.read())
        fit = Fit(len(entrants), tally.lineups, tally.ranks, method, self._earlier)
        standings = Table(entrants, tally, fit, method, settings.finals or 0).standings()
        standings.void = len(void)
        standings.is_estimate = self._earlier is not None

        older = len(tally.lineups) - RECENT_MATCHES
        needs_every_match = settings.plays_further or tally.further
        if older > 0 and not needs_every_match:
            self._earlier = fit.summary(older)
            tally.forget_first(older)
        self._premises = premises
        return standings

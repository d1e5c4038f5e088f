"""Rating the matches that a store holds now."""

from collections.abc import Sequence

from nanaref.rating.fit import Fit
from nanaref.rating.separation import RatingGaps
from nanaref.rating.standings import (
    LAYOUT_VERSION,
    NEWEST_METHOD,
    RATING_TOLERANCE,
    Standings,
    is_current,
    saved_standings,
)
from nanaref.rating.table import StandingsBuilder, first_with_same_code
from nanaref.rating.tally import Tally
from nanaref.results.model import Entrant
from nanaref.results.new_results import NewResults
from nanaref.results.store import Store


class Rater:
    """Makes the table of a store that is growing. It reads each match once, and fits them all."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tallied_for: object = None

    def standings(self) -> Standings:
        store, settings = self._store, self._store.settings
        method, void = store.rating_method or NEWEST_METHOD, store.voided()
        if (settings.seats, void) != self._tallied_for:
            self._results, self._tally = NewResults(store), Tally(settings.seats)
        entrants, tally = store.entrants(), self._tally
        self._tallied_for = None  # after Ctrl-C here, the next call must count from the start
        tally.add(entrants, self._results.read())
        self._tallied_for = (settings.seats, void)

        fit = Fit(len(entrants), tally.lineups, tally.ranks, method)
        standings = StandingsBuilder(entrants, tally, fit, method, settings.finals or 0).standings()
        standings.void = len(void)
        return standings


def current_standings(store: Store) -> Standings:
    """The table of all that is stored: the saved one if it is up to date, or else a new one."""
    standings = saved_standings(store)
    if standings and is_current(standings, store):
        return standings
    standings = Rater(store).standings()
    older = store.table(Standings)
    if older and older.layout < LAYOUT_VERSION and is_current(older, store):
        _keep_published_digits(standings, older)
    return standings


def stored_gaps(store: Store, entrants: Sequence[Entrant]) -> RatingGaps:
    """The gaps that the stored matches show. `entrants` must be all the store's entrants."""
    tally = Tally(store.settings.seats)
    tally.add(entrants, store.results())
    method = store.rating_method or NEWEST_METHOD
    return RatingGaps.of(first_with_same_code(entrants), tally.lineups, tally.ranks, method)


def _keep_published_digits(standings: Standings, published: Standings) -> None:
    """Take an earlier release's ratings where they differ from ours only in the last digits."""
    published_by_id = {bot.id: bot for bot in published.rated}
    for bot in standings.rated:
        old = published_by_id.get(bot.id, bot)
        gaps = ((old.mu or 0) - (bot.mu or 0), (old.sigma or 0) - (bot.sigma or 0))
        if max(map(abs, gaps)) < RATING_TOLERANCE:
            bot.mu, bot.sigma = old.mu, old.sigma

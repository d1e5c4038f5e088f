"""The table: each bot's rating, how sure that is, and its record."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import TYPE_CHECKING

from nanaref.results.model import Entrant, Result, State, Status
from nanaref.results.record import Host, rank_seats
from nanaref.results.store import Store

if TYPE_CHECKING:
    from nanaref.rating.fit import Fit
    from nanaref.rating.separation import Gaps

NEWEST_METHOD = 2
"""A tournament keeps the method that it began with, so that its published tables verify."""
_Z95 = NormalDist().inv_cdf(0.975)


@dataclass
class Standing:
    id: int
    name: str
    status: str
    reason: str
    seat_matches: list[int]
    seat_wins: list[int]
    places: list[int]
    """How often it finished first, second and so on. Tied seats share the higher place."""
    score: int = 0
    fault_kinds: dict[str, int] = field(default_factory=dict)
    decisions: int = 0
    seconds: float = 0.0
    slowest: float = 0.0
    met: list[int] = field(default_factory=list)
    """For each bot in the table's order, the matches that they shared."""
    ahead: list[int] = field(default_factory=list)
    """And those in which this bot finished ahead."""
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    mu: float | None = None
    sigma: float | None = None
    role: str = ""

    @property
    def matches(self) -> int:
        return sum(self.seat_matches)

    @property
    def wins(self) -> int:
        return sum(self.seat_wins)

    @property
    def faults(self) -> int:
        return sum(self.fault_kinds.values())

    @property
    def seats_after_disqualification(self) -> int:
        return self.fault_kinds.get("disqualified", 0)

    @property
    def own_faults(self) -> int:
        return self.faults - self.seats_after_disqualification

    @property
    def win_rate(self) -> float | None:
        return self.wins / self.matches if self.matches else None

    @property
    def mean_score(self) -> float | None:
        return self.score / self.matches if self.matches else None

    @property
    def move_time(self) -> float | None:
        return self.seconds / self.decisions if self.decisions else None

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return _Z95 * (self.sigma or 0.0)

    @property
    def interval_low(self) -> float | None:
        return None if self.mu is None else self.mu - self.margin

    @property
    def interval_high(self) -> float | None:
        return None if self.mu is None else self.mu + self.margin

    def count_match(self, result: Result, seat: int, rank: int) -> None:
        self.seat_matches[seat] += 1
        if kind := result.faults.get(seat):
            self.fault_kinds[kind] = self.fault_kinds.get(kind, 0) + 1
            self.places[-1] += 1
        else:
            self.seat_wins[seat] += seat in result.winners
            self.score += result.scores[seat]
            self.places[rank] += 1
        if result.timings:
            timing = result.timings[seat]
            self.decisions += timing.decisions
            self.seconds += timing.micros / 1e6
            self.slowest = max(self.slowest, timing.slowest_micros / 1e6)


@dataclass
class Finals:
    places: int
    matches: int
    """All that were played after the round-robin."""
    candidates: list[list[int]]
    """For each place, the ids of the bots that could hold it, in the table's order."""

    @property
    def decided(self) -> int:
        return sum(len(bots) == 1 for bots in self.candidates)


@dataclass
class Standings:
    bots: list[Standing]
    """Best first, then the disqualified, then those with no rank. None is retired."""
    matches: int
    unconfined: int
    """How many matches were played with no sandbox."""
    retired: int
    draw_probability: float
    method: int = 1
    hosts: list[Host] = field(default_factory=list)
    """Each way in which matches were confined and timed. Format 1 did not store them."""
    finals: Finals | None = None
    further: int = 0
    """The matches that were played for finals or grades."""
    void: int = 0

    @property
    def clock(self) -> str:
        is_fair = bool(self.hosts or not self.matches) and all(h.fair_clock for h in self.hosts)
        return "fair" if is_fair else "wall"

    @property
    def sandbox(self) -> str:
        """The weakest that was used."""
        used = {host.sandbox for host in self.hosts}
        return "none" if self.unconfined else "landlock" if "landlock" in used else "bubblewrap"

    @property
    def rated(self) -> list[Standing]:
        return [bot for bot in self.bots if bot.mu is not None]

    def head_to_head(self, row: int, column: int) -> float | None:
        """How often one bot finished ahead of another, a tie counting half. Both are indexes."""
        met = self.bots[row].met[column]
        lead = self.bots[row].ahead[column] - self.bots[column].ahead[row]
        return 0.5 + lead / (2 * met) if met else None


def compute_standings(
    seats: int,
    entrants: Sequence[Entrant],
    results: Iterable[Result],
    method: int,
    places: int = 0,
    ranks_unplayed: bool = False,
) -> tuple[Standings, "Fit"]:
    # Reading a stored table should not wait for numpy.
    import numpy as np

    from nanaref.rating.fit import CENTRE, Fit
    from nanaref.rating.separation import Gaps

    index = {entrant.id: at for at, entrant in enumerate(entrants)}
    rows = [
        Standing(e.id, e.shown, e.status, e.listed_reason, [0] * seats, [0] * seats, [0] * seats)
        for e in entrants
    ]
    for row, entrant in zip(rows, entrants, strict=True):
        row.role = entrant.role
    seated: list[int] = []
    placed: list[int] = []
    hosts: Counter[Host] = Counter()
    further = 0
    for result in results:
        further += result.wave > 0
        ranks = rank_seats(result.scores, result.winners, result.faults)
        for seat, bot in enumerate(result.lineup):
            rows[index[bot]].count_match(result, seat, ranks[seat])
            seated.append(index[bot])
        placed += ranks
        hosts[result.host] += 1
    lineups, all_ranks = (np.array(a, dtype=np.int64).reshape(-1, seats) for a in (seated, placed))
    fit = Fit(len(rows), lineups, all_ranks, method)

    current = [at for at, entrant in enumerate(entrants) if not entrant.retired]
    centred = [
        at for at in current if rows[at].status == Status.OK and (rows[at].matches or method == 1)
    ]
    shift = CENTRE - fit.mu[centred].mean() if centred else 0.0
    for at in current:
        if rows[at].status != Status.DID_NOT_START and (rows[at].matches or ranks_unplayed):
            rows[at].mu, rows[at].sigma = float(fit.mu[at] + shift), float(fit.sigma[at])
    current.sort(key=lambda at: (*_table_order(rows[at]), entrants[at].name))
    listed = [rows[at] for at in current]
    _assign_ranks(listed)
    finals = None
    if places or further:
        gaps = Gaps.of(players_of(entrants), lineups, all_ranks, method)
        contenders = {
            at: rows[at] for at in current if rows[at].status == Status.OK and rows[at].rank
        }
        finals = _settle(gaps, contenders, places, further)

    met, ahead = np.zeros((2, len(rows), len(rows)), dtype=np.int64)
    for first in range(seats):
        for second in set(range(seats)) - {first}:
            pairs = (lineups[:, first], lineups[:, second])
            np.add.at(met, pairs, 1)
            np.add.at(ahead, pairs, all_ranks[:, first] < all_ranks[:, second])
    for at in current:
        rows[at].met, rows[at].ahead = met[at, current].tolist(), ahead[at, current].tolist()
    retired = sum(e.retired and row.matches > 0 for e, row in zip(entrants, rows, strict=True))
    unconfined = sum(played for host, played in hosts.items() if host.sandbox == "none")
    totals = (len(lineups), unconfined, retired, fit.draw_probability)
    return Standings(listed, *totals, method, sorted(hosts), finals, further), fit


def players_of(entrants: Sequence[Entrant]) -> list[int]:
    """For each entrant, the index of the first in good standing that has the same code."""
    first: dict[str, int] = {}
    return [
        first.setdefault(e.code_hash, at) if e.code_hash and e.status is Status.OK else at
        for at, e in enumerate(entrants)
    ]


def _settle(gaps: "Gaps", bots: dict[int, Standing], places: int, further: int) -> Finals | None:
    """Matches that were chosen for being close need a stricter test than the round-robin's."""
    from nanaref.rating.separation import place_ranges

    for bot, (best, worst) in zip(bots.values(), place_ranges(gaps, [*bots], places), strict=True):
        bot.best_rank, bot.worst_rank = min(best, bot.rank or best), max(worst, bot.rank or worst)
    rivals = [at for at, bot in bots.items() if not bot.role]
    ranges = dict(zip(rivals, place_ranges(gaps, rivals, places), strict=True))
    candidates = [
        [bots[at].id for at, (best, worst) in ranges.items() if best <= place <= worst]
        for place in range(1, min(places, len(rivals)) + 1)
    ]
    return Finals(places, further, candidates) if places else None


def _table_order(bot: Standing) -> tuple[bool, int, float]:
    return bot.mu is None, list(Status).index(Status(bot.status)), -round(bot.mu or 0, 9)


def _assign_ranks(listed: Sequence[Standing]) -> None:
    for rank, bot in enumerate(listed, 1):
        if bot.mu is not None:
            bot.rank = bot.best_rank = bot.worst_rank = rank
    contenders = [bot for bot in listed if bot.status == Status.OK and bot.rank]
    ratings = [(bot.mu or 0.0, bot.sigma or 0.0) for bot in contenders]
    for bot, ranks in zip(contenders, rank_ranges(ratings), strict=True):
        bot.best_rank, bot.worst_rank = ranks


def rank_ranges(ratings: Sequence[tuple[float, float]]) -> list[tuple[int, int]]:
    """The best and worst rank that each (mu, sigma) could hold: all at once, at 95%.

    The 5% is shared among all the pairs (Bonferroni), so a large field needs wider gaps.
    """
    pairs = len(ratings) * (len(ratings) - 1) // 2
    z = NormalDist().inv_cdf(1 - 0.025 / max(1, pairs))
    ranges = []
    for mu, sigma in ratings:
        clearly = Counter(
            other_mu > mu
            for other_mu, other_sigma in ratings
            if (other_mu - mu) ** 2 > z * z * (sigma**2 + other_sigma**2)
        )
        ranges.append((1 + clearly[True], len(ratings) - clearly[False]))
    return ranges


def fresh_standings(store: Store) -> Standings:
    settings, method = store.settings, store.rating_method or NEWEST_METHOD
    played = (settings.seats, store.entrants(), store.results())
    standings, _ = compute_standings(*played, method, settings.finals or 0)
    standings.void = len(store.voided())
    return standings


def stored_gaps(store: Store, entrants: Sequence[Entrant]) -> "Gaps":
    """With a row and a column for each of `entrants`, which must be all that there are."""
    import numpy as np

    from nanaref.rating.separation import Gaps

    rows = [(r.lineup, rank_seats(r.scores, r.winners, r.faults)) for r in store.results()]
    table = np.array(rows, dtype=np.int64).reshape(-1, 2, store.settings.seats)
    return Gaps.of(players_of(entrants), table[:, 0] - 1, table[:, 1], store.rating_method or 1)


def saved_standings(store: Store) -> tuple[Standings | None, bool]:
    """The table as it was last saved, if ever, and whether that is still current."""
    if not (standings := store.table(Standings)):
        return None, False
    field_then = {(bot.id, bot.name, bot.role, bot.status, bot.reason) for bot in standings.bots}
    field_now = {
        (e.id, e.shown, e.role, e.status.value, e.listed_reason)
        for e in store.entrants()
        if not e.retired
    }
    places = standings.finals.places if standings.finals else 0
    then = (field_then, standings.matches + standings.void, standings.void, places)
    now = (field_now, store.count(State.PLAYED), len(store.voided()), store.settings.finals or 0)
    return standings, then == now


def stored_standings(store: Store) -> tuple[Standings | None, bool]:
    """Like `saved_standings`, but not one with old names, or a rank for a bot with no matches."""
    standings, is_current = saved_standings(store)
    shown = {entrant.id: entrant.shown for entrant in store.entrants()}
    if standings and any(not b.matches for b in standings.rated):
        return None, False
    if standings and any(shown[bot.id] != bot.name for bot in standings.bots):
        return None, False
    return standings, is_current


def current_standings(store: Store) -> Standings:
    standings, is_current = stored_standings(store)
    return standings if standings and is_current else fresh_standings(store)

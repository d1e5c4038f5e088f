"""The table as data: each bot's rating, its uncertainty, and the bot's record."""

from dataclasses import dataclass, field
from enum import StrEnum
from statistics import NormalDist

from nanaref.results.model import State
from nanaref.results.record import Host
from nanaref.results.store import Store

NEWEST_METHOD = 3
"""A tournament keeps the method that it began with, so that its published tables verify."""
LAYOUT_VERSION = 3
"""Raise this when `Standings` or `Standing` gains a field, so that saved tables are made again."""
RATING_TOLERANCE = 1e-3
"""Ratings that differ by less than this count as equal."""
_Z95 = NormalDist().inv_cdf(0.975)


@dataclass
class Standing:
    """One bot's row of the table."""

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
    """Like `met`, but only the matches in which this bot finished ahead."""
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    mu: float | None = None
    sigma: float | None = None
    role: str = ""
    place: int | None = None
    """Like `rank`, but baselines take none."""
    best_place: int | None = None
    worst_place: int | None = None
    met_retired: int = 0
    """Like `met`, for all the opponents that have retired together."""
    ahead_of_retired: int = 0
    behind_retired: int = 0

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


class VersionComparison(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    TOO_CLOSE = "too close to call"


@dataclass
class RetiredVersion:
    """A version that has played and left the table. Its rating is on the table's scale."""

    id: int
    matches: int
    wins: int
    mu: float
    sigma: float
    current_is: VersionComparison | None
    """How its entry's current version compares with it, if that has a rating."""

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return _Z95 * self.sigma


@dataclass
class Finals:
    """The outcome of the finals for the top `places`."""

    places: int
    matches: int
    """How many were played after the round-robin."""
    candidates: list[list[int]]
    """For each place, the ids of the bots that could hold it, in the table's order."""

    @property
    def decided(self) -> int:
        return sum(len(bots) == 1 for bots in self.candidates)


@dataclass
class Standings:
    """The whole table."""

    bots: list[Standing]
    """Best first, then the disqualified, then those with no rank. None is retired."""
    matches: int
    unconfined: int
    """How many matches were played with no sandbox."""
    retired: int
    draw_probability: float
    method: int = 1
    hosts: list[Host] = field(default_factory=list)
    """Each way in which matches were confined and timed."""
    finals: Finals | None = None
    further: int = 0
    """The matches that were played for finals or grades."""
    void: int = 0
    retired_versions: list[RetiredVersion] = field(default_factory=list)
    same_code: list[list[int]] = field(default_factory=list)
    """After finals, the ids of each group of bots that are copies. It is private."""
    is_pinned: bool = False
    """Whether it is the baselines that are centred on 25, and not the field."""
    is_estimate: bool = False
    """Release 0.3 saved approximate tables on a ladder. Such a table is made again."""
    layout: int = 1

    @property
    def clock(self) -> str:
        return "fair" if all(host.fair_clock for host in self.hosts) else "wall"

    @property
    def sandbox(self) -> str:
        """The weakest sandbox that any match used."""
        if self.unconfined:
            return "none"
        used = {host.sandbox for host in self.hosts}
        return "landlock" if "landlock" in used else "bubblewrap"

    @property
    def rated(self) -> list[Standing]:
        return [bot for bot in self.bots if bot.mu is not None]

    def head_to_head(self, row: int, column: int) -> float | None:
        """How often one bot finished ahead of another, a tie counting half. Both are indexes."""
        met = self.bots[row].met[column]
        lead = self.bots[row].ahead[column] - self.bots[column].ahead[row]
        return 0.5 + lead / (2 * met) if met else None


def saved_standings(store: Store) -> Standings | None:
    """The table as it was last saved, if it is fit to show. It may be stale."""
    standings = store.table(Standings)
    if not standings or standings.is_estimate or standings.layout < LAYOUT_VERSION:
        return None
    shown = {entrant.id: entrant.shown for entrant in store.entrants()}
    has_old_names = any(shown[bot.id] != bot.name for bot in standings.bots)
    return None if has_old_names else standings


def is_current(standings: Standings, store: Store) -> bool:
    """Whether `standings` was computed from the store's current field and matches."""
    field_then = {(bot.id, bot.name, bot.role, bot.status, bot.reason) for bot in standings.bots}
    field_now = {
        (e.id, e.shown, e.role, e.status.value, e.listed_reason)
        for e in store.entrants()
        if not e.retired
    }
    places = standings.finals.places if standings.finals else 0
    return (
        field_then == field_now
        and standings.matches + standings.void == store.count(State.PLAYED)
        and standings.void == len(store.voided())
        and places == (store.settings.finals or 0)
    )

"""Making the table from a tally and its fit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nanaref.rating.fit import Fit
from nanaref.rating.reference import MU
from nanaref.rating.separation import (
    RISK,
    Bools,
    RatingGaps,
    bonferroni_above,
    ranges_among,
    risk_for,
)
from nanaref.rating.standings import (
    LAYOUT_VERSION,
    Finals,
    RetiredVersion,
    Standing,
    Standings,
    VersionComparison,
)
from nanaref.rating.tally import Tally
from nanaref.results.model import Entrant, Result, Status

_FIRST_PINNED_METHOD = 3
_SORT_DIGITS = 9  # beyond these, ratings tie and names decide


def compute_standings(
    seats: int,
    entrants: Sequence[Entrant],
    results: Iterable[Result],
    method: int,
    places: int = 0,
    ranks_unplayed: bool = False,
    stops_at_first_check: bool = False,
) -> tuple[Standings, Fit]:
    """The table that these results give. `places` is how many the finals are to decide."""
    tally = Tally(seats)
    tally.add(entrants, results)
    fit = Fit(len(entrants), tally.lineups, tally.ranks, method, stops_at_first_check)
    return StandingsBuilder(entrants, tally, fit, method, places, ranks_unplayed).standings(), fit


@dataclass
class StandingsBuilder:
    """Builds `Standings`. A row is an entrant's index in `entrants`, the tally and the fit."""

    entrants: Sequence[Entrant]
    tally: Tally
    fit: Fit
    method: int
    places: int = 0
    ranks_unplayed: bool = False
    """Whether to rank a bot with no matches, as the audits of format 1 do."""

    def standings(self) -> Standings:
        self.fit.check_updates()
        tally = self.tally
        current = [row for row, entrant in enumerate(self.entrants) if not entrant.retired]
        bots = {row: self._standing(row) for row in current}
        current.sort(key=lambda row: (*_table_order(bots[row]), self.entrants[row].name))
        bots = {row: bots[row] for row in current}
        self._count_opponents(bots)
        finals = self._rank(bots)
        versions = self._retired_versions(bots)
        return Standings(
            bots=list(bots.values()),
            matches=tally.matches,
            unconfined=sum(n for host, n in tally.hosts.items() if host.sandbox == "none"),
            retired=len(versions),
            draw_probability=self.fit.draw_probability,
            method=self.method,
            hosts=sorted(tally.hosts),
            finals=finals,
            further=tally.further,
            retired_versions=versions,
            same_code=self._same_code() if finals else [],
            is_pinned=bool(self._baselines),
            layout=LAYOUT_VERSION,
        )

    @cached_property
    def _matches(self) -> list[int]:
        matches: list[int] = self.tally.seat_matches.sum(axis=1).tolist()
        return matches

    @cached_property
    def _field(self) -> list[int]:
        """The bots in good standing. After method 1, only those that have played."""
        return [
            row
            for row, entrant in enumerate(self.entrants)
            if not entrant.retired
            and entrant.status is Status.OK
            and (self._matches[row] or self.method == 1)
        ]

    @cached_property
    def _baselines(self) -> list[int]:
        """The rows of the baselines, whose mean rating pins the scale."""
        if self.method < _FIRST_PINNED_METHOD:
            return []
        return [row for row in self._field if self.entrants[row].role]

    @cached_property
    def _mu(self) -> list[float]:
        centre = self._baselines or self._field
        shift = MU - self.fit.mu[centre].mean() if centre else 0.0
        mu: list[float] = (self.fit.mu + shift).tolist()
        return mu

    def _standing(self, row: int) -> Standing:
        entrant, tally = self.entrants[row], self.tally
        bot = Standing(
            id=entrant.id,
            name=entrant.shown,
            status=entrant.status,
            reason=entrant.listed_reason,
            role=entrant.role,
            seat_matches=tally.seat_matches[row].tolist(),
            seat_wins=tally.seat_wins[row].tolist(),
            places=tally.places[row].tolist(),
            score=int(tally.score[row]),
            fault_kinds=dict(tally.fault_kinds.get(row, {})),
            decisions=int(tally.decisions[row]),
            seconds=int(tally.micros[row]) / 1e6,
            slowest=int(tally.slowest_micros[row]) / 1e6,
        )
        if entrant.status is not Status.DID_NOT_START and (bot.matches or self.ranks_unplayed):
            bot.mu, bot.sigma = self._mu[row], float(self.fit.sigma[row])
        return bot

    def _count_opponents(self, bots: dict[int, Standing]) -> None:
        met, ahead = self.tally.met, self.tally.ahead
        current = list(bots)
        is_retired = np.array([entrant.retired for entrant in self.entrants], bool)
        for row, bot in bots.items():
            bot.met = met[row, current].tolist()
            bot.ahead = ahead[row, current].tolist()
            bot.met_retired = int(met[row, is_retired].sum())
            bot.ahead_of_retired = int(ahead[row, is_retired].sum())
            bot.behind_retired = int(ahead[is_retired, row].sum())

    def _rank(self, bots: dict[int, Standing]) -> Finals | None:
        """Give each bot its rank and place with their ranges, and return the finals' outcome."""
        rated = [bot for bot in bots.values() if bot.mu is not None]
        for rank, bot in enumerate(rated, 1):
            bot.rank = bot.best_rank = bot.worst_rank = rank
        for place, bot in enumerate([bot for bot in rated if not bot.role], 1):
            bot.place = bot.best_place = bot.worst_place = place

        rows = [row for row, bot in bots.items() if bot.rank and bot.status == Status.OK]
        contenders = [bots[row] for row in rows]
        above = self._clearly_above(rows)
        for at, (best, worst) in ranges_among(above, range(len(rows))).items():
            rank = at + 1
            contenders[at].best_rank, contenders[at].worst_rank = min(best, rank), max(worst, rank)
        ranges = ranges_among(above, [at for at, bot in enumerate(contenders) if not bot.role])
        for place, (at, (best, worst)) in enumerate(ranges.items(), 1):
            contenders[at].best_place = min(best, place)
            contenders[at].worst_place = max(worst, place)

        if not self.places:
            return None
        candidates = [
            [contenders[at].id for at, (best, worst) in ranges.items() if best <= place <= worst]
            for place in range(1, min(self.places, len(ranges)) + 1)
        ]
        return Finals(self.places, self.tally.further, candidates)

    def _same_code(self) -> list[list[int]]:
        groups, firsts = defaultdict(list), first_with_same_code(self.entrants)
        for row in self._field:
            groups[firsts[row]].append(self.entrants[row].id)
        return [group for group in groups.values() if len(group) > 1]

    def _clearly_above(self, rows: list[int]) -> Bools:
        """Matches that were chosen for being close need a stricter test than the round-robin's."""
        if not (self.places or self.tally.further):
            return bonferroni_above(self.fit.mu[rows], self.fit.sigma[rows])
        players = first_with_same_code(self.entrants)
        if len(set(players)) == len(players):
            gaps = RatingGaps.from_fit(self.fit, rows)
        else:
            gaps = RatingGaps.of(players, self.tally.lineups, self.tally.ranks, self.method).among(
                rows
            )
        return gaps.clearly_above(risk_for(self.places))

    def _retired_versions(self, bots: dict[int, Standing]) -> list[RetiredVersion]:
        entrants = self.entrants
        rows = [
            row for row, entrant in enumerate(entrants) if entrant.retired and self._matches[row]
        ]
        current_of = {entrants[row].entry: row for row, bot in bots.items() if bot.mu is not None}
        successors = {
            row: current_of[entrants[row].entry]
            for row in rows
            if entrants[row].entry in current_of
        }
        comparisons = self._compare(successors)
        return [
            RetiredVersion(
                id=entrants[row].id,
                matches=self._matches[row],
                wins=int(self.tally.seat_wins[row].sum()),
                mu=self._mu[row],
                sigma=float(self.fit.sigma[row]),
                current_is=comparisons.get(row),
            )
            for row in rows
        ]

    def _compare(self, successors: dict[int, int]) -> dict[int, VersionComparison]:
        """For each old version, how its successor compares. The test may be repeated at will."""
        if not successors:
            return {}
        gaps = RatingGaps.between(self.fit, list(successors.values()), list(successors))
        better, worse = gaps.clearly_above(RISK), gaps.reversed().clearly_above(RISK)
        comparisons = {}
        for at, (old, new) in enumerate(successors.items()):
            code = self.entrants[old].code_hash
            has_same_code = code and code == self.entrants[new].code_hash
            if has_same_code or not (better[at] or worse[at]):
                comparisons[old] = VersionComparison.TOO_CLOSE
            else:
                comparisons[old] = (
                    VersionComparison.BETTER if better[at] else VersionComparison.WORSE
                )
        return comparisons


def first_with_same_code(entrants: Sequence[Entrant]) -> list[int]:
    """For each entrant, the index of the first in good standing that has the same code."""
    first: dict[str, int] = {}
    return [
        first.setdefault(e.code_hash, at) if e.code_hash and e.status is Status.OK else at
        for at, e in enumerate(entrants)
    ]


def _table_order(bot: Standing) -> tuple[bool, int, float]:
    """The rated before the unrated, then by status, then the best first."""
    status = list(Status).index(Status(bot.status))
    return bot.mu is None, status, -round(bot.mu or 0, _SORT_DIGITS)

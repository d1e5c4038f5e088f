"""The matches that a bot's page points to, and those that its habits are counted from."""

import heapq
from collections import Counter, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nanaref.report.habits import count_habits, habit_rates
from nanaref.results.model import Result
from nanaref.results.new_results import NewResults
from nanaref.results.store import Store

_MAX_LINKED = 3
_LARGE_FIELD, _HUGE_FIELD = 12, 100
_MAX_COUNTED, _MIN_COUNTED, _TOTAL_SEATS_COUNTED = 40, 8, 2400


class PlayedSeat(NamedTuple):
    match: int
    seat: int


class Loss(NamedTuple):
    """A lost match. A wider margin compares as greater, and on a tie so does the earlier match."""

    margin: int
    negated_match: int
    seat: int
    score: int

    @property
    def match(self) -> int:
        return -self.negated_match


@dataclass(frozen=True)
class Highlights:
    """A selection from the matches that one bot played without a fault."""

    latest: list[PlayedSeat]
    first_wins: list[PlayedSeat]
    worst_losses: list[Loss]


def good_matches(results: Iterable[Result], leaders: Sequence[int]) -> list[Result]:
    """Clean, close matches among the leaders. If it can be, each of the first few wins one."""
    best_won_by: dict[int, tuple[tuple[int, int, int], Result]] = {}
    for result in results:
        if result.faults or len(result.winners) != 1:
            continue
        if (winner := result.lineup[result.winners[0]]) in leaders:
            first, second, *_ = sorted(result.scores, reverse=True)
            merit = sum(bot in leaders for bot in result.lineup), second - first, result.id
            if winner not in best_won_by or merit > best_won_by[winner][0]:
                best_won_by[winner] = merit, result
    chosen = [best_won_by[bot][1] for bot in leaders if bot in best_won_by][:_MAX_LINKED]
    return sorted(chosen, key=lambda result: result.id)  # so that the order names no winner


@dataclass
class _Candidates:
    """One bot's latest matches, first wins and worst losses so far."""

    latest: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=_MAX_COUNTED))
    wins: list[PlayedSeat] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    """A heap, with the narrowest loss first."""

    def consider(self, result: Result, seat: int) -> None:
        self.latest.append((result.id, seat))
        if seat in result.winners:
            if len(self.wins) < _MAX_LINKED:
                self.wins.append(PlayedSeat(result.id, seat))
            return
        score = result.scores[seat]
        margin = max(result.scores) - score
        if len(self.losses) < _MAX_LINKED:
            heapq.heappush(self.losses, Loss(margin, -result.id, seat, score))
        elif margin > self.losses[0].margin:
            heapq.heapreplace(self.losses, Loss(margin, -result.id, seat, score))

    def select(self, field_size: int) -> Highlights:
        """Select the highlights. A larger field gets fewer each, so its site is quick to write."""
        linked = _MAX_LINKED
        if field_size > _LARGE_FIELD:
            linked = 1 if field_size > _HUGE_FIELD else 2
        counted = max(_MIN_COUNTED, _TOTAL_SEATS_COUNTED // field_size)
        latest = [PlayedSeat(*each) for each in self.latest][-counted:]
        return Highlights(latest, self.wins[:linked], heapq.nlargest(linked, self.losses))


class HighlightsCache:
    """Highlights and habits, updated incrementally so that each match is read only once.

    It picks the first wins and the worst losses, since one match then often serves several bots.
    """

    def __init__(self) -> None:
        self._habits: dict[int, list[Counter[str]]] = {}
        self._candidates: dict[int, _Candidates] = {}
        self._newest_bot = 0
        self._new_results: NewResults | None = None

    def catch_up(self, store: Store, bots: Collection[int]) -> dict[int, Highlights]:
        """Read the new matches and return these bots' highlights. Always pass the same store."""
        has_returned = any(bot <= self._newest_bot and bot not in self._candidates for bot in bots)
        if has_returned or not self._new_results:  # a bot's candidates are dropped when it retires
            self._candidates = {}
            self._new_results = NewResults(store)
        self._newest_bot = max([self._newest_bot, *bots])
        self._candidates = {bot: self._candidates.get(bot) or _Candidates() for bot in bots}
        for result in self._new_results.read():
            for seat, bot in enumerate(result.lineup):
                if bot in self._candidates and seat not in result.faults:
                    self._candidates[bot].consider(result, seat)
        highlights = {bot: own.select(len(bots)) for bot, own in self._candidates.items()}
        in_use = {each.match for own in highlights.values() for each in own.latest}
        self._habits = {match: self._habits[match] for match in in_use if match in self._habits}
        return highlights

    def habits(self, store: Store, seats: Iterable[PlayedSeat]) -> dict[str, float | None]:
        """The rate of each habit over these seats."""
        seats = list(seats)
        counted = self._habits  # another thread may catch up meanwhile
        if uncounted := {match for match, _ in seats if match not in counted}:
            counted |= {record.id: count_habits(record) for record in store.records(uncounted)}
        return habit_rates(counted[match][seat] for match, seat in seats)

"""The matches that a bot's page points to, and those that its habits are counted from."""

import heapq
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from nanaref.results.model import Result

_LARGE_FIELD = 12
_MOST_COUNTED, _FEWEST_COUNTED, _SEATS_COUNTED_IN_ALL = 40, 8, 2400


@dataclass
class Highlights:
    latest: deque[tuple[int, int]]
    """Matches that it played through, each with its seat."""
    wins: list[tuple[int, int]] = field(default_factory=list)
    losses: list[tuple[int, int, int, int]] = field(default_factory=list)
    """A heap of the margin, the match's id negated, its seat and its score."""

    @property
    def worst_losses(self) -> list[tuple[int, int, str]]:
        """Each match, its seat and the score."""
        worst = sorted(self.losses, reverse=True)
        return [(-match, seat, f"{own} to {own + margin}") for margin, match, seat, own in worst]


def choose_highlights(results: Iterable[Result], bots: list[int]) -> dict[int, Highlights]:
    """The first wins and the worst losses, since one match then often serves several bots."""
    each = 1 if len(bots) > 100 else 2 if len(bots) > _LARGE_FIELD else 3
    counted = min(_MOST_COUNTED, max(_FEWEST_COUNTED, _SEATS_COUNTED_IN_ALL // max(1, len(bots))))
    chosen = {bot: Highlights(deque(maxlen=counted)) for bot in bots}
    for result in results:
        for seat, bot in enumerate(result.lineup):
            if seat in result.faults or not (own := chosen.get(bot)):
                continue
            own.latest.append((result.id, seat))
            if seat not in result.winners:
                loss = (
                    max(result.scores) - result.scores[seat],
                    -result.id,
                    seat,
                    result.scores[seat],
                )
                (heapq.heappush if len(own.losses) < each else heapq.heappushpop)(own.losses, loss)
            elif len(own.wins) < each:
                own.wins.append((result.id, seat))
    return chosen

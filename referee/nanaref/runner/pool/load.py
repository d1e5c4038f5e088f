"""How many matches a worker should have in flight.

More matches make larger batches, which are quicker. But a kill loses the work that has gone into
them, which is about half of the time that they take in all.
"""

from collections import Counter
from collections.abc import Iterable

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import MOST_IN_FLIGHT
from nanaref.runner.match.batch_size import RecentMean
from nanaref.runner.news import Activity
from nanaref.runner.spec import MatchSpec

# The more bots share the matches, the more of those it takes to fill their batches.
_SECONDS_FOR_EACH_BOT, _FEWEST_SECONDS, _MOST_SECONDS = 1.0, 7.0, 10.0
_SECONDS_AT_FIRST = 7.0  # the first matches all near their end together, so a kill loses more
_SECONDS_PER_CALL, _SMALL_BATCH = 0.001, 50
_GROWTH = 4
_USUAL_DECISIONS_PER_SEAT = 55


class Speed:
    """What is known of how long one bot takes."""

    def __init__(self) -> None:
        self._per_decision = RecentMean(memory=200)
        self._per_match = RecentMean(memory=20)

    def note_activity(self, activity: Activity) -> None:
        # Batches of a few mostly measure the wire, whose share falls as more matches are begun.
        wire = _SECONDS_PER_CALL * max(0, activity.calls - activity.decisions / _SMALL_BATCH)
        self._per_decision.add(
            max(activity.seconds - wire, activity.seconds / 8), activity.decisions
        )

    def note_match(self, decisions: int) -> None:
        self._per_match.add(decisions, 1)

    @property
    def is_known(self) -> bool:
        return self._per_decision.items > 0

    @property
    def seconds_per_match(self) -> float:
        decisions = self._per_match.value if self._per_match.items else _USUAL_DECISIONS_PER_SEAT
        return decisions * self._per_decision.value


class Load:
    """The matches that one worker has in flight."""

    def __init__(self) -> None:
        self.specs: dict[int, MatchSpec] = {}
        self.seats: Counter[Snapshot] = Counter()
        self.finished = self.most_so_far = 0
        self.seconds_played = 0.0
        self.starting: set[Snapshot] = set()

    def add(self, spec: MatchSpec) -> None:
        self.specs[spec.id] = spec
        self.seats.update(spec.bots)
        self.most_so_far = max(self.most_so_far, len(self.specs))

    def remove(self, match_id: int) -> MatchSpec:
        spec = self.specs.pop(match_id)
        for bot in spec.bots:
            self.seats[bot] -= 1
            if not self.seats[bot]:
                del self.seats[bot]
        return spec

    def waits_for_a_start(self, spec: MatchSpec) -> bool:
        return bool(self.starting) and not self.starting.isdisjoint(spec.bots)

    def bots_with(self, more: Iterable[Snapshot]) -> int:
        return len(self.seats) + sum(bot not in self.seats for bot in more)

    @property
    def most_matches(self) -> int:
        """It grows by steps, since small batches say little about what large ones take."""
        return min(MOST_IN_FLIGHT, _GROWTH * max(self.most_so_far, 8))

    @property
    def seconds_allowed(self) -> float:
        """How long all its matches together may be expected to take."""
        useful = max(_FEWEST_SECONDS, _SECONDS_FOR_EACH_BOT * len(self.seats))
        return min(useful, _MOST_SECONDS, _SECONDS_AT_FIRST + self.seconds_played / 2)

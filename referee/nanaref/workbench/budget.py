"""How `tune` divides its budget, of seconds or of matches, among generations of candidates."""

from dataclasses import dataclass

SHARE_FOR_SEARCH = 0.8  # the rest confirms the result
MIN_DEALS = 48  # for a candidate: with fewer, its score is nearly all luck
_MIN_GENERATIONS, _MAX_GENERATIONS = 3, 24
_USUAL_DEALS = 200
_PLAY_PER_START = 8  # a candidate plays for this many times as long as it takes to start
_ROOM = 0.9  # a generation that overruns the budget is lost


@dataclass(frozen=True)
class Costs:
    """What the search spends, in the unit of the budget, with all cores at work."""

    candidates: int
    """In a generation."""
    match: float = 1.0
    start: float = 0.0
    """Of one candidate's process."""

    def generation(self, deals: float) -> float:
        return self.candidates * (self.start + deals * self.match)

    @property
    def least_search(self) -> float:
        """What the shortest search that is worth making costs."""
        return _MIN_GENERATIONS * self.generation(MIN_DEALS / _ROOM)


def deals_for_next(costs: Costs, whole: float, left: float) -> int:
    """How many deals each candidate of the next generation plays. With 0 the search is over.

    `whole` is what the search had at its start, and `left` what it has now.
    """
    wanted = costs.generation(max(_USUAL_DEALS, _PLAY_PER_START * costs.start / costs.match))
    usual = min(max(wanted, whole / _MAX_GENERATIONS), whole / _MIN_GENERATIONS)
    if left < usual / 3:
        return 0
    share = left / max(1, round(left / usual))
    deals = round(_ROOM * (share / costs.candidates - costs.start) / costs.match)
    return deals if deals >= MIN_DEALS else 0

"""How `tune` divides its budget, of seconds or of matches, among generations of candidates."""

from dataclasses import dataclass

SEARCH_SHARE = 0.8  # the rest confirms the result
MIN_DEALS = 48  # for a candidate: with fewer, its score is nearly all luck
_MIN_GENERATIONS, _MAX_GENERATIONS = 3, 24
_TARGET_DEALS = 200
_PLAY_TO_STARTUP_RATIO = 8  # a candidate's playing time, over its start-up time
_SAFETY_FACTOR = 0.9  # a generation that overruns the budget is lost


@dataclass(frozen=True)
class SearchCosts:
    """What the search spends, in the unit of the budget, with all cores at work."""

    candidates: int
    """How many there are in a generation."""
    match: float = 1.0
    start: float = 0.0
    """The cost of starting one candidate's process."""

    def generation(self, deals: float) -> float:
        """The cost of a generation in which each candidate plays `deals` deals."""
        return self.candidates * (self.start + deals * self.match)

    @property
    def min_search_cost(self) -> float:
        """The cost of the shortest search that is worth making."""
        return _MIN_GENERATIONS * self.generation(MIN_DEALS / _SAFETY_FACTOR)


def deals_for_next_generation(costs: SearchCosts, total: float, remaining: float) -> int:
    """How many deals each candidate of the next generation plays. With 0 the search is over.

    `total` is the search's budget at its start, and `remaining` is the part not yet spent.
    """
    ideal_cost = costs.generation(
        max(_TARGET_DEALS, _PLAY_TO_STARTUP_RATIO * costs.start / costs.match)
    )
    target_cost = min(max(ideal_cost, total / _MAX_GENERATIONS), total / _MIN_GENERATIONS)
    if remaining < target_cost / 3:
        return 0
    allowance = remaining / max(1, round(remaining / target_cost))
    deals = round(_SAFETY_FACTOR * (allowance / costs.candidates - costs.start) / costs.match)
    return deals if deals >= MIN_DEALS else 0

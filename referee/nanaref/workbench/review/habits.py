"""The kinds of mistake, and what each costs a bot in a match."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from nanaref.workbench.review.judging import Estimate, Finding
from nanaref_sdk.rules import DISCARD, PASS, Choice, Play, View, hand_after, runs

ADVICE = {
    "splitting runs": "Do not play part of a run. The rest of it costs another turn.",
    "passing when it could play": "Play when that leaves fewer runs in the hand.",
    "playing when it should pass": "Pass rather than play three or more cards, unless that joins "
    "two runs, picks up useful cards, or the hand is nearly empty.",
    "missing a join": "Play the run that lies between two of one value, so that they join.",
    "spending strong cards": "Play the weaker run, and keep the strong one to win a later trick.",
    "playing too weakly": "Play the stronger run if nobody is likely to beat it.",
    "keeping": "Discard cards that join nothing. Each new run costs a turn.",
    "discarding": "Keep cards that make a run longer, or that are strong enough to win a trick.",
    "where it puts what it keeps": "Put cards beside their equals, and never inside another run.",
    "which of equal cards it plays": "Of equal plays, take the one that leaves the tidier hand.",
}


@dataclass(frozen=True)
class Habit:
    """A kind of mistake that the bot makes, with its estimated cost."""

    name: str
    cost: float
    """Per match. It counts only the mistakes that were noticed, so the true cost is higher."""
    interval: list[float]
    advice: str


def classify_mistake(view: View, made: Choice, better: Choice) -> str:
    """Classify the mistake of choosing `made` over `better`. Returns a key of `ADVICE`."""
    if view.offered:
        if made is DISCARD:
            return "discarding"
        return "keeping" if better is DISCARD else "where it puts what it keeps"
    if not isinstance(made, Play):
        return "passing when it could play"
    whole_runs = runs(view.hand)
    if made not in whole_runs and (better is PASS or better in whole_runs):
        return "splitting runs"
    if not isinstance(better, Play):
        return "playing when it should pass"
    if _joins_runs(view, better) and not _joins_runs(view, made):
        return "missing a join"
    if better.cards == made.cards:
        return "which of equal cards it plays"
    return "spending strong cards" if better.cards < made.cards else "playing too weakly"


def _joins_runs(view: View, play: Play) -> bool:
    return len(runs(hand_after(view.hand, play))) < len(runs(view.hand)) - 1


def costly_habits(
    suspects: Sequence[Finding], seats_played: Sequence[tuple[int, int]]
) -> list[Habit]:
    """The habits that clearly cost something, costliest first.

    `seats_played` has a match's id and a seat for each time that the bot sat in a match.
    """
    by_name: dict[str, list[Finding]] = defaultdict(list)
    for finding in suspects:
        decision = finding.decision
        by_name[classify_mistake(decision.view, decision.made, finding.better)].append(finding)
    habits = []
    for name, findings in by_name.items():
        cost = _cost_per_match(findings, seats_played)
        if cost.interval[0] > 0:
            habits.append(Habit(name, cost.mean, cost.interval, ADVICE[name]))
    return sorted(habits, key=lambda habit: -habit.cost)


def _cost_per_match(findings: list[Finding], seats_played: Sequence[tuple[int, int]]) -> Estimate:
    """The mean cost per match, with the larger of two variances: of matches and of playouts.

    With few matches, the playouts can be the greater source of error.
    """
    costs = dict.fromkeys(seats_played, 0.0)
    for decision, _, cost in findings:
        costs[decision.record.id, decision.game.turn] += cost.mean
    matches = len(costs)
    playout_variance = math.fsum(finding.cost.variance for finding in findings) / matches**2
    match_variance = 0.0
    if matches > 1:
        match_variance = (
            statistics.variance(costs.values()) / matches * _student_t_factor(matches - 1) ** 2
        )
    return Estimate(statistics.fmean(costs.values()), max(playout_variance, match_variance))


def _student_t_factor(degrees_of_freedom: int) -> float:
    """About how much wider Student's 95% interval is than the normal one."""
    return 1 + 1.21 / degrees_of_freedom + 1.44 / degrees_of_freedom**2

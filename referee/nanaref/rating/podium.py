"""Who takes the places of the finals. A place that the test has not decided goes by rating."""

from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

from nanaref.rating.standings import Standing, Standings
from nanaref.results.model import Status

_QUANTILES = NormalDist().quantiles(100)
_NEGLIGIBLE = 1e-6


class Place(NamedTuple):
    number: int
    bot: Standing
    is_decided: bool
    chance: float
    """That this is the place that the bot's true strength earns."""


def podium(standings: Standings) -> list[Place]:
    """First place first. It is empty if there were no finals."""
    candidates = standings.finals.candidates if standings.finals else []
    field = [bot for bot in standings.bots if bot.place and bot.status == Status.OK]
    strengths = _strengths(field, standings.same_code) if candidates else {}
    return [
        Place(number, bot, could_hold_it == [bot.id], _chance_of_place(number, bot.id, strengths))
        for number, (bot, could_hold_it) in enumerate(zip(field, candidates, strict=False), 1)
    ]


def _strengths(field: Sequence[Standing], same_code: list[list[int]]) -> dict[int, NormalDist]:
    """What is known of each bot's true rating. Copies pool theirs, and so get equal odds."""
    strengths = {bot.id: NormalDist(bot.mu or 0, bot.sigma or 0) for bot in field}
    for group in same_code:
        if copies := [strengths[id_] for id_ in group if id_ in strengths]:
            pooled = sum(copies[1:], copies[0]) / len(copies)
            strengths |= dict.fromkeys(strengths.keys() & group, pooled)
    return strengths


def _chance_of_place(place: int, bot: int, strengths: dict[int, NormalDist]) -> float:
    """The ratings' errors count as independent."""
    own = strengths[bot]
    rivals = [strength for id_, strength in strengths.items() if id_ != bot]
    return fmean(
        _chance_of_exactly(place - 1, [1 - rival.cdf(own.mean + z * own.stdev) for rival in rivals])
        for z in _QUANTILES
    )


def _chance_of_exactly(number: int, chances: Sequence[float]) -> float:
    """The chance that just so many of these independent events happen."""
    by_count = [1.0] + [0.0] * number
    for chance in chances:
        if chance > _NEGLIGIBLE:
            by_count = [
                same * (1 - chance) + one_fewer * chance
                for same, one_fewer in zip(by_count, [0.0, *by_count], strict=False)
            ]
    return by_count[number]

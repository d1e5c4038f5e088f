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
    return [
        Place(number, bot, could_hold_it == [bot.id], _chance_of_place(number, bot, field))
        for number, (bot, could_hold_it) in enumerate(zip(field, candidates, strict=False), 1)
    ]


def _chance_of_place(place: int, bot: Standing, field: Sequence[Standing]) -> float:
    """The ratings' errors count as independent."""
    own = _strength(bot)
    rivals = [_strength(rival) for rival in field if rival is not bot]
    return fmean(
        _chance_of_exactly(place - 1, [1 - rival.cdf(own.mean + z * own.stdev) for rival in rivals])
        for z in _QUANTILES
    )


def _strength(bot: Standing) -> NormalDist:
    assert bot.mu is not None and bot.sigma
    return NormalDist(bot.mu, bot.sigma)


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

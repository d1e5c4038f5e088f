"""Checking that a published table is what its matches give."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from nanaref.rating.standings import RATING_TOLERANCE, Finals, Standing, Standings
from nanaref.rating.table import compute_standings
from nanaref.results.model import Entrant, Result

_EXACT_FIELDS = ("name", "status", "rank", "best_rank", "worst_rank", "matches", "wins", "faults")
_STORE_ONLY_FIELDS = ("seat_matches", "seat_wins", "places", "fault_kinds", "met", "ahead")
_APPROXIMATE_FIELDS = ("mu", "sigma", "interval_low", "interval_high", "win_rate", "mean_score")
_PACKAGE_TOLERANCE = 0.02


def claims_of(standings: Standings) -> list[dict[str, Any]]:
    return list(map(_claim, standings.bots))


def false_claims(
    claims: Sequence[dict[str, Any]] | None,
    seats: int,
    entrants: Sequence[Entrant],
    results: Sequence[Result],
    method: int,
    finals: Finals | None = None,
) -> Iterator[str]:
    """Yield each way in which the claimed table and finals differ from what the results give."""
    # Format 1 ranked a bot that had no matches, and its audits must still verify.
    ranks_unplayed = method == 1 and any(
        claim.get("rank") and not claim.get("matches") for claim in claims or ()
    )
    places = finals.places if finals else 0
    rate = partial(compute_standings, seats, entrants, results, method, places, ranks_unplayed)
    standings, fit = rate()
    if fit.went_past_first_check and any(_differences(claims, finals, standings)):
        standings, fit = rate(stops_at_first_check=True)
    yield from _differences(claims, finals, standings)
    if results and fit.disagreement_with_package() > _PACKAGE_TOLERANCE:
        yield "The trueskill package does not agree with the ratings."


def _differences(
    claims: Sequence[dict[str, Any]] | None, finals: Finals | None, standings: Standings
) -> Iterator[str]:
    if standings.finals != finals:
        yield "The outcome of the finals is not what the matches give."
    if claims is not None and len(claims) != len(standings.bots):
        yield "The ranking does not list the bots of the field."
    for bot, claimed in zip(standings.bots, claims or (), strict=False):
        if not _agrees(_claim(bot), claimed):
            yield f"The ranking of {bot.name} is not what the matches give."


def _claim(bot: Standing) -> dict[str, Any]:
    return {
        name: getattr(bot, name)
        for name in _EXACT_FIELDS + _STORE_ONLY_FIELDS + _APPROXIMATE_FIELDS
    }


def _agrees(found: dict[str, Any], claimed: dict[str, Any]) -> bool:
    def is_close(ours: float | None, theirs: object) -> bool:
        if ours is None or not isinstance(theirs, int | float):
            return ours is theirs
        return abs(ours - theirs) < RATING_TOLERANCE

    exact = [*_EXACT_FIELDS, *(name for name in _STORE_ONLY_FIELDS if name in claimed)]
    if any(found[name] != claimed.get(name) for name in exact):
        return False
    return all(is_close(found[name], claimed.get(name)) for name in _APPROXIMATE_FIELDS)

"""Verifying a tournament: its matches, and then that they give the ranking it claims."""

from pathlib import Path
from typing import Any

from nanaref.audit.evidence import Audit, audit_of, read_audit
from nanaref.audit.matches import Findings, check_matches
from nanaref.errors import BadInput
from nanaref.rating.standings import Standing, compute_standings, stored_standings
from nanaref.results.store import Store

_EXACT = ("name", "status", "rank", "best_rank", "worst_rank", "matches", "wins", "faults")
_ONLY_IN_A_STORE = ("seat_matches", "seat_wins", "places", "fault_kinds", "met", "ahead")
_NEAR = ("mu", "sigma", "interval_low", "interval_high", "win_rate", "mean_score")
_ROUNDING = 1e-3
_PACKAGE_TOLERANCE = 0.02


def verify_source(source: Path) -> tuple[Audit, Findings]:
    """Verify a results folder or an audit file."""
    if not source.exists():
        raise BadInput(f"There is no results folder or audit file {source}.")
    if source.is_file():
        audit = read_audit(source)
        return audit, _verify(audit)
    with Store.reading(source) as store:
        standings, is_current = stored_standings(store)
        claimed = [_claim(bot) for bot in standings.bots] if standings and is_current else None
        audit = audit_of(store, claimed)
        return audit, _verify(audit)


def _verify(audit: Audit) -> Findings:
    findings = check_matches(audit)
    if findings.problems:
        return findings
    standings, fit = compute_standings(audit.rules.seats, audit.entrants, findings.results)
    if findings.results and fit.disagreement_with_package() > _PACKAGE_TOLERANCE:
        findings.problems.append("The trueskill package does not agree with the ratings.")
    if audit.ranking is not None:
        if len(audit.ranking) != len(standings.bots):
            findings.problems.append("The ranking does not list the bots of the field.")
        findings.problems += [
            f"The ranking of {bot.name} is not what the matches give."
            for bot, claimed in zip(standings.bots, audit.ranking, strict=False)
            if not _agrees(_claim(bot), claimed)
        ]
    return findings


def _claim(bot: Standing) -> dict[str, Any]:
    return {name: getattr(bot, name) for name in _EXACT + _ONLY_IN_A_STORE + _NEAR}


def _agrees(found: dict[str, Any], claimed: dict[str, Any]) -> bool:
    def is_near(ours: float | None, theirs: object) -> bool:
        if ours is None or not isinstance(theirs, int | float):
            return ours is theirs
        return abs(ours - theirs) < _ROUNDING

    exact = (*_EXACT, *claimed.keys() & _ONLY_IN_A_STORE)
    return all(found[name] == claimed.get(name) for name in exact) and all(
        is_near(found[name], claimed.get(name)) for name in _NEAR
    )

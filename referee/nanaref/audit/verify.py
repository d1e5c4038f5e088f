"""Verifying a tournament: its matches, and then that they give the ranking it claims."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanaref.audit.evidence import Audit, audit_of
from nanaref.audit.file import read_audit
from nanaref.audit.matches import Findings, check_matches
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.rating.standings import Standing, compute_standings, stored_standings
from nanaref.results.store import Store
from nanaref.text import count, matches

_EXACT = ("name", "status", "rank", "best_rank", "worst_rank", "matches", "wins", "faults")
_ONLY_IN_A_STORE = ("seat_matches", "seat_wins", "places", "fault_kinds", "met", "ahead")
_NEAR = ("mu", "sigma", "interval_low", "interval_high", "win_rate", "mean_score")
_ROUNDING = 1e-3
_PACKAGE_TOLERANCE = 0.02


class NotVerified(Error):
    """The results are not what they claim to be."""

    def __init__(self, source: Path, problems: list[str]) -> None:
        super().__init__(f"{source} does not verify: {count(len(problems), 'problem')}.")
        self.problems = problems


@dataclass(frozen=True)
class Verification:
    matches: int
    digest: str | None
    """The overall digest, unless a run is unfinished."""
    summary: str
    """What was checked, and what could not be."""


@os_errors_explained()
def verify(source: str | os.PathLike[str], *, digest: str | None = None) -> Verification:
    """Check a results folder or an audit file. Raises `NotVerified` if anything is wrong."""
    audit, findings = _verify_source(Path(source))
    problems = findings.problems
    if digest and not problems and digest.strip().lower() != findings.digest:
        problems.append("These results do not have the digest that --digest gave.")
    if digest and not problems and findings.deals_unchecked:
        problems.append("A secret is missing, though a digest is printed only with every secret.")
    if problems:
        raise NotVerified(Path(source), problems)
    summary = "\n".join(_summary(audit, findings))
    return Verification(len(findings.results), audit.digest, summary)


def _summary(audit: Audit, findings: Findings) -> Iterator[str]:
    last = " and digests" if audit.ranking is None else ", digests and the ranking"
    yield f"Verified {matches(len(findings.results))}: moves, scores{last}."
    for run in audit.runs:
        state = f"secret      {run.revealed_secret}" if run.finished else "unfinished"
        yield f"Run {run.id}\n  commitment  {run.commitment}\n  {state}"
    unconfined = sum(not result.sandboxed for result in findings.results)
    cancelled = "planned but cancelled, by --budget, a lower --matches or a bot leaving"
    for number, remark in (
        (findings.pending, "still to be played"),
        (findings.cancelled, cancelled),
        (findings.deals_unchecked, "whose deals cannot be checked until the secret is revealed"),
        (unconfined, "played unconfined (no sandbox): a bot could have read the deals"),
    ):
        if number:
            yield f"{matches(number)} {remark}."
    if audit.seeded:
        yield "The deals come from --seed, so anyone who knew the seed knew them."
    yield f"Digest  {audit.digest}" if audit.digest else "No overall digest until it finishes."


def _verify_source(source: Path) -> tuple[Audit, Findings]:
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

"""Verifying a tournament: its matches, and then that they give the ranking it claims."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nanaref.audit.damage import check_store, refuse_unstarted
from nanaref.audit.evidence import Audit, audit_of
from nanaref.audit.file import read_audit
from nanaref.audit.matches import Findings, check_matches
from nanaref.audit.table import claims_of, false_claims
from nanaref.errors import BadInput, Error, os_errors_explained, refuse_blank
from nanaref.rating.standings import saved_standings
from nanaref.results.database import Damaged, is_store
from nanaref.results.store import Store
from nanaref.text import count, matches


class NotVerified(Error):
    """The results are not what they claim to be."""

    def __init__(self, source: Path, problems: list[str]) -> None:
        found = count(len(problems), "problem")
        super().__init__(f"{source} does not verify: {found}. It may be damaged or altered.")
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
    refuse_blank("An argument", source)
    refuse_blank("--digest", digest)
    audit, findings = _verify_source(Path(source))
    problems = findings.problems
    if digest and not problems and digest.strip().lower() != findings.digest:
        problems.append("These results do not have the digest that --digest gave.")
    if digest and not problems and (findings.deals_unchecked or findings.pending):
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
    unconfined = sum(result.host.sandbox == "none" for result in findings.results)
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
    if not is_store(source):
        audit = read_audit(source)
        return audit, _verify(audit)
    with Store.copied(source) as store:
        try:
            check_store(store)
        except Damaged as damage:
            problems = []
            with contextlib.suppress(Exception):  # name the matches that it touches, if possible
                problems = _verify_store(store)[1].problems
            raise NotVerified(source, [*problems, str(damage)]) from None
        refuse_unstarted(store)
        return _verify_store(store)


def _verify_store(store: Store) -> tuple[Audit, Findings]:
    standings, is_current = saved_standings(store)
    audit = audit_of(store, claims_of(standings) if standings and is_current else None)
    return audit, _verify(audit)


def _verify(audit: Audit) -> Findings:
    findings = check_matches(audit)
    if not findings.problems:
        field = (audit.rules.seats, audit.entrants)
        findings.problems += false_claims(
            audit.ranking, *field, findings.results, audit.rating_method
        )
    return findings

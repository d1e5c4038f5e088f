"""Verifying a tournament: its matches, and then that they give the ranking it claims."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nanaref.audit.evidence import Audit, audit_of
from nanaref.audit.file import read_audit
from nanaref.audit.matches import Findings, check_matches
from nanaref.audit.table import claims_of, false_claims
from nanaref.errors import BadInput, Error, api_function, refuse_blank
from nanaref.rating.standings import Standings, is_current
from nanaref.results.database import is_store
from nanaref.results.opening import inspect_store, refuse_unstarted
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


@api_function
def verify(source: str | os.PathLike[str], *, digest: str | None = None) -> Verification:
    """Check a results folder or an audit file. Raises `NotVerified` if anything is wrong."""
    refuse_blank("An argument", source)
    refuse_blank("--digest", digest)
    digest = digest and digest.strip().lower()
    audit, findings = _verify_source(Path(source), digest)
    problems = findings.problems
    if digest and not problems:
        problems = _differences_from_published(digest, findings)
    if problems:
        raise NotVerified(Path(source), problems)
    summary = "\n".join(_summary(audit, findings, digest))
    return Verification(len(findings.results), audit.digest, summary)


def _differences_from_published(digest: str, findings: Findings) -> list[str]:
    if digest != findings.digest and digest not in findings.earlier:
        return ["These results do not have the digest that --digest gave."]
    is_unfinished = findings.deals_unchecked or findings.pending
    if digest == findings.digest and is_unfinished:
        return ["A secret is missing, though a digest is printed only with every secret."]
    return []


def _summary(audit: Audit, findings: Findings, published: str | None) -> Iterator[str]:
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
    names = {entrant.id: entrant.shown for entrant in audit.entrants}
    for number, ruling in enumerate(audit.rulings, 1):
        yield f"Ruling {number} {ruling.describe(names)}"
        yield f"  digest before it  {ruling.digest_before}"
    if checkpoint := findings.earlier.get(published or ""):
        rulings = count(len(audit.rulings) - checkpoint.rulings, "ruling")
        yield (
            f"--digest is right, and all that it covered is unchanged. Added since: {rulings} "
            f"and {matches(audit.planned - checkpoint.planned)}."
        )
    if audit.seeded:
        yield "The deals come from --seed, so anyone who knew the seed knew them."
    yield f"Digest  {audit.digest}" if audit.digest else "No overall digest until it finishes."


def _verify_source(source: Path, published: str | None) -> tuple[Audit, Findings]:
    if not source.exists():
        raise BadInput(f"There is no results folder or audit file {source}.")
    if not is_store(source):
        audit = read_audit(source)
        return audit, _verify(audit, published)
    with inspect_store(source) as (store, damage):
        if damage:
            problems = []
            with contextlib.suppress(Exception):  # name the damaged matches, if possible
                problems = _verify_store(store, None)[1].problems
            raise NotVerified(source, [*problems, str(damage)])
        refuse_unstarted(store)
        return _verify_store(store, published)


def _verify_store(store: Store, published: str | None) -> tuple[Audit, Findings]:
    table = store.table(Standings)
    if table and is_current(table, store) and not table.is_estimate:
        audit = audit_of(store, claims_of(table), table.finals)
    else:
        audit = audit_of(store)
    return audit, _verify(audit, published)


def _verify(audit: Audit, published: str | None) -> Findings:
    findings = check_matches(audit, published)
    if not findings.problems:
        void = {match for ruling in audit.rulings for match in ruling.voided}
        counted = [result for result in findings.results if result.id not in void]
        findings.problems += false_claims(
            audit.ranking,
            audit.rules.seats,
            audit.entrants,
            counted,
            audit.rating_method,
            audit.finals,
        )
    return findings

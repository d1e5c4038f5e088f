"""Checking that the matches of an audit agree with the secrets and the rules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from nanaref.audit.evidence import Audit, MatchEvidence
from nanaref.results.digest import OverallDigest
from nanaref.results.model import Checkpoint, Result, State, commitment_to
from nanaref.results.record import MatchRecord, scores_of
from nanaref.results.replay import BrokenRecord, new_game, replay
from nanaref.results.tables import DECODING_ERRORS
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import autopilot


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    """The matches that passed."""
    cancelled: int = 0
    pending: int = 0
    deals_unchecked: int = 0
    digest: str = ""
    earlier: dict[str, Checkpoint] = field(default_factory=dict)
    """The digests from before a ruling that were recomputed and found correct."""


def check_matches(audit: Audit, published: str | None = None) -> Findings:
    """Check every match and digest. If `published` is from before a ruling, recompute it too."""
    findings = Findings()
    for run in audit.runs:
        if run.secret is not None and commitment_to(run.secret) != run.commitment:
            findings.problems.append(f"The secret of run {run.id} does not fit its commitment.")
        if run.secret is None and audit.digest is not None:
            findings.problems.append(f"The secret of run {run.id} is missing, though it finished.")
    overall = OverallDigest(audit)
    wanted = {published, *(ruling.digest_before for ruling in audit.rulings)}
    earlier = {
        checkpoint: OverallDigest(audit.at_checkpoint(checkpoint))
        for checkpoint in audit.checkpoints
        if checkpoint.digest in wanted
    }
    runs = {run.id: run for run in audit.runs}
    names = {entrant.id: entrant.name for entrant in audit.entrants}
    last = 0
    for evidence in audit.matches:
        planned, record, digest = evidence
        findings.problems += _gap_problems(last, planned.id)
        if planned.id <= last:
            findings.problems.append(f"Match {planned.id} is listed twice or out of order.")
            continue
        last = planned.id
        try:
            overall.add(planned, digest)
            for checkpoint, earlier_digest in earlier.items():
                if planned.id <= checkpoint.planned:
                    earlier_digest.add(planned, digest)
            run = runs[planned.run]
            if planned.state is not State.PLAYED:
                if record or (planned.state is State.PENDING and run.finished):
                    raise BrokenRecord("is wrongly marked as unplayed")
                findings.cancelled += planned.state is State.CANCELLED
                findings.pending += planned.state is State.PENDING
                continue
            findings.results.append(_check_match(evidence, audit, names, run.secret))
            findings.deals_unchecked += run.secret is None
        except BrokenRecord as error:
            findings.problems.append(f"Match {planned.id} {error}.")
        except DECODING_ERRORS:
            findings.problems.append(f"Match {planned.id} cannot be read.")
    findings.problems += _gap_problems(last, audit.planned + 1)
    findings.digest = overall.hex()
    findings.earlier = {
        checkpoint.digest: checkpoint
        for checkpoint, recomputed in earlier.items()
        if recomputed.hex() == checkpoint.digest
    }
    if not findings.problems:
        findings.problems += _ruling_problems(audit, findings)
    if not findings.problems and audit.digest not in (None, findings.digest):
        findings.problems.append("The overall digest is not that of these results.")
    return findings


def _ruling_problems(audit: Audit, findings: Findings) -> Iterator[str]:
    played = {result.id for result in findings.results}
    for number, ruling in enumerate(audit.rulings):
        checkpoint = findings.earlier.get(ruling.digest_before)
        if not checkpoint or checkpoint.rulings != number:
            yield f"Ruling {number + 1} does not follow from the digest that it names."
        elif any(match not in played or match > checkpoint.planned for match in ruling.voided):
            yield f"Ruling {number + 1} voids a match that had not been played."


def _gap_problems(last: int, following: int) -> list[str]:
    """Report any match ids that are missing between `last` and `following`."""
    missing = following - last - 1
    if missing > 1:
        return [f"Matches {last + 1} to {following - 1} are missing."]
    return [f"Match {last + 1} is missing."] if missing == 1 else []


def _check_match(
    evidence: MatchEvidence, audit: Audit, names: dict[int, str], secret: bytes | None
) -> Result:
    planned, record, digest = evidence
    if record is None:
        raise BrokenRecord("is missing or has been altered")
    lineup = tuple(map(names.get, planned.lineup))
    expected = (planned.id, audit.rules, audit.move_time, audit.time_bank, lineup)
    if (record.id, record.rules, record.move_time, record.time_bank, record.bots) != expected:
        raise BrokenRecord("is not the match that was planned")
    if secret is not None:
        _check_deal(record, Deal(secret, record.id))
    _check_moves(record)
    if record.digest() != digest:
        raise BrokenRecord("does not fit its digest")
    faults = {fault.seat: fault.kind for fault in record.faults}
    return Result(
        id=record.id,
        lineup=planned.lineup,
        scores=record.scores,
        winners=record.winners,
        faults=faults,
        host=record.host,
        timings=(),
        wave=planned.wave,
    )


def _check_deal(record: MatchRecord, deal: Deal) -> None:
    for number, round_ in enumerate(record.rounds):
        if tuple(round_.deck) != deal.deck(number):
            raise BrokenRecord(f"has a deck in round {number + 1} that the secret does not give")
    if record.seeds != deal.seat_seeds(record.rules.seats):
        raise BrokenRecord("has random seeds that the secret does not give")


def _check_moves(record: MatchRecord) -> None:
    game = new_game(record)
    forfeited_at = {fault.seat: fault.move for fault in record.faults}
    for _, choice in replay(record, game):
        number = len(game.moves) + 1
        if number >= forfeited_at.get(game.turn, math.inf) and choice != autopilot(game):
            raise BrokenRecord(f"has a move {number} that the autopilot would not make")
    if (record.scores, record.winners) != (scores_of(game), game.winners):
        raise BrokenRecord("has a score that its moves do not give")

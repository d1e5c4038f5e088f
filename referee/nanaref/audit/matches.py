"""Checking that the matches of an audit are what the secrets and the rules make them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from nanaref.audit.digest import OverallDigest
from nanaref.audit.evidence import Audit, Entry
from nanaref.results.model import Checkpoint, Result, State, commitment_to
from nanaref.results.record import MatchRecord, scores_of
from nanaref.results.replay import BrokenRecord, new_game, replay
from nanaref.results.store import UNREADABLE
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
    """The digests from before a ruling that were worked out again, and were right."""


def check_matches(audit: Audit, published: str | None = None) -> Findings:
    """`published` is a digest to work out again, if it is one from before a ruling."""
    findings = Findings()
    for run in audit.runs:
        if run.secret is not None and commitment_to(run.secret) != run.commitment:
            findings.problems.append(f"The secret of run {run.id} does not fit its commitment.")
        if run.secret is None and audit.digest is not None:
            findings.problems.append(f"The secret of run {run.id} is missing, though it finished.")
    overall = OverallDigest(audit)
    wanted = {published, *(ruling.digest_before for ruling in audit.rulings)}
    earlier = {t: OverallDigest(audit, t) for t in audit.checkpoints if t.digest in wanted}
    runs = {run.id: run for run in audit.runs}
    names = {entrant.id: entrant.name for entrant in audit.entrants}
    last = 0
    for entry in audit.entries:
        planned, record, digest = entry
        findings.problems += _gap(last, planned.id)
        if planned.id <= last:
            findings.problems.append(f"Match {planned.id} is listed twice or out of order.")
            continue
        last = planned.id
        try:
            for each in (overall, *earlier.values()):
                each.add(planned, digest)
            run = runs[planned.run]
            if planned.state is not State.PLAYED:
                if record or (planned.state is State.PENDING and run.finished):
                    raise BrokenRecord("is wrongly marked as unplayed")
                findings.cancelled += planned.state is State.CANCELLED
                findings.pending += planned.state is State.PENDING
                continue
            findings.results.append(_check_entry(entry, audit, names, run.secret))
            findings.deals_unchecked += run.secret is None
        except BrokenRecord as error:
            findings.problems.append(f"Match {planned.id} {error}.")
        except UNREADABLE:
            findings.problems.append(f"Match {planned.id} cannot be read.")
    findings.problems += _gap(last, audit.planned + 1)
    findings.digest = overall.hex()
    findings.earlier = {
        then.digest: then for then, it in earlier.items() if it.hex() == then.digest
    }
    findings.problems = findings.problems or list(_false_rulings(audit, findings))
    if not findings.problems and audit.digest not in (None, findings.digest):
        findings.problems.append("The overall digest is not that of these results.")
    return findings


def _false_rulings(audit: Audit, findings: Findings) -> Iterator[str]:
    played = {result.id for result in findings.results}
    for number, ruling in enumerate(audit.rulings):
        then = findings.earlier.get(ruling.digest_before)
        if not then or then.rulings != number:
            yield f"Ruling {number + 1} does not follow from the digest that it names."
        elif any(match not in played or match > then.planned for match in ruling.voided):
            yield f"Ruling {number + 1} voids a match that had not been played."


def _gap(last: int, following: int) -> list[str]:
    if following == last + 2:
        return [f"Match {last + 1} is missing."]
    return [f"Matches {last + 1} to {following - 1} are missing."] if following > last + 2 else []


def _check_entry(entry: Entry, audit: Audit, names: dict[int, str], secret: bytes | None) -> Result:
    planned, record, digest = entry
    if record is None:
        raise BrokenRecord("is missing or has been altered")
    expected = (planned.id, audit.rules, audit.move_time, tuple(map(names.get, planned.lineup)))
    if (record.id, record.rules, record.move_time, record.bots) != expected:
        raise BrokenRecord("is not the match that was planned")
    if secret is not None:
        _check_deal(record, Deal(secret, record.id))
    _check_moves(record)
    if record.digest() != digest:
        raise BrokenRecord("does not fit its digest")
    faults = {fault.seat: fault.kind for fault in record.faults}
    outcome = (record.scores, record.winners, faults)
    return Result(record.id, planned.lineup, *outcome, record.host, (), planned.wave)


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
        if number >= forfeited_at.get(game.turn, number + 1) and choice != autopilot(game):
            raise BrokenRecord(f"has a move {number} that the autopilot would not make")
    if (record.scores, record.winners) != (scores_of(game), game.winners):
        raise BrokenRecord("has a score that its moves do not give")

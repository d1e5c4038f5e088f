"""The audit file: a header line, and then a line for each planned match."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TextIO

import msgspec

from nanaref.audit.evidence import Audit, MatchEvidence
from nanaref.errors import BadInput
from nanaref.files import open_text
from nanaref.rating.standings import NEWEST_METHOD, Finals
from nanaref.rating.table import first_with_same_code
from nanaref.results.matchfile import parse_record
from nanaref.results.model import Checkpoint, Entrant, Planned, Ruling, Run, State, Status
from nanaref.results.record import MatchRecord
from nanaref.results.tables import DECODING_ERRORS
from nanaref.text import one_line
from nanaref_sdk.rules import Mode, Rules

_AUDIT_FORMAT = 4
_MAX_LINE_LENGTH = 4 << 20
_SNIFF_LENGTH = 64


class _Bot(msgspec.Struct, omit_defaults=True):
    id: int
    name: str
    files_hash: str
    status: Status
    retired: bool
    role: str = ""
    same_code_as: int = 0


class _Run(msgspec.Struct):
    id: int
    commitment: str
    secret: str | None


class _Header(msgspec.Struct):
    nanaref_audit: int
    seats: int
    mode: Mode
    highest_wins: bool
    move_time: int | float  # the digest tells 1 from 1.0
    seeded: bool
    bots: list[_Bot]
    runs: list[_Run]
    planned: int
    digest: str | None
    ranking: list[dict[str, Any]] | None
    rating_method: Annotated[int, msgspec.Meta(ge=1, le=NEWEST_METHOD)] = 1
    rulings: list[Ruling] = msgspec.field(default_factory=list)
    earlier_digests: list[Checkpoint] = msgspec.field(default_factory=list)
    finals: Finals | None = None
    time_bank: float | msgspec.UnsetType = msgspec.UNSET


class _Plan(msgspec.Struct):
    id: int
    run: int
    lineup: tuple[int, ...]
    state: State
    wave: int = 0


def write_audit(audit: Audit, file: TextIO, has_waves: bool) -> None:
    """Write the file. It holds no code, no log and no secret of an unfinished run."""
    header = _Header(
        nanaref_audit=_oldest_format_for(audit, has_waves),
        seats=audit.rules.seats,
        mode=audit.rules.mode,
        highest_wins=audit.rules.highest_wins,
        move_time=audit.move_time,
        seeded=audit.seeded,
        bots=_bots(audit.entrants, has_waves),
        runs=[_Run(run.id, run.commitment, run.revealed_secret) for run in audit.runs],
        planned=audit.planned,
        digest=audit.digest,
        ranking=audit.ranking,
        rating_method=audit.rating_method,
        rulings=audit.rulings,
        earlier_digests=audit.checkpoints,
        finals=audit.finals,
        time_bank=audit.time_bank or msgspec.UNSET,
    )
    print(json.dumps(msgspec.to_builtins(header)), file=file)
    for planned, record, digest in audit.matches:
        fields = planned._asdict() | {"digest": digest.hex()}
        if not planned.wave:
            del fields["wave"]
        unclosed = json.dumps(fields).removesuffix("}")
        print(f'{unclosed}, "match": {record.to_json() if record else "null"}}}', file=file)


def _oldest_format_for(audit: Audit, has_waves: bool) -> int:
    """The oldest format that can hold this audit.

    A release that cannot verify it must ask to be upgraded, and not call the table false.
    The first three came with the rating method of their number. Rulings and waves came with the
    second, and a time bank with the fourth.
    """
    if audit.time_bank:
        return 4
    return max(audit.rating_method, 2 if audit.rulings or has_waves else 1)


def _bots(entrants: list[Entrant], has_waves: bool) -> list[_Bot]:
    bots = [_Bot(e.id, e.name, e.files_hash, e.status, e.retired, e.role) for e in entrants]
    if has_waves:  # only finals and grades treat copies as one, so only they make that public
        for bot, first in zip(bots, first_with_same_code(entrants), strict=True):
            if bots[first] is not bot:
                bot.same_code_as = bots[first].id
    return bots


def is_audit_file(path: Path) -> bool:
    with open_text(path) as file:
        return "nanaref_audit" in file.read(_SNIFF_LENGTH)


def read_audit(path: Path) -> Audit:
    lines = _lines(path)
    try:
        first = json.loads(next(lines, ""))
        if first["nanaref_audit"] > _AUDIT_FORMAT:
            raise BadInput(f"{path} is from a newer release of nanaref. Upgrade to verify it.")
        header = msgspec.convert(first, _Header)
        return Audit(
            rules=Rules(header.seats, header.mode, header.highest_wins),
            move_time=header.move_time,
            time_bank=header.time_bank or 0.0,
            seeded=header.seeded,
            entrants=[_entrant(bot) for bot in header.bots],
            runs=[_run(run) for run in header.runs],
            rulings=header.rulings,
            planned=header.planned,
            digest=header.digest,
            ranking=header.ranking or [],
            rating_method=header.rating_method,
            matches=_parse_matches(lines),
            checkpoints=header.earlier_digests,
            finals=header.finals,
        )
    except (*DECODING_ERRORS, RecursionError):
        raise BadInput(
            f"{path} is not an audit file. The organiser makes one with: "
            "nanaref export DIR --audit FILE"
        ) from None


def _entrant(bot: _Bot) -> Entrant:
    return Entrant(
        id=bot.id,
        name=one_line(bot.name),
        files_hash=bot.files_hash,
        status=bot.status,
        retired=bot.retired,
        role=bot.role,
        code_hash=str(bot.same_code_as or bot.id),
    )


def _run(run: _Run) -> Run:
    secret = bytes.fromhex(run.secret) if run.secret else None
    return Run(run.id, run.commitment, secret, finished=secret is not None)


def match_in_audit(path: Path, match_id: int) -> MatchRecord:
    for planned, record, digest in read_audit(path).matches:
        if planned.id == match_id and planned.state is State.PLAYED:
            if record is None or record.digest() != digest:
                raise BadInput(f"Match {match_id} in {path} is damaged. Get a fresh copy of it.")
            return record
    raise BadInput(f"There is no played match {match_id} in {path}.")


def _lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        while line := file.readline(_MAX_LINE_LENGTH):
            if line.strip():
                yield line


def _parse_matches(lines: Iterable[str]) -> Iterator[MatchEvidence]:
    for text in lines:
        try:
            line = json.loads(text)
            plan = msgspec.convert(line, _Plan)
        except (*DECODING_ERRORS, RecursionError):
            continue  # it will be reported as a gap in the match ids
        planned = Planned(plan.id, plan.run, plan.lineup, 0, plan.state, plan.wave)
        try:
            record = parse_record(line["match"])
            # The ranks are derived, so a change to them shows only here.
            round_trips = json.loads(record.to_json()) == line["match"]
            yield MatchEvidence(
                planned, record if round_trips else None, bytes.fromhex(line["digest"])
            )
        except DECODING_ERRORS:
            yield MatchEvidence(planned, None, b"")

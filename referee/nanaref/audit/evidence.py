"""The evidence behind a ranking, from a store or from the file that contestants are given."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from nanaref.errors import BadInput
from nanaref.results.matchfile import parse_record
from nanaref.results.model import Entrant, Planned, Run, State, Status
from nanaref.results.record import MatchRecord
from nanaref.results.store import UNREADABLE, Store
from nanaref.text import one_line
from nanaref_sdk.rules import Mode, Rules

_AUDIT_FORMAT = 1
_LONGEST_LINE = 4 << 20


class Entry(NamedTuple):
    planned: Planned
    record: MatchRecord | None
    """None if it was not played, is missing or cannot be read."""
    digest: bytes


@dataclass
class Audit:
    rules: Rules
    move_time: float
    seeded: bool
    entrants: list[Entrant]
    runs: list[Run]
    planned: int
    digest: str | None
    """The overall digest, once every run has finished."""
    ranking: list[dict[str, Any]] | None
    entries: Iterable[Entry]
    """In order of id. It may be good for one pass only."""


class OverallDigest:
    """One hash of the rules, the field, the commitments, the plan and every match's digest."""

    def __init__(self, audit: Audit) -> None:
        field = [(e.id, e.name, e.files_hash, e.status, e.retired) for e in audit.entrants]
        variant = (*dataclasses.astuple(audit.rules), audit.move_time, audit.seeded)
        commitments = [run.commitment for run in audit.runs]
        self._hash = hashlib.sha256(json.dumps([variant, field, commitments]).encode())

    def add(self, planned: Planned, digest: bytes) -> None:
        entry = [planned.id, planned.run, planned.lineup, planned.state, digest.hex()]
        self._hash.update(json.dumps(entry).encode())

    def hex(self) -> str:
        return self._hash.hexdigest()


def audit_of(store: Store, ranking: list[dict[str, Any]] | None = None) -> Audit:
    settings = store.settings
    return Audit(
        settings.rules,
        settings.move_time,
        settings.seed is not None,
        store.entrants(),
        store.runs(),
        store.fact("planned") or 0,
        store.fact("digest"),
        ranking,
        _stored_entries(store),
    )


def overall_digest(store: Store) -> str:
    overall, digests = OverallDigest(audit_of(store)), store.digests()
    for planned in store.plan():
        overall.add(planned, digests.get(planned.id, b""))
    return overall.hex()


def _stored_entries(store: Store) -> Iterator[Entry]:
    stored = store.stored_matches()
    id_, record, digest = 0, None, b""
    for planned in store.plan():
        while id_ < planned.id:
            id_, record, digest = next(stored, (2**63, None, b""))
        yield Entry(planned, record, digest) if id_ == planned.id else Entry(planned, None, b"")


def write_audit(audit: Audit, file: TextIO) -> None:
    """A header line and then a line for each planned match. No code, logs or unrevealed secret."""
    public = ("id", "name", "files_hash", "status", "retired")
    header = {
        "nanaref_audit": _AUDIT_FORMAT,
        **dataclasses.asdict(audit.rules),
        "move_time": audit.move_time,
        "seeded": audit.seeded,
        "bots": [{key: getattr(entrant, key) for key in public} for entrant in audit.entrants],
        "runs": [
            {"id": run.id, "commitment": run.commitment, "secret": run.revealed_secret}
            for run in audit.runs
        ],
        "planned": audit.planned,
        "digest": audit.digest,
        "ranking": audit.ranking,
    }
    print(json.dumps(header), file=file)
    for planned, record, digest in audit.entries:
        line = json.dumps(planned._asdict() | {"digest": digest.hex()})
        print(f'{line[:-1]}, "match": {record.to_json() if record else "null"}}}', file=file)


def is_audit_file(path: Path) -> bool:
    with path.open("rb") as file:
        return b"nanaref_audit" in file.read(64).replace(b"\0", b"")


def read_audit(path: Path) -> Audit:
    lines = _lines(path)
    try:
        header = json.loads(next(lines, ""))
        if header["nanaref_audit"] > _AUDIT_FORMAT:
            raise BadInput(f"{path} is from a newer release of nanaref. Upgrade to verify it.")
        return Audit(
            Rules(header["seats"], Mode(header["mode"]), header["highest_wins"]),
            header["move_time"],
            header["seeded"],
            [
                Entrant(
                    int(b["id"]),
                    one_line(b["name"]),
                    b["files_hash"],
                    Status(b["status"]),
                    b["retired"],
                )
                for b in header["bots"]
            ],
            [
                Run(
                    int(r["id"]),
                    str(r["commitment"]),
                    bytes.fromhex(r["secret"] or "") or None,
                    bool(r["secret"]),
                )
                for r in header["runs"]
            ],
            int(header["planned"]),
            header["digest"] and str(header["digest"]),
            [dict(row) for row in header["ranking"] or ()],
            _file_entries(lines),
        )
    except (*UNREADABLE, RecursionError):
        raise BadInput(
            f"{path} is not an audit file. The organiser makes one with: "
            "nanaref export DIR --audit FILE"
        ) from None


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="replace") as text:
        while line := text.readline(_LONGEST_LINE):
            if line.strip():
                yield line


def _file_entries(lines: Iterable[str]) -> Iterator[Entry]:
    for text in lines:
        try:
            line = json.loads(text)
            lineup = tuple(map(int, line["lineup"]))
            planned = Planned(int(line["id"]), int(line["run"]), lineup, 0, State(line["state"]))
        except (*UNREADABLE, RecursionError):
            continue  # the gap in the numbers names it
        try:
            record = parse_record(line["match"])
            # The ranks are derived, so a change to them shows only here.
            is_faithful = json.loads(record.to_json()) == line["match"]
            yield Entry(planned, record if is_faithful else None, bytes.fromhex(line["digest"]))
        except UNREADABLE:
            yield Entry(planned, None, b"")

"""The overall digest, which an organiser publishes. What goes into it must never change."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from nanaref.results.model import Checkpoint, Entrant, Planned, Ruling, Run
from nanaref.results.tables import Tables
from nanaref_sdk.rules import Rules

# The text that `OverallDigest.add` hashes. SQLite writes it several times as fast as Python.
_PLAN_AS_TEXT = """
SELECT id, printf(
    '[%d, %d, %s, "%s", "%s"%s]', id, run, replace(lineup, ',', ', '), state,
    lower(hex((SELECT digest FROM matches WHERE matches.id = plan.id))),
    CASE WHEN wave > 0 THEN ', ' || wave END
) FROM plan WHERE id > ? ORDER BY id
"""


@dataclass
class DigestHeader:
    """All that the digest covers besides the plan and its matches."""

    rules: Rules
    move_time: float
    time_bank: float
    seeded: bool
    entrants: list[Entrant]
    runs: list[Run]
    rulings: list[Ruling]

    def at_checkpoint(self, checkpoint: Checkpoint) -> Self:
        entrants = [
            dataclasses.replace(entrant, status=status, retired=retired)
            for entrant, (status, retired) in zip(self.entrants, checkpoint.field, strict=False)
        ]
        return dataclasses.replace(
            self,
            entrants=entrants,
            runs=self.runs[: checkpoint.runs],
            rulings=self.rulings[: checkpoint.rulings],
        )


class OverallDigest:
    """One hash of the rules, the field, the commitments, the plan, the matches and any rulings."""

    def __init__(self, header: DigestHeader) -> None:
        variant = (*dataclasses.astuple(header.rules), header.move_time, header.seeded)
        if header.time_bank:
            variant += (header.time_bank,)
        field = [(e.id, e.name, e.files_hash, e.status, e.retired) for e in header.entrants]
        commitments = [run.commitment for run in header.runs]
        self._hash = hashlib.sha256(json.dumps([variant, field, commitments]).encode())
        self._rulings = header.rulings

    def add(self, planned: Planned, digest: bytes) -> None:
        """Hash the next planned match. One that was not played has an empty digest."""
        entry = [planned.id, planned.run, planned.lineup, planned.state, digest.hex()]
        if planned.wave > 0:
            entry.append(planned.wave)
        self.add_text(json.dumps(entry))

    def add_text(self, text: str) -> None:
        self._hash.update(text.encode())

    def hex(self) -> str:
        whole = self._hash.copy()
        for ruling in self._rulings:
            covered = [
                "ruling",
                ruling.voided,
                ruling.reinstated,
                ruling.reason,
                ruling.digest_before,
            ]
            whole.update(json.dumps(covered).encode())
        return whole.hexdigest()


def overall_digest(
    header: DigestHeader, tables: Tables, between_pages: Callable[[], object] | None
) -> str:
    overall = OverallDigest(header)
    for page in tables.pages(_PLAN_AS_TEXT, 0):
        overall.add_text("".join([text for _, text in page]))
        if between_pages:
            between_pages()
    return overall.hex()

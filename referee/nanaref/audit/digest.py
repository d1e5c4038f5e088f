"""The overall digest, which an organiser publishes."""

import dataclasses
import hashlib
import json

from nanaref.audit.evidence import Audit, audit_of
from nanaref.results.model import Checkpoint, Planned
from nanaref.results.store import Store


class OverallDigest:
    """One hash of the rules, the field, the commitments, the plan, the matches and any rulings."""

    def __init__(self, audit: Audit, then: Checkpoint | None = None) -> None:
        """With `then`, as the tournament stood at that time."""
        states = then.field if then else [(e.status, e.retired) for e in audit.entrants]
        field = [
            (e.id, e.name, e.files_hash, *state)
            for e, state in zip(audit.entrants, states, strict=False)
        ]
        variant = (*dataclasses.astuple(audit.rules), audit.move_time, audit.seeded)
        commitments = [run.commitment for run in audit.runs[: then.runs if then else None]]
        self._hash = hashlib.sha256(json.dumps([variant, field, commitments]).encode())
        self._rulings, self._then = audit.rulings[: then.rulings if then else None], then

    def add(self, planned: Planned, digest: bytes) -> None:
        if not self._then or planned.id <= self._then.planned:
            entry = [planned.id, planned.run, planned.lineup, planned.state, digest.hex()]
            self._hash.update(json.dumps(entry + [planned.wave] * (planned.wave > 0)).encode())

    def hex(self) -> str:
        whole = self._hash.copy()
        for ruling in self._rulings:
            whole.update(json.dumps(["ruling", *dataclasses.astuple(ruling)]).encode())
        return whole.hexdigest()


def overall_digest(store: Store) -> str:
    overall, digests = OverallDigest(audit_of(store)), store.digests()
    for planned in store.plan():
        overall.add(planned, digests.get(planned.id, b""))
    return overall.hex()

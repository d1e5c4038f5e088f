"""The overall digest, which an organiser publishes."""

import dataclasses
import hashlib
import json

from nanaref.audit.evidence import Audit, audit_of
from nanaref.results.model import Planned
from nanaref.results.store import Store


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


def overall_digest(store: Store) -> str:
    overall, digests = OverallDigest(audit_of(store)), store.digests()
    for planned in store.plan():
        overall.add(planned, digests.get(planned.id, b""))
    return overall.hex()

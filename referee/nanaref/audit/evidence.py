"""The evidence behind a ranking, from a store or from the file that contestants are given."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from nanaref.rating.standings import Finals
from nanaref.results.digest import DigestHeader
from nanaref.results.model import Checkpoint, Planned
from nanaref.results.record import MatchRecord
from nanaref.results.store import Store


class MatchEvidence(NamedTuple):
    """A planned match, with its record and its digest."""

    planned: Planned
    record: MatchRecord | None
    """None if it was not played, is missing or cannot be read."""
    digest: bytes


@dataclass
class Audit(DigestHeader):
    """Everything that `verify` checks."""

    planned: int
    digest: str | None
    """The overall digest, once every run has finished."""
    ranking: list[dict[str, Any]] | None
    rating_method: int
    matches: Iterable[MatchEvidence]
    """In order of id. It may be an iterator, so read it only once."""
    checkpoints: list[Checkpoint]
    """The digests from before the last ruling."""
    finals: Finals | None = None


def audit_of(
    store: Store, ranking: list[dict[str, Any]] | None = None, finals: Finals | None = None
) -> Audit:
    header = store.digest_header()
    return Audit(
        **vars(header),
        planned=store.planned,
        digest=store.digest,
        ranking=ranking,
        rating_method=store.rating_method or 1,
        matches=_stored_evidence(store),
        checkpoints=[
            checkpoint
            for checkpoint in store.checkpoints()
            if checkpoint.rulings < len(header.rulings)
        ],
        finals=finals,
    )


def _stored_evidence(store: Store) -> Iterator[MatchEvidence]:
    """Walk the plan and the matches side by side. Either may have gaps, if it is damaged."""
    matches = store.stored_matches()
    match = next(matches, None)
    for planned in store.plan():
        while match and match.id < planned.id:
            match = next(matches, None)
        if match and match.id == planned.id:
            yield MatchEvidence(planned, match.record, match.digest)
        else:
            yield MatchEvidence(planned, None, b"")

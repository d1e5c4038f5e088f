"""The evidence behind a ranking, from a store or from the file that contestants are given."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from nanaref.rating.standings import Finals
from nanaref.results.model import Checkpoint, Entrant, Planned, Ruling, Run
from nanaref.results.record import MatchRecord
from nanaref.results.store import Store
from nanaref_sdk.rules import Rules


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
    rating_method: int
    entries: Iterable[Entry]
    """In order of id. It may be good for one pass only."""
    rulings: list[Ruling]
    checkpoints: list[Checkpoint]
    """The digests from before the last ruling."""
    finals: Finals | None = None


def audit_of(
    store: Store, ranking: list[dict[str, Any]] | None = None, finals: Finals | None = None
) -> Audit:
    settings, rulings = store.settings, store.rulings()
    return Audit(
        settings.rules,
        settings.move_time,
        settings.seed is not None,
        store.entrants(),
        store.runs(),
        store.planned,
        store.digest,
        ranking,
        store.rating_method or 1,
        _stored_entries(store),
        rulings,
        [then for then in store.checkpoints() if then.rulings < len(rulings)],
        finals,
    )


def _stored_entries(store: Store) -> Iterator[Entry]:
    stored = store.stored_matches()
    id_, record, digest = 0, None, b""
    for planned in store.plan():
        while id_ < planned.id:
            id_, record, digest = next(stored, (2**63, None, b""))
        yield Entry(planned, record, digest) if id_ == planned.id else Entry(planned, None, b"")

"""Bringing the stored field in line with the bots that have turned up."""

import dataclasses
from collections.abc import Iterator, Sequence

from nanaref.pool.pool import Arrival
from nanaref.results.model import Entrant, Status
from nanaref.text import printable


def enter(stored: Sequence[Entrant], arrivals: Sequence[Arrival]) -> list[Entrant]:
    """The field of this run, in order of name. A new bot or version gets the next id."""
    known = {(entrant.name, entrant.files_hash): entrant for entrant in stored}
    field = []
    next_id = len(stored) + 1
    for arrival in sorted(arrivals, key=lambda arrival: arrival.snapshot.name):
        before = known.get((arrival.snapshot.name, arrival.snapshot.files_hash))
        field.append(_entrant(before.id if before else next_id, arrival, before))
        next_id += before is None
    return field


def retire(stored: Sequence[Entrant], field: Sequence[Entrant]) -> Iterator[tuple[Entrant, str]]:
    """Each version that leaves the table, and a note of why."""
    present = {entrant.name: entrant for entrant in field}
    for entrant in stored:
        successor = present.get(entrant.name)
        if entrant.retired or (successor and successor.id == entrant.id):
            continue
        if not successor:
            why = "is no longer in the field, so it retires from the table"
        elif successor.id <= len(stored):
            why = "is an earlier version again, which keeps its record"
        else:
            why = "has changed, so it enters as a new version"
        yield dataclasses.replace(entrant, retired=True), f"{entrant.name} {why}."


def _entrant(id_: int, arrival: Arrival, before: Entrant | None) -> Entrant:
    status, reason, detail, public = Status.OK, "", "", ""
    if before and before.status is Status.DISQUALIFIED:
        status, reason = before.status, before.reason
    elif failure := arrival.failure:
        status, reason, detail = Status.DID_NOT_START, failure.reason, failure.detail
        public = failure.public_reason
    bot, path = arrival.snapshot, arrival.source.typed_path
    said = map(printable, (reason, detail, path, public))
    return Entrant(id_, bot.name, bot.files_hash, status, False, *said)

"""Bringing the stored field in line with the bots that have turned up."""

import dataclasses
from collections.abc import Callable, Sequence

from nanaref.entries.snapshot import Snapshot
from nanaref.pool.pool import Arrival
from nanaref.results.model import Entrant, State, Status
from nanaref.results.store import Store
from nanaref.text import matches, printable


def enrol(
    store: Store, arrivals: Sequence[Arrival], note: Callable[[str], None]
) -> dict[int, Snapshot]:
    """Enter new bots and versions, and retire the absent. Returns those that can be seated, by id.

    Call it inside a transaction.
    """
    stored = {(entrant.name, entrant.files_hash): entrant for entrant in store.entrants()}
    next_id = len(stored) + 1
    seatable, returned = {}, set()
    for arrival in sorted(arrivals, key=lambda arrival: arrival.snapshot.name):
        bot = arrival.snapshot
        before = stored.pop((bot.name, bot.files_hash), None)
        entrant = _entrant(before.id if before else next_id, arrival, before)
        next_id += before is None
        if before and before.retired:
            returned.add(bot.name)
        if entrant != before:
            store.save_entrant(entrant)
        if entrant.status is not Status.DID_NOT_START:
            seatable[entrant.id] = bot

    names = {arrival.snapshot.name for arrival in arrivals}
    for absent in stored.values():
        if not absent.retired:
            store.save_entrant(dataclasses.replace(absent, retired=True))
            if absent.name in returned:
                note(f"{absent.name} is an earlier version again, which keeps its record.")
            elif absent.name in names:
                note(f"{absent.name} has changed, so it enters as a new version.")
            else:
                note(f"{absent.name} is no longer in the field, so it retires from the table.")

    unplayable = [p.id for p in store.plan(State.PENDING) if not seatable.keys() >= set(p.lineup)]
    if unplayable:
        store.cancel(unplayable)
        note(f"Cancelled {matches(len(unplayable))} planned for bots that are no longer here.")
    return seatable


def _entrant(id_: int, arrival: Arrival, before: Entrant | None) -> Entrant:
    status, reason, detail = Status.OK, "", ""
    if before and before.status is Status.DISQUALIFIED:
        status, reason = before.status, before.reason
    elif failure := arrival.failure:
        status, reason, detail = Status.DID_NOT_START, failure.reason, failure.detail
    bot, path = arrival.snapshot, arrival.source.typed_path
    said = map(printable, (reason, detail, path))
    return Entrant(id_, bot.name, bot.files_hash, status, False, *said)

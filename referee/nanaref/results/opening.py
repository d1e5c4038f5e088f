"""Opening a store, only if it is sound."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from nanaref.audit.digest import overall_digest
from nanaref.audit.table import claims_of, false_claims
from nanaref.errors import BadInput
from nanaref.rating.standings import saved_standings
from nanaref.results import database
from nanaref.results.database import Damaged
from nanaref.results.model import State, commitment_to
from nanaref.results.store import Store

# Format 1 has no checksums. Checking all of such a store takes about a second for this many.
_MOST_CHECKED_BY_A_READER = 3000


@contextlib.contextmanager
def read_store(path: Path) -> Iterator[Store]:
    with Store.copied(path) as store:
        check_store(store)
        refuse_unstarted(store)
        yield store


@contextlib.contextmanager
def write_store(folder: Path) -> Iterator[Store]:
    """The store is made if the folder is new or empty, and locked against a second run."""
    with database.claimed(folder), Store.copied(folder) as store:
        check_store(store, is_for_writing=True)
        with store.writable():
            yield store


def refuse_unstarted(store: Store) -> None:
    if not store.has_started:
        raise BadInput(f"The tournament in {store.folder} has not started, so it has no results.")


def check_store(store: Store, is_for_writing: bool = False) -> None:
    store.check_structure()
    if not store.has_checksums and (problem := next(_format_1_damage(store, is_for_writing), None)):
        raise Damaged(store.file, problem)


def _format_1_damage(store: Store, is_for_writing: bool) -> Iterator[str]:
    """In place of checksums, hold it to its own commitments and digests."""
    entrants, runs = store.entrants(), store.runs()
    if not store.has_started:
        yield from ["it has no settings"] if entrants else []
        return
    for run in runs:
        if commitment_to(run.secret or b"") != run.commitment:
            yield f"the secret of run {run.id} does not fit its commitment"
    if store.count(State.PLAYED) != len(store.digests()):
        yield "its matches are not those of its plan"
    table, is_current = saved_standings(store)
    names = {entrant.id: entrant.name for entrant in entrants}
    if table and any(names.get(bot.id) != bot.name for bot in table.bots):
        yield "its table does not name its bots"
    if store.count(State.PLAYED) > _MOST_CHECKED_BY_A_READER and not is_for_writing:
        return
    seats, last = store.settings.seats, 0
    for last, planned in enumerate(store.plan(), 1):
        is_whole = len(names.keys() & planned.lineup) == len(planned.lineup) == seats
        if not (is_whole and planned.id == last and 0 < planned.run <= len(runs)):
            yield f"in the plan, at match {last}"
    if last != store.planned or store.digest not in (None, overall_digest(store)):
        yield "it does not fit its overall digest"
    if any(len(record.timings) != seats for record in store.records()):
        yield "in its timings"
    if table and is_current:
        yield from false_claims(claims_of(table), seats, entrants, list(store.results()), 1)

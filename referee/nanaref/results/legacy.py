"""Support for stores of formats 1 and 2: their migration, and checks for damage.

Format 1 has no checksums, so it is checked against its own commitments and digests.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from nanaref.results import schema
from nanaref.results.model import State, Status, commitment_to
from nanaref.results.store import Store

# The tables and columns that format 2 added.
_ADD_COLUMNS = """
CREATE TABLE checksums (name TEXT PRIMARY KEY, total INTEGER NOT NULL);
ALTER TABLE bots ADD public_reason TEXT NOT NULL DEFAULT '';
ALTER TABLE bots ADD entry TEXT NOT NULL DEFAULT '';
ALTER TABLE bots ADD shown TEXT NOT NULL DEFAULT '';
ALTER TABLE bots ADD role TEXT NOT NULL DEFAULT '';
ALTER TABLE bots ADD code_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE bots ADD files TEXT NOT NULL DEFAULT '';
ALTER TABLE plan ADD wave INTEGER NOT NULL DEFAULT 0;
ALTER TABLE matches ADD sandbox TEXT;
ALTER TABLE matches ADD fair_clock INTEGER NOT NULL DEFAULT 0;
ALTER TABLE faults ADD used_micros INTEGER;
ALTER TABLE faults ADD forgiven_micros INTEGER
"""
_QUOTES_A_PROGRAM = re.compile("no program|cannot be run")
_MIN_PAGE_BYTES = 512
_MAX_MATCHES_CHECKED_ON_READ = 3000  # matches, which take about a second
_CENTRE, _ROUNDING = 25, 1e-3


def migrate(db: sqlite3.Connection) -> None:
    """Begin a transaction that gives an older format the newest tables. The caller commits it."""
    db.execute("BEGIN")
    if schema.format_of(db) == 1:
        schema.run_script(db, _ADD_COLUMNS)
    if schema.format_of(db) <= 2:
        fill_missing_values(db)
        schema.add_format_3(db)


def fill_missing_values(db: sqlite3.Connection) -> None:
    """Fill in the values that format 1 did not store. A format 2 made from it lacks them too."""
    for id_, reason in db.execute(
        "SELECT id, reason FROM bots WHERE public_reason = ''"
    ).fetchall():
        if _QUOTES_A_PROGRAM.search(reason):
            public = "its bot.toml names a program that cannot be run"
            db.execute("UPDATE bots SET public_reason = ? WHERE id = ?", (public, id_))

    facts = {name: json.loads(value) for name, value in db.execute("SELECT * FROM facts")}
    filled: dict[str, object] = {}
    if "settings" in facts and "rating_method" not in facts:
        filled["rating_method"] = 1
    if hosting := facts.get("hosting"):  # format 1 stored some settings separately
        if hosting.get("sandbox"):
            hosting["sandbox"] = "bubblewrap"  # the only sandbox that format 1 could require
        filled["settings"] = hosting | facts["settings"]
    if "digest" in facts and "checkpoints" not in facts:
        filled["checkpoints"] = [_checkpoint(db, facts)]
    for name in ("hosting", *filled):
        db.execute("DELETE FROM facts WHERE name = ?", (name,))
    for name, value in filled.items():
        db.execute("INSERT INTO facts VALUES (?, ?)", (name, json.dumps(value)))


def _checkpoint(db: sqlite3.Connection, facts: dict[str, Any]) -> dict[str, Any]:
    bots = db.execute("SELECT status, retired FROM bots ORDER BY id")
    return {
        "digest": facts["digest"],
        "field": [(status, bool(retired)) for status, retired in bots],
        "runs": db.execute("SELECT count(*) FROM runs").fetchone()[0],
        "planned": facts.get("planned", 0),
        "rulings": 0,
    }


def is_truncated(file: Path) -> bool:
    """Whether the file ends within a page. SQLite would read the missing bytes as zeros."""
    return file.stat().st_size % _MIN_PAGE_BYTES != 0


def damage(store: Store, is_for_writing: bool) -> Iterator[str]:
    """Yield each way in which a store of format 1 contradicts its commitments and digests."""
    if not store.has_started:
        if store.entrants():
            yield "it has no settings"
        return
    for run in store.runs():
        if commitment_to(run.secret or b"") != run.commitment:
            yield f"the secret of run {run.id} does not fit its commitment"
    played = store.count(State.PLAYED)
    if played != store.tables.value("SELECT count(*) FROM matches"):
        yield "its matches are not those of its plan"
    with store.tables.decoding():
        problems = list(_table_damage(store))
    yield from problems
    if is_for_writing or played <= _MAX_MATCHES_CHECKED_ON_READ:
        yield from _match_damage(store)


def _table_damage(store: Store) -> Iterator[str]:
    """A quick check is enough, since the matches are rated again before a table is shown."""
    bots = (store.table(dict) or {}).get("bots", [])
    names = {entrant.id: entrant.name for entrant in store.entrants()}
    if any(names.get(bot["id"]) != bot["name"] for bot in bots):
        yield "its table does not name its bots"
    ratings = [bot["mu"] for bot in bots if bot["status"] == Status.OK]
    if ratings and abs(fmean(ratings) - _CENTRE) > _ROUNDING:
        yield "its table is not centred"


def _match_damage(store: Store) -> Iterator[str]:
    seats, runs = store.settings.seats, len(store.runs())
    ids = {entrant.id for entrant in store.entrants()}
    last = 0
    for last, planned in enumerate(store.plan(), 1):
        is_seated = len(planned.lineup) == seats and len(ids & set(planned.lineup)) == seats
        if not (is_seated and planned.id == last and 0 < planned.run <= runs):
            yield f"in the plan, at match {last}"
    if last != store.planned or store.digest not in (None, store.compute_digest()):
        yield "it does not fit its overall digest"
    if any(len(record.timings) != seats for record in store.records()):
        yield "in its timings"

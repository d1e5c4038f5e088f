"""The store's tables, and the checksums that show damage to them."""

import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

FORMAT_VERSION = 4
"""It has the tables of format 3, and marks a tournament with a time bank. Others stay at 3."""
APPLICATION_ID = int.from_bytes(b"nana")

# Lists are JSON text. A match's decks and moves are bytes, as `record.Round` holds them.
# Format 2 has these tables too, with their columns in this order.
_TABLES = """
CREATE TABLE checksums (name TEXT PRIMARY KEY, total INTEGER NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, files_hash TEXT NOT NULL, status TEXT NOT NULL,
    retired INTEGER NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL, path TEXT NOT NULL,
    public_reason TEXT NOT NULL, entry TEXT NOT NULL, shown TEXT NOT NULL, role TEXT NOT NULL,
    code_hash TEXT NOT NULL, files TEXT NOT NULL, UNIQUE (name, files_hash)
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, commitment TEXT NOT NULL, secret BLOB NOT NULL,
    finished INTEGER NOT NULL
);
CREATE TABLE plan (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, lineup TEXT NOT NULL,
    heat INTEGER NOT NULL, state TEXT NOT NULL, wave INTEGER NOT NULL
);
CREATE TABLE matches (
    id INTEGER PRIMARY KEY REFERENCES plan, scores TEXT NOT NULL, winners TEXT NOT NULL,
    sandboxed INTEGER NOT NULL, timings TEXT NOT NULL, seeds TEXT NOT NULL, digest BLOB NOT NULL,
    leaders BLOB NOT NULL, decks BLOB NOT NULL, moves BLOB NOT NULL, sandbox TEXT NOT NULL,
    fair_clock INTEGER NOT NULL
);
CREATE TABLE faults (
    match INTEGER NOT NULL REFERENCES matches, seat INTEGER NOT NULL, kind TEXT NOT NULL,
    move INTEGER NOT NULL, reason TEXT NOT NULL, position TEXT NOT NULL, reply TEXT NOT NULL,
    detail TEXT NOT NULL, used_micros INTEGER, forgiven_micros INTEGER, PRIMARY KEY (match, seat)
)
"""
# Format 3 adds these tables, which are derived from the others. With them, no query during play
# slows down as a tournament grows. `blame` maps each fault to its bot.
_SUMMARIES = """
CREATE TABLE counts (state TEXT PRIMARY KEY, matches INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE blame (
    match INTEGER NOT NULL, seat INTEGER NOT NULL, bot INTEGER, PRIMARY KEY (match, seat)
) WITHOUT ROWID;
CREATE INDEX blame_by_bot ON blame (bot)
"""
_PLAN_INDEX = "CREATE INDEX plan_by_state ON plan (state)"
_SUMMARISE = """
DELETE FROM counts;
INSERT INTO counts SELECT state, count(*) FROM plan GROUP BY state;
DELETE FROM blame
"""
INSERT_BLAME = """
INSERT INTO blame SELECT match, seat, json_extract(lineup, '$[' || seat || ']')
FROM faults JOIN plan ON plan.id = match WHERE kind != 'disqualified'
"""

SANDBOX = "coalesce(sandbox, CASE WHEN sandboxed THEN 'bubblewrap' ELSE 'none' END)"
"""SQL for a match's sandbox. Format 1 had only one, and stored no name."""

SMALL_TABLES = ("facts", "bots", "runs", "counts")
GROWING_TABLES = {"plan": "id", "matches": "id", "faults": "match", "blame": "match"}
"""The tables that grow with the matches, each with its column for a match's id."""
NEW_IN_FORMAT_3 = ("counts", "blame")
SCHEMA_CHECKSUM_NAME = "of tables"
"""The name of the checksum of the tables' definitions."""
_encode = msgspec.msgpack.Encoder().encode


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Like `executescript`, but it does not end the transaction."""
    for statement in script.split(";"):
        db.execute(statement)


def create(db: sqlite3.Connection) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    run_script(db, _TABLES)
    add_format_3(db)


def add_format_3(db: sqlite3.Connection) -> None:
    """Add what format 2 lacks. Call it inside a transaction."""
    run_script(db, _SUMMARIES)
    db.execute(_PLAN_INDEX)
    db.execute("PRAGMA user_version = 3")
    rebuild_checksums(db)


def add_summaries(db: sqlite3.Connection) -> None:
    """Work out format 3's tables for a reader of format 2, which changes no file."""
    run_script(db, f"{_SUMMARIES}; {_SUMMARISE}; {INSERT_BLAME}")


def rebuild_checksums(db: sqlite3.Connection) -> None:
    """Recompute the derived tables and all checksums, accepting the current rows as correct."""
    run_script(db, f"{_SUMMARISE}; {INSERT_BLAME}")
    totals = {
        name: checksum_of(db.execute(f"SELECT * FROM {name}")) for name in _checksummed_tables()
    }
    totals[SCHEMA_CHECKSUM_NAME] = schema_checksum(db, "main")
    db.executemany("REPLACE INTO checksums VALUES (?, ?)", totals.items())


def install_checksum_triggers(db: sqlite3.Connection) -> None:
    """Have this connection's writes, and nobody else's, update the checksums."""
    db.create_function("row_sum", -1, lambda *row: zlib.crc32(_encode(row)), deterministic=True)
    db.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would not fire the DELETE triggers
    for table in _checksummed_tables():
        columns = [column[1] for column in db.execute(f"PRAGMA table_info({table})")]
        old = f"row_sum({', '.join(f'old.{column}' for column in columns)})"
        new = f"row_sum({', '.join(f'new.{column}' for column in columns)})"
        changes = {"INSERT": f"+ {new}", "DELETE": f"- {old}", "UPDATE": f"+ {new} - {old}"}
        for event, change in changes.items():
            db.execute(
                f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table} BEGIN "
                f"UPDATE checksums SET total = total {change} WHERE name = '{table}'; END"
            )


def checksum_of(rows: Iterable[Sequence[Any]]) -> int:
    """A table's checksum. It is the sum of the rows' CRCs, so it can be updated incrementally."""
    return sum(map(zlib.crc32, map(_encode, rows)))


def schema_checksum(db: sqlite3.Connection, database: str) -> int:
    query = f"SELECT name, sql FROM {database}.sqlite_master WHERE name NOT GLOB 'sqlite_*'"
    return checksum_of(db.execute(query))


def _checksummed_tables() -> list[str]:
    return [*SMALL_TABLES, *GROWING_TABLES]

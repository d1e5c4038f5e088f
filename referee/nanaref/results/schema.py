"""The tables of each format of the store, and the checksums that show damage to them."""

import sqlite3
import zlib

import msgspec

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"nana")

# Lists are JSON text. A match's decks and moves are bytes, as `record.Round` holds them.
FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, files_hash TEXT NOT NULL, status TEXT NOT NULL,
    retired INTEGER NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL, path TEXT NOT NULL,
    UNIQUE (name, files_hash)
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, commitment TEXT NOT NULL, secret BLOB NOT NULL,
    finished INTEGER NOT NULL
);
CREATE TABLE plan (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, lineup TEXT NOT NULL,
    heat INTEGER NOT NULL, state TEXT NOT NULL
);
CREATE TABLE matches (
    id INTEGER PRIMARY KEY REFERENCES plan, scores TEXT NOT NULL, winners TEXT NOT NULL,
    sandboxed INTEGER NOT NULL, timings TEXT NOT NULL, seeds TEXT NOT NULL, digest BLOB NOT NULL,
    leaders BLOB NOT NULL, decks BLOB NOT NULL, moves BLOB NOT NULL
);
CREATE TABLE faults (
    match INTEGER NOT NULL REFERENCES matches, seat INTEGER NOT NULL, kind TEXT NOT NULL,
    move INTEGER NOT NULL, reason TEXT NOT NULL, position TEXT NOT NULL, reply TEXT NOT NULL,
    detail TEXT NOT NULL, PRIMARY KEY (match, seat)
);
"""
_TO_FORMAT_2 = """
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
ALTER TABLE faults ADD forgiven_micros INTEGER;
PRAGMA user_version = 2
"""
_SUMMED = ("facts", "bots", "runs", "plan", "matches", "faults")
_encode = msgspec.msgpack.Encoder().encode


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """From format 1. Call it inside a transaction."""
    for statement in _TO_FORMAT_2.split(";"):
        db.execute(statement)


def seal(db: sqlite3.Connection) -> None:
    """Take the rows as they now stand to be right."""
    db.executemany("REPLACE INTO checksums VALUES (?, ?)", _totals(db).items())


def keep_sealed(db: sqlite3.Connection) -> None:
    """Have this connection's writes, and nobody else's, update the checksums."""
    db.create_function("row_sum", -1, lambda *row: zlib.crc32(_encode(row)), deterministic=True)
    db.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would not report what it deletes
    for table in _SUMMED:
        columns = [column[1] for column in db.execute(f"PRAGMA table_info({table})")]
        old, new = (f"row_sum({', '.join(f'{r}.{c}' for c in columns)})" for r in ("old", "new"))
        changes = {"INSERT": f"+ {new}", "DELETE": f"- {old}", "UPDATE": f"+ {new} - {old}"}
        for event, change in changes.items():
            db.execute(
                f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table} BEGIN "
                f"UPDATE checksums SET total = total {change} WHERE name = '{table}'; END"
            )


def find_damage(db: sqlite3.Connection, has_checksums: bool) -> str | None:
    """Without checksums it finds only damage to SQLite's own structure."""
    if (problem := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        return str(problem)
    if not has_checksums:
        return None
    stored = dict(db.execute("SELECT name, total FROM checksums"))
    changed = [table for table, total in _totals(db).items() if stored.get(table) != total]
    return f"its table {changed[0]} does not fit its checksum" if changed else None


def _totals(db: sqlite3.Connection) -> dict[str, int]:
    """A table's checksum is the sum of its rows' CRCs, so a write can update it alone."""
    queries = {table: f"SELECT * FROM {table}" for table in _SUMMED}
    queries["of tables"] = "SELECT name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"
    return {
        table: sum(map(zlib.crc32, map(_encode, db.execute(query))))
        for table, query in queries.items()
    }

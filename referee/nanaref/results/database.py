"""Making, opening and locking the SQLite file of a results folder."""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nanaref.errors import BadInput, Error

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"nana")
_BEING_MADE = f".{FILE_NAME}.new"

# Lists are JSON text. A match's decks and moves are bytes, as `record.Round` holds them.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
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


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the store, even while a run adds to it."""
    file = folder / FILE_NAME
    if not file.is_file():
        raise BadInput(
            f"There are no results in {folder}. Name the folder that `nanaref tournament` wrote, "
            "which is results/NAME unless --out said otherwise."
        )
    with _explained(file), contextlib.ExitStack() as stack:
        try:
            connection = stack.enter_context(_connected(file, "ro"))
        except sqlite3.OperationalError:
            # After a kill, SQLite must write to recover. In a read-only folder, recover a copy.
            spare = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for part in folder.glob(f"{FILE_NAME}*"):
                shutil.copyfile(part, spare / part.name)
            connection = stack.enter_context(_connected(spare / FILE_NAME, "rw"))
        connection.execute("BEGIN")
        yield connection


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """The store, made if the folder is new or empty, and locked against a second run."""
    file = folder / FILE_NAME
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file. Give --out a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder), _explained(file):
        if not file.exists():
            _create(folder)
        with _connected(file, "rw") as connection:
            if (problem := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise damaged(file, problem)
            try:
                yield connection
            finally:
                # At rest the store is one plain file, which can be copied and read anywhere.
                with contextlib.suppress(sqlite3.Error):
                    connection.execute("PRAGMA busy_timeout = 0")
                    connection.execute("PRAGMA journal_mode = DELETE")


def damaged(file: Path, problem: object) -> Error:
    return Error(
        f"{file} is damaged ({' '.join(str(problem).split())[:200]}). It was left as it is. "
        "Restore it from a copy, or start again with another --out."
    )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(
                f"Another tournament is running in {folder}. Wait for it, or use another --out."
            ) from None
        yield
    finally:
        os.close(lock)


def _create(folder: Path) -> None:
    others = sorted(
        entry.name
        for entry in folder.iterdir()
        if not entry.name.startswith(_BEING_MADE) and entry.name not in (".DS_Store", "lost+found")
    )
    if others:
        raise BadInput(
            f"{folder} holds other files, such as {others[0]}, and no tournament. "
            "Give --out a new or empty folder."
        )
    (folder / _BEING_MADE).unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(folder / _BEING_MADE)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {_SCHEMA} COMMIT;")
    (folder / _BEING_MADE).rename(folder / FILE_NAME)


@contextlib.contextmanager
def _connected(file: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{file.absolute().as_uri()}?mode={mode}"
    with contextlib.closing(sqlite3.connect(address, timeout=20, uri=True)) as connection:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise damaged(file, "it is not a nanaref store")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise BadInput(
                f"{file} is from a newer release of nanaref (format {version}; this one reads "
                f"format {FORMAT_VERSION}). Upgrade nanaref to open it."
            )
        yield connection


@contextlib.contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise Error(
                f"{file} cannot be written: the disk is full or failing ({error}). Stored matches "
                "are safe. Free some space, and run the same command to resume."
            ) from None
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise BadInput(
                f"{file} cannot be opened ({error}). Check its permissions, or use another --out."
            ) from None
        if code == sqlite3.SQLITE_BUSY:
            raise Error(f"Another program holds {file} open. Close it and retry.") from None
        raise damaged(file, error) from None

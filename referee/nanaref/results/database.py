"""Finding, making, locking and writing to the SQLite file of a results folder.

It uses SQLite's rollback journal, and not WAL, which needs shared memory that network file systems
lack. See `reader.py` for how the file is read without blocking a writer.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.files import PRIVATE_FILE_MODE, locked
from nanaref.results import legacy, schema
from nanaref.results.tables import ConnectedTables, Damaged, errors_explained

FILE_NAME = "results.sqlite"
_DRAFT_NAME = f".{FILE_NAME}.new"
_LOCK_NAME = f".{FILE_NAME}.lock"
_IGNORED_FILES = (_DRAFT_NAME, _LOCK_NAME, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found")
_LOCK_TIMEOUT_SECONDS = 20


def is_store(path: Path) -> bool:
    """Whether `path` names a store, by its folder or by the file itself."""
    if not path.is_file() or path.name == FILE_NAME:
        return path.exists()
    with path.open("rb") as file:
        return file.read(len(b"SQLite")) == b"SQLite"


def find_store_file(path: Path) -> Path:
    file = path if path.is_file() else path / FILE_NAME
    if not (file.is_file() and is_store(file)):
        what = "It is a file of another kind. " if path.is_file() else ""
        raise BadInput(
            f"There are no results in {path}. {what}Name the folder that `nanaref tournament` "
            "wrote, which is results/NAME unless --out said otherwise."
        )
    return file


def sqlite_uri(file: Path, options: str) -> str:
    """The URI by which SQLite opens a file. A Windows share's host must be a part of its path."""
    uri = file.absolute().as_uri()
    if not uri.startswith("file:///"):
        uri = uri.replace("file://", "file:////", 1)
    return f"{uri}?{options}"


def is_committing(file: Path) -> bool:
    """Whether the file may hold half a commit. SQLite marks its journal before it writes."""
    try:
        with Path(f"{file}-journal").open("rb", buffering=0) as journal:
            return journal.read(1) not in (b"", b"\0")
    except FileNotFoundError:
        return False


def roll_back_journal(file: Path) -> None:
    """Have SQLite roll back what a killed run left. Hold the folder's lock meanwhile."""
    if is_committing(file):
        with connected(file, "rw"):
            pass


def checked_format(db: sqlite3.Connection, database: str, file: Path) -> int:
    """The format of `file`, which `db` has open as `database`. Refuses one that is unknown."""
    [(version,)] = db.execute(f"PRAGMA {database}.user_version")
    [(application,)] = db.execute(f"PRAGMA {database}.application_id")
    if application != schema.APPLICATION_ID or version < 1:
        raise Damaged(file, "it is not a nanaref store")
    if version > schema.FORMAT_VERSION:
        raise BadInput(
            f"{file} is from a newer release of nanaref (format {version}; this one reads format "
            f"{schema.FORMAT_VERSION}), or else damaged. Upgrade nanaref to open it."
        )
    return int(version)


@contextlib.contextmanager
def locked_store_file(folder: Path) -> Iterator[Path]:
    """Lock the folder against a second run, make a store if it has none, and yield the file.

    What this makes is removed again if nothing is ever stored in it.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        what = "a file" if folder.exists() else "a link that leads nowhere"
        raise BadInput(f"{folder} is {what}. Give --out a new or empty folder.")
    file = folder / FILE_NAME
    with _made_if_needed(folder), _locked(folder), errors_explained(file):
        blank = None
        try:
            if not file.exists():
                blank = _create(folder)
            yield find_store_file(folder)
        finally:
            with contextlib.suppress(OSError):
                (folder / _DRAFT_NAME).unlink(missing_ok=True)
                if blank and file.stat().st_size == len(blank) and file.read_bytes() == blank:
                    file.unlink()


@contextlib.contextmanager
def connected(file: Path, mode: str) -> Iterator[sqlite3.Connection]:
    """Open a connection that threads may share. In mode rw, it rolls back an interrupted commit."""
    connection = sqlite3.connect(
        sqlite_uri(file, f"mode={mode}"),
        timeout=_LOCK_TIMEOUT_SECONDS,
        uri=True,
        check_same_thread=False,
        cached_statements=0 if mode == "ro" else 128,  # two threads must not share a statement
    )
    with contextlib.closing(connection):
        connection.execute("PRAGMA temp_store = MEMORY")  # so only the store's disk can fill up
        if mode == "rw":
            connection.execute("PRAGMA journal_mode = DELETE")
        yield connection


@contextlib.contextmanager
def writing(file: Path) -> Iterator[ConnectedTables]:
    """Open a store that has been checked, and give it the newest tables."""
    with connected(file, "rw") as db:
        # Readers look into the journal, and on Windows it could not be deleted meanwhile.
        db.execute("PRAGMA journal_mode = TRUNCATE")
        try:
            with db:
                legacy.migrate(db)
            schema.install_checksum_triggers(db)
            yield ConnectedTables(file, db)
        finally:
            with contextlib.suppress(sqlite3.Error):
                db.execute("PRAGMA journal_mode = DELETE")  # which removes the empty journal


@contextlib.contextmanager
def _made_if_needed(folder: Path) -> Iterator[None]:
    """Make the folder and its parents. Those that were new are removed if they stay empty."""
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            for each in new_folders:
                each.rmdir()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / _LOCK_NAME, timeout=0))
        except TimeoutError:
            raise BadInput(
                f"Another tournament is running in {folder}. Wait for it, or use another --out."
            ) from None
        yield


def _create(folder: Path) -> bytes:
    """Create an empty store, and return the file's bytes."""
    others = sorted(
        entry.name for entry in folder.iterdir() if not entry.name.startswith(_IGNORED_FILES)
    )
    if others:
        raise BadInput(
            f"{folder} holds other files, such as {others[0]}, and no tournament. "
            "Give --out a new or empty folder."
        )
    draft = folder / _DRAFT_NAME
    draft.unlink(missing_ok=True)
    draft.touch(PRIVATE_FILE_MODE)
    with contextlib.closing(sqlite3.connect(draft)) as db, db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("BEGIN")
        schema.create(db)
    return draft.rename(folder / FILE_NAME).read_bytes()

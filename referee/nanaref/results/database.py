"""Making, opening and locking the SQLite file of a results folder.

It uses SQLite's rollback journal, and not WAL, which needs shared memory that network file systems
lack. A reader would then hold up a writer, so readers work on a copy.
"""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nanaref.errors import BadInput, Error
from nanaref.results import schema

FILE_NAME = "results.sqlite"
_BEING_MADE = f".{FILE_NAME}.new"
_SMALLEST_PAGE = 512
_KILOBYTES_IN_MEMORY = 200_000  # the rest of a reader's copy goes to a temporary file
_LOCK_ERRORS = ("SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_IOERR_SHM", "SQLITE_PROTOCOL")


class Damaged(Error):
    def __init__(self, file: Path, problem: object) -> None:
        super().__init__(
            f"{file} is damaged ({' '.join(str(problem).split())[:200]}). It was left as it is. "
            "Restore it from a copy, or start again with another --out."
        )


def is_store(path: Path) -> bool:
    """Whether it names a store, by its folder or by the file itself."""
    if not path.is_file() or path.name == FILE_NAME:
        return path.exists()
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"


def file_of(path: Path) -> Path:
    file = path if path.is_file() else path / FILE_NAME
    if not (file.is_file() and is_store(file)):
        what = "It is a file of another kind. " if path.is_file() else ""
        raise BadInput(
            f"There are no results in {path}. {what}Name the folder that `nanaref tournament` "
            "wrote, which is results/NAME unless --out said otherwise."
        )
    return file


@contextlib.contextmanager
def copy_of(file: Path) -> Iterator[sqlite3.Connection]:
    """The store as it is at one moment, even while a run adds to it."""
    with _explained(file), contextlib.closing(sqlite3.connect("", check_same_thread=False)) as copy:
        copy.execute(f"PRAGMA cache_size = -{_KILOBYTES_IN_MEMORY}")
        try:
            with _connected(file, "ro") as original:
                original.backup(copy)
        except sqlite3.OperationalError as error:
            if _code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise
            # After a kill, SQLite must write to recover. The journal goes first, in case a run
            # is recovering the original meanwhile.
            with tempfile.TemporaryDirectory() as spare:
                for part in (f"{file.name}-journal", f"{file.name}-wal", file.name):
                    with contextlib.suppress(FileNotFoundError):
                        shutil.copyfile(file.with_name(part), Path(spare, part))
                with _connected(Path(spare, file.name), "rw") as recovered:
                    recovered.backup(copy)
        _check_header(file, copy)
        yield copy


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Lock the folder against a second run, and make a store if it has none.

    What this makes is removed again if nothing is ever stored in it.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        what = "a file" if folder.exists() else "a link that leads nowhere"
        raise BadInput(f"{folder} is {what}. Give --out a new or empty folder.")
    file, made = folder / FILE_NAME, [f for f in (folder, *folder.parents) if not f.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder), _explained(file):
        blank = None
        try:
            if not file.exists():
                blank = _create(folder)
            yield
        finally:
            with contextlib.suppress(OSError):
                (folder / _BEING_MADE).unlink(missing_ok=True)
                if blank and file.stat().st_size == len(blank) and file.read_bytes() == blank:
                    file.unlink()
            with contextlib.suppress(OSError):
                for new_folder in made:
                    new_folder.rmdir()


@contextlib.contextmanager
def writing(file: Path) -> Iterator[sqlite3.Connection]:
    with _explained(file), _connected(file, "rw") as db:
        db.execute("PRAGMA journal_mode = DELETE")  # a killed run of format 1 is left in WAL
        _bring_up_to_date(db)
        schema.keep_sealed(db)
        yield db


@contextlib.contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    """It holds up a writer only during a query. Threads may share it."""
    address = f"{file.absolute().as_uri()}?mode=ro"
    connection = sqlite3.connect(
        address, timeout=20, uri=True, check_same_thread=False, cached_statements=0
    )
    with contextlib.closing(connection):
        yield connection


def _bring_up_to_date(db: sqlite3.Connection) -> None:
    if schema.format_of(db) == 1:
        with db:
            db.execute("BEGIN")
            schema.migrate(db)
            schema.seal(db)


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


def _create(folder: Path) -> bytes:
    """Returns the new file's content."""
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
    with contextlib.closing(sqlite3.connect(folder / _BEING_MADE)) as db:
        db.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {schema.FORMAT_1} COMMIT;")
        _bring_up_to_date(db)
    return (folder / _BEING_MADE).rename(folder / FILE_NAME).read_bytes()


@contextlib.contextmanager
def _connected(file: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{file.absolute().as_uri()}?mode={mode}"
    with contextlib.closing(sqlite3.connect(address, timeout=20, uri=True)) as db:
        if mode == "ro":
            db.execute("BEGIN")
        try:  # this takes the lock, for which a backup would wait for ever
            db.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except UnicodeDecodeError:  # SQLite's complaint quotes the garbled text
            raise Damaged(file, "its list of tables is garbled") from None
        yield db


def _check_header(file: Path, db: sqlite3.Connection) -> None:
    version = schema.format_of(db)
    if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID or version < 1:
        raise Damaged(file, "it is not a nanaref store")
    if version > schema.FORMAT_VERSION:
        raise BadInput(
            f"{file} is from a newer release of nanaref (format {version}; this one reads format "
            f"{schema.FORMAT_VERSION}), or else damaged. Upgrade nanaref to open it."
        )
    if version == 1 and file.stat().st_size % _SMALLEST_PAGE:
        raise Damaged(file, "it has been cut short")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextlib.contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
        raise  # our mistake, not the file's
    except sqlite3.DatabaseError as error:
        raise _explanation(file, error) from None


def _explanation(file: Path, error: sqlite3.Error) -> Error:
    code, name = _code(error), getattr(error, "sqlite_errorname", "")
    if name.startswith(_LOCK_ERRORS):
        return Error(f"{file} is on a file system that cannot lock it. Move it to a local disk.")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return Error(
            f"{file} cannot be used: the disk is full or failing ({error}). Stored matches "
            "are safe. Free some space, and run the same command to resume."
        )
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return BadInput(
            f"{file} cannot be opened ({error}). Check its permissions: if they are right, it is "
            "damaged. Or use another --out."
        )
    if code == sqlite3.SQLITE_BUSY:
        return Error(f"Another program holds {file} open. Close it and retry.")
    return Damaged(file, error)

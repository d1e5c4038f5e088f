"""Reading a store as it stood at one moment, with no lock on it and no copy of it.

A reader that held one of SQLite's locks would stop the run if it were suspended, so this takes
none. Two things stand in for a lock:

- A query is repeated if a commit overlapped it. The journal shows a commit that is under way, and
  `data_version` one that has ended. Queries are short, so they fit between commits.
- The small tables are kept in memory. The large ones only grow, except that a pending match becomes
  played or cancelled, so SQL views can hide every change to them since the snapshot.
"""

import contextlib
import errno
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from nanaref.errors import Error
from nanaref.results import database, legacy, schema
from nanaref.results.tables import Damaged, Row, Tables, error_code, is_same_file

T = TypeVar("T")

_RETRY_SECONDS = 0.002
_SECONDS_FOR_A_COMMIT = 2.0  # a commit that stalls for longer was killed or suspended
_MAX_FAILURES = 3  # several, since a file's timestamps are too coarse to show every commit
_FILE_SUFFIXES = ("-journal", "-wal", "")  # the journal is copied first, as a run may remove it


@contextlib.contextmanager
def reading(file: Path) -> Iterator["Reader"]:
    with contextlib.ExitStack() as stack:
        yield Reader(file, stack)


class Reader(Tables):
    """A snapshot of a store's tables, presented as format 3 whatever the file's format."""

    _format: int
    _checksums: dict[str, int]
    """The checksums computed from the tables' rows."""
    _last_planned: int
    _last_settled: int
    """The last match that was played or cancelled. The table `overtaken` has those before it
    that were neither."""

    def __init__(self, file: Path, stack: contextlib.ExitStack) -> None:
        super().__init__(file)
        self._stack, self._lock = stack, threading.Lock()
        self._source = _SourceFile(file.absolute())
        self._is_attached = self._must_attach = False
        self._db = sqlite3.connect(
            ":memory:", uri=True, isolation_level=None, check_same_thread=False
        )
        stack.callback(self._db.close)
        self._db.execute("PRAGMA temp_store = MEMORY")
        self.has_checksums = True
        with self.decoding():
            self._between_commits(self._snapshot)
            if self._format == 1:
                self._switch_to_copy()
                self._between_commits(self._snapshot)
            self._make_views()
            for table in self._present_tables(schema.SMALL_TABLES):
                self._checksums[table] = schema.checksum_of(
                    self._db.execute(f"SELECT * FROM {table}")
                )
            if self._format == 2:
                legacy.fill_missing_values(self._db)
                self._between_commits(self._summarise)

    def rows(self, query: str, *values: object) -> list[Row]:
        return self._between_commits(lambda: self._db.execute(query, values).fetchall())

    def find_damage(self) -> str | None:
        with self.decoding():
            problem = self._between_commits(self._check_integrity)
            if problem != "ok":
                return problem
            for table in self._present_tables(tuple(schema.GROWING_TABLES)):
                match = schema.GROWING_TABLES[table]
                query = f"SELECT * FROM {table} WHERE {match} > ? ORDER BY {match}"
                self._checksums[table] = schema.checksum_of(
                    chain.from_iterable(self.pages(query, 0))
                )
        query = "SELECT total FROM checksums WHERE name = ?"
        changed = [
            name for name, total in self._checksums.items() if self.value(query, name) != total
        ]
        return f"its table {changed[0]} does not fit its checksum" if changed else None

    def _present_tables(self, tables: tuple[str, ...]) -> list[str]:
        lacking = schema.NEW_IN_FORMAT_3 if self._format == 2 else ()
        return [table for table in tables if table not in lacking]

    def _check_integrity(self) -> str:
        """Run SQLite's check, unless a run is writing: it is one long query, and the run did it."""
        if self._source.fingerprint() != self._fingerprint_at_snapshot:
            return "ok"
        return str(self._db.execute("PRAGMA file.integrity_check(1)").fetchone()[0])

    def _snapshot(self) -> None:
        """Copy the small tables into memory, and record how far the plan has got."""
        db = self._db
        self._fingerprint_at_snapshot = self._source.fingerprint()
        self._format = database.checked_format(db, "file", self.file)
        if self._format == 1:
            return
        self._checksums = {schema.SCHEMA_CHECKSUM_NAME: schema.schema_checksum(db, "file")}
        for table in ("checksums", *self._present_tables(schema.SMALL_TABLES)):
            db.execute(f"DROP TABLE IF EXISTS main.{table}")
            db.execute(f"CREATE TABLE main.{table} AS SELECT * FROM file.{table}")
        last = "SELECT coalesce(max(id), 0) FROM file.plan"
        self._last_planned = int(db.execute(last).fetchone()[0])
        self._last_settled = max(
            int(db.execute(f"{last} WHERE state = ?", (state,)).fetchone()[0])
            for state in ("played", "cancelled")
        )
        db.execute("DROP TABLE IF EXISTS main.overtaken")
        db.execute("CREATE TABLE main.overtaken (id INTEGER PRIMARY KEY)")
        db.execute(
            "INSERT INTO overtaken SELECT id FROM file.plan WHERE state = 'pending' AND id < ?",
            (self._last_settled,),
        )

    def _make_views(self) -> None:
        def was_settled(match: str) -> str:
            return f"{match} <= {self._last_settled} AND {match} NOT IN main.overtaken"

        is_later = f"state IN ('played', 'cancelled') AND NOT ({was_settled('id')})"
        self._db.execute(
            "CREATE TEMP VIEW plan AS SELECT id, run, lineup, heat, "
            f"CASE WHEN {is_later} THEN 'pending' ELSE state END AS state, wave "
            f"FROM file.plan WHERE id <= {self._last_planned}"
        )
        for table in self._present_tables(("matches", "faults", "blame")):
            rows = f"SELECT * FROM file.{table} WHERE {was_settled(schema.GROWING_TABLES[table])}"
            self._db.execute(f"CREATE TEMP VIEW {table} AS {rows}")

    def _summarise(self) -> None:
        for table in schema.NEW_IN_FORMAT_3:
            self._db.execute(f"DROP TABLE IF EXISTS main.{table}")
        schema.add_summaries(self._db)

    def _between_commits(self, work: Callable[[], T]) -> T:
        """Call `work` and return its result, retrying until no commit overlaps the call."""
        with self._lock:
            fingerprint, since = self._source.fingerprint(), time.monotonic()
            failures = 0
            while True:
                try:
                    self._attach()
                    version = self._data_version()  # must be read before the journal is checked
                    if not self._source.is_committing():
                        result = work()
                        if not self._source.is_committing() and self._data_version() == version:
                            return result
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if error_code(error) == sqlite3.SQLITE_CANTOPEN and self._source.is_original:
                        self._switch_to_copy()  # it is in WAL mode, which needs locks
                    elif not self._source.is_committing():
                        failures += 1
                        if failures >= _MAX_FAILURES and self._source.fingerprint() == fingerprint:
                            raise
                self._must_attach = True  # SQLite may have cached pages from half a commit
                time.sleep(_RETRY_SECONDS)
                if self._source.fingerprint() != fingerprint:
                    fingerprint, since = self._source.fingerprint(), time.monotonic()
                    failures = 0
                is_stalled = time.monotonic() - since > _SECONDS_FOR_A_COMMIT
                if is_stalled and self._source.is_committing():
                    self._switch_to_copy()

    def _data_version(self) -> int:
        return int(self._db.execute("PRAGMA file.data_version").fetchall()[0][0])

    def _attach(self) -> None:
        if self._is_attached and not self._must_attach:
            return
        if self._source.is_gone():
            raise Error(f"{self.file} was deleted, moved or replaced while it was being read.")
        if self._is_attached:
            self._db.execute("DETACH file")
            self._is_attached = False
        uri = database.sqlite_uri(self._source.file, "mode=ro&nolock=1")
        self._db.execute("ATTACH ? AS file", (uri,))
        self._is_attached, self._must_attach = True, False

    def _switch_to_copy(self) -> None:
        """Read from a private copy from now on, which can be rolled back and migrated."""
        try:
            folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="nanaref-"))
            self._stack.callback(self._db.close)  # before the folder goes
            copy = self._source.copy_to(Path(folder))
            with database.connected(copy, "rw") as db, db:
                if database.checked_format(db, "main", self.file) == 1:
                    if legacy.is_truncated(self.file):
                        raise Damaged(self.file, "it has been cut short")
                    legacy.migrate(db)
                    self.has_checksums = False
        except (OSError, sqlite3.DatabaseError) as error:
            if not _is_disk_full(error):
                raise
            raise Error(
                f"{self.file} is of format 1, or was left in the middle of a write, so reading it "
                f"takes a copy. The disk of {tempfile.gettempdir()} is too full for that. Free "
                "some space there, or set TMPDIR to another folder."
            ) from None
        self._source, self._must_attach = _SourceFile(copy, is_original=False), True


def _is_disk_full(error: OSError | sqlite3.DatabaseError) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class _SourceFile:
    """A store's file, as seen from outside SQLite."""

    def __init__(self, file: Path, is_original: bool = True) -> None:
        self.file, self.is_original = file, is_original
        self._identity = file.stat()

    def is_gone(self) -> bool:
        return not is_same_file(self.file, self._identity)

    def is_committing(self) -> bool:
        return database.is_committing(self.file)

    def fingerprint(self) -> list[tuple[int, int]]:
        """Sizes and timestamps, which change when the file or its journal is written to."""
        fingerprint = []
        for suffix in _FILE_SUFFIXES:
            with contextlib.suppress(FileNotFoundError):
                status = Path(f"{self.file}{suffix}").stat()
                fingerprint.append((status.st_size, status.st_mtime_ns))
        return fingerprint

    def copy_to(self, folder: Path) -> Path:
        """Copy the file and its journal, retrying if either changed meanwhile."""
        copy = folder / self.file.name
        fingerprint = None
        while fingerprint != self.fingerprint():
            fingerprint = self.fingerprint()
            for suffix in _FILE_SUFFIXES:
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(f"{self.file}{suffix}", f"{copy}{suffix}")
        return copy

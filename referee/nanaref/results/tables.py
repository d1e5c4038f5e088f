"""Querying a store's tables, and turning SQLite's failures into errors for users."""

import contextlib
import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nanaref.errors import BadInput, Error

Row = tuple[Any, ...]

DECODING_ERRORS = (ValueError, TypeError, KeyError, IndexError, AttributeError)
"""The exceptions that decoding a malformed value can raise."""

_PAGE_SIZE = 500
_MAX_PROBLEM_LENGTH = 200
_LOCK_ERRORS = ("SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_IOERR_SHM", "SQLITE_PROTOCOL")


class Damaged(Error):
    def __init__(self, file: Path, problem: object) -> None:
        summary = " ".join(str(problem).split())[:_MAX_PROBLEM_LENGTH]
        super().__init__(
            f"{file} is damaged ({summary}). It was left as it is. "
            "Restore it from a copy, or start again with another --out."
        )


class Tables(ABC):
    """Runs queries on a store. None stays open: each is short, and its rows are fetched at once."""

    def __init__(self, file: Path) -> None:
        self.file = file

    @abstractmethod
    def rows(self, query: str, *values: object) -> list[Row]: ...

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def pages(self, query: str, after: int, *values: object) -> Iterator[list[Row]]:
        """The rows of a long query, a page at a time. A page holds whole matches.

        The query gives a match's id as its first column, is ordered by that, and takes as its
        first parameter the id that the page is to come after.
        """
        query = f"{query} LIMIT {_PAGE_SIZE}"
        while len(page := self.rows(query, after, *values)) == _PAGE_SIZE:
            last_match = page[-1][0]  # the limit may have cut its rows short
            page = [row for row in page if row[0] != last_match]
            with self.decoding():
                if page[-1][0] <= after:
                    raise ValueError("its matches are out of order")
            after = page[-1][0]
            yield page
        if page:
            yield page

    @contextlib.contextmanager
    def decoding(self) -> Iterator[None]:
        """Raise `Damaged` if a stored value cannot be decoded."""
        try:
            yield
        except DECODING_ERRORS as error:
            raise Damaged(self.file, error) from None


class ConnectedTables(Tables):
    """The tables as they are now, through an ordinary connection."""

    def __init__(self, file: Path, connection: sqlite3.Connection) -> None:
        super().__init__(file)
        self.connection = connection

    def rows(self, query: str, *values: object) -> list[Row]:
        return self.connection.execute(query, values).fetchall()


def is_same_file(file: Path, identity: os.stat_result) -> bool:
    return file.exists() and os.path.samestat(file.stat(), identity)


def error_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for another kind of error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextlib.contextmanager
def errors_explained(file: Path) -> Iterator[None]:
    """Turn SQLite's failures with this file into an `Error`."""
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
        raise  # our mistake, not the file's
    except sqlite3.DatabaseError as error:
        raise _explanation(file, error) from None


def _explanation(file: Path, error: sqlite3.Error) -> Error:
    code = error_code(error)
    if getattr(error, "sqlite_errorname", "").startswith(_LOCK_ERRORS):
        return Error(f"{file} is on a file system that cannot lock it. Move it to a local disk.")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return Error(
            f"{file} cannot be used: its disk is full or failing ({error}). Stored matches are "
            f"safe. Free some space in {file.absolute().parent}, and run the same command again."
        )
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return BadInput(
            f"{file} cannot be opened ({error}). Check its permissions: if they are right, it is "
            "damaged. Or use another --out."
        )
    if code == sqlite3.SQLITE_BUSY:
        return Error(f"Another program holds {file} open. Close it and retry.")
    return Damaged(file, error)

"""The entry points for opening a store, which check it for damage first."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.results import database, legacy
from nanaref.results.reader import Reader, reading
from nanaref.results.store import Store
from nanaref.results.tables import ConnectedTables, Damaged, errors_explained


@contextlib.contextmanager
def read_store(path: Path) -> Iterator[Store]:
    """Open a snapshot of the store in a results folder or file. A run may be writing to it."""
    with inspect_store(path) as (store, damage):
        if damage:
            raise damage
        refuse_unstarted(store)
        yield store


@contextlib.contextmanager
def inspect_store(path: Path) -> Iterator[tuple[Store, Damaged | None]]:
    """Like `read_store`, but yields any damage with the store, for the caller to report on."""
    file = database.find_store_file(path)
    with errors_explained(file), reading(file) as reader:
        store = Store(reader, reader.has_checksums)
        yield store, _find_damage(reader, store, is_for_writing=False)


@contextlib.contextmanager
def write_store(folder: Path) -> Iterator[Store]:
    """The folder's store, locked against a second run. It is made if the folder is new or empty.

    The file is opened for writing by the first transaction, so a refused run changes nothing.
    """
    with database.locked_store_file(folder) as file, contextlib.ExitStack() as stack:
        database.roll_back_journal(file)
        reader = stack.enter_context(reading(file))

        def open_for_writing() -> ConnectedTables:
            stack.close()
            return stack.enter_context(database.writing(file))

        store = Store(reader, reader.has_checksums, open_for_writing)
        if damage := _find_damage(reader, store, is_for_writing=True):
            raise damage
        yield store


@contextlib.contextmanager
def live_store(file: Path) -> Iterator[Store]:
    """Open an unchecked view that sees each commit, for other threads of the writing process."""
    with database.connected(file, "ro") as connection:
        yield Store(ConnectedTables(file, connection))


def refuse_unstarted(store: Store) -> None:
    if not store.has_started:
        raise BadInput(f"The tournament in {store.folder} has not started, so it has no results.")


def _find_damage(reader: Reader, store: Store, is_for_writing: bool) -> Damaged | None:
    try:
        problem = reader.find_damage()
        if not problem and not store.has_checksums:
            problem = next(legacy.damage(store, is_for_writing), None)
    except Damaged as damage:
        return damage
    return Damaged(store.file, problem) if problem else None

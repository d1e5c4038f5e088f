"""Entries that have been received, and may yet join the field, such as uploads being checked."""

from pathlib import Path

from nanaref.files import write_atomically

_FOLDER = "awaited"


def await_entry(results: Path, key: str) -> None:
    """Keep the results provisional until `stop_awaiting` is called with the same key."""
    write_atomically(results / _FOLDER / key, "", is_sensitive=True)


def stop_awaiting(results: Path, key: str) -> None:
    (results / _FOLDER / key).unlink(missing_ok=True)


def awaited_keys(results: Path) -> set[str]:
    return {path.name for path in (results / _FOLDER).glob("[!.]*")}

"""A store's key-value table: settings, rulings, the digest and the like."""

import dataclasses
import json
import sqlite3
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from nanaref.entries.roster import Roster
from nanaref.results.model import Checkpoint, Goal, Provisional, Ruling, SourceFiles
from nanaref.results.tables import ConnectedTables, Tables
from nanaref.settings.declarations import Settings
from nanaref.settings.stored import as_stored, from_stored

T = TypeVar("T")

_MAX_CHECKPOINTS = 50  # between two rulings: a ladder makes thousands of digests
compact_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclasses.dataclass(frozen=True)
class Presentation:
    """How results are to be shown, given the contest's folder. No digest covers any of it."""

    title: str | None
    marks: Mapping[str, float] | None
    roster: Roster | None
    names: Mapping[int, str]
    """The public names that differ from the stored ones, by entrant's id."""
    provisional: Provisional
    about: str = ""
    """The organiser's own words, in Markdown. They are not stored."""

    def applied_to(self, settings: Settings) -> Settings:
        values = {"title": self.title, "marks": self.marks}
        unset = [name for name, value in values.items() if value is None]
        return settings.changed(**values).without(unset)


class Metadata:
    """The base of `Store`. Each `save_` and `add_` must be inside one of its transactions."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.presentation: Presentation | None = None
        """While this is set, what is read is shown by it. `tournament/comparison.py` sets it."""

    @property
    def provisional(self) -> Provisional:
        assert self.presentation, "results are shown only after `compare_with_folder`"
        return self.presentation.provisional

    @property
    def _db(self) -> sqlite3.Connection:
        assert isinstance(self.tables, ConnectedTables), "a write must be inside a transaction"
        return self.tables.connection

    def _fact(self, name: str, kind: Any) -> Any:
        """The value of `name` in the table `facts`, converted to `kind`, or None if it is unset."""
        with self.tables.decoding():
            text = self.tables.value("SELECT value FROM facts WHERE name = ?", name)
            return None if text is None else msgspec.convert(json.loads(text), kind | None)

    def _set_fact(self, name: str, value: object) -> None:
        text = compact_json(msgspec.to_builtins(value))
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, text))

    @property
    def has_started(self) -> bool:
        return self._fact("settings", dict) is not None

    @property
    def settings(self) -> Settings:
        with self.tables.decoding():
            stored = from_stored(self._fact("settings", dict))
        return self.presentation.applied_to(stored) if self.presentation else stored

    @property
    def rating_method(self) -> int | None:
        """None until the tournament has started."""
        return self._fact("rating_method", int) or None

    def save_settings(self, settings: Settings, rating_method: int) -> None:
        self._set_fact("rating_method", rating_method)
        self._set_fact("settings", as_stored(settings))
        if settings.time_bank:  # an earlier release would play on without it
            self._db.execute("PRAGMA user_version = 4")

    @property
    def source_files(self) -> SourceFiles:
        return self._fact("origins", SourceFiles) or SourceFiles()

    def save_source_files(self, files: SourceFiles) -> None:
        self._set_fact("origins", files)

    @property
    def goal(self) -> Goal:
        return Goal(self._fact("target", int) or 0, bool(self._fact("open_ended", bool)))

    def save_goal(self, goal: Goal) -> None:
        self._set_fact("target", goal.matches)
        self._set_fact("open_ended", goal.is_open_ended)

    @property
    def planned(self) -> int:
        """How many matches have ever been planned."""
        return self._fact("planned", int) or 0

    def roster(self) -> Roster | None:
        if self.presentation:
            return self.presentation.roster
        return self._fact("roster", Roster) or None

    def save_roster(self, roster: Roster) -> None:
        self._set_fact("roster", roster)

    def table(self, kind: type[T]) -> T | None:
        """The ranking as it was last saved."""
        return self._fact("standings", kind) or None

    def save_table(self, table: object) -> None:
        self._set_fact("standings", table)

    @property
    def digest(self) -> str | None:
        """The overall digest, unless a run is unfinished."""
        return self._fact("digest", str) or None

    def _drop_digest(self) -> None:
        """Call this with any change that the overall digest would not cover."""
        self._db.execute("DELETE FROM facts WHERE name = 'digest'")

    def checkpoints(self) -> list[Checkpoint]:
        """The overall digests so far, oldest first."""
        return self._fact("checkpoints", list[Checkpoint]) or []

    def _add_checkpoint(self, now: Checkpoint) -> None:
        # Checkpoints stay as raw JSON: on a ladder, decoding every entrant of each would be slow.
        with self.tables.decoding():
            text = self.tables.value("SELECT value FROM facts WHERE name = 'checkpoints'") or "[]"
            texts = msgspec.json.decode(text, type=list[msgspec.Raw])
            earlier = msgspec.json.decode(text, type=list[_CheckpointKey])
        if any(checkpoint.digest == now.digest for checkpoint in earlier):
            return
        before_last_ruling = sum(checkpoint.rulings < now.rulings for checkpoint in earlier)
        since = [*texts[before_last_ruling:], now][-_MAX_CHECKPOINTS:]
        kept = msgspec.json.encode([*texts[:before_last_ruling], *since]).decode()
        self._db.execute("REPLACE INTO facts VALUES ('checkpoints', ?)", (kept,))

    def rulings(self) -> list[Ruling]:
        return self._fact("rulings", list[Ruling]) or []

    def add_ruling(self, ruling: Ruling) -> None:
        self._drop_digest()
        self._set_fact("rulings", [*self.rulings(), ruling])
        self.save_to_plan_again([*self.to_plan_again(), *ruling.voided])

    def voided(self) -> set[int]:
        return {match for ruling in self.rulings() for match in ruling.voided}

    def to_plan_again(self) -> list[int]:
        """The void matches that no run has planned again yet."""
        return self._fact("to_plan_again", list[int]) or []

    def save_to_plan_again(self, match_ids: list[int]) -> None:
        self._set_fact("to_plan_again", match_ids)

    def failures_at_end(self) -> dict[int, str]:
        """For each entrant, its first failure on being notified of a match's end."""
        return {
            int(bot): message for bot, message in (self._fact("ends", dict[str, str]) or {}).items()
        }

    def add_failure_at_end(self, entrant_id: int, message: str) -> None:
        known = self.failures_at_end()
        if entrant_id not in known:
            self._set_fact("ends", known | {entrant_id: message})

    def remarks(self) -> dict[int, list[str]]:
        """For each entrant, the files that do not play and the cells that did not run. Private."""
        stored = self._fact("remarks", dict[str, list[str]]) or {}
        return {int(bot): remarks for bot, remarks in stored.items()}

    def save_remarks(self, remarks: Mapping[int, list[str]]) -> None:
        """Replace the remarks on these entrants."""
        merged = self.remarks() | dict(remarks)
        self._set_fact("remarks", {bot: each for bot, each in merged.items() if each})

    def main_files(self) -> dict[int, str]:
        """For each entrant, what plays, such as "class Mine in src/bot.py". Private."""
        return {int(bot): what for bot, what in (self._fact("main", dict[str, str]) or {}).items()}

    def save_main_files(self, main_files: Mapping[int, str]) -> None:
        self._set_fact("main", self.main_files() | dict(main_files))

    def copies(self) -> tuple[str, int]:
        """A hash of the field that was last searched, and its pairs with the same code. Private."""
        return self._fact("copies", tuple[str, int]) or ("", 0)

    def save_copies(self, field_hash: str, pairs: int) -> None:
        self._set_fact("copies", (field_hash, pairs))

    def restarts(self) -> dict[int, tuple[int, str]]:
        """For each entrant, how many failures cost it no match, and the reason for the first."""
        stored = self._fact("restarts", dict[str, tuple[int, str]]) or {}
        return {int(bot): restarts for bot, restarts in stored.items()}

    def add_restart(self, entrant_id: int, reason: str) -> None:
        restarts = self.restarts()
        times, first_reason = restarts.get(entrant_id, (0, reason))
        self._set_fact("restarts", restarts | {entrant_id: (times + 1, first_reason)})


@dataclasses.dataclass
class _CheckpointKey:
    """The fields of a `Checkpoint` that decide whether it is kept."""

    digest: str
    rulings: int

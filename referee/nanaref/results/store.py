"""Reading and writing a tournament's results."""

import contextlib
import dataclasses
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from nanaref.errors import BadInput, Error
from nanaref.results import database, schema
from nanaref.results.database import Damaged
from nanaref.results.model import (
    Checkpoint,
    Entrant,
    Goal,
    Origins,
    Planned,
    Result,
    Ruling,
    Run,
    State,
    Status,
    commitment_to,
)
from nanaref.results.record import Fault, FaultKind, Host, MatchRecord, Round, Timing
from nanaref.settings.declarations import Settings
from nanaref.settings.stored import as_stored, from_stored
from nanaref_sdk.rules import DECK

T = TypeVar("T")

_ROUND_BREAK = b"\xff"  # no packed move holds this byte
_PAGE = 2000
_MOST_CHECKPOINTS = 50  # between two rulings: a ladder makes thousands of digests
_COUNTS = "plan.id NOT IN (SELECT value FROM json_each(?))"
_numbers = msgspec.json.Decoder(tuple[int, ...]).decode
_timings = msgspec.json.Decoder(tuple[Timing, ...]).decode
_json = json.JSONEncoder(separators=(",", ":")).encode
UNREADABLE = (ValueError, TypeError, KeyError, IndexError, AttributeError)


def _sandbox(sandboxed: int, name: str | None) -> str:
    return name or Host.of_export(bool(sandboxed)).sandbox  # format 1 stored no name


class Store:
    """Open one through `results.opening`, which first makes sure that it is sound."""

    def __init__(self, file: Path, connection: sqlite3.Connection) -> None:
        self.file, self.folder = file, file.parent
        self._db = connection
        self._identity, self._is_a_copy = file.stat(), True
        self.has_checksums = schema.format_of(connection) > 1

    @classmethod
    @contextlib.contextmanager
    def copied(cls, path: Path) -> Iterator[Self]:
        """A private copy in the present format, from a results folder or its file."""
        file = database.file_of(path)
        with database.copy_of(file) as copy:
            store = cls(file, copy)
            if not store.has_checksums:
                with store._decoding():
                    schema.migrate(copy)
            yield store

    @classmethod
    @contextlib.contextmanager
    def live(cls, file: Path) -> Iterator[Self]:
        """With no copy and no check, for the process that is also the writer."""
        with database.reading(file) as connection:
            yield cls(file, connection)

    @contextlib.contextmanager
    def writable(self) -> Iterator[Self]:
        """The first transaction swaps the copy for the file, so a refused run changes nothing."""
        with contextlib.ExitStack() as self._writer:
            yield self

    def check_structure(self) -> None:
        with self._decoding():
            problem = schema.find_damage(self._db, self.has_checksums)
        if problem:
            raise Damaged(self.file, problem)

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[None]:
        """Report stored values that make no sense as damage."""
        try:
            yield
        except UNREADABLE as error:
            raise Damaged(self.file, error) from None

    def _fact(self, name: str, kind: Any) -> Any:
        """The value as a `kind`, or None if there is none."""
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        with self._decoding():
            return msgspec.convert(json.loads(row[0]), kind | None) if row else None

    @property
    def has_started(self) -> bool:
        return self._fact("settings", dict) is not None

    @property
    def settings(self) -> Settings:
        # Format 1 keeps some of them apart, and the only sandbox that it could require was this.
        apart = self._fact("hosting", dict) or {}
        apart |= {"sandbox": "bubblewrap"} if apart.get("sandbox") else {}
        with self._decoding():
            return from_stored(apart | self._fact("settings", dict))

    @property
    def origins(self) -> Origins:
        return self._fact("origins", Origins) or Origins()

    @property
    def goal(self) -> Goal:
        return Goal(self._fact("target", int) or 0, bool(self._fact("open_ended", bool)))

    @property
    def planned(self) -> int:
        """How many matches have ever been planned."""
        return self._fact("planned", int) or 0

    @property
    def digest(self) -> str | None:
        """The overall digest, unless a run is unfinished."""
        return self._fact("digest", str) or None

    @property
    def rating_method(self) -> int | None:
        """None until the tournament has started."""
        return self._fact("rating_method", int) or (1 if self.has_started else None)

    def rulings(self) -> list[Ruling]:
        return self._fact("rulings", list[Ruling]) or []

    def voided(self) -> set[int]:
        return {match for ruling in self.rulings() for match in ruling.voided}

    def _void_list(self) -> tuple[str]:
        return (_json(sorted(self.voided())),)

    def to_plan_again(self) -> list[int]:
        """The void matches that no run has made up for yet."""
        return self._fact("to_plan_again", list[int]) or []

    def checkpoints(self) -> list[Checkpoint]:
        """The overall digests that there have been. Format 1 kept only the last."""
        return self._fact("checkpoints", list[Checkpoint]) or []

    def roster(self, kind: type[T]) -> T | None:
        return self._fact("roster", kind) or None

    def save_roster(self, roster: object) -> None:
        self._set_fact("roster", msgspec.to_builtins(roster))

    def as_shown(self, record: MatchRecord) -> MatchRecord:
        """With its bots under their present names, and so no longer fitting its digest."""
        shown = {entrant.name: entrant.shown for entrant in self.entrants()}
        return dataclasses.replace(record, bots=tuple(shown[name] for name in record.bots))

    def table(self, kind: type[T]) -> T | None:
        """The ranking as it was last saved."""
        return self._fact("standings", kind) or None

    def entrants(self) -> list[Entrant]:
        with self._decoding():
            return [
                Entrant(id_, name, files_hash, Status(status), bool(retired), *rest)
                for id_, name, files_hash, status, retired, *rest in self._db.execute(
                    "SELECT * FROM bots ORDER BY id"
                )
            ]

    def runs(self) -> list[Run]:
        rows = self._db.execute("SELECT * FROM runs ORDER BY id")
        with self._decoding():  # the addition fails unless the secret is bytes
            return [Run(id_, hash_, b"" + secret, bool(done)) for id_, hash_, secret, done in rows]

    def plan(self, state: State | None = None, after: int = 0) -> Iterator[Planned]:
        """The plan in order, read a page at a time so that matches can be stored meanwhile."""
        query = "SELECT * FROM plan WHERE id > ? AND state = coalesce(?, state) ORDER BY id"
        while rows := self._db.execute(f"{query} LIMIT {_PAGE}", (after, state)).fetchall():
            with self._decoding():
                page = [
                    Planned(id_, run, _numbers(lineup), heat, State(row_state), wave)
                    for id_, run, lineup, heat, row_state, wave in rows
                ]
            yield from page
            after = page[-1].id

    def count(self, state: State) -> int:
        query = "SELECT count(*) FROM plan WHERE state = ?"
        return int(self._db.execute(query, (state,)).fetchone()[0])

    def digests(self) -> dict[int, bytes]:
        return dict(self._db.execute("SELECT id, digest FROM matches"))

    def results(self, after: int = 0) -> Iterator[Result]:
        """Of the matches that count, so not of void ones."""
        rows = self._db.execute(
            "SELECT id, lineup, scores, winners, sandboxed, timings, sandbox, fair_clock, wave "
            f"FROM matches JOIN plan USING (id) WHERE id > ? AND {_COUNTS} ORDER BY id",
            (after, *self._void_list()),
        )
        with self._decoding():
            faults: dict[int, dict[int, FaultKind]] = defaultdict(dict)
            query = "SELECT match, seat, kind FROM faults WHERE match > ?"
            for match, seat, kind in self._db.execute(query, (after,)):
                faults[match][seat] = FaultKind(kind)
            for id_, lineup, scores, winners, sandboxed, timings, sandbox, is_fair, wave in rows:
                numbers = (_numbers(lineup), _numbers(scores), _numbers(winners))
                host = Host(_sandbox(sandboxed, sandbox), bool(is_fair))
                yield Result(id_, *numbers, faults.get(id_, {}), host, _timings(timings), wave)

    def stored_matches(
        self, only: Collection[int] | None = None
    ) -> Iterator[tuple[int, MatchRecord | None, bytes]]:
        """Each match's id, its record (None if that cannot be read) and its stored digest."""
        settings = self.settings
        names = {entrant.id: entrant.name for entrant in self.entrants()}
        query = "SELECT lineup, matches.* FROM matches LEFT JOIN plan USING (id)"
        where = "" if only is None else "WHERE id IN (SELECT value FROM json_each(?))"
        values = () if only is None else (_json(list(only)),)
        rows = self._db.execute(f"{query} {where} ORDER BY id", values)
        for row in rows:
            try:
                yield row[1], self._record(row, settings, names), row[7]
            except UNREADABLE:
                yield row[1], None, b""

    def records(self, only: Collection[int] | None = None) -> Iterator[MatchRecord]:
        for id_, record, digest in self.stored_matches(only):
            with self._decoding():
                if record is None or not (self.has_checksums or record.digest() == digest):
                    raise Damaged(self.file, f"at match {id_}")
            yield record

    def record(self, match_id: int) -> MatchRecord:
        record = next(self.records([match_id]), None) if 0 < match_id < 2**63 else None
        if record is None:
            first, last = self._db.execute("SELECT min(id), max(id) FROM matches").fetchone()
            held = f"Its matches are numbered {first} to {last}." if last else "It has none yet."
            raise BadInput(f"There is no match {match_id} in {self.folder}. {held}")
        return record

    def faults(self, entrant_id: int) -> list[tuple[int, Fault]]:
        """An entrant's own, each with its match's id. A disqualified bot's seats are not those."""
        rows = self._db.execute(
            "SELECT faults.* FROM faults JOIN plan ON plan.id = match "
            "WHERE kind != 'disqualified' AND json_extract(lineup, '$[' || seat || ']') = ? "
            f"AND {_COUNTS} ORDER BY match",
            (entrant_id, *self._void_list()),
        )
        with self._decoding():
            return [(id_, Fault(seat, FaultKind(kind), *rest)) for id_, seat, kind, *rest in rows]

    def failures_at_end(self) -> dict[int, str]:
        """For each entrant, what first went wrong when it was told of a match's end."""
        return {int(bot): said for bot, said in (self._fact("ends", dict[str, str]) or {}).items()}

    def restarts(self) -> dict[int, tuple[int, str]]:
        """For each entrant, how many failures cost it no match, and the reason for the first."""
        stored = self._fact("restarts", dict[str, tuple[int, str]]) or {}
        return {int(bot): restarts for bot, restarts in stored.items()}

    def _record(self, row: Sequence[Any], settings: Settings, names: dict[int, str]) -> MatchRecord:
        lineup, id_, scores, winners, sandboxed, timings, seeds, _, leaders, decks, moves = row[:11]
        faults = self._db.execute("SELECT * FROM faults WHERE match = ? ORDER BY seat", (id_,))
        each_deck = [decks[at : at + len(DECK)] for at in range(0, len(decks), len(DECK))]
        rounds = zip(each_deck, leaders, moves.split(_ROUND_BREAK), strict=True)
        return MatchRecord(
            id=id_,
            rules=settings.rules,
            move_time=settings.move_time,
            bots=tuple(names[bot] for bot in _numbers(lineup)),
            seeds=_numbers(seeds),
            rounds=tuple(map(Round._make, rounds)),
            scores=_numbers(scores),
            winners=_numbers(winners),
            faults=tuple(Fault(seat, FaultKind(kind), *rest) for _, seat, kind, *rest in faults),
            host=Host(_sandbox(sandboxed, row[11]), bool(row[12])),
            timings=_timings(timings),
        )

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Every write goes in one of these, and happens wholly or not at all."""
        if not (self.file.exists() and os.path.samestat(self.file.stat(), self._identity)):
            raise Error(
                f"{self.file} was deleted, moved or replaced during the run, which has stopped. "
                "If it was moved, give --out its new folder to resume."
            )
        if self._is_a_copy:
            self._db.close()
            self._db = self._writer.enter_context(database.writing(self.file))
            self._is_a_copy, self.has_checksums = False, True
        with self._db:
            yield

    def _set_fact(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, _json(value)))

    def save_settings(self, settings: Settings, rating_method: int) -> None:
        self._set_fact("rating_method", rating_method)
        self._db.execute("DELETE FROM facts WHERE name = 'hosting'")
        self._set_fact("settings", as_stored(settings))

    def save_origins(self, origins: Origins) -> None:
        self._set_fact("origins", msgspec.to_builtins(origins))

    def save_goal(self, goal: Goal) -> None:
        self._set_fact("target", goal.matches)
        self._set_fact("open_ended", goal.is_open_ended)

    def save_digest(self, digest: str) -> None:
        self._set_fact("digest", digest)
        if digest not in (checkpoint.digest for checkpoint in self.checkpoints()):
            field = tuple((entrant.status, entrant.retired) for entrant in self.entrants())
            now = Checkpoint(digest, field, len(self.runs()), self.planned, len(self.rulings()))
            ruled_on = [then for then in self.checkpoints() if then.rulings < now.rulings]
            since = [*self.checkpoints()[len(ruled_on) :], now][-_MOST_CHECKPOINTS:]
            self._set_fact("checkpoints", msgspec.to_builtins(ruled_on + since))

    def add_ruling(self, ruling: Ruling) -> None:
        self._drop_digest()
        self._set_fact("rulings", msgspec.to_builtins([*self.rulings(), ruling]))
        self.save_to_plan_again([*self.to_plan_again(), *ruling.voided])

    def save_to_plan_again(self, match_ids: list[int]) -> None:
        self._set_fact("to_plan_again", match_ids)

    def save_table(self, table: object) -> None:
        self._set_fact("standings", msgspec.to_builtins(table))

    def save_entrant(self, entrant: Entrant) -> None:
        self._drop_digest()
        self._db.execute(
            "REPLACE INTO bots VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)", dataclasses.astuple(entrant)
        )

    def rename(self, entrant_id: int, shown: str) -> None:
        self._db.execute("UPDATE bots SET shown = ? WHERE id = ?", (shown, entrant_id))

    def add_run(self, secret: bytes) -> Run:
        self._drop_digest()
        query = "INSERT INTO runs (commitment, secret, finished) VALUES (?, ?, 0)"
        self._db.execute(query, (commitment_to(secret), secret))
        return self.runs()[-1]

    def finish_runs(self) -> None:
        """Cancel whatever is unplayed, so that the secrets can be revealed."""
        self.cancel([planned.id for planned in self.plan(State.PENDING)])
        self._db.execute("UPDATE runs SET finished = 1")

    def extend_plan(self, run: Run, lineups: Iterable[tuple[Sequence[int], int, int]]) -> None:
        """Append each lineup, with its heat and its wave."""
        self._db.executemany(
            "INSERT INTO plan (run, lineup, state, heat, wave) VALUES (?, ?, ?, ?, ?)",
            ((run.id, _json(lineup), State.PENDING, *rest) for lineup, *rest in lineups),
        )
        self._set_fact("planned", self._db.execute("SELECT max(id) FROM plan").fetchone()[0])

    def cancel(self, match_ids: Iterable[int]) -> None:
        query = "UPDATE plan SET state = ? WHERE id = ?"
        self._db.executemany(query, ((State.CANCELLED, id_) for id_ in match_ids))

    def add_match(self, record: MatchRecord, digest: bytes) -> None:
        """Store a planned match, unless it is stored already."""
        query = "UPDATE plan SET state = ? WHERE id = ? AND state = ?"
        if not self._db.execute(query, (State.PLAYED, record.id, State.PENDING)).rowcount:
            return
        decks, leaders, moves = zip(*record.rounds, strict=True)
        self._db.execute(
            "INSERT INTO matches VALUES (?,?,?,?,?,?,?,?,?,?,?,?)",
            (
                *(record.id, _json(record.scores), _json(record.winners), record.sandboxed),
                *(_json(record.timings), _json(record.seeds), digest),
                *(bytes(leaders), b"".join(decks), _ROUND_BREAK.join(moves), *record.host),
            ),
        )
        for fault in record.faults:
            values = (record.id, *dataclasses.astuple(fault))
            self._db.execute("INSERT INTO faults VALUES (?,?,?,?,?,?,?,?,?,?)", values)

    def add_restart(self, entrant_id: int, reason: str) -> None:
        restarts = self.restarts()
        times, first_reason = restarts.get(entrant_id, (0, reason))
        self._set_fact("restarts", restarts | {entrant_id: (times + 1, first_reason)})

    def add_failure_at_end(self, entrant_id: int, said: str) -> None:
        if entrant_id not in (known := self.failures_at_end()):
            self._set_fact("ends", known | {entrant_id: said})

    def _drop_digest(self) -> None:
        """The overall digest no longer covers the tournament."""
        if digest := self.digest:
            self.save_digest(digest)  # for its checkpoint, if it is from format 1
        self._db.execute("DELETE FROM facts WHERE name = 'digest'")

"""Reading and writing a tournament's results."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import msgspec

from nanaref.errors import BadInput, Error
from nanaref.results import schema
from nanaref.results.digest import DigestHeader, overall_digest
from nanaref.results.metadata import Metadata, compact_json
from nanaref.results.model import (
    Checkpoint,
    Entrant,
    Planned,
    Result,
    Run,
    State,
    Status,
    commitment_to,
)
from nanaref.results.record import Fault, FaultKind, Host, MatchRecord, Round, Timing
from nanaref.results.tables import (
    DECODING_ERRORS,
    ConnectedTables,
    Damaged,
    Row,
    Tables,
    is_same_file,
)
from nanaref.settings.declarations import Settings
from nanaref_sdk.rules import DECK

T = TypeVar("T")

_ROUND_BREAK = b"\xff"  # no packed move holds this byte
_MAX_ID = 2**63 - 1
_IDS_PER_QUERY = 400
_MATCH_COLUMNS = (
    f"id, digest, lineup, scores, winners, timings, seeds, {schema.SANDBOX}, fair_clock, "
    "leaders, decks, moves"
)
_decode_ints = msgspec.json.Decoder(tuple[int, ...]).decode
_decode_timings = msgspec.json.Decoder(tuple[Timing, ...]).decode
_encode = msgspec.json.Encoder().encode


class StoredMatch(NamedTuple):
    id: int
    record: MatchRecord | None
    """None if it cannot be read."""
    digest: bytes


class Store(Metadata):
    """A tournament's database. Open one through `results.opening`, which checks it for damage."""

    def __init__(
        self,
        tables: Tables,
        has_checksums: bool = True,
        open_for_writing: Callable[[], ConnectedTables] | None = None,
    ) -> None:
        super().__init__(tables)
        self.file, self.folder = tables.file, tables.file.parent
        self.has_checksums = has_checksums
        self._open_for_writing = open_for_writing
        self._identity = self.file.stat()
        self._decoded: dict[str, tuple[int, list[Any]]] = {}

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """An atomic transaction. Every write must be inside one."""
        if not is_same_file(self.file, self._identity):
            raise Error(
                f"{self.file} was deleted, moved or replaced during the run, which has stopped. "
                "If it was moved, give --out its new folder to resume."
            )
        if self._open_for_writing:
            self.tables = self._open_for_writing()
            self._open_for_writing, self.has_checksums = None, True
        with self._db:
            yield

    def _cached_rows(self, table: str, decode: Callable[..., T]) -> list[T]:
        """A small table's rows. They are decoded again only when its checksum has changed."""
        checksum = self.tables.value("SELECT total FROM checksums WHERE name = ?", table)
        if table not in self._decoded or self._decoded[table][0] != checksum:
            rows = self.tables.rows(f"SELECT * FROM {table} ORDER BY id")
            with self.tables.decoding():
                self._decoded[table] = (checksum, [decode(*row) for row in rows])
        return list(self._decoded[table][1])

    def entrants(self) -> list[Entrant]:
        """Every version of every bot, in order of id."""
        entrants = self._cached_rows("bots", _entrant)
        names = self.presentation.names if self.presentation else {}
        return [dataclasses.replace(e, shown=names[e.id]) if e.id in names else e for e in entrants]

    def save_entrant(self, entrant: Entrant) -> None:
        self._drop_digest()
        values = dataclasses.astuple(entrant)
        self._db.execute("REPLACE INTO bots VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)", values)

    def rename(self, entrant_id: int, shown: str) -> None:
        self._db.execute("UPDATE bots SET shown = ? WHERE id = ?", (shown, entrant_id))

    def as_shown(self, record: MatchRecord) -> MatchRecord:
        """The record with its bots under their present names. It may no longer fit its digest."""
        shown = {entrant.name: entrant.shown for entrant in self.entrants()}
        return dataclasses.replace(record, bots=tuple(shown[name] for name in record.bots))

    def runs(self) -> list[Run]:
        return self._cached_rows("runs", _run)

    def add_run(self, secret: bytes) -> Run:
        self._drop_digest()
        commitment = commitment_to(secret)
        query = "INSERT INTO runs (commitment, secret, finished) VALUES (?, ?, 0)"
        id_ = self._db.execute(query, (commitment, secret)).lastrowid
        assert id_
        return Run(id_, commitment, secret, finished=False)

    def finish_runs(self) -> None:
        """Cancel whatever is unplayed, so that the secrets can be revealed."""
        self.cancel([planned.id for planned in self.plan(State.PENDING)])
        self._db.execute("UPDATE runs SET finished = 1 WHERE NOT finished")

    def digest_header(self) -> DigestHeader:
        settings = self.settings
        return DigestHeader(
            rules=settings.rules,
            move_time=settings.move_time,
            time_bank=settings.time_bank,
            seeded=settings.seed is not None,
            entrants=self.entrants(),
            runs=self.runs(),
            rulings=self.rulings(),
        )

    def compute_digest(self, between_pages: Callable[[], object] | None = None) -> str:
        """Hash the whole tournament. `between_pages` is called often, and may raise to stop it."""
        return overall_digest(self.digest_header(), self.tables, between_pages)

    def save_digest(self, digest: str) -> None:
        self._set_fact("digest", digest)
        field = tuple((entrant.status, entrant.retired) for entrant in self.entrants())
        runs, rulings = len(self.runs()), len(self.rulings())
        self._add_checkpoint(Checkpoint(digest, field, runs, self.planned, rulings))

    def plan(self, state: State | None = None, after: int = 0) -> Iterator[Planned]:
        """The plan in order, read a page at a time so that matches can be stored meanwhile."""
        in_state = f"AND state = '{state}'" if state else ""
        query = f"SELECT * FROM plan WHERE id > ? {in_state} ORDER BY id"
        for rows in self.tables.pages(query, after):
            with self.tables.decoding():
                page = [
                    Planned(id_, run, _decode_ints(lineup), heat, State(stored_state), wave)
                    for id_, run, lineup, heat, stored_state, wave in rows
                ]
            yield from page

    def count(self, state: State) -> int:
        return self.tables.value("SELECT matches FROM counts WHERE state = ?", state) or 0

    def extend_plan(self, run: Run, lineups: Iterable[tuple[Sequence[int], int, int]]) -> None:
        """Append each lineup, with its heat and its wave."""
        added = self._db.executemany(
            "INSERT INTO plan (run, lineup, heat, state, wave) VALUES (?, ?, ?, 'pending', ?)",
            ((run.id, _json(lineup), heat, wave) for lineup, heat, wave in lineups),
        )
        self._add_to_count(State.PENDING, added.rowcount)
        self._set_fact("planned", self.tables.value("SELECT max(id) FROM plan"))

    def cancel(self, match_ids: Iterable[int]) -> None:
        self._settle(match_ids, State.CANCELLED)

    def _settle(self, match_ids: Iterable[int], state: State) -> set[int]:
        """Move the pending matches among `match_ids` to `state`, and return their ids.

        A match never changes its state again. Readers depend on that.
        """
        query = f"UPDATE plan SET state = '{state}' WHERE id = ? AND state = 'pending'"
        db = self._db
        settled = {id_ for id_ in match_ids if db.execute(query, (id_,)).rowcount}
        self._add_to_count(State.PENDING, -len(settled))
        self._add_to_count(state, len(settled))
        return settled

    def _add_to_count(self, state: State, change: int) -> None:
        if change:
            self._db.execute(
                "REPLACE INTO counts VALUES (?, ?)", (state, self.count(state) + change)
            )

    def add_matches(self, finished: Iterable[tuple[MatchRecord, bytes]]) -> None:
        """Store planned matches with their digests, skipping any that is stored already."""
        by_id: dict[int, tuple[MatchRecord, bytes]] = {}
        for record, digest in finished:
            by_id.setdefault(record.id, (record, digest))
        new = [by_id[id_] for id_ in sorted(self._settle(by_id, State.PLAYED))]
        self._db.executemany(
            "INSERT INTO matches VALUES (?,?,?,?,?,?,?,?,?,?,?,?)",
            (_match_row(record, digest) for record, digest in new),
        )
        for record, _ in new:
            if record.faults:
                self._db.executemany(
                    "INSERT INTO faults VALUES (?,?,?,?,?,?,?,?,?,?)",
                    ((record.id, *dataclasses.astuple(fault)) for fault in record.faults),
                )
                self._db.execute(f"{schema.INSERT_BLAME} AND match = ?", (record.id,))

    def results(self, after: int = 0) -> Iterator[Result]:
        """The results of all stored matches except void ones, in order of id."""
        void = self.voided()
        query = (
            f"SELECT id, lineup, scores, winners, {schema.SANDBOX}, fair_clock, timings, wave "
            "FROM matches JOIN plan USING (id) WHERE id > ? ORDER BY id"
        )
        faults_query = "SELECT match, seat, kind FROM faults WHERE match BETWEEN ? AND ?"
        for rows in self.tables.pages(query, after):
            with self.tables.decoding():
                faults: dict[int, dict[int, FaultKind]] = defaultdict(dict)
                for match, seat, kind in self.tables.rows(faults_query, rows[0][0], rows[-1][0]):
                    faults[match][seat] = FaultKind(kind)
                page = [
                    Result(
                        id_,
                        _decode_ints(lineup),
                        _decode_ints(scores),
                        _decode_ints(winners),
                        faults[id_],
                        Host(sandbox, bool(fair_clock)),
                        _decode_timings(timings),
                        wave,
                    )
                    for id_, lineup, scores, winners, sandbox, fair_clock, timings, wave in rows
                    if id_ not in void
                ]
            yield from page

    def stored_matches(self, only: Collection[int] | None = None) -> Iterator[StoredMatch]:
        """Every match in order of id, or those in `only`, whether or not it can be read."""
        settings = self.settings
        names = {entrant.id: entrant.name for entrant in self.entrants()}
        faults_query = (
            "SELECT * FROM faults WHERE match IN (SELECT value FROM json_each(?)) "
            "ORDER BY match, seat"
        )
        for rows in self._pages_of_matches(only):
            faults: dict[int, list[Row]] = defaultdict(list)
            for fault in self.tables.rows(faults_query, compact_json([row[0] for row in rows])):
                faults[fault[0]].append(fault[1:])
            for id_, digest, *columns in rows:
                try:
                    record = _record(id_, columns, faults[id_], settings, names)
                except DECODING_ERRORS:
                    yield StoredMatch(id_, None, b"")
                else:
                    yield StoredMatch(id_, record, digest)

    def _pages_of_matches(self, only: Collection[int] | None) -> Iterator[list[Row]]:
        query = f"SELECT {_MATCH_COLUMNS} FROM matches LEFT JOIN plan USING (id)"
        if only is None:
            yield from self.tables.pages(f"{query} WHERE id > ? ORDER BY id", 0)
            return
        ids = sorted({id_ for id_ in only if 0 < id_ <= _MAX_ID})
        query += " WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        for start in range(0, len(ids), _IDS_PER_QUERY):
            yield self.tables.rows(query, compact_json(ids[start : start + _IDS_PER_QUERY]))

    def records(self, only: Collection[int] | None = None) -> Iterator[MatchRecord]:
        for id_, record, digest in self.stored_matches(only):
            with self.tables.decoding():
                if record is None or not (self.has_checksums or record.digest() == digest):
                    raise Damaged(self.file, f"at match {id_}")
            yield record

    def record(self, match_id: int) -> MatchRecord:
        record = next(self.records([match_id]), None)
        if record is None:
            first = self.tables.value("SELECT id FROM matches ORDER BY id LIMIT 1")
            last = self.tables.value("SELECT id FROM matches ORDER BY id DESC LIMIT 1")
            held = f"Its matches are numbered {first} to {last}." if last else "It has none yet."
            raise BadInput(f"There is no match {match_id} in {self.folder}. {held}")
        return record

    def faults(self, entrant_id: int) -> list[tuple[int, Fault]]:
        """An entrant's own faults in the matches that count, each with its match's id.

        The seats that it forfeited for being disqualified are not among them.
        """
        query = (
            "SELECT faults.* FROM blame CROSS JOIN faults USING (match, seat) "
            "WHERE blame.match > ? AND bot = ? ORDER BY blame.match"
        )
        void = self.voided()
        rows = chain.from_iterable(self.tables.pages(query, 0, entrant_id))
        with self.tables.decoding():
            return [(match, _fault(*columns)) for match, *columns in rows if match not in void]


def _json(numbers: object) -> str:
    return _encode(numbers).decode()


def _entrant(
    id_: int, name: str, files_hash: str, status: str, retired: int, *rest: str
) -> Entrant:
    return Entrant(id_, name, files_hash, Status(status), bool(retired), *rest)


def _run(id_: int, commitment: str, secret: object, finished: int) -> Run:
    if not isinstance(secret, bytes):
        raise TypeError(f"the secret of run {id_} is not bytes")
    return Run(id_, commitment, secret, bool(finished))


def _fault(seat: int, kind: str, *rest: Any) -> Fault:
    return Fault(seat, FaultKind(kind), *rest)


def _match_row(record: MatchRecord, digest: bytes) -> Row:
    decks, leaders, moves = zip(*record.rounds, strict=True)
    return (
        record.id,
        _json(record.scores),
        _json(record.winners),
        record.sandboxed,
        _json(record.timings),
        _json(record.seeds),
        digest,
        bytes(leaders),
        b"".join(decks),
        _ROUND_BREAK.join(moves),
        record.host.sandbox,
        record.host.fair_clock,
    )


def _record(
    id_: int, columns: list[Any], faults: list[Row], settings: Settings, names: dict[int, str]
) -> MatchRecord:
    lineup, scores, winners, timings, seeds, sandbox, fair_clock, leaders, decks, moves = columns
    each_deck = [decks[at : at + len(DECK)] for at in range(0, len(decks), len(DECK))]
    rounds = zip(each_deck, leaders, moves.split(_ROUND_BREAK), strict=True)
    return MatchRecord(
        id=id_,
        rules=settings.rules,
        move_time=settings.move_time,
        time_bank=settings.time_bank,
        bots=tuple(names[bot] for bot in _decode_ints(lineup)),
        seeds=_decode_ints(seeds),
        rounds=tuple(map(Round._make, rounds)),
        scores=_decode_ints(scores),
        winners=_decode_ints(winners),
        faults=tuple(_fault(*fault) for fault in faults),
        host=Host(sandbox, bool(fair_clock)),
        timings=_decode_timings(timings),
    )

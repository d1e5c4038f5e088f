"""A fixed number of matches against the opponents named."""

import contextlib
import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

from nanaref.audit.damage import write_store
from nanaref.audit.digest import overall_digest
from nanaref.entries.discovery import find_one_bot
from nanaref.errors import BadInput, os_errors_explained
from nanaref.files import real
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.standings import NEWEST_METHOD
from nanaref.report.faults import replay_command
from nanaref.results.record import MatchRecord
from nanaref.results.store import Store
from nanaref.tournament import settings
from nanaref.tournament.config import Config, Flags, PathLike, Paths, as_path
from nanaref.tournament.entrants import enter
from nanaref.tournament.results import publish
from nanaref.workbench.forfeits import save_match
from nanaref.workbench.series import Series, deadline_of, find_opponents, open_series

_USUAL_MATCHES, _SHOWN, _STORED_AT_ONCE = 2000, 3, 500
_Z95 = 1.959964


@dataclass(frozen=True)
class Example:
    match: int
    seat: int
    scores: list[int]
    slowest_call: float
    command: str


@dataclass(frozen=True)
class Bench:
    """The fields of `bench --format json`, and `forfeits`."""

    bot: str
    against: list[str]
    matches: int
    wins: int
    win_rate: float
    interval: list[float]
    equal_win_rate: float
    """What each seat would win if all were equal. A match can have several winners."""
    move_time: float
    faults: dict[str, int]
    slowest: list[Example]
    worst_losses: list[Example]
    sandboxed: bool
    forfeits: list[str] = field(repr=False)


@os_errors_explained()
def bench(
    bot: PathLike,
    *,
    against: Paths | None = None,
    out: PathLike | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[Flags],
) -> Bench:
    """Measure a bot's win rate. With `out`, every match is kept there, as a tournament's are."""
    config, note = Config.of(**flags), note or ignore
    if (total := config.matches or _USUAL_MATCHES) > settings.MOST_MATCHES:
        raise BadInput(f"Use --matches {settings.MOST_MATCHES} or fewer.")
    own, opponents = find_one_bot(as_path(bot), note), find_opponents(against, note)
    typed, deadline = own.typed_path, deadline_of(config)
    if any(other.name == own.name and real(other.path) != real(own.path) for other in opponents):
        own = replace(own, name=f"{own.name} (benched)")
    folder = None if out is None else as_path(out, "--out")

    with contextlib.ExitStack() as stack:
        if (store := folder and stack.enter_context(write_store(folder))) and store.has_started:
            raise BadInput(f"{folder} holds results already. Give --out a new folder.")
        series = stack.enter_context(open_series(config, [own], opponents, note, folder))
        specs = (series.spec(deal + 1, series.bots[0], deal) for deal in range(total))
        records = series.play(specs, range(1, total + 1), deadline)
        tally = _Tally(series)
        for record in _stored(records, store, series, config) if store else records:
            tally.add(record)
            (progress or ignore)(Progress("Playing", tally.matches, total))
    return tally.result(typed, [other.typed_path for other in opponents], folder)


class _Tally:
    def __init__(self, series: Series) -> None:
        self._series = series
        self.matches = self._wins = self._winners = self._decisions = self._micros = 0
        self._faults: Counter[str] = Counter()
        self._slowest: list[tuple[int, int, MatchRecord]] = []
        self._worst: list[tuple[int, int, MatchRecord]] = []

    def add(self, record: MatchRecord) -> None:
        seat, winners = self._series.seat(record.id - 1), record.credited_winners
        timing = record.timings[seat]
        self.matches += 1
        self._wins += seat in winners
        self._winners += len(winners)
        self._decisions += timing.decisions
        self._micros += timing.micros
        _keep_if_among_largest(self._slowest, timing.slowest_micros, record)
        if fault := record.fault_of(seat):
            self._faults[fault.kind] += 1
        elif seat not in winners:
            _keep_if_among_largest(self._worst, max(record.scores) - record.scores[seat], record)

    def result(self, bot: str, against: list[str], folder: Path | None) -> Bench:
        def examples(kept: list[tuple[int, int, MatchRecord]]) -> Iterator[Example]:
            for _, _, record in sorted(kept, reverse=True):
                seat = self._series.seat(record.id - 1)
                source, slowest = (
                    folder or save_match(record, "bench"),
                    record.timings[seat].slowest_micros,
                )
                command = replay_command(source, record.id if folder else None, seat)
                yield Example(record.id, seat, list(record.scores), slowest / 1e6, command)

        return Bench(
            *(bot, against, self.matches, self._wins, self._wins / self.matches),
            interval=wilson_interval(self._wins, self.matches),
            equal_win_rate=self._winners / self.matches / self._series.rules.seats,
            move_time=self._micros / 1e6 / max(1, self._decisions),
            faults=dict(self._faults),
            slowest=list(examples(self._slowest)),
            worst_losses=list(examples(self._worst)),
            sandboxed=self._series.sandboxed,
            forfeits=self._series.forfeits(),
        )


def wilson_interval(wins: int, matches: int) -> list[float]:
    centre, total = wins + _Z95**2 / 2, matches + _Z95**2
    spread = _Z95 * math.sqrt(wins * (matches - wins) / matches + _Z95**2 / 4)
    return [max(0, (centre - spread) / total), min(1, (centre + spread) / total)]


def _keep_if_among_largest(
    kept: list[tuple[int, int, MatchRecord]], size: int, record: MatchRecord
) -> None:
    (heapq.heappush if len(kept) < _SHOWN else heapq.heappushpop)(kept, (size, -record.id, record))


def _stored(
    records: Iterable[MatchRecord], store: Store, series: Series, config: Config
) -> Iterator[MatchRecord]:
    entrants = enter((), list({each.source: each for each in series.arrivals}.values()), None)
    ids, unstored = {entrant.name: entrant.id for entrant in entrants}, list[MatchRecord]()
    with store.transaction():
        store.save_settings(settings.to_store(config), NEWEST_METHOD)
        for entrant in entrants:
            store.save_entrant(entrant)
        run = store.add_run(series.secret)

    def flush() -> None:
        with store.transaction():
            store.extend_plan(run, (([ids[b] for b in r.bots], 0, 0) for r in unstored))
            for record in unstored:
                store.add_match(record, record.digest())
        unstored.clear()

    for record in records:
        unstored.append(record)
        if len(unstored) == _STORED_AT_ONCE:
            flush()
        yield record
    flush()
    with store.transaction():
        store.finish_runs()
        store.save_digest(overall_digest(store))
    publish(store)

"""Measuring a bot's win rate over a fixed number of matches against chosen opponents."""

import contextlib
import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import find_one_bot
from nanaref.errors import BadInput, api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.report.faults import replay_command
from nanaref.results.record import MatchRecord
from nanaref.runner.process_runner import open_runner
from nanaref.settings.declarations import FOR_A_SERIES
from nanaref.settings.forms import PathLike, as_path
from nanaref.tournament.config import open_config
from nanaref.tournament.request import RunRequest
from nanaref.tournament.results import publish
from nanaref.tournament.tournament import Tournament
from nanaref.tournament.validation import MAX_MATCHES
from nanaref.workbench.contest import settings_for
from nanaref.workbench.forfeits import DEFAULT_FOLDER, save_match
from nanaref.workbench.naming import Bots, OneBot, bot_path
from nanaref.workbench.series import (
    Z95,
    Series,
    deadline_of,
    find_opponents,
    open_series,
    with_distinct_name,
)

_DEFAULT_MATCHES, _MAX_EXAMPLES = 2000, 3


@dataclass(frozen=True)
class Example:
    """A match that the result singles out, with the command that replays it."""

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


@api_function
def bench(
    bot: OneBot,
    *,
    against: Bots | None = None,
    out: PathLike | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Any,
) -> Bench:
    """Measure a bot's win rate. `out` is a folder that keeps the matches and what bots print."""
    note = note or ignore
    settings = settings_for([bot_path(bot)], flags, FOR_A_SERIES, note)
    if (total := settings.matches or _DEFAULT_MATCHES) > MAX_MATCHES:
        raise BadInput(f"Use --matches {MAX_MATCHES} or fewer.")
    measured, opponents = find_one_bot(bot_path(bot), note), find_opponents(against, note)
    typed_path, deadline = measured.typed_path, deadline_of(settings)
    measured = with_distinct_name(measured, opponents)
    folder = None if out is None else as_path(out, "--out")

    with contextlib.ExitStack() as stack:
        if folder:
            request = RunRequest(replace(settings, matches=None).changed(seats=settings.seats))
            config = stack.enter_context(open_config(folder, request, note))
            if config.store.has_started:
                raise BadInput(f"{folder} holds results already. Give --out a new folder.")
            runner = stack.enter_context(
                open_runner(config.settings, [measured, *opponents], note, hidden=[folder])
            )
            series = Series(runner, settings, [measured], opponents)
            records = _play_and_store(Tournament(config, runner), series, total, deadline)
        else:
            series = stack.enter_context(open_series(settings, [measured], opponents, note))
            specs = (series.spec(deal + 1, series.bots[0], deal) for deal in range(total))
            records = series.play(specs, range(1, total + 1), deadline)
        tally = _BenchTally(series)
        for record in records:
            tally.add(record)
            (progress or ignore)(Progress("Playing", tally.matches, total, deadline=deadline))
    return tally.result(typed_path, [other.typed_path for other in opponents], folder)


class _BenchTally:
    """Running totals of the measured bot's matches, with its slowest and its worst."""

    def __init__(self, series: Series) -> None:
        self._series = series
        self.matches = self._wins = self._winners = self._decisions = self._micros = 0
        self._faults: Counter[str] = Counter()
        self._slowest: list[tuple[int, int, MatchRecord]] = []
        self._worst_losses: list[tuple[int, int, MatchRecord]] = []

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
            _keep_if_among_largest(
                self._worst_losses, max(record.scores) - record.scores[seat], record
            )

    def result(self, bot: str, against: list[str], folder: Path | None) -> Bench:
        def examples(heap: list[tuple[int, int, MatchRecord]]) -> Iterator[Example]:
            for _, _, record in sorted(heap, reverse=True):
                seat = self._series.seat(record.id - 1)
                source = folder or save_match(record, DEFAULT_FOLDER / "bench")
                slowest = record.timings[seat].slowest_micros
                command = replay_command(source, record.id if folder else None, seat)
                yield Example(record.id, seat, list(record.scores), slowest / 1e6, command)

        return Bench(
            bot=bot,
            against=against,
            matches=self.matches,
            wins=self._wins,
            win_rate=self._wins / self.matches,
            interval=wilson_interval(self._wins, self.matches),
            equal_win_rate=self._winners / self.matches / self._series.rules.seats,
            move_time=self._micros / 1e6 / max(1, self._decisions),
            faults=dict(self._faults),
            slowest=list(examples(self._slowest)),
            worst_losses=list(examples(self._worst_losses)),
            sandboxed=self._series.sandboxed,
            forfeits=self._series.forfeits(),
        )


def wilson_interval(wins: int, matches: int) -> list[float]:
    """The 95% interval of a win rate."""
    centre, total = wins + Z95**2 / 2, matches + Z95**2
    spread = Z95 * math.sqrt(wins * (matches - wins) / matches + Z95**2 / 4)
    return [max(0, (centre - spread) / total), min(1, (centre + spread) / total)]


def _keep_if_among_largest(
    heap: list[tuple[int, int, MatchRecord]], key: int, record: MatchRecord
) -> None:
    """Keep the records with the largest keys in `heap`. In a tie, the earlier match stays."""
    heapq.heappush(heap, (key, -record.id, record))
    if len(heap) > _MAX_EXAMPLES:
        heapq.heappop(heap)


def _play_and_store(
    tournament: Tournament, series: Series, total: int, deadline: float
) -> Iterator[MatchRecord]:
    """Play the series' lineups as a tournament, so that the matches are stored."""
    tournament.store_field(list({each.source: each for each in series.added_bots}.values()))
    series.secret = tournament.planner.secret
    lineups = (series.spec(deal + 1, series.bots[0], deal).bots for deal in range(total))
    yield from series.records_in_order(tournament.play_lineups(lineups, deadline), first_id=1)
    tournament.finish()
    publish(tournament.store)

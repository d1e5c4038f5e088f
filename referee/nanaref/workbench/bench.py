"""Measuring a bot's wins and points over a fixed number of matches against chosen opponents."""

import contextlib
import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias, Unpack

from nanaref.errors import BadInput, api_function, keeping_result
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.report.faults import replay_command
from nanaref.results.record import MatchRecord
from nanaref.results.replay import orders_out, round_points
from nanaref.runner.process_runner import open_runner
from nanaref.settings.declarations import FOR_A_SERIES
from nanaref.settings.forms import PathLike, as_path
from nanaref.settings.keywords import SeriesKeywords
from nanaref.tournament.config import open_config
from nanaref.tournament.request import RunRequest
from nanaref.tournament.results import publish
from nanaref.tournament.tournament import Tournament
from nanaref.tournament.validation import MAX_MATCHES
from nanaref.workbench.contest import settings_for
from nanaref.workbench.intervals import rate_per_round, wilson_interval
from nanaref.workbench.naming import Bots, OneBot, bot_path, find_one_bot
from nanaref.workbench.series import (
    Series,
    deadline_of,
    find_opponents,
    open_series,
    with_distinct_name,
)
from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS

_DEFAULT_MATCHES, _MAX_EXAMPLES = 2000, 3
_SECONDS_LOST_TO_CTRL_C = 12.0
_Heap: TypeAlias = list[tuple[int, int, MatchRecord]]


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
    points_per_round: float
    """As advanced mode counts them."""
    points_per_round_interval: list[float]
    first_out_rate: float
    first_out_rate_interval: list[float]
    last_rate: float
    last_rate_interval: list[float]
    move_time: float
    faults: dict[str, int]
    slowest: list[Example]
    worst_losses: list[Example]
    """These two are empty unless the matches were kept."""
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
    **flags: Unpack[SeriesKeywords],
) -> Bench:
    """Measure a bot's wins and points. The folder `out` keeps the matches and what bots print."""
    note = note or ignore
    settings = settings_for([bot_path(bot)], flags, FOR_A_SERIES, note)
    if (total := settings.matches or _DEFAULT_MATCHES) > MAX_MATCHES:
        raise BadInput(f"Use --matches {MAX_MATCHES} or fewer.")
    measured, opponents = find_one_bot(bot_path(bot), note), find_opponents(against, note)
    typed_path, deadline = measured.typed_path, deadline_of(settings)
    measured = with_distinct_name(measured, opponents)
    folder = None if out is None else as_path(out, "--out")
    tally = _BenchTally(typed_path, [other.typed_path for other in opponents], folder)

    with keeping_result(tally.result), contextlib.ExitStack() as stack:
        if folder:
            request = RunRequest(replace(settings, matches=None).changed(seats=settings.seats))
            config = stack.enter_context(open_config(folder, request, note))
            if config.store.has_started:
                raise BadInput(f"{folder} holds results already. Give --out a new folder.")
            runner = stack.enter_context(
                open_runner(config.settings, [measured, *opponents], note, hidden=[folder])
            )
            runner.seconds_to_risk = _SECONDS_LOST_TO_CTRL_C
            series = Series(runner, settings, [measured], opponents)
            records = _play_and_store(Tournament(config, runner), series, total, deadline)
        else:
            series = stack.enter_context(open_series(settings, [measured], opponents, note))
            series.runner.seconds_to_risk = _SECONDS_LOST_TO_CTRL_C
            specs = (series.spec(deal + 1, series.bots[0], deal) for deal in range(total))
            records = series.play(specs, range(1, total + 1), deadline)
        for played, record in enumerate(records, 1):
            tally.add(series, record)
            (progress or ignore)(Progress("Playing", played, total, deadline=deadline))
    result = tally.result()
    assert result
    return result


class _MatchTotals(NamedTuple):
    """What one match adds for the measured bot. A forfeit counts as last in every round."""

    wins: int
    winners: int
    rounds: int
    points: int
    firsts: int
    lasts: int
    decisions: int
    micros: int
    fault: str


class _BenchTally:
    """The measured bot's matches. With a folder to replay them from, also its slowest and worst."""

    def __init__(self, bot: str, against: list[str], folder: Path | None) -> None:
        self._bot, self._against, self._folder = bot, against, folder
        self._matches: list[_MatchTotals] = []
        self._slowest: _Heap = []
        self._worst_losses: _Heap = []

    def add(self, series: Series, record: MatchRecord) -> None:
        self._series = series
        seat, winners = series.seat(record.id - 1), record.credited_winners
        timing, fault = record.timings[seat], record.fault_of(seat)
        orders = [] if fault else [out for out in orders_out(record) if seat in out]
        totals = _MatchTotals(
            wins=seat in winners,
            winners=len(winners),
            rounds=len(record.rounds),
            points=sum(round_points(out, record.rules.seats)[seat] for out in orders),
            firsts=sum(out[0] == seat for out in orders),
            lasts=len(record.rounds) - len(orders),
            decisions=timing.decisions,
            micros=timing.micros,
            fault=fault.kind if fault else "",
        )
        self._matches.append(totals)
        _keep_if_among_largest(self._slowest, timing.slowest_micros, record)
        if not fault and seat not in winners:
            gap = max(record.scores) - record.scores[seat]
            _keep_if_among_largest(self._worst_losses, gap, record)

    def result(self) -> Bench | None:
        if not (matches := len(self._matches)):
            return None
        wins, winners, rounds, points, firsts, lasts, decisions, micros, faults = zip(
            *self._matches, strict=True
        )
        points_per_round, points_interval = rate_per_round(points, rounds, FIRST_OUT_POINTS)
        first_out_rate, first_out_interval = rate_per_round(firsts, rounds)
        last_rate, last_interval = rate_per_round(lasts, rounds)
        return Bench(
            bot=self._bot,
            against=self._against,
            matches=matches,
            wins=sum(wins),
            win_rate=sum(wins) / matches,
            interval=wilson_interval(sum(wins), matches),
            equal_win_rate=sum(winners) / matches / self._series.rules.seats,
            points_per_round=points_per_round,
            points_per_round_interval=points_interval,
            first_out_rate=first_out_rate,
            first_out_rate_interval=first_out_interval,
            last_rate=last_rate,
            last_rate_interval=last_interval,
            move_time=sum(micros) / 1e6 / max(1, sum(decisions)),
            faults=dict(Counter(filter(None, faults))),
            slowest=list(self._examples(self._slowest)),
            worst_losses=list(self._examples(self._worst_losses)),
            sandboxed=self._series.sandboxed,
            forfeits=self._series.forfeits(),
        )

    def _examples(self, heap: _Heap) -> Iterator[Example]:
        if not self._folder:
            return
        for _, _, record in sorted(heap, reverse=True):
            seat = self._series.seat(record.id - 1)
            slowest = record.timings[seat].slowest_micros / 1e6
            command = replay_command(self._folder, record.id, seat)
            yield Example(record.id, seat, list(record.scores), slowest, command)


def _keep_if_among_largest(heap: _Heap, key: int, record: MatchRecord) -> None:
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

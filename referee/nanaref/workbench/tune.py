"""Searching for a bot's best parameters with CMA-ES, and then testing them on fresh deals."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from nanaref.entries.discovery import BotSource
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput, api_function, keeping_result
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref.results.record import MatchRecord
from nanaref.settings.declarations import FOR_A_SERIES, Settings
from nanaref.settings.forms import PathLike, as_path
from nanaref.settings.keywords import SeriesKeywords
from nanaref.text import duration, matches
from nanaref.workbench.budget import MIN_DEALS, SEARCH_SHARE, SearchCosts, deals_for_next_generation
from nanaref.workbench.contest import settings_for
from nanaref.workbench.naming import Bots, OneBot, bot_path, find_one_bot
from nanaref.workbench.ranges import CategoricalRange, Range, Value, read_ranges, values_at
from nanaref.workbench.series import Series, find_opponents, open_series
from nanaref_sdk.dealing import numbers
from nanaref_sdk.serving.variants import Variant

_DEFAULT_BUDGET = 600.0
_INITIAL_STEP_SIZE, _MAX_SIGMA = 0.45, 0.3  # as shares of a range: overall, and per parameter
_MAX_TIMING_MATCHES, _MAX_TIMING_SECONDS = 200, 5.0
_MIN_MATCH_SECONDS = 0.001
_MIN_PAIRS = 2000  # a verdict can come sooner, but the size of the gain would be vague
_MAX_PAIRS = 10**6
_MARGIN = 0.02
_ADVISED_BUDGET_FACTOR = 1.5  # a margin, since the timing was brief
_POINTS_PER_WIN = 6


@dataclass(frozen=True)
class Tuning:
    """The fields of `tune --format json`, and `forfeits`."""

    best: dict[str, Value]
    bot: str
    """The variant that has those values."""
    verdict: str
    """Against the defaults, on fresh deals: better, "no better", or unconfirmed if unclear."""
    difference: float
    interval: list[float]
    win_rates: dict[str, float]
    confirmation_matches: int
    candidates: int
    matches: int
    forfeits: list[str] = field(repr=False)


@api_function
def tune(
    bot: OneBot,
    ranges: Sequence[str] = (),
    *,
    ranges_file: PathLike | None = None,
    against: Bots | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[SeriesKeywords],
) -> Tuning:
    """Search for a bot's best parameters. Each range is like "greed=0..1" or "style=calm,bold"."""
    note, started = note or ignore, time.monotonic()
    settings = settings_for([bot_path(bot)], flags, FOR_A_SERIES, note)
    try:
        from cmaes import CMA
    except ImportError:
        raise BadInput("tune needs one more package. Install it with: pip install cmaes") from None
    if settings.matches and settings.budget:
        raise BadInput("tune spends either --matches or a --budget of time. Leave one out.")
    parsed_ranges = read_ranges(ranges, as_path(ranges_file) if ranges_file else None)
    source = find_one_bot(bot_path(bot), note)
    if source.address:
        raise BadInput(f"tune starts a bot for each candidate, so it needs {source.name}'s files.")
    with open_series(settings, [source], find_opponents(against, note), note) as series:
        search = _Search(series, source, parsed_ranges, settings, started)
        with keeping_result(search.so_far):
            for message in search.run(CMA):
                (progress or ignore)(Progress("Tuning", search.share_spent, 1, message))
    return search.so_far()


def verdict_of(test: PairedTest) -> str:
    """What a test of the best values against the defaults has shown."""
    if test.verdict is Verdict.BETTER:
        return "better"
    return "no better" if test.interval[1] < test.margin else "unconfirmed"


class _Search:
    """One CMA-ES search. Its budget is in seconds, or in matches, which a seed makes repeatable."""

    def __init__(
        self,
        series: Series,
        source: BotSource,
        ranges: list[Range],
        settings: Settings,
        started: float,
    ) -> None:
        self._series = series
        self._source = source
        self._ranges = ranges
        self._started = started
        self._is_timed = not settings.matches
        self._budget = settings.matches or settings.budget or _DEFAULT_BUDGET
        self._defaults = series.added_bots[0].parameters
        self._means = [
            np.concatenate([r.initial_coordinates(self._defaults.get(r.name)) for r in ranges])
        ]
        """The centre of the search, at first and after each generation."""
        self._test = PairedTest(_MARGIN)
        self._candidates = self._matches = self._deals = 0
        self._next_id = 1

    @property
    def share_spent(self) -> float:
        return min(1, self._spent / self._budget)

    def run(self, optimiser_class: Any) -> Iterator[str]:
        """Search, and confirm the result. Yields progress messages."""
        dimensions = len(self._means[0])
        # Twice the usual population, which is what copes best with noise.
        costs, min_costs = self._estimate_costs(candidates=8 + int(6 * math.log(dimensions)))
        optimiser = optimiser_class(
            self._means[0],
            min(_MAX_SIGMA, _INITIAL_STEP_SIZE / math.sqrt(dimensions)),
            seed=numbers(self._series.secret, "optimiser", 1)[0] >> 33,  # it takes 31 bits
            population_size=costs.candidates,
        )
        spent_before = self._spent
        search_budget = SEARCH_SHARE * self._budget - spent_before
        if search_budget < min_costs.min_search_cost:
            raise self._budget_error(spent_before + min_costs.min_search_cost)
        deal_count = max(MIN_DEALS, deals_for_next_generation(costs, search_budget, search_budget))
        while deal_count:
            began = self._spent
            points = [_reflected(optimiser.ask()) for _ in range(costs.candidates)]
            scores = yield from self._score(points, self._fresh_deals(deal_count))
            if scores is None:
                break
            optimiser.tell([(point, -score) for point, score in zip(points, scores, strict=True)])
            self._means.append(optimiser.mean.copy())
            if self._is_timed:
                candidate_cost = (self._spent - began) / costs.candidates
                costs = replace(
                    costs, match=max(candidate_cost - costs.start, candidate_cost / 2) / deal_count
                )
            deal_count = deals_for_next_generation(
                costs, search_budget, spent_before + search_budget - self._spent
            )
        if not self._candidates:  # the bot was slower than timed, and no generation fitted
            raise self._budget_error(2 * self._budget)
        yield from self._confirm()

    def so_far(self) -> Tuning:
        test, best = self._test, self._best()
        return Tuning(
            best=best,
            bot=self._variant(best).typed_path,
            verdict=verdict_of(test),
            difference=test.difference,
            interval=list(test.interval),
            win_rates=dict(zip(("best", "defaults"), test.win_rates, strict=True)),
            confirmation_matches=test.pairs,
            candidates=self._candidates,
            matches=self._matches,
            forfeits=self._series.forfeits(limit=3),
        )

    @property
    def _spent(self) -> float:
        return time.monotonic() - self._started if self._is_timed else self._matches

    def _deadline(self, share: float) -> float:
        return self._started + share * self._budget if self._is_timed else math.inf

    def _budget_error(self, search_cost: float) -> BadInput:
        """The error for too small a budget. `search_cost` leaves out the confirmation."""
        needed = search_cost / SEARCH_SHARE
        if not self._is_timed:
            enough = 100 * math.ceil(needed / 100)
            return BadInput(f"That is too few matches to judge candidates. Use --matches {enough}.")
        minutes = math.ceil(_ADVISED_BUDGET_FACTOR * needed / 60)
        return BadInput(
            f"A budget of {duration(self._budget)} is too short to judge candidates of "
            f"{self._source.typed_path} at its speed. Use --budget {minutes}m or more, or make "
            "the bot or its opponents quicker."
        )

    def _estimate_costs(self, candidates: int) -> tuple[SearchCosts, SearchCosts]:
        """Return the costs as they were timed, and a lower bound on them.

        A few matches of a quick bot take far longer each than many, so only the lower bound,
        which counts just the bots' thinking, is grounds for refusing a budget.
        """
        start_seconds = self._validate_ranges()
        if not self._is_timed:
            return SearchCosts(candidates), SearchCosts(candidates)
        jobs = self._series.runner.jobs
        elapsed, thinking = self._time_a_match()
        timed = SearchCosts(max(candidates, 2 * jobs), elapsed, start_seconds / jobs)
        return timed, replace(timed, match=min(elapsed, thinking / jobs))

    def _validate_ranges(self) -> float:
        """Refuse a wrong name or value now. Returns how long a candidate takes to start."""
        began, runner = time.monotonic(), self._series.runner
        categorical = [each for each in self._ranges if isinstance(each, CategoricalRange)]
        trials = max((len(each.options) for each in categorical), default=1)
        for trial in range(trials):
            options = {each.name: each.options[trial % len(each.options)] for each in categorical}
            variant = self._variant(self._best() | options)
            try:
                runner.add_all([variant])
            except BadInput as error:  # it names values that the user never typed
                message = str(error).replace(variant.typed_path, self._source.typed_path)
                raise BadInput(message) from None
        return (time.monotonic() - began) / trials

    def _fresh_deals(self, count: int) -> range:
        self._deals += count
        return range(self._deals - count, self._deals)

    def _fresh_ids(self, count: int) -> range:
        self._next_id += count
        return range(self._next_id - count, self._next_id)

    def _time_a_match(self) -> tuple[float, float]:
        """Play briefly. Returns the seconds per match: elapsed, and of the bots' thinking."""
        series, began = self._series, time.monotonic()
        seconds = min(_MAX_TIMING_SECONDS, self._budget / 10)
        slowest = max(series.runner.seconds_per_match(each.snapshot) for each in series.added_bots)
        matches_per_job = max(1, int(seconds / max(slowest, _MIN_MATCH_SECONDS)))
        count = min(_MAX_TIMING_MATCHES, matches_per_job * series.runner.jobs)
        ids, deals = self._fresh_ids(count), self._fresh_deals(count)
        specs = (series.spec(id_, series.bots[0], d) for id_, d in zip(ids, deals, strict=True))
        records = list(series.play(specs, ids, began + seconds))
        self._matches += len(records)
        thinking = sum(timing.micros for record in records for timing in record.timings) / 1e6
        played = max(1, len(records))
        return (time.monotonic() - began) / played, thinking / played

    def _score(
        self, points: Sequence[Any], deals: range
    ) -> Generator[str, None, list[float] | None]:
        """Have every candidate play the same deals. Returns None if time ran out."""
        series = self._series
        bots = [self._snapshot(values_at(p.tolist(), self._ranges, self._defaults)) for p in points]
        scores = dict.fromkeys(bots, 0.0)
        # Each candidate has its own heat, which keeps it on one worker, so it starts only once.
        planned = [(bot, deal, heat) for heat, bot in enumerate(scores, 1) for deal in deals]
        ids = self._fresh_ids(len(planned))
        specs = (series.spec(id_, *each) for id_, each in zip(ids, planned, strict=True))
        played = 0
        for record in series.play(specs, ids, self._deadline(SEARCH_SHARE)):
            bot, deal, _ = planned[played]
            scores[bot] += _fitness(record, series.seat(deal))
            played += 1
            self._matches += 1
            yield f"{self._candidates:,} candidates, {matches(self._matches)}"
        for bot in scores:
            series.runner.remove_bot(bot)
        if played < len(planned):
            return None
        self._candidates += len(scores)
        return [scores[bot] for bot in bots]

    def _confirm(self) -> Iterator[str]:
        """Test the best values against the defaults on fresh deals. Yields progress messages."""
        series, test = self._series, self._test
        max_pairs = _MAX_PAIRS if self._is_timed else int(self._budget - self._matches) // 2
        best, defaults = self._snapshot(self._best()), series.bots[0]
        deals = self._fresh_deals(max_pairs)
        for seat, *pair in series.pairs(best, defaults, deals, self._deadline(1), self._next_id):
            test.add(*(seat in record.credited_winners for record in pair))
            yield f"confirming, {matches(test.pairs)}, {100 * test.difference:+.1f} points"
            if test.pairs >= _MIN_PAIRS and test.verdict is not Verdict.UNDECIDED:
                break

    def _best(self) -> dict[str, Value]:
        """The centre of the last few generations. The luckiest candidate would be mostly luck."""
        recent = self._means[-max(1, len(self._means) // 3) :]
        return values_at(np.mean(recent, axis=0).tolist(), self._ranges, self._defaults)

    def _variant(self, values: dict[str, Value]) -> BotSource:
        base = Variant.parse(self._source.variant)
        merged = dict(base.values) | {name: str(value) for name, value in values.items()}
        return self._source.as_variant(base._replace(values=tuple(sorted(merged.items()))))

    def _snapshot(self, values: dict[str, Value]) -> Snapshot:
        source = self._variant(values)
        self._series.paths[source.name] = source.typed_path
        return self._series.runner.add_variant(self._series.bots[0], source)


def _reflected(point: NDArray[np.float64]) -> NDArray[np.float64]:
    """The point, reflected into the unit cube.

    The optimiser is told of the reflection. Otherwise, from a default at the end of its range, the
    good points on its two sides would cancel out.
    """
    return 1 - np.abs(point % 2 - 1)


def _fitness(record: MatchRecord, seat: int) -> float:
    """1 for a win, plus the scaled lead in points, which says more in one match. -1 for a fault."""
    if record.fault_of(seat):
        return -1.0
    lead = record.scores[seat] - sum(record.scores) / len(record.scores)
    return (seat in record.winners) + lead / _POINTS_PER_WIN

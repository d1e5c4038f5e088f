"""Searching for a bot's best parameters with CMA-ES, and then testing them on fresh deals."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nanaref.entries.discovery import BotSource, find_one_bot
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput, api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref.results.record import MatchRecord
from nanaref.settings.contest import authors_settings
from nanaref.settings.declarations import FOR_TUNING
from nanaref.settings.forms import PathLike, Paths, as_path
from nanaref.text import matches
from nanaref.workbench.ranges import Options, Range, Value, read_ranges, values_at
from nanaref.workbench.series import Series, find_opponents, open_series
from nanaref_sdk.dealing import numbers
from nanaref_sdk.serving.variants import Variant

_USUAL_BUDGET = 600.0
_SHARE_FOR_SEARCH = 0.8
_FIRST_STEP, _WIDEST_SPREAD = 0.45, 0.3  # in ranges: over all the parameters, and for one
_MOST_GENERATIONS = 24
_MATCHES_TIMED = 200
_PLAY_PER_START = 8  # a candidate plays for this many times as long as it takes to start
_FEWEST_PAIRS = 2000  # a verdict can come sooner, but the size of the gain would be vague
_MARGIN = 0.01


@dataclass(frozen=True)
class Tuning:
    """The fields of `tune --format json`, and `forfeits`."""

    best: dict[str, Value]
    bot: str
    """The variant that has those values."""
    verdict: str
    """better or "no better", against the defaults on fresh deals; or unconfirmed."""
    difference: float
    interval: list[float]
    win_rates: dict[str, float]
    confirmation_matches: int
    candidates: int
    matches: int
    forfeits: list[str] = field(repr=False)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the tuning."""

    def __init__(self, so_far: Tuning) -> None:
        self.so_far = so_far


@api_function
def tune(
    bot: PathLike,
    ranges: Sequence[str] = (),
    *,
    ranges_file: PathLike | None = None,
    against: Paths | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Any,
) -> Tuning:
    """Each range is like "greed=0..1" or "style=calm,bold"."""
    note, started = note or ignore, time.monotonic()
    settings = authors_settings(flags, FOR_TUNING, note)
    try:
        from cmaes import CMA
    except ImportError:
        raise BadInput(
            "tune needs nanaref's extra for it: pip install '.[tune]' in its folder."
        ) from None
    wanted = read_ranges(ranges, as_path(ranges_file) if ranges_file else None)
    source = find_one_bot(as_path(bot), note)
    with open_series(settings, [source], find_opponents(against, note), note) as series:
        search = _Search(series, source, wanted, started, settings.budget or _USUAL_BUDGET)
        try:
            for said in search.run(CMA):
                share = (time.monotonic() - started) / search.budget
                (progress or ignore)(Progress("Tuning", min(1, share), 1, said))
        except KeyboardInterrupt:
            raise Interrupted(search.so_far()) from None
    return search.so_far()


class _Search:
    def __init__(
        self, series: Series, source: BotSource, ranges: list[Range], started: float, budget: float
    ) -> None:
        self._series, self._source, self._ranges = series, source, ranges
        self._started, self.budget = started, budget
        self._defaults = series.arrivals[0].parameters
        self._means = [np.concatenate([r.start(self._defaults.get(r.name)) for r in ranges])]
        self._test, self._is_tested = PairedTest(_MARGIN), False
        self._candidates = self._matches = self._deals = 0

    def run(self, optimiser_class: Any) -> Iterator[str]:
        """Yields how it is going."""
        series, search_ends = self._series, self._started + _SHARE_FOR_SEARCH * self.budget
        jobs, start_seconds = series.runner.jobs, self._check_ranges()
        # Twice the usual population, which is what copes best with noise.
        size = max(8 + int(6 * math.log(len(self._means[0]))), 2 * jobs)
        seed = numbers(series.secret, "optimiser", 1)[0] >> 33
        spread = min(_WIDEST_SPREAD, _FIRST_STEP / math.sqrt(len(self._means[0])))
        optimiser = optimiser_class(self._means[0], spread, seed=seed, population_size=size)
        per_match = self._time_a_match() * jobs
        usual = max(_PLAY_PER_START * start_seconds, self.budget * jobs / size / _MOST_GENERATIONS)
        # All these times are for one candidate, on its own worker.
        while (left := (search_ends - time.monotonic()) * jobs / size) > 2 * start_seconds:
            turn = left / max(1, round(left / (usual + start_seconds)))
            laps = int(0.9 * (turn - start_seconds) / per_match / series.rules.seats)
            if not laps or (turn < usual / 3 and len(self._means) > 1):
                break
            began, points = time.monotonic(), [optimiser.ask() for _ in range(size)]
            deals = self._fresh_deals(laps * series.rules.seats)
            if (scores := (yield from self._score(points, deals, search_ends))) is None:
                break
            optimiser.tell([(point, -score) for point, score in zip(points, scores, strict=True)])
            self._means.append(optimiser.mean.copy())
            turn = (time.monotonic() - began) * jobs / size
            per_match = max(turn - start_seconds, turn / 2) / len(deals)
        yield from self._confirm()

    def so_far(self) -> Tuning:
        test, best = self._test, self._best()
        is_better = test.verdict is Verdict.BETTER
        return Tuning(
            best,
            self._variant(best).typed_path,
            "better" if is_better else "no better" if self._is_tested else "unconfirmed",
            test.difference,
            list(test.interval),
            dict(zip(("best", "defaults"), test.win_rates, strict=True)),
            *(test.pairs, self._candidates, self._matches, self._series.forfeits(most=3)),
        )

    def _check_ranges(self) -> float:
        """A wrong name or value is refused now. Returns how long a candidate takes to start."""
        began, runner = time.monotonic(), self._series.runner
        listed = [each for each in self._ranges if isinstance(each, Options)]
        for at in range(trials := max((len(each.options) for each in listed), default=1)):
            options = {each.name: each.options[at % len(each.options)] for each in listed}
            runner.admit_all([self._variant(self._best() | options)])
        return (time.monotonic() - began) / trials

    def _fresh_deals(self, count: int) -> range:
        self._deals += count
        return range(self._deals - count, self._deals)

    def _time_a_match(self) -> float:
        series, began, deals = self._series, time.monotonic(), self._fresh_deals(_MATCHES_TIMED)
        specs = (series.spec(deal + 1, series.bots[0], deal) for deal in deals)
        ids, deadline = range(1, len(deals) + 1), began + self.budget / 10
        played, self._matches = len(list(series.play(specs, ids, deadline))), len(deals)
        return (time.monotonic() - began) / max(1, played)

    def _score(
        self, points: Sequence[Any], deals: range, deadline: float
    ) -> Generator[str, None, list[float] | None]:
        """Every candidate plays the same deals. None if time ran out."""
        series, first = self._series, self._matches + 1
        bots = [self._snapshot(values_at(p.tolist(), self._ranges, self._defaults)) for p in points]
        scores = dict.fromkeys(bots, 0.0)
        # A heat for each keeps it on one worker, and so to one start.
        turns = [(bot, deal, heat) for heat, bot in enumerate(scores, 1) for deal in deals]
        ids = range(first, first + len(turns))
        specs = (series.spec(id_, *turn) for id_, turn in zip(ids, turns, strict=True))
        self._matches, played = ids.stop - 1, 0
        for played, record in enumerate(series.play(specs, ids, deadline), 1):
            bot, deal, _ = turns[played - 1]
            scores[bot] += _merit(record, series.seat(deal))
            yield f"{self._candidates:,} candidates, {matches(record.id)}"
        self._candidates += len(scores)
        for bot in scores:
            series.runner.retire(bot)
        return [scores[bot] for bot in bots] if played == len(turns) else None

    def _confirm(self) -> Iterator[str]:
        series, test, deals = self._series, self._test, self._fresh_deals(10**6)
        best, deadline = self._snapshot(self._best()), self._started + self.budget
        for seat, *pair in series.pairs(best, series.bots[0], deals, deadline, self._matches + 1):
            test.add(*(seat in record.credited_winners for record in pair))
            yield f"confirming, {matches(test.pairs)}, {100 * test.difference:+.1f} points"
            if test.pairs >= _FEWEST_PAIRS and test.verdict is not Verdict.UNDECIDED:
                break
        self._is_tested = True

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
        return self._series.runner.admit_variant(self._series.bots[0], source)


def _merit(record: MatchRecord, seat: int) -> float:
    """A win, and besides it the lead in points, which tells more of a single match."""
    if record.fault_of(seat):
        return -1.0
    lead = record.scores[seat] - sum(record.scores) / len(record.scores)
    return (seat in record.winners) + lead / 6

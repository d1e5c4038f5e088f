"""Two versions of a bot, in the same seat of the same deals, until it is clear which is better."""

import math
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

from nanaref.entries.discovery import BotSource, distinct_bots, find_bots, find_one_bot, sample_bots
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput, os_errors_explained
from nanaref.match.spec import MatchSpec
from nanaref.pool.dispatch import News
from nanaref.pool.pool import open_pool
from nanaref.pool.queue import MatchQueue
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref.results.record import Fault, MatchRecord
from nanaref.text import matches
from nanaref.tournament.config import Config, Flags, PathLike, Paths, as_paths
from nanaref.tournament.disqualification import Discipline
from nanaref.workbench.forfeits import explain_forfeit
from nanaref_sdk.dealing import Deal, make_secret, numbers

_USUAL_PAIRS, _MOST_PAIRS = 20_000, 10**7
_SIDES = ("new", "old")


@dataclass(frozen=True)
class Comparison:
    """The fields of `compare --format json`, and `forfeits`."""

    verdict: Verdict
    difference: float
    interval: list[float]
    matches: int
    margin: float
    win_rates: dict[str, float]
    faults: dict[str, int]
    sandboxed: bool
    forfeits: list[str] = field(repr=False)
    """The first forfeit of each bot, opponents included, explained."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a comparison."""

    def __init__(self, so_far: Comparison) -> None:
        self.so_far = so_far


@os_errors_explained()
def compare(
    new: PathLike,
    old: PathLike,
    *,
    against: Paths | None = None,
    margin: float = 2.0,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[Flags],
) -> Comparison:
    """Tell whether `new` wins more often than `old`. `margin` is in points of win rate."""
    config, note = Config.of(**flags), note or ignore
    if not 0 < margin < 100:
        raise BadInput("--margin is in points of win rate, above 0 and below 100. Try 2.")
    if (config.matches or 0) > _MOST_PAIRS:
        raise BadInput(f"A comparison takes at most --matches {_MOST_PAIRS}.")
    versions = [find_one_bot(path, note) for path in as_paths([new, old])]
    rivals = distinct_bots(find_bots(as_paths(against), note) if against else sample_bots()[:4])
    pairs = _Pairs(config, margin / 100, versions, rivals)
    try:
        pairs.play(note, progress or ignore)
    except KeyboardInterrupt:
        raise Interrupted(pairs.so_far()) from None
    return pairs.so_far()


class _Pairs:
    """Pair n, from 0, is match 2n + 1 for the new version and match 2n + 2 for the old."""

    def __init__(
        self, config: Config, margin: float, versions: list[BotSource], rivals: list[BotSource]
    ) -> None:
        self._config, self._rules, self._secret = config, config.rules(), make_secret(config.seed)
        self._most = config.matches or _USUAL_PAIRS
        self._test = PairedTest(margin)
        # Versions often share a name, and a version may be an opponent too.
        self._sources = [
            replace(bot, name=f"{bot.name} ({side})")
            for bot, side in zip(versions, _SIDES, strict=True)
        ] + rivals
        named = zip(self._sources, versions + rivals, strict=True)
        self._paths = {bot.name: original.typed_path for bot, original in named}
        self._faults = dict.fromkeys(_SIDES, 0)
        self._first_faults: dict[str, tuple[MatchRecord, Fault]] = {}
        self._sandboxed = True

    def play(self, note: OnNote, progress: OnProgress) -> None:
        config, test, discipline = self._config, self._test, Discipline()
        deadline = time.monotonic() + (config.budget or math.inf)
        with open_pool(
            config.limits(), self._sources, note, jobs=config.jobs, scheduler=config.scheduler
        ) as pool:
            new, old, *opponents = (each.snapshot for each in pool.admit_all(self._sources))
            queue = MatchQueue(
                self._specs(new, old, opponents), 2 * self._most, may_stop_early=True
            )
            for pair in _in_scheduled_order(pool.dispatcher.play(queue, discipline, deadline)):
                self._count(pair)
                so_far = f"{matches(test.pairs)}, {100 * test.difference:+.1f} points"
                progress(Progress("Comparing", test.pairs, self._most, so_far))
                if test.verdict is not Verdict.UNDECIDED:
                    break
        for bot, reason in discipline.disqualified.items():
            note(f"{self._paths[bot.name]} was disqualified: {reason}.")

    def so_far(self) -> Comparison:
        test = self._test
        return Comparison(
            *(test.verdict, test.difference, list(test.interval), test.pairs, test.margin),
            win_rates=dict(zip(_SIDES, test.win_rates, strict=True)),
            faults=self._faults,
            sandboxed=self._sandboxed,
            forfeits=[explain_forfeit(*first, path) for path, first in self._first_faults.items()],
        )

    def _count(self, pair: tuple[MatchRecord, MatchRecord]) -> None:
        seat = self._test.pairs % self._rules.seats
        self._test.add(*(seat in record.credited_winners for record in pair))
        for side, record in zip(_SIDES, pair, strict=True):
            self._faults[side] += record.fault_of(seat) is not None
            self._sandboxed &= record.sandboxed
            for fault in record.faults:
                self._first_faults.setdefault(self._paths[record.bots[fault.seat]], (record, fault))

    def _specs(
        self, new: Snapshot, old: Snapshot, opponents: Sequence[Snapshot]
    ) -> Iterator[MatchSpec]:
        seats = self._rules.seats
        for pair in range(self._most):
            rng = random.Random(numbers(self._secret, f"opponents {pair}", 1)[0])
            drawn: list[Snapshot] = []
            while len(drawn) < seats - 1:  # each opponent sits once before any sits twice
                drawn += rng.sample(opponents, min(len(opponents), seats - 1 - len(drawn)))
            rng.shuffle(drawn)
            seat = pair % seats
            for number, version in enumerate((new, old), 2 * pair + 1):
                lineup = (*drawn[:seat], version, *drawn[seat:])
                yield MatchSpec(number, self._rules, lineup, Deal(self._secret, pair + 1))


def _in_scheduled_order(all_news: Iterable[News]) -> Iterator[tuple[MatchRecord, MatchRecord]]:
    """The pairs that finish first are not a fair sample."""
    early: dict[int, MatchRecord] = {}
    wanted = 1
    for news in all_news:
        early |= {record.id: record for record, _ in news.finished}
        while wanted in early and wanted + 1 in early:
            yield early.pop(wanted), early.pop(wanted + 1)
            wanted += 2

"""The matches that measure a bot. Every bot measured gets the same seats, deals and opponents."""

import contextlib
import math
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nanaref.entries.discovery import BotSource, distinct_bots, sample_bots
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import ConnectionLost
from nanaref.files import real_path
from nanaref.progress import OnNote
from nanaref.results.record import Fault, MatchRecord
from nanaref.runner.process_runner import ProcessRunner, open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import RunnerUpdate
from nanaref.settings.declarations import Settings
from nanaref.tournament.disqualification import Disqualifier
from nanaref.workbench.forfeits import explain_forfeit
from nanaref.workbench.naming import Bots, bot_paths, find_bots
from nanaref_sdk.dealing import Deal, make_secret, numbers

_DEFAULT_OPPONENTS = 4


def find_opponents(against: Bots | None, note: OnNote) -> list[BotSource]:
    """The bots named, or the strongest quick samples. They are in order of name, with repeats."""
    named = find_bots(bot_paths(against), note) if against else sample_bots()[:_DEFAULT_OPPONENTS]
    by_name = {bot.name: bot for bot in distinct_bots(named)}
    return [by_name[name] for name in sorted(bot.name for bot in named)]


def with_distinct_name(bot: BotSource, opponents: Sequence[BotSource]) -> BotSource:
    """The bot, renamed if a different bot among the opponents has the same name."""
    if any(
        other.name == bot.name and real_path(other.path) != real_path(bot.path)
        for other in opponents
    ):
        return replace(bot, name=f"{bot.name} (benched)")
    return bot


class Series:
    """Plans and plays the matches that measure `bots` against `opponents`.

    Deal n, from 0, has the bot in seat n modulo the seats, and its own draw of opponents.
    """

    def __init__(
        self,
        runner: ProcessRunner,
        settings: Settings,
        bots: Sequence[BotSource],
        opponents: Sequence[BotSource],
    ) -> None:
        self.runner = runner
        self.rules = settings.rules
        self.secret = make_secret(settings.seed)
        self.added_bots = runner.add_all([*bots, *opponents])
        self.bots = [added.snapshot for added in self.added_bots[: len(bots)]]
        self.disqualifier = Disqualifier()
        self.sandboxed = True
        self.paths = {each.source.name: each.source.typed_path for each in self.added_bots}
        self._opponents = [added.snapshot for added in self.added_bots[len(bots) :]]
        self._first_faults: dict[str, tuple[MatchRecord, Fault]] = {}

    def seat(self, deal: int) -> int:
        return deal % self.rules.seats

    def spec(self, match_id: int, bot: Snapshot, deal: int, heat: int = 0) -> MatchSpec:
        rng = random.Random(numbers(self.secret, f"opponents {deal}", 1)[0])
        drawn: list[Snapshot] = []
        while (empty := self.rules.seats - 1 - len(drawn)) > 0:  # all sit once before any twice
            drawn += rng.sample(self._opponents, min(len(self._opponents), empty))
        rng.shuffle(drawn)
        drawn.insert(self.seat(deal), bot)
        return MatchSpec(match_id, self.rules, tuple(drawn), Deal(self.secret, deal + 1), heat)

    def play(
        self, specs: Iterable[MatchSpec], ids: range, deadline: float = math.inf
    ) -> Iterator[MatchRecord]:
        self.runner.submit(specs, len(ids))
        updates = self.runner.results(self.disqualifier, deadline)
        return self.records_in_order(updates, ids.start)

    def records_in_order(
        self, updates: Iterable[RunnerUpdate], first_id: int
    ) -> Iterator[MatchRecord]:
        """The records in order of id, since the matches that finish first are not a fair sample."""
        buffered: dict[int, MatchRecord] = {}
        next_id = first_id
        for update in updates:
            for bot, activity in update.activity:
                if (
                    bot.address and activity.failure_to_restart
                ):  # its forfeits would measure nothing
                    lost = f"The connection to {self.paths[bot.name]} was lost"
                    raise ConnectionLost(f"{lost}: {activity.failure_to_restart}")
            buffered |= {record.id: record for record, _ in update.finished}
            while record := buffered.pop(next_id, None):
                next_id += 1
                self.sandboxed &= record.sandboxed
                for fault in record.faults:
                    path = self.paths[record.bots[fault.seat]]
                    self._first_faults.setdefault(path, (record, fault))
                yield record

    def pairs(
        self, new: Snapshot, old: Snapshot, deals: range, deadline: float, first_id: int = 1
    ) -> Iterator[tuple[int, MatchRecord, MatchRecord]]:
        """The seat, and the two bots' matches, for each deal."""
        ids = range(first_id, first_id + 2 * len(deals))
        specs = (self.spec(id_, (new, old)[n % 2], deals[n // 2]) for n, id_ in enumerate(ids))
        self.runner.seconds_to_risk = 0
        records = self.play(specs, ids, deadline)
        return zip(map(self.seat, deals), records, records, strict=False)

    def forfeits(self, limit: int = 12) -> list[str]:
        """Explain the first forfeit of each bot, opponents included."""
        first_faults = list(self._first_faults.items())[:limit]
        return [explain_forfeit(*first, path) for path, first in first_faults]


@contextlib.contextmanager
def open_series(
    settings: Settings,
    bots: Sequence[BotSource],
    opponents: Sequence[BotSource],
    note: OnNote,
) -> Iterator[Series]:
    with open_runner(settings, [*bots, *opponents], note) as runner:
        series = Series(runner, settings, bots, opponents)
        yield series
    for bot, reason in series.disqualifier.disqualified.items():
        note(f"{series.paths[bot.name]} was disqualified: {reason}.")


def deadline_of(settings: Settings) -> float:
    """When a budget that starts now ends, by `time.monotonic`. Infinite if there is none."""
    return time.monotonic() + (settings.budget or math.inf)

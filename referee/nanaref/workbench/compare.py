"""The matches of `compare`: two versions of a bot in the same seat of the same deals."""

import random
from collections.abc import Iterable, Iterator, Sequence

from nanaref.entries.discovery import BotSource
from nanaref.entries.snapshot import Snapshot
from nanaref.match.state import MatchSpec
from nanaref.pool.pool import Pool
from nanaref.pool.queue import MatchQueue
from nanaref.progress import Observer
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref.results.record import Fault, MatchRecord
from nanaref.text import matches
from nanaref_sdk.dealing import Deal, numbers
from nanaref_sdk.rules import Rules


class Duel:
    """Pair n, from 0, is match 2n + 1 for the new version and match 2n + 2 for the old."""

    def __init__(self, rules: Rules, secret: bytes, margin: float, most_pairs: int) -> None:
        self._rules, self._secret, self._most_pairs = rules, secret, most_pairs
        self.test = PairedTest(margin)
        self.faults = [0, 0]
        self.first_faults: dict[str, tuple[MatchRecord, Fault]] = {}
        """By the path of each bot that forfeited, opponents included."""
        self.sandboxed = True

    def play(
        self,
        pool: Pool,
        versions: Sequence[BotSource],
        rivals: Sequence[BotSource],
        deadline: float,
        observer: Observer,
    ) -> None:
        # Versions often share a name, and a version may be an opponent too.
        labelled = [
            BotSource(f"{bot.name} ({side})", bot.path)
            for bot, side in zip(versions, ("new", "old"), strict=True)
        ]
        named = zip([*labelled, *rivals], [*versions, *rivals], strict=True)
        paths = {bot.name: original.typed_path for bot, original in named}
        new, old, *opponents = pool.admit_all([*labelled, *rivals])
        queue = MatchQueue(
            self._specs(new, old, opponents), 2 * self._most_pairs, may_stop_early=True
        )
        for pair in _in_scheduled_order(pool.dispatcher.play(queue, deadline)):
            pool.dispatcher.output.clear()
            self._count(pair, paths)
            so_far = f"{matches(self.test.pairs)}, {100 * self.test.difference:+.1f} points"
            observer.progress("Comparing", self.test.pairs, self._most_pairs, so_far)
            if self.test.verdict is not Verdict.UNDECIDED:
                break
        for bot, reason in pool.dispatcher.disqualified.items():
            observer.note(f"{paths[bot.name]} was disqualified: {reason}.")

    def _count(self, pair: tuple[MatchRecord, MatchRecord], paths: dict[str, str]) -> None:
        seat = self.test.pairs % self._rules.seats
        self.test.add(*(seat in record.credited_winners for record in pair))
        for side, record in enumerate(pair):
            self.faults[side] += record.fault_of(seat) is not None
            self.sandboxed &= record.sandboxed
            for fault in record.faults:
                self.first_faults.setdefault(paths[record.bots[fault.seat]], (record, fault))

    def _specs(
        self, new: Snapshot, old: Snapshot, opponents: Sequence[Snapshot]
    ) -> Iterator[MatchSpec]:
        seats = self._rules.seats
        for pair in range(self._most_pairs):
            rng = random.Random(numbers(self._secret, f"opponents {pair}", 1)[0])
            drawn: list[Snapshot] = []
            while len(drawn) < seats - 1:  # each opponent sits once before any sits twice
                drawn += rng.sample(opponents, min(len(opponents), seats - 1 - len(drawn)))
            rng.shuffle(drawn)
            seat = pair % seats
            for number, version in enumerate((new, old), 2 * pair + 1):
                lineup = (*drawn[:seat], version, *drawn[seat:])
                yield MatchSpec(number, self._rules, lineup, Deal(self._secret, pair + 1))


def _in_scheduled_order(
    batches: Iterable[list[tuple[MatchRecord, bytes]]],
) -> Iterator[tuple[MatchRecord, MatchRecord]]:
    """The pairs that finish first are not a fair sample."""
    early: dict[int, MatchRecord] = {}
    wanted = 1
    for finished in batches:
        early |= {record.id: record for record, _ in finished}
        while wanted in early and wanted + 1 in early:
            yield early.pop(wanted), early.pop(wanted + 1)
            wanted += 2

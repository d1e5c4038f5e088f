"""What `check` puts one bot through."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count

from nanaref.entries.snapshot import Snapshot
from nanaref.match.scripted import (
    Exercise,
    ask_as_batch,
    restart,
    run_exercise,
    take_failure_at_end,
)
from nanaref.match.state import MatchSpec
from nanaref.pool.worker import Worker
from nanaref.process.limits import Limits
from nanaref.results.record import MatchRecord
from nanaref.text import duration, matches
from nanaref.workbench.positions import POSITIONS, Position
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import Rules

_WHOLE_MATCHES = 4
_SECONDS_FOR_MATCHES = 4.0
_SECONDS_FOR_REPEAT = 2.0
_END = "the end of a match"
_BATCH_ADVICE = (
    "It answered each of these positions alone, so there is no move to debug.\n"
    "Look at how it handles several decisions in one call, and at any state\n"
    "that its matches share."
)
_find = cache(Position.find)


@dataclass(frozen=True)
class Step:
    name: str
    passed: bool = True
    advice: str = ""
    """Something to know although it passed, or why it failed when no forfeit shows that."""
    match: MatchRecord | None = None
    """The match in which it failed."""


class Checkup:
    def __init__(self, worker: Worker, bot: Snapshot, limits: Limits) -> None:
        self._worker, self._bot, self._limits = worker, bot, limits
        self._ids = count(1)
        self._decisions = self._micros = self._slowest_micros = 0
        self._end = Step(_END)

    def steps(self) -> Iterator[Step]:
        """Stops at the first failure, since one bug usually fails many steps."""
        for step in self._all_steps():
            yield step
            if not step.passed:
                return

    def stop(self) -> bytes:
        """Returns what the bot has printed."""
        return self._worker.call(restart, self._bot)

    def _all_steps(self) -> Iterator[Step]:
        for position in POSITIONS:
            yield _judge(position.name, self._run(self._at(position), position.decisions))
        yield self._batch()

        decisions = self._decisions_in(_SECONDS_FOR_MATCHES / _WHOLE_MATCHES)
        for number in range(_WHOLE_MATCHES):
            record = self._run(self._from_the_start(number), decisions)
            if record.faults:
                break
        opening = f", its first {decisions} moves of each" if decisions < 100 else ""
        yield _judge(matches(number + 1) + opening, record)
        yield self._end
        yield self._repeatability()

        slowest, limit = self._slowest_micros / 1e6, self._limits.move_time
        advice = "That leaves little room on a slower machine." if slowest > 0.8 * limit else ""
        yield Step(f"slowest move {duration(slowest)}, of {duration(limit)} allowed", advice=advice)

    def _batch(self) -> Step:
        # A tournament sends no more than fits the time slice, so a slow bot never sees a batch.
        size = min(len(POSITIONS), self._decisions_in(self._limits.move_time / 2))
        if size < 2:
            return Step("no batch: a bot this slow is asked singly")
        name = f"a batch of {size}"
        problem, records = self._worker.call(ask_as_batch, [self._at(p) for p in POSITIONS[:size]])
        if problem:
            return Step(name, False, f"{problem}\n{_BATCH_ADVICE}")
        return _judge(name, next((record for record in records if record.faults), records[0]))

    def _repeatability(self) -> Step:
        decisions = self._decisions_in(_SECONDS_FOR_REPEAT / 2)
        first, second = (self._run(self._from_the_start(0), decisions) for _ in range(2))
        if first.faults or second.faults:
            return _judge("a match played twice", first if first.faults else second)
        if first.rounds == second.rounds:
            return Step("repeats itself under a seed")
        return Step(
            "does not repeat itself under a seed",
            advice="That is allowed, but `debug` cannot then retrace its moves. Draw on self.rng "
            "(the decision's seed), and not on the clock or on other matches.",
        )

    def _decisions_in(self, seconds: float) -> int:
        return max(1, int(seconds * 1e6 * self._decisions / max(1, self._micros)))

    def _at(self, position: Position) -> Exercise:
        deal, opening, seat = _find(position)
        return Exercise(self._spec(position.rules, deal, seat), opening)

    def _from_the_start(self, number: int) -> Exercise:
        rules = Rules()
        return Exercise(self._spec(rules, Deal(make_secret("check"), number), number % rules.seats))

    def _spec(self, rules: Rules, deal: Deal, seat: int) -> MatchSpec:
        lineup = tuple(self._bot if at == seat else None for at in range(rules.seats))
        return MatchSpec(next(self._ids), rules, lineup, deal)

    def _run(self, exercise: Exercise, most_decisions: int) -> MatchRecord:
        record = self._worker.call(run_exercise, exercise, most_decisions)
        for timing in record.timings:
            self._decisions += timing.decisions
            self._micros += timing.micros
            self._slowest_micros = max(self._slowest_micros, timing.slowest_micros)
        if failure := self._worker.call(take_failure_at_end, self._bot):
            self._end = Step(_END, False, failure, record)
        return record


def _judge(name: str, record: MatchRecord) -> Step:
    return Step(name, False, match=record) if record.faults else Step(name)

"""One match among bots, or between a person and bots."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nanaref.entries.discovery import BotSource, sample_bots
from nanaref.errors import BadInput
from nanaref.match.spec import MatchSpec
from nanaref.pool.pool import Pool, open_pool
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.tournament.config import Config
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS, Choice, Move, Rules

if TYPE_CHECKING:
    from nanaref.match.loop import Report


class SingleMatch:
    """It plays until it ends, or until the person must move."""

    def __init__(self, pool: Pool, spec: MatchSpec, lineup: Sequence[BotSource | None]) -> None:
        from nanaref.match.loop import MatchLoop  # by now the pool has imported it

        self._loop = MatchLoop
        self._worker, self._lineup = pool.workers.current()[0], lineup
        arrivals = {each.source: each for each in pool.admit_all([bot for bot in lineup if bot])}
        seated = tuple(arrivals[bot].snapshot if bot else None for bot in lineup)
        self.spec = replace(spec, lineup=seated)
        self.output = defaultdict(bytes, {bot.name: each.output for bot, each in arrivals.items()})
        """What each bot has printed, by its name."""
        self.record: MatchRecord | None = None
        """None until the match is over."""
        self._take(self._worker.call(self._loop.play_out, [self.spec]))

    def move(self, choice: Choice) -> None:
        self._take(self._worker.call(self._loop.move, self.spec.id, choice))

    def moves(self) -> list[Move]:
        if self.record:
            return [move for round_ in self.record.rounds for move in round_.moves]
        return self._worker.call(self._loop.moves_of, self.spec.id)

    def forfeits(self) -> Iterator[str]:
        for fault in self.record.faults if self.record else ():
            if self.record and (bot := self._lineup[fault.seat]):
                from nanaref.workbench.forfeits import explain_forfeit

                yield explain_forfeit(self.record, fault, bot.typed_path)

    def _take(self, report: "Report") -> None:
        for bot, activity in report.activity.items():
            self.output[bot.name] += activity.output
        self.record = next((record for record, _ in report.finished), None)


@contextlib.contextmanager
def single_match(
    named: Sequence[BotSource | None], config: Config, note: OnNote
) -> Iterator[SingleMatch]:
    """None stands for the person. Sample bots fill the empty seats."""
    has_person = None in named
    is_enough = len(named) >= (Rules.seats if has_person else MIN_SEATS)
    rules = config.rules(min(len(named), MAX_SEATS) if is_enough else Rules.seats)
    if len(named) > rules.seats:
        bots, seats = len(named) - has_person, rules.seats - has_person
        raise BadInput(f"That is {bots} bots for {seats} seats. Name {seats} or fewer.")
    if samples := sample_bots()[: rules.seats - len(named)]:
        note(f"Sample bots fill the empty seats: {', '.join(bot.name for bot in samples)}.")
    deal = Deal(make_secret(config.seed), 1)
    lineup = [[*named, *samples][index] for index in deal.seating(rules.seats)]
    spec = MatchSpec(1, rules, (), deal, manual_seats=(lineup.index(None),) if has_person else ())
    with open_pool(config.limits(), [bot for bot in lineup if bot], note, jobs=1) as pool:
        yield SingleMatch(pool, spec, lineup)

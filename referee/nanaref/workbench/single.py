"""One match among bots, or between a person and bots."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nanaref.entries.discovery import BotSource, sample_bots
from nanaref.errors import BadInput
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.runner.process_runner import ProcessRunner, open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import RunnerUpdate
from nanaref.settings.declarations import Settings
from nanaref.workbench.forfeits import explain_forfeit
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS, Choice, Move, Rules


class SingleMatch:
    """A match that plays on until it ends, or until the person must move."""

    def __init__(
        self, runner: ProcessRunner, spec: MatchSpec, lineup: Sequence[BotSource | None]
    ) -> None:
        self._runner, self._lineup = runner, lineup
        added_bots = {each.source: each for each in runner.add_all([bot for bot in lineup if bot])}
        seated = tuple(added_bots[bot].snapshot if bot else None for bot in lineup)
        self.spec = replace(spec, lineup=seated)
        self.output = defaultdict(
            bytes, {bot.name: each.output for bot, each in added_bots.items()}
        )
        """What each bot has printed, by its name."""
        self.record: MatchRecord | None = None
        """None until the match is over."""
        self._apply_update(runner.play_synchronously([self.spec]))

    def move(self, choice: Choice) -> None:
        self._apply_update(self._runner.move(self.spec.id, choice))

    def moves(self) -> list[Move]:
        if self.record:
            return [move for round_ in self.record.rounds for move in round_.moves]
        return self._runner.moves_so_far(self.spec.id)

    def notes(self) -> dict[int, str]:
        """The bots' notes so far, by the number of the move."""
        return self.record.notes if self.record else self._runner.notes_so_far(self.spec.id)

    def forfeits(self) -> Iterator[str]:
        """Explain each forfeit of a match that is over."""
        assert self.record
        for fault in self.record.faults:
            if bot := self._lineup[fault.seat]:
                yield explain_forfeit(self.record, fault, bot.typed_path)

    def _apply_update(self, update: RunnerUpdate) -> None:
        for bot, activity in update.activity:
            self.output[bot.name] += activity.output
        self.record = next(iter(update.records), None)


@contextlib.contextmanager
def single_match(
    named: Sequence[BotSource | None], settings: Settings, note: OnNote
) -> Iterator[SingleMatch]:
    """Begin a match of the bots named. None stands for the person, and samples fill the rest."""
    has_person = None in named
    has_enough_players = len(named) >= (Rules.seats if has_person else MIN_SEATS)
    if has_enough_players and "seats" not in settings.given:
        settings = settings.changed(seats=min(len(named), MAX_SEATS))
    rules = settings.rules
    if len(named) > rules.seats:
        people = named.count(None)
        bots, seats = len(named) - people, rules.seats - people
        raise BadInput(f"That is {bots} bots for {seats} seats. Name {seats} or fewer.")
    if samples := sample_bots()[: rules.seats - len(named)]:
        note(f"Sample bots fill the empty seats: {', '.join(bot.name for bot in samples)}.")
    deal = Deal(make_secret(settings.seed), 1)
    lineup = [[*named, *samples][index] for index in deal.seating(rules.seats)]
    manual_seats = (lineup.index(None),) if has_person else ()
    spec = MatchSpec(1, rules, (), deal, manual_seats=manual_seats, keeps_notes=True)
    with open_runner(settings, [bot for bot in lineup if bot], note) as runner:
        yield SingleMatch(runner, spec, lineup)

"""One match among bots, or between a person and bots."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import BotSource, sample_bots
from nanaref.errors import BadInput, Error
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.runner.process_runner import ProcessRunner, open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import RunnerUpdate
from nanaref.settings.declarations import FOR_A_MATCH, Settings
from nanaref.workbench.contest import settings_for
from nanaref.workbench.forfeits import explain_forfeit
from nanaref.workbench.naming import find_bots
from nanaref.workbench.public_names import PublicNames
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS, Choice, Move, Rules


class SingleMatch:
    """A match that plays on until it ends, or until the person must move."""

    def __init__(
        self,
        runner: ProcessRunner,
        spec: MatchSpec,
        lineup: Sequence[BotSource | None],
        names: PublicNames,
    ) -> None:
        self._runner, self._lineup, self._names = runner, lineup, names
        renamed = [bot and replace(bot, name=names.name_of(bot)) for bot in lineup]
        added_bots = {each.source: each for each in runner.add_all([bot for bot in renamed if bot])}
        seated = tuple(added_bots[bot].snapshot if bot else None for bot in renamed)
        self.spec = replace(spec, lineup=seated)
        self._output = defaultdict(
            bytes, {bot.name: each.output for bot, each in added_bots.items()}
        )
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
        if self.record:
            return self.record.notes
        return self._redacted(self._runner.notes_so_far(self.spec.id))

    def output(self) -> dict[str, str]:
        """What each bot has printed, by its name."""
        return {
            name: self._names.redact(printed.decode(errors="replace"))
            for name, printed in self._output.items()
        }

    def forfeits(self) -> Iterator[str]:
        """Explain each forfeit of a match that is over."""
        assert self.record
        for fault in self.record.faults:
            if bot := self._lineup[fault.seat]:
                path = self._names.path_of(bot)
                name = path if path == bot.typed_path else self.record.bots[fault.seat]
                yield explain_forfeit(self.record, fault, path, name)

    def _apply_update(self, update: RunnerUpdate) -> None:
        for bot, activity in update.activity:
            self._output[bot.name] += activity.output
        for record in update.records:
            faults = tuple(replace(f, detail=self._names.redact(f.detail)) for f in record.faults)
            self.record = replace(record, faults=faults, notes=self._redacted(record.notes))

    def _redacted(self, notes: Mapping[int, str]) -> dict[int, str]:
        return {move: self._names.redact(text) for move, text in notes.items()}


@contextlib.contextmanager
def single_match(
    paths: Sequence[Path], flags: Mapping[str, Any], note: OnNote, has_person: bool = False
) -> Iterator[SingleMatch]:
    """Begin a match of the bots named, and perhaps a person. Samples fill the other seats."""
    names = PublicNames(paths)

    def public_note(text: str) -> None:
        note(names.redact(text))

    try:
        settings = settings_for(paths, flags, FOR_A_MATCH, public_note)
        bots = find_bots(paths, public_note) if paths else []
        settings, spec, lineup = _seat([None, *bots] if has_person else bots, settings, public_note)
        with open_runner(settings, [bot for bot in lineup if bot], public_note) as runner:
            yield SingleMatch(runner, spec, lineup, names)
    except Error as error:
        error.args = (names.redact(str(error)),)
        raise


def _seat(
    named: Sequence[BotSource | None], settings: Settings, note: OnNote
) -> tuple[Settings, MatchSpec, list[BotSource | None]]:
    """Choose the number of seats, and draw who sits where. None stands for the person."""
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
    return settings, spec, lineup

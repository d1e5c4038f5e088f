"""Following a ruling to its matches, their replacements and their bots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from nanaref.results.model import Planned, Ruling, State
from nanaref.results.store import Store

_MAX_LINKED = 12


@dataclass(frozen=True)
class VoidMatch:
    id: int
    ruling: int
    """The ruling's number, from 1."""
    lineup: tuple[int, ...]
    replacement: int | None
    """The match that has been played in its place."""


@dataclass(frozen=True)
class TracedRuling:
    number: int
    ruling: Ruling
    matches: list[VoidMatch]

    @property
    def linked(self) -> list[VoidMatch]:
        """Those that a list shows. A ruling can void every match of a bot."""
        return self.matches[:_MAX_LINKED]

    @property
    def bots(self) -> set[int]:
        """The ids of the entrants whose results it changes."""
        seated = {bot for match in self.matches for bot in match.lineup}
        return seated | {self.ruling.reinstated} if self.ruling.reinstated else seated


def trace_rulings(store: Store) -> list[TracedRuling]:
    """Each ruling in order, with the matches that it made void."""
    rulings = store.rulings()
    if not rulings:
        return []
    void = store.voided()
    first, last = min(void, default=1), max(void, default=0)
    stretch = takewhile(lambda planned: planned.id <= last, store.plan(after=first - 1))
    lineups = {planned.id: planned.lineup for planned in stretch if planned.id in void}
    replacements = dict(_replacements(store, rulings, lineups))
    return [
        TracedRuling(
            number,
            ruling,
            [VoidMatch(id_, number, lineups[id_], replacements.get(id_)) for id_ in ruling.voided],
        )
        for number, ruling in enumerate(rulings, 1)
    ]


def _replacements(
    store: Store, rulings: Sequence[Ruling], lineups: dict[int, tuple[int, ...]]
) -> Iterator[tuple[int, int]]:
    """Each void match with its replacement, which the next run plans first, with the same seats."""
    planned_before = {each.digest: each.planned for each in store.checkpoints()}
    owed: dict[int, list[int]] = defaultdict(list)
    for ruling in rulings:
        owed[planned_before[ruling.digest_before]] += ruling.voided
    for planned_then, void in owed.items():
        by_lineup: dict[tuple[int, ...], list[Planned]] = defaultdict(list)
        for planned in islice(store.plan(after=planned_then), len(void)):
            by_lineup[planned.lineup].append(planned)
        for match in sorted(void):
            if candidates := by_lineup[lineups[match]]:
                replacement = candidates.pop(0)
                if replacement.state is State.PLAYED:
                    yield match, replacement.id

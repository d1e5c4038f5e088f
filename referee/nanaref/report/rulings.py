"""Following a ruling to its matches, their replacements and their bots, and listing exclusions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from nanaref.entries.roster import EXCLUDED, PUBLIC_REASON
from nanaref.results.model import Planned, Ruling, State
from nanaref.results.store import Store

_MAX_LINKED = 12


@dataclass(frozen=True)
class VoidMatch:
    """A match that a ruling made void."""

    id: int
    ruling: int
    """The ruling's number, from 1."""
    lineup: tuple[int, ...]
    replacement: int | None
    """The match that has been played in its place."""


@dataclass(frozen=True)
class TracedRuling:
    """A ruling, with its number and the matches that it made void."""

    number: int
    ruling: Ruling
    matches: list[VoidMatch]

    @property
    def linked(self) -> list[VoidMatch]:
        """The first few matches, which pages link to. A ruling can void every match of a bot."""
        return self.matches[:_MAX_LINKED]

    @property
    def bots(self) -> set[int]:
        """The ids of the entrants whose results it changes."""
        seated = {bot for match in self.matches for bot in match.lineup}
        return seated | {self.ruling.reinstated} if self.ruling.reinstated else seated


def exclusions(store: Store) -> list[str]:
    """A sentence for each excluded entry whose row in the roster has a public reason."""
    roster = store.roster()
    if not roster:
        return []
    rows, shown = roster.by_id, {entrant.entry: entrant.shown for entrant in store.entrants()}
    sentences: dict[str, str] = {}
    for person in roster.people:
        entry = roster.entry_of(person)
        if rows[entry]["role"] == EXCLUDED and (reason := person.get(PUBLIC_REASON)):
            unnamed = "An entry" if "name" in roster.columns else entry
            name = rows[entry]["name"] or shown.get(entry, unnamed)
            sentences.setdefault(entry, f"{name} is excluded: {reason}")
    return sorted(sentences.values())


def trace_rulings(store: Store) -> list[TracedRuling]:
    """Each ruling in order, with the matches that it made void."""
    rulings = store.rulings()
    if not rulings:
        return []
    void = store.voided()
    first, last = min(void, default=1), max(void, default=0)
    in_range = takewhile(lambda planned: planned.id <= last, store.plan(after=first - 1))
    lineups = {planned.id: planned.lineup for planned in in_range if planned.id in void}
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
    """Yield the ids of each void match and its replacement, if that has been played.

    The run after a ruling plans the replacements first, with the same lineups.
    """
    plan_size_at = {each.digest: each.planned for each in store.checkpoints()}
    void_by_plan_size: dict[int, list[int]] = defaultdict(list)
    for ruling in rulings:
        void_by_plan_size[plan_size_at[ruling.digest_before]] += ruling.voided
    for plan_size, void in void_by_plan_size.items():
        by_lineup: dict[tuple[int, ...], list[Planned]] = defaultdict(list)
        for planned in islice(store.plan(after=plan_size), len(void)):
            by_lineup[planned.lineup].append(planned)
        for match in sorted(void):
            if candidates := by_lineup[lineups[match]]:
                replacement = candidates.pop(0)
                if replacement.state is State.PLAYED:
                    yield match, replacement.id

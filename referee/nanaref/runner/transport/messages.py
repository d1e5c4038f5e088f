"""What the match loop asks a bot and hears from it, whichever way that travels."""

from array import array
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.results.record import FaultKind
from nanaref_sdk import packed
from nanaref_sdk.arrays import Views
from nanaref_sdk.rules import Choice, Outcome


class Codes:
    """Some 16-bit codes for each row of a batch, end to end.

    A bot's part is cut out without numpy, whose calls are slow just after a bot has had the core.
    """

    def __init__(self, codes: NDArray[np.uint16], counts: NDArray[Any]) -> None:
        starts = np.zeros(len(counts) + 1, np.int64)
        counts.cumsum(out=starts[1:])
        self._codes = codes.data
        self._starts = starts.data

    def joined(self, start: int, stop: int) -> bytes:
        """The codes of those rows together."""
        return self._codes[self._starts[start] : self._starts[stop]].tobytes()

    def each(self, start: int, stop: int) -> Iterator[memoryview]:
        """The codes of each of those rows."""
        starts = self._starts[start : stop + 1]
        return map(self._codes.__getitem__, map(slice, starts, starts[1:]))


class Batch:
    """The decisions of several bots, as packed rows, and the events that are news to each seat."""

    def __init__(
        self,
        views: Views,
        events: NDArray[np.uint16],
        placing_seeds: bytes,
        banks_left: list[int],
        move_time: float,
        wants_notes: bool,
    ) -> None:
        """With `placing_seeds`, a bot may place the cards that it beats in the same call.

        `banks_left` is in milliseconds, and is empty if there is no time bank.
        """
        self._views = views
        self.rows = views.rows.view(np.uint8).data
        self.events = Codes(events, views.rows["new_events"])
        self.placing_seeds = placing_seeds
        self.banks_left = banks_left
        self.move_time = move_time
        self.wants_notes = wants_notes

    @cached_property
    def plays(self) -> Codes:
        """The legal plays. Finding them also writes into `rows` how many each has."""
        return Codes(self._views.pack_plays(), self._views.rows["plays"])


class Questions(NamedTuple):
    """The part of a batch that goes into one call."""

    batch: Batch
    start: int
    stop: int

    @property
    def rows(self) -> memoryview:
        return self.batch.rows[self.start * packed.ROW.size : self.stop * packed.ROW.size]

    @property
    def banks_left(self) -> list[int]:
        return self.batch.banks_left[self.start : self.stop]


class Ending(NamedTuple):
    """A finished match, to be told to one of its seats."""

    token: str
    outcome: Outcome
    events: bytes
    """The whole match's, as packed codes."""
    bank_left: float


class NoMove(NamedTuple):
    """An answer that holds no move. `reason` is in the referee's words, and the rest the bot's."""

    kind: FaultKind
    reason: str
    reply: str = ""
    detail: str = ""


Answer: TypeAlias = Choice | NoMove


class Answers(NamedTuple):
    """A bot's answers to the first of some questions."""

    actions: bytes
    """Two bytes each, as on the wire. They may be any number."""
    others: dict[int, Answer]
    """By index, the rare answers that no action stands for."""
    notes: dict[int, str]
    """By index, what the bot said, if that was wanted."""
    placings: "Answers | None" = None
    """For each action, where the cards go that it beats, or 0 if that is still to be asked."""

    @property
    def answered(self) -> int:
        return len(self.actions) // 2

    @property
    def all_others(self) -> list[Answer]:
        """Those of the placings too."""
        return [*self.others.values(), *(self.placings.others.values() if self.placings else ())]

    @property
    def decisions(self) -> int:
        """The answers, and the placings that came with them."""
        if not self.placings:
            return self.answered
        placed = array("H", self.placings.actions)
        return self.answered + len(placed) - placed.count(0)

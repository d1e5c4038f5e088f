"""The events and moves of many matches."""

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk.actions import DISCARD_ACTION, KEEP_ACTION, PASS_ACTION
from nanaref_sdk.array_views import Ints
from nanaref_sdk.packed import KINDS, event_of
from nanaref_sdk.rules import Event, Move
from nanaref_sdk.rules.cards import COPIES

ROUND_START, PLAY, PASS, KEEP, DISCARD, OUT, TRICK_END, ROUND_END = (
    number << 10 for number in range(len(KINDS))
)
ACTION_SHIFT = 16
_KIND_BITS = 7 << 10
_CODE_BITS = 0xFFFF
_INITIAL_WIDTH = 512


class Log:
    """A growing row of entries for each match.

    An entry is an event's packed code and, from bit 16, the action if the event is a move.
    """

    def __init__(self, count: int) -> None:
        self.lengths: Ints = np.zeros(count, np.int64)
        self._entries = np.zeros((count, _INITIAL_WIDTH), "<i4")

    def add(self, rows: Ints, seats: Ints, rest: Ints | int) -> None:
        """Add an entry to each row. `rest` holds all of its bits except the seat's."""
        at = self.lengths[rows]
        if at.max(initial=0) == self._entries.shape[1]:
            self._widen()
        self._entries.put(rows * self._entries.shape[1] + at, seats << 7 | rest)
        self.lengths[rows] = at + 1

    def codes(self, rows: Ints, first: Ints) -> NDArray[np.uint16]:
        """The codes of each row's events from index `first` on, concatenated."""
        counts = self.lengths[rows] - first
        starts = rows * self._entries.shape[1] + first - (counts.cumsum() - counts)
        at = np.repeat(starts, counts)
        return np.asarray(self._entries.take(at + np.arange(len(at))), "<u2")

    def at(self, rows: Ints, indices: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """One event of each row: its kind, its seat, and the count and value of its cards."""
        code = self._entries[rows, indices].astype(np.int64)
        return code & _KIND_BITS, code >> 7 & 7, code >> 3 & 15, code & 7

    def entries(self, row: int) -> NDArray[np.int32]:
        return self._entries[row, : self.lengths[row]]

    def history(self, row: int) -> list[Event]:
        return list(map(event_of, (self.entries(row) & _CODE_BITS).tolist()))

    def moves(self, row: int) -> list[Move]:
        return list(filter(None, map(move_of, self.entries(row).tolist())))

    def _widen(self) -> None:
        narrow = self._entries
        used = np.flatnonzero(self.lengths)  # the other rows' memory is left untouched
        self._entries = np.zeros((len(narrow), 2 * narrow.shape[1]), narrow.dtype)
        self._entries[used, : narrow.shape[1]] = narrow[used]


def move_of(entry: int) -> Move | None:
    """The move that an entry of the log records, if it is one."""
    action = entry >> ACTION_SHIFT
    seat = entry >> 7 & 7
    if not PLAY <= entry & _CODE_BITS < OUT:
        return None
    if action < PASS_ACTION:
        return ("play", seat, action // COPIES, action % COPIES + 1)
    if action >= KEEP_ACTION:
        return ("keep", seat, action - KEEP_ACTION)
    return ("discard" if action == DISCARD_ACTION else "pass", seat)

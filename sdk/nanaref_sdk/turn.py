"""The decision that is being made in this process: when its time ends, and its notes.

This state is global, not on a Bot instance, so that it also serves `play_batch`, a bot's threads,
and another bot that the one on turn asks for advice.
"""

import contextlib
import time
from collections.abc import Iterator
from typing import Final

MAX_NOTE_LENGTH: Final = 200


class NoteBuffer:
    """Collects the text that a bot passes to `Bot.say` during one decision."""

    def __init__(self) -> None:
        self.note = ""

    def add(self, text: object) -> None:
        if len(self.note) >= MAX_NOTE_LENGTH:
            return
        # Half of a surrogate pair cannot be sent.
        more = str(text)[:MAX_NOTE_LENGTH].encode(errors="backslashreplace").decode()
        joined = f"{self.note}; {more}" if self.note else more
        self.note = joined[:MAX_NOTE_LENGTH]


class Turn:
    """The deadline and the notes of the current decision."""

    __slots__ = ("bank", "deadline", "is_running", "notes")

    def __init__(self) -> None:
        self.deadline = 0.0
        """By `time.perf_counter`."""
        self.bank = 0.0
        """The seconds in the seat's time bank when the decision began."""
        self.is_running = False
        """Whether a bot is being asked, as opposed to being called by its author's own test."""
        self.notes: NoteBuffer | None = None
        """None when nobody will read the notes."""

    def bank_left(self) -> float:
        return max(0.0, self.bank - max(0.0, time.perf_counter() - self.deadline))


current: Final = Turn()


@contextlib.contextmanager
def timed(seconds: float, bank: float = 0.0) -> Iterator[NoteBuffer]:
    """Set a decision's deadline `seconds` from now, and collect its notes.

    A bot may play out games while it thinks, so any outer decision is restored afterwards.
    """
    outer = (current.deadline, current.bank, current.is_running, current.notes)
    deadline = time.perf_counter() + seconds
    if current.is_running:
        deadline = min(deadline, current.deadline)
    notes = NoteBuffer()
    current.deadline, current.bank, current.is_running, current.notes = deadline, bank, True, notes
    try:
        yield notes
    finally:
        current.deadline, current.bank, current.is_running, current.notes = outer

"""The class that a Python bot extends."""

import random
import time
from functools import cached_property
from typing import TYPE_CHECKING

from nanaref_sdk import turn
from nanaref_sdk.rules import DISCARD, Cards, Discard, Event, Outcome, Pass, Play, View

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from nanaref_sdk.array_views import Views


class Bot:
    """One seat in one match. Only `play` is required.

    Each match gets its own instance, made with no arguments, so state on `self` is safe although
    matches interleave. Load models at import, where the move clock does not run.
    """

    _decision_seed = 0
    _seat_and_seats = (0, 4)

    @cached_property
    def rng(self) -> random.Random:
        """Randomness that is reseeded for each decision, so that seeded runs repeat.

        A bot that assigns its own `self.rng` keeps that.
        """
        self._decision_rng = random.Random(self._decision_seed)
        return self._decision_rng

    @cached_property
    def seat(self) -> int:
        """`view.seat`, for `__init__` and the hooks, which get no view."""
        return self._seat_and_seats[0]

    @cached_property
    def seats(self) -> int:
        """How many seats the match has."""
        return self._seat_and_seats[1]

    @staticmethod
    def say(text: object) -> None:
        """Attach a short note to this decision. Only you see it: a tournament drops it."""
        if turn.current.notes is not None:
            turn.current.notes.add(text)

    @staticmethod
    def time_left() -> float:
        """The seconds left for this decision. Stop with 0.01 left, and you are never late."""
        return max(0.0, turn.current.deadline - time.perf_counter())

    @staticmethod
    def bank_left() -> float:
        """The seconds in this match's time bank, which drains once `time_left()` is 0."""
        return turn.current.bank_left()

    def play(self, view: View) -> Play | Pass:
        """Return one of `view.legal_plays`, which is never empty, or `PASS` if `view.can_pass`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method play(self, view)")

    def place(self, view: View, cards: Cards) -> int | Discard:
        """Return the position in `view.hand` at which to keep beaten or drawn cards, or `DISCARD`.

        They go before the card now at that position; `len(view.hand)` puts them last.
        """
        return DISCARD

    @classmethod
    def play_batch(cls, views: "Views") -> "ArrayLike":
        """Return an action for each row of `views`. Write this in place of all other methods."""
        raise NotImplementedError

    def on_event(self, event: Event) -> None:
        """Called once for each public event, in order, before the next decision."""

    def on_match_end(self, outcome: Outcome) -> None:
        """Called when the match ends. The instance is dropped afterwards."""


def plays_batches(bot_class: type[Bot]) -> bool:
    """Whether the bot answers through `play_batch`."""
    owner = next(base for base in bot_class.__mro__ if "play_batch" in vars(base))
    # In a bot that defines `play`, `play_batch` may be an unrelated helper.
    return owner is not Bot and bot_class.play is Bot.play

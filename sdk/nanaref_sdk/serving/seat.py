"""Driving one Bot instance through one match: the same over gRPC, in process and in a debugger."""

import operator
import reprlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nanaref_sdk.actions import ACTIONS, decode_action
from nanaref_sdk.bot import Bot, plays_batches
from nanaref_sdk.packed import row_of
from nanaref_sdk.rules import DECK, DISCARD, PASS, Choice, Event, IllegalMove, Outcome, Play, View

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_WIRE_INT_LIMIT = 2**31


class NotAMove(IllegalMove):
    """A bot's method returned something of the wrong kind for the decision."""


class Seat:
    """One bot in one match. It runs `__init__` at the first decision, and delivers events."""

    __slots__ = (
        "_events_delivered",
        "_has_begun",
        "_needs_init",
        "_plays_batches",
        "_wants_events",
        "bot",
    )

    def __init__(self, bot_class: type[Bot], instance: Bot | None = None) -> None:
        self.bot = bot_class.__new__(bot_class) if instance is None else instance
        self._needs_init = instance is None
        self._has_begun = False
        self._wants_events = bot_class.on_event is not Bot.on_event
        self._plays_batches = bot_class.play is Bot.play and plays_batches(bot_class)
        self._events_delivered = 0

    def decide(self, view: View, seed: int) -> Choice:
        """The bot's answer. Raises `NotAMove`, or whatever the bot's code raises.

        Call it inside `turn.timed` to give the bot its time and to collect its notes.
        """
        bot = self.bot
        if self._plays_batches:
            return decode_action(view, decide_batch(type(bot), row_of(view, seed))[0])
        state = bot.__dict__
        state["_decision_seed"] = seed
        if "_decision_rng" in state:
            last_rng = state.pop("_decision_rng")
            if state.get("rng") is last_rng:  # and not one that the bot assigned
                del state["rng"]
        if not self._has_begun:
            self._begin(view)
        if self._wants_events:
            self._deliver_events(view.history)
        if view.offered:
            placement = bot.place(view, view.offered)
            if placement is DISCARD or (type(placement) is int and 0 <= placement < len(DECK)):
                return placement
            return _as_placement(placement)
        answer = bot.play(view)
        for play in view.legal_plays:
            if answer is play:  # nearly always, and then there is nothing to check
                return play
        return _as_play(answer)

    def finish(self, outcome: Outcome, history: Sequence[Event]) -> None:
        """Tell the bot how the match ended, unless it never began."""
        if not self._has_begun:
            return
        if self._wants_events:
            self._deliver_events(history)
        self.bot.on_match_end(outcome)

    def _begin(self, view: View) -> None:
        state = self.bot.__dict__
        if "_seat_and_seats" in state:
            # The instance has played before, and may have cached that match's seat.
            for name, before in zip(("seat", "seats"), state["_seat_and_seats"], strict=True):
                if state.get(name) is before:
                    del state[name]
        state["_seat_and_seats"] = (view.seat, len(view.hand_sizes))
        if self._needs_init:
            type(self.bot).__init__(self.bot)
        self._has_begun = True

    def _deliver_events(self, history: Sequence[Event]) -> None:
        for event in history[self._events_delivered :]:
            self._events_delivered += 1
            self.bot.on_event(event)


def decide_batch(bot_class: type[Bot], rows: bytes) -> "NDArray[np.uint16]":
    """The actions of a bot that answers in arrays. Raises `NotAMove`, or whatever it raises."""
    import numpy as np

    from nanaref_sdk.array_views import Views

    views = Views.from_bytes(rows)
    answer = bot_class.play_batch(views)
    actions = np.asarray(answer)
    is_well_formed = actions.shape == (len(views),) and actions.dtype.kind in "iu"
    if not (is_well_formed and actions.min() >= 0 and actions.max() < ACTIONS):
        expected = f"an integer from 0 to {ACTIONS - 1} for each of its {len(views)} views"
        raise _not_a_move("play_batch", answer, expected)
    return actions.astype("<u2")


def _as_play(answer: object) -> Choice:
    if answer is PASS:
        return PASS
    if isinstance(answer, Play):
        try:
            return Play._make(map(_as_int, answer))
        except TypeError:
            pass
    raise _not_a_move("play", answer, "a Play from view.legal_plays, or PASS")


def _as_placement(answer: object) -> Choice:
    try:
        return _as_int(answer)
    except TypeError:
        raise _not_a_move("place", answer, "a position in view.hand, or DISCARD") from None


def _as_int(number: Any) -> int:
    """Accepts numpy's integers, but not True, which is more likely "yes, keep" than position 1."""
    integer = operator.index(number)
    if number is True or number is False or not -_WIRE_INT_LIMIT <= integer < _WIRE_INT_LIMIT:
        raise TypeError
    return integer


def _not_a_move(method: str, answer: object, expected: str) -> NotAMove:
    hint = ". Is a `return` missing on some path?" if answer is None else ""
    return NotAMove(
        f"returned {reprlib.repr(answer)} from {method}(), which must return {expected}{hint}"
    )

"""The rules of Nana Toridori: no I/O, no randomness, nothing but the standard library."""

from nanaref_sdk.rules.autopilot import autopilot
from nanaref_sdk.rules.cards import (
    DECK,
    DISCARD,
    PASS,
    VALUES,
    Cards,
    Choice,
    Discard,
    Pass,
    Play,
    hand_after,
    hand_with,
    legal_plays,
    runs,
)
from nanaref_sdk.rules.game import Game, IllegalMove, Move
from nanaref_sdk.rules.scoring import MAX_SEATS, MIN_SEATS, Mode, Rules
from nanaref_sdk.rules.view import Event, EventKind, Outcome, View, unseen

__all__ = [
    "DECK",
    "DISCARD",
    "MAX_SEATS",
    "MIN_SEATS",
    "PASS",
    "VALUES",
    "Cards",
    "Choice",
    "Discard",
    "Event",
    "EventKind",
    "Game",
    "IllegalMove",
    "Mode",
    "Move",
    "Outcome",
    "Pass",
    "Play",
    "Rules",
    "View",
    "autopilot",
    "hand_after",
    "hand_with",
    "legal_plays",
    "runs",
    "unseen",
]

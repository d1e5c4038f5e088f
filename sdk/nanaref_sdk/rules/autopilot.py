"""The fixed policy that plays out a forfeited seat."""

from nanaref_sdk.rules.cards import DISCARD, PASS, Choice
from nanaref_sdk.rules.game import Game


def autopilot(game: Game) -> Choice:
    """The weakest legal play, leftmost among equals, or else a pass. It keeps nothing.

    Stored matches are verified against this, so it must never change.
    """
    if game.offered:
        return DISCARD
    plays = game.legal_plays()
    return plays[0] if plays else PASS

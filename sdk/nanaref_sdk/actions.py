"""Choices as numbers. Trained policies and the wire depend on these: they must not change."""

from typing import Final, SupportsInt

from nanaref_sdk.rules import DECK, DISCARD, PASS, Choice, Play, View
from nanaref_sdk.rules.cards import COPIES

# The actions below this are plays, numbered `start * 9 + count - 1`.
PASS_ACTION: Final = len(DECK) * COPIES
DISCARD_ACTION: Final = PASS_ACTION + 1
KEEP_ACTION: Final = DISCARD_ACTION + 1
"""`KEEP_ACTION + position` keeps the offered cards at that position."""
ACTIONS: Final = KEEP_ACTION + len(DECK)


def encode_action(choice: Choice) -> int:
    """A choice's number."""
    if choice is PASS:
        return PASS_ACTION
    if choice is DISCARD:
        return DISCARD_ACTION
    if isinstance(choice, Play):
        return choice.start * COPIES + choice.count - 1
    return KEEP_ACTION + choice


def decode_action(view: View, action: SupportsInt) -> Choice:
    """The choice that has this number."""
    number = int(action)
    if not 0 <= number < ACTIONS:
        raise ValueError(f"the actions are 0 to {ACTIONS - 1}, not {number}")
    if number >= KEEP_ACTION:
        return number - KEEP_ACTION
    if number >= PASS_ACTION:
        return PASS if number == PASS_ACTION else DISCARD
    start, extra_cards = divmod(number, COPIES)
    return Play(start, extra_cards + 1, view.hand[start] if start < len(view.hand) else 0)


def legal_action(view: View, choice: Choice) -> int | None:
    """A choice's number, or None unless the view offers exactly this choice."""
    if choice is DISCARD:
        return DISCARD_ACTION if view.offered else None
    if isinstance(choice, Play):
        return choice.start * COPIES + choice.count - 1 if choice in view.legal_plays else None
    if choice is PASS:
        return PASS_ACTION if view.can_pass else None
    return KEEP_ACTION + choice if view.offered and 0 <= choice <= len(view.hand) else None


def with_value(choice: Choice, view: View) -> Choice:
    """Fill in the value of a play that left it out."""
    if isinstance(choice, Play) and not choice.value and 0 <= choice.start < len(view.hand):
        return choice._replace(value=view.hand[choice.start])
    return choice

"""The rules for many matches at once, in numpy. `Game` is the reference implementation."""

from nanaref_sdk.actions import ACTIONS, DISCARD_ACTION, KEEP_ACTION, PASS_ACTION
from nanaref_sdk.array_views import Views, play_actions
from nanaref_sdk.arrays.games import Games
from nanaref_sdk.arrays.playouts import playouts, playouts_at
from nanaref_sdk.arrays.policies import Policy, tidiest, weakest
from nanaref_sdk.arrays.shrewd import shrewdest

__all__ = [
    "ACTIONS",
    "DISCARD_ACTION",
    "KEEP_ACTION",
    "PASS_ACTION",
    "Games",
    "Policy",
    "Views",
    "play_actions",
    "playouts",
    "playouts_at",
    "shrewdest",
    "tidiest",
    "weakest",
]

"""Ends its process."""

import os

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        os._exit(7)

    def place(self, view, cards):
        os._exit(7)

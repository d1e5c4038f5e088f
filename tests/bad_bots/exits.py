"""Calls sys.exit()."""

import sys

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        sys.exit("I give up")

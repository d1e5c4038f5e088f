"""Hangs when it is told that a match is over."""

import time

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]

    def on_match_end(self, outcome):
        time.sleep(1000)

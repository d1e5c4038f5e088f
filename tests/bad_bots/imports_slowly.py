"""Takes longer than a move to import, which is allowed."""

import time

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


time.sleep(1)

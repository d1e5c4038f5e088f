"""Sleeps for ever."""

import time

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        time.sleep(1000)

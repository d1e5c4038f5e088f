"""Computes for ever, in C."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return sum(range(10**18))

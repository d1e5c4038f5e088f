"""Recurses for ever."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return self.play(view)

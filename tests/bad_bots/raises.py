"""Raises an exception."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[100]

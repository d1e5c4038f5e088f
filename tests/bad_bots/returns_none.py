"""Forgets to return."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        view.legal_plays[0]

"""Keeps cards beyond the end of its hand."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]

    def place(self, view, cards):
        return len(view.hand) + 1

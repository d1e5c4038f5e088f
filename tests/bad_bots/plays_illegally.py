"""Plays its whole hand."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]._replace(start=0, count=len(view.hand) + 1)

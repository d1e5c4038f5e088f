"""Sends an answer with nothing in it."""

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


server._Service.decide = lambda *_: b"\x0a\x00"

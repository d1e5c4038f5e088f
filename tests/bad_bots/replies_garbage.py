"""Sends bytes that are no message."""

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


server._Service.decide = lambda *_: b"\xff" * 20

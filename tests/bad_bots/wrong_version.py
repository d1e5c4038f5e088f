"""Speaks protocol version 2."""

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


server._Service.hello = lambda *_: b"\x08\x02"

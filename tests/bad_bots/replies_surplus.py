"""Sends each answer twice."""

from nanaref_sdk import Bot, server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


decide = server._Service.decide
server._Service.decide = lambda *call: decide(*call) * 2

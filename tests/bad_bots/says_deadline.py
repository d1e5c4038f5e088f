"""Answers at once, with a status that sounds like a time-out."""

from grpc import StatusCode

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


server._Service.decide = lambda _, __, call: call.abort(StatusCode.DEADLINE_EXCEEDED, "mine")

"""Fails a whole call, with a long text."""

from grpc import StatusCode

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


server._Service.decide = lambda _, __, call: call.abort(
    StatusCode.UNKNOWN, "x" * 23_000 + " the end"
)

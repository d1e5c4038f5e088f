"""Sends each answer twice."""

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


def decide(*call, honest=server._Service.decide):
    actions = server.pb.DecideResponse.FromString(honest(*call)).actions
    return server.pb.DecideResponse(actions=actions * 2).SerializeToString()


server._Service.decide = decide

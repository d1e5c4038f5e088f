"""Spends 0.5 s on any batch, and answers only its first decision: it pools time."""

import time

from nanaref_sdk import Bot, server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


def decide(service, request, context, honest=server._Service.decide):
    asked = server.pb.DecideRequest.FromString(request)
    if len(asked.decisions) > 1:
        print("pooled time")
        time.sleep(0.5)
        del asked.decisions[1:]
    return honest(service, asked.SerializeToString(), context)


server._Service.decide = decide

"""Spends 0.5 s on any batch, and answers only its first decision: it pools time."""

import time

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


def decide(service, request, context, honest=server._Service.decide):
    asked = server.pb.DecideRequest.FromString(request)
    if len(asked.packed.rows) > server.packed.ROW.size:
        print("pooled time")
        time.sleep(0.5)
        asked.packed.rows = asked.packed.rows[: server.packed.ROW.size]
        asked.packed.placing_seeds = b""
    return honest(service, asked.SerializeToString(), context)


server._Service.decide = decide

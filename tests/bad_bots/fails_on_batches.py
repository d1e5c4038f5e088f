"""Dies on any call with more than one decision."""

import os

from nanaref_sdk import Bot
from nanaref_sdk.serving import server


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


def decide(service, request, context, honest=server._Service.decide):
    if len(server.pb.DecideRequest.FromString(request).packed.rows) > server.packed.ROW.size:
        print("died on a batch")
        os._exit(1)
    return honest(service, request, context)


server._Service.decide = decide

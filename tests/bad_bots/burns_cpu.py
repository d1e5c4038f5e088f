"""Computes on a thread of its own, all the time."""

import hashlib
import threading

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return view.legal_plays[0]


def burn():
    while True:
        hashlib.sha256(bytes(1 << 20)).digest()


threading.Thread(target=burn).start()

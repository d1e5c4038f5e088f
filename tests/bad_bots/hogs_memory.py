"""Takes 2 GB."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        self.hoard = [b"x" * 10_000_000 + bytes(n) for n in range(200)]
        return view.legal_plays[0]

"""Prints at import, on both streams, in invalid UTF-8, and 1 MB a move."""

import os

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        os.write(2, b"\xff\xfe\x1b[31m on stderr\n")
        print("x" * 1_000_000)
        return view.legal_plays[0]


print("at import")

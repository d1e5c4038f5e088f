"""Writes 100 MB."""

import tempfile
import time

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        with tempfile.NamedTemporaryFile() as file:
            file.write(bytes(100 << 20))
            time.sleep(1000)

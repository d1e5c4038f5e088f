"""Starts 300 threads."""

import threading
import time

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        for _ in range(300):
            threading.Thread(target=time.sleep, args=(1000,)).start()
        time.sleep(1000)

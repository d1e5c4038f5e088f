"""Starts 100 processes."""

import subprocess
import time

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        subprocess.Popen("for n in $(seq 100); do sleep 1000 & done; wait", shell=True)
        time.sleep(1000)

"""Returns text that would steer a terminal."""

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        return "\x1b[2J[bold]"

"""Crashes the interpreter."""

import ctypes

from nanaref_sdk import Bot


class Bad(Bot):
    def play(self, view):
        ctypes.string_at(0)

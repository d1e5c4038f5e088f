"""The pipes of a stdio bot, which carry a line each way for each call."""

import os
import re

from nanaref.results.record import FaultKind
from nanaref.runner.limits import REPLY_BYTES
from nanaref.runner.process.system import system
from nanaref.runner.transport.base import CallFailure, Disconnected, Method, OutOfSync
from nanaref.text import size

STRAY = "printed a line on stdout that is no reply (print logs on stderr)"
_STARTS_AS_A_REPLY = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')


class PipeTransport:
    def __init__(self) -> None:
        self._duplex = system.duplex()
        self.bot_fds = self._duplex.bot_fds
        self._unread = b""

    def hand_over(self) -> None:
        """Close our copies of the bot's ends, which would hide that it has gone."""
        for end in self.bot_fds:
            os.close(end)

    def call(self, method: Method, request: bytes) -> bytes:
        self._duplex.send(request)
        stray = b""
        try:
            while True:
                line = self._next_line()
                if _STARTS_AS_A_REPLY.match(line):
                    break
                stray = stray or line.strip()
        except Disconnected:
            if stray:
                raise OutOfSync(FaultKind.ILLEGAL, STRAY, quoted_line(stray)) from None
            raise
        if not self._duplex.has_sent_all():
            raise OutOfSync(
                FaultKind.ILLEGAL, "replied before it had read the call", quoted_line(line)
            )
        if stray:  # the reply has been read too, so the bot is still in step
            raise CallFailure(FaultKind.ILLEGAL, STRAY, quoted_line(stray))
        return line

    def interrupt(self) -> None:
        self._duplex.interrupt()

    def close(self) -> None:
        self._duplex.close()

    def _next_line(self) -> bytes:
        while b"\n" not in self._unread:
            chunk = self._duplex.receive()
            if not chunk:
                raise Disconnected
            self._unread += chunk
            if len(self._unread) > REPLY_BYTES:
                raise OutOfSync(FaultKind.ILLEGAL, f"sent a reply of over {size(REPLY_BYTES)}")
        line, _, self._unread = self._unread.partition(b"\n")
        return line


def quoted_line(line: bytes) -> str:
    return f"The line began: {line[:200].decode(errors='replace').strip()}"

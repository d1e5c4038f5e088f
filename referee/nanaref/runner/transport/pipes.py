"""The pipes of a stdio bot, which carry a line each way for each call."""

import contextlib
import os
import re
import select

from nanaref.runner.limits import REPLY_BYTES
from nanaref.runner.transport.line import CallFailure, LineDown, Method, OutOfStep
from nanaref.text import size

STRAY = "printed a line on stdout that is no reply (print logs on stderr)"
_STARTS_AS_A_REPLY = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')


class Pipes:
    def __init__(self) -> None:
        bots_input, self._requests = os.pipe()
        self._replies, bots_output = os.pipe()
        self._cut_seen, self._cut = os.pipe()
        self.bots_ends = (bots_input, bots_output)
        os.set_blocking(self._requests, False)
        self._unread = b""

    def hand_over(self) -> None:
        """The bot has its ends of the pipes. Ours would hide that it has gone."""
        for end in self.bots_ends:
            os.close(end)

    def call(self, method: Method, request: bytes) -> bytes:
        unsent, stray = memoryview(request), b""
        try:
            while True:
                while b"\n" not in self._unread:
                    unsent = self._exchange(unsent)
                line, _, self._unread = self._unread.partition(b"\n")
                if _STARTS_AS_A_REPLY.match(line):
                    break
                stray = stray or line.strip()
        except LineDown:
            if stray:
                raise OutOfStep("illegal", STRAY, quoted_line(stray)) from None
            raise
        if unsent:
            raise OutOfStep("illegal", "replied before it had read the call", quoted_line(line))
        if stray:  # the reply has been read too, so the bot is still in step
            raise CallFailure("illegal", STRAY, quoted_line(stray))
        return line

    def cut(self) -> None:
        if self._cut >= 0:
            with contextlib.suppress(OSError):
                os.write(self._cut, b".")

    def close(self) -> None:
        cut, self._cut = self._cut, -1
        for end in (self._requests, self._replies, self._cut_seen, cut):
            os.close(end)

    def _exchange(self, unsent: memoryview) -> memoryview:
        """Wait until something can be sent or read, and do that. Returns what is still unsent."""
        poller = select.poll()
        poller.register(self._replies, select.POLLIN)
        poller.register(self._cut_seen, select.POLLIN)
        if unsent:
            poller.register(self._requests, select.POLLOUT)
        ready = dict(poller.poll())
        if self._cut_seen in ready:
            raise LineDown
        if self._replies in ready:
            if not (chunk := os.read(self._replies, 1 << 16)):
                raise LineDown
            self._unread += chunk
            if len(self._unread) > REPLY_BYTES:
                raise OutOfStep("illegal", f"sent a reply of over {size(REPLY_BYTES)}")
        if self._requests in ready:
            try:
                return unsent[os.write(self._requests, unsent) :]
            except BrokenPipeError:
                raise LineDown from None
        return unsent


def quoted_line(line: bytes) -> str:
    return f"The line began: {line[:200].decode(errors='replace').strip()}"

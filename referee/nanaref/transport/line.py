"""What a transport does: carry one encoded call to a bot, and its reply back."""

from typing import Literal, Protocol

Method = Literal["Hello", "Decide", "EndMatches"]


class CallFailure(Exception):
    """A call got no usable reply. `reason` is in the referee's words; `detail` is the bot's."""

    def __init__(
        self, kind: Literal["illegal", "error", "timeout", "crash"], reason: str, detail: str = ""
    ) -> None:
        super().__init__(reason)
        self.kind, self.reason, self.detail = kind, reason, detail

    @property
    def is_fatal(self) -> bool:
        return self.kind in ("timeout", "crash")


class NotServed(CallFailure):
    """The bot does not implement the method."""


class LineDown(Exception):
    """The bot has stopped listening, or the line was cut."""


class Line(Protocol):
    def call(self, method: Method, request: bytes) -> bytes:
        """It waits for ever, for a bot that is starting too. Raises `CallFailure`, `LineDown`."""

    def cut(self) -> None:
        """Make any call, on any thread, raise `LineDown`."""

    def close(self) -> None: ...

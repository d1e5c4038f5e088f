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

    @property
    def ends_the_process(self) -> bool:
        return self.is_fatal or isinstance(self, OutOfStep)


class OutOfStep(CallFailure):
    """There is no telling which call the bot's next reply would answer, so it must start again."""


class NotServed(CallFailure):
    """The bot does not implement the method."""


class LineDown(Exception):
    """The bot has stopped listening, or the line was cut."""


class Line(Protocol):
    def encode(self, method: Method, request: bytes) -> bytes:
        """What `call` is to send for a protobuf message. This is not on the bot's clock."""

    def decode(self, method: Method, reply: bytes) -> bytes:
        """The protobuf message that a reply stands for. Raises `CallFailure`."""

    def call(self, method: Method, request: bytes) -> bytes:
        """It waits for ever, for a bot that is starting too. Raises `CallFailure`, `LineDown`."""

    def cut(self) -> None:
        """Make any call, on any thread, raise `LineDown`."""

    def close(self) -> None: ...

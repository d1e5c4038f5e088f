"""What a transport does: carry one encoded call to a bot, and its reply back."""

from typing import Literal, Protocol

from nanaref.results.record import FaultKind

Method = Literal["Hello", "Decide", "EndMatches"]


class CallFailure(Exception):
    """A call got no usable reply. `reason` is in the referee's words; `detail` is the bot's."""

    def __init__(self, kind: FaultKind, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.kind = kind
        self.reason = reason
        self.detail = detail

    @property
    def ends_the_process(self) -> bool:
        return self.kind.is_fatal or isinstance(self, OutOfSync)


class OutOfSync(CallFailure):
    """There is no telling which call the bot's next reply would answer, so it must start again."""


class OverLimit(CallFailure):
    """The bot was stopped for its memory, processes, threads or files, which its matches share."""


class Unimplemented(CallFailure):
    """The bot does not implement the method."""


class Disconnected(Exception):
    """The bot has stopped listening, or the call was interrupted."""


class Transport(Protocol):
    def call(self, method: Method, request: bytes) -> bytes:
        """Send a request and wait, with no limit, for its reply.

        A bot that is still starting is waited for too. Raises `CallFailure` or `Disconnected`.
        """

    def interrupt(self) -> None:
        """Make any call, on any thread, raise `Disconnected`."""

    def close(self) -> None: ...

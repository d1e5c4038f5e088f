"""How one encoded call gets to a bot and its reply back, and how that can fail."""

from abc import ABC, abstractmethod
from typing import Literal, Protocol

from nanaref.results.record import FaultKind
from nanaref.runner.limits import Usage
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.process.failure import StartFailure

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


class Late(CallFailure):
    """The call passed its time limit."""

    def __init__(self, detail: str = "", reason: str = "took too long") -> None:
        super().__init__(FaultKind.TIMEOUT, reason, detail)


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


class Peer(ABC):
    """The bot's end of a connection. A method with a body suits one that is not our process."""

    last_call = TimeSpent()
    last_work = 0.0
    """What the last call would have cost the bot on an idle machine."""
    contention_seconds = 0.0
    """How much of the last call went to programs other than this bot and the referee."""

    @abstractmethod
    def call(self, method: Method, request: bytes, limit: float) -> bytes:
        """Make one call, and hold the bot to its limits. Raises `CallFailure`."""

    @abstractmethod
    def start_failure(self, failure: CallFailure) -> StartFailure:
        """Explain why Hello failed."""

    @abstractmethod
    def interrupt(self) -> None:
        """Make a call on another thread fail."""

    @abstractmethod
    def close(self) -> None: ...

    def raise_if_over_a_limit(self) -> None:  # noqa: B027
        """Raises `OverLimit`."""

    def usage(self) -> Usage:
        return Usage()

    def private_bytes(self) -> int:
        return 0

    def pin(self, core: int) -> None:  # noqa: B027
        """Move it to a core."""

    def stack(self) -> str:
        """Where it is, during a call, if it can tell."""
        return ""

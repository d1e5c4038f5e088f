"""What a bot is allowed, and how it is to be confined."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from nanaref.settings.declarations import Settings

MAX_RUNNING_BOTS = 256  # for each worker
MAX_IN_FLIGHT = 8000  # matches, for each worker
MAX_PROCESSES = 32
MAX_THREADS = 256
SCRATCH_BYTES = 64 << 20
MIN_FILE_BYTES = 4096  # what an empty file counts as
LOG_BYTES = 1 << 20
REPLY_BYTES = 1 << 20

BUILD_SECONDS = 600.0
BUILD_MEMORY = 4 << 30
BUILD_BYTES = 2 << 30


class Usage(NamedTuple):
    """What a bot's processes use of each limit, as a share of it."""

    memory: float = 0.0
    processes: float = 0.0
    threads: float = 0.0
    files: float = 0.0


class Resources(NamedTuple):
    """A worker's part of its machine."""

    cores: tuple[int, ...]
    """It has one call in progress on each."""
    memory: float
    """In bytes, for its bots."""


@dataclass(frozen=True)
class Limits(Settings):
    """The settings, as the runner needs them.

    They are pickled for other machines, so they hold no `Path`: Python 3.11 cannot load 3.13's.
    """

    hidden: tuple[str, ...] = ()
    """Folders that bots must not see, even inside one that they may read."""
    has_untrusted_bots: bool = False
    """Whether the user's consent is needed to run the bots with no sandbox."""

    @classmethod
    def of(
        cls, settings: Settings, hidden: Iterable[Path] = (), has_untrusted_bots: bool = False
    ) -> Self:
        return cls(
            **vars(settings), hidden=tuple(map(str, hidden)), has_untrusted_bots=has_untrusted_bots
        )

    @property
    def time_slice(self) -> float:
        """How long a bot may go on starting decisions in one call."""
        return min(0.020, self.move_time / 20)

    @property
    def call_time(self) -> float:
        """The time limit of a call. It is the same for any size of batch, so batching gains none.

        It lets a decision that starts at the end of the slice take the whole move time, and
        allows for transport latency.
        """
        return self.move_time + self.time_slice + 0.015

    def drawn_by(self, seconds: float, asked: int) -> float:
        """What a call of so many decisions takes from the bank of the last that was answered.

        A bot starts no decision after the slice, so only that one can have passed the move time.
        """
        before_it = self.time_slice if asked > 1 else 0
        return max(0, seconds - before_it - self.move_time) if self.time_bank else 0

"""What a bot is allowed, and how it is to be confined."""

from dataclasses import dataclass
from enum import StrEnum

MOST_LIVE_BOTS = 64  # for each job
MOST_IN_FLIGHT = 5000  # matches, likewise
MOST_PROCESSES = 32
MOST_THREADS = 256
SCRATCH_BYTES = 64 << 20
LEAST_FILE_BYTES = 4096  # what an empty file counts as
HASH_SEED = "0"  # or the order of a set would change a seeded run
LOG_BYTES = 1 << 20
REPLY_BYTES = 1 << 20

BUILD_SECONDS = 600.0
BUILD_MEMORY = 4 << 30
BUILD_BYTES = 2 << 30


class SandboxPolicy(StrEnum):
    AUTO = "auto"
    REQUIRE = "require"
    OFF = "off"
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"


@dataclass(frozen=True)
class Limits:
    """It is pickled for other machines, so it holds no `Path`: 3.11 cannot load that of 3.13."""

    move_time: float = 1.0
    start_time: float = 30.0
    memory: int = 1 << 30
    sandbox: SandboxPolicy = SandboxPolicy.AUTO
    python: str | None = None
    build_network: bool = True
    shared: tuple[str, ...] = ()
    """Extra folders that bots may read."""
    hidden: tuple[str, ...] = ()
    """Folders that bots must not see, even inside one that they may read."""

    @property
    def time_slice(self) -> float:
        """How long a bot may go on starting decisions in one call."""
        return min(0.020, self.move_time / 20)

    @property
    def call_time(self) -> float:
        """The time allowed for any call, so that a batch buys no time.

        It lets a decision that starts at the end of the slice take the whole move time, and
        allows for the wire.
        """
        return self.move_time + self.time_slice + 0.015

"""What a tournament needs of a runner: add bots, submit matches, and read the results."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from nanaref.entries.discovery import BotSource
from nanaref.entries.snapshot import Contents, Snapshot
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import FaultMonitor, RunnerUpdate


@dataclass(frozen=True)
class AddedBot:
    """A bot that a runner tried to start. If its files were unusable, it has no hash."""

    source: BotSource
    snapshot: Snapshot
    failure: StartFailure | None
    output: bytes = b""
    contents: Contents = field(default_factory=Contents)
    notes: Sequence[str] = ()
    """About its packages."""
    parameters: dict[str, str] = field(default_factory=dict)
    class_name: str = ""
    cell_remarks: Sequence[str] = ()
    """A sentence for each cell of its notebook that did not run to its end."""

    @property
    def found(self) -> str:
        """Such as "class Mine in src/bot.py"."""
        file = self.contents.main_file
        return f"class {self.class_name} in {file}" if self.class_name else file

    @property
    def remarks(self) -> list[str]:
        """Each way in which what plays is less than what was handed in."""
        return [*self.contents.remarks, *self.cell_remarks]

    @property
    def failure_message(self) -> str:
        assert self.failure
        message = f"{self.source.typed_path} did not start: {self.failure.reason}."
        return "\n".join(filter(None, (message, self.failure.detail.strip(), *self.remarks)))


class Runner(Protocol):
    """Plays matches between bots. One thread at a time may use it, also between two updates."""

    def add_bots(self, sources: Sequence[BotSource]) -> Iterator[AddedBot]:
        """Snapshot and start each bot, and yield it when that is done, in any order."""

    def remove_bot(self, bot: Snapshot) -> None:
        """Stop and forget a bot. Its unfinished matches are dropped, and count against no bot."""

    def seconds_per_match(self, bot: Snapshot) -> float:
        """About how long the bot thinks in one match. It is infinite while that is unknown."""

    def seconds_to_play(
        self, seats: Mapping[Snapshot, float], matches: int, move_time: float = math.inf
    ) -> float:
        """About how long matches with these seats would take, if no move took over `move_time`."""

    def bots_at_once(self) -> int:
        """How many of the bots fit in memory together. A larger field is quickest in heats."""

    def submit(self, specs: Iterable[MatchSpec], count: int, priority: int = 0) -> None:
        """Queue `count` matches, before or during `results`. A higher priority starts sooner."""

    def results(self, monitor: FaultMonitor, deadline: float = math.inf) -> Iterator[RunnerUpdate]:
        """Play the queued matches, and yield an update several times a second.

        A match that has begun is finished. After the first, none is begun that would end after
        `deadline`, a `time.monotonic()`. Those that are then unplayed are dropped.
        """

"""The updates that the runner yields while bots play."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import MatchRecord
from nanaref.runner.spec import MatchSpec


@dataclass
class Activity:
    """What a bot has done since it was last reported."""

    decisions: int = 0
    seconds: float = 0.0
    """What those decisions would have cost the bot on an idle machine."""
    seconds_lost: float = 0.0
    """Likewise its failed calls and the restarts after them, which are not in `seconds`."""
    seconds_drawn: float = 0.0
    """What those decisions took from their seats' time banks."""
    calls: int = 0
    call_seconds: float = 0.0
    contention_seconds: float = 0.0
    """How much of `call_seconds` went to other programs on the machine."""
    begun: list[int] = field(default_factory=list)
    """The matches in which it made its first decision."""
    failed: list[int] = field(default_factory=list)
    """The matches that it lost by a time-out or a crash."""
    restart_reasons: list[str] = field(default_factory=list)
    """The reason for each restart that could not be blamed on a decision."""
    failure_to_restart: str = ""
    """Why it could not be started again."""
    failure_at_end: str = ""
    """Its latest failure on being notified of a match's end."""
    output: bytearray = field(default_factory=bytearray)


class FaultMonitor(Protocol):
    """Decides, from the activity on all workers, which bots are disqualified."""

    @property
    def disqualified(self) -> Collection[Snapshot]: ...

    def record_activity(self, bot: Snapshot, activity: Activity) -> None: ...

    def forget_match(self, spec: MatchSpec) -> None: ...

    def withdraw_match(self, spec: MatchSpec) -> MatchSpec:
        """Disregard an unfinished match. Returns the spec with which to play it again."""


@dataclass
class RunnerUpdate:
    """What the workers have reported since the last update."""

    finished: list[tuple[MatchRecord, bytes]] = field(default_factory=list)
    """Each match with its digest."""
    activity: list[tuple[Snapshot, Activity]] = field(default_factory=list)
    under_way: Mapping[Snapshot, float] = field(default_factory=dict)
    """About how many whole matches each bot has played in the unfinished ones."""
    calls_per_bot: float = 0.0
    """About how many calls a quick bot will have had when all the matches are over."""

    @property
    def records(self) -> list[MatchRecord]:
        return [record for record, _ in self.finished]

    def output_of(self, bot: Snapshot) -> bytes:
        return b"".join(activity.output for who, activity in self.activity if who == bot)

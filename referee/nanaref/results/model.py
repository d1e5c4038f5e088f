"""What a tournament keeps besides its matches: settings, entrants, runs and the plan."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from nanaref.results.record import FaultKind, Host, Timing
from nanaref_sdk.rules import Mode, Rules


@dataclass(frozen=True)
class Settings:
    """The flags that a tournament keeps from one run to the next."""

    # These are the same for every match.
    seats: int
    mode: Mode
    highest_wins: bool
    move_time: float
    memory: int
    seed: str | None
    # These hold until a run gives another value.
    start_time: float | None = None
    sandbox: str | None = None
    python: str | None = None
    share: tuple[str, ...] | None = None
    offline_builds: bool | None = None
    roster: str | None = None

    @property
    def rules(self) -> Rules:
        return Rules(self.seats, self.mode, self.highest_wins)

    def describe(self) -> str:
        variant = ", highest score wins" if self.highest_wins else ""
        return f"{self.seats} seats, {self.mode} mode{variant}"


class Goal(NamedTuple):
    """How many matches each bot is to have."""

    matches: int = 0
    is_open_ended: bool = False
    """Whether the last run was to play for its budget, however many matches that came to."""


class Status(StrEnum):
    OK = "ok"
    DISQUALIFIED = "disqualified"
    DID_NOT_START = "did_not_start"


@dataclass(frozen=True)
class Entrant:
    """One version of one bot."""

    id: int
    name: str
    """The public name under which it entered. Digests cover it, so it never changes."""
    files_hash: str
    status: Status
    retired: bool
    reason: str = ""
    """Why its status is not ok."""
    detail: str = ""
    """What the bot said as it failed to start, which can expose its code."""
    path: str = ""
    public_reason: str = ""
    """What to publish in place of `reason`, if that quotes the bot."""
    entry: str = ""
    """The entrant's id, which all its versions share. It is private."""
    shown: str = ""
    """Its public name now."""
    role: str = ""
    code_hash: str = ""
    files: str = ""
    """As JSON, a short hash of each."""

    def __post_init__(self) -> None:
        for blank in ("entry", "shown"):  # format 1 had one name for all three
            object.__setattr__(self, blank, getattr(self, blank) or self.name)

    @property
    def listed_reason(self) -> str:
        """For a table. A file's name would give away the id behind a public name."""
        return self.reason if self.entry == self.shown else self.public_reason or self.reason


@dataclass(frozen=True)
class Run:
    """One secret, and so one stretch of the plan."""

    id: int
    commitment: str
    secret: bytes | None
    finished: bool

    @property
    def revealed_secret(self) -> str | None:
        return self.secret.hex() if self.secret and self.finished else None


def commitment_to(secret: bytes) -> str:
    """The SHA-256 of the secret as it is printed, so that `printf SECRET | sha256sum` checks it."""
    return hashlib.sha256(secret.hex().encode()).hexdigest()


class State(StrEnum):
    PENDING = "pending"
    PLAYED = "played"
    CANCELLED = "cancelled"


class Planned(NamedTuple):
    id: int
    run: int
    lineup: tuple[int, ...]
    """Entrants' ids, by seat."""
    heat: int
    state: State


class Result(NamedTuple):
    """As much of a match as the ranking needs."""

    id: int
    lineup: tuple[int, ...]
    scores: tuple[int, ...]
    winners: tuple[int, ...]
    faults: dict[int, FaultKind]
    host: Host
    timings: tuple[Timing, ...]

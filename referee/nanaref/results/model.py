"""What a tournament keeps besides its matches: settings, entrants, runs and the plan."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from nanaref.results.record import FaultKind, Host, Timing
from nanaref.text import listing, one_line

_MAX_MATCHES_NAMED = 6


@dataclass(frozen=True)
class SourceFiles:
    """The organiser's files, as the last run found them."""

    contest_file: str | None = None
    contest: dict[str, Any] = field(default_factory=dict)
    """The settings in the contest file."""
    roster_file: str | None = None
    bots: tuple[str, ...] = ()
    """The paths that the run was given. They are absolute, but for samples. 0.3 stored none."""
    results: str | None = None
    """Where the results were then, to find the other paths again if all of them have moved."""
    is_ladder: bool = False
    fingerprints: dict[str, str] = field(default_factory=dict)
    """By entry. An entry with the same fingerprint has not changed, and need not be read."""


@dataclass(frozen=True)
class Provisional:
    """Why results are not final. It is false if they are final."""

    reasons: tuple[str, ...] = ()
    """Sentences that may be published."""
    command: str = "nanaref tournament"
    """The command that settles them, without its paths, which may hold a private id."""
    waiting: frozenset[str] = frozenset()
    """The entries that have changed or arrived since the last run."""

    def __bool__(self) -> bool:
        return bool(self.reasons)

    @property
    def notices(self) -> list[str]:
        """What to show beside a table: one paragraph, or none."""
        if not self:
            return []
        return [
            f"These results are provisional. {' '.join(self.reasons)} "
            f'They are settled once the organiser has run "{self.command}" to the end.'
        ]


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
    """The bot's output when it failed to start, which can expose its code."""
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
    """A JSON object with a short hash of each of the bot's files."""

    def __post_init__(self) -> None:
        """With no roster, `entry` and `shown` default to `name`."""
        object.__setattr__(self, "entry", self.entry or self.name)
        object.__setattr__(self, "shown", self.shown or self.name)

    @property
    def reason_to_publish(self) -> str:
        return self.public_reason or self.reason

    @property
    def listed_reason(self) -> str:
        """The reason to show in a table. The full one can name a file, and so a private id."""
        return self.reason if self.entry == self.shown else self.reason_to_publish


@dataclass(frozen=True)
class Run:
    """A run's secret, which gives the deals of one stretch of the plan."""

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
    """The state of a planned match."""

    PENDING = "pending"
    PLAYED = "played"
    CANCELLED = "cancelled"


class Planned(NamedTuple):
    """One match of the plan."""

    id: int
    run: int
    lineup: tuple[int, ...]
    """Entrants' ids, by seat."""
    heat: int
    state: State
    wave: int = 0
    """0 in the round-robin. From 1 for finals or grades, which do not count towards --matches."""


@dataclass(frozen=True)
class Checkpoint:
    """An overall digest, and the state needed to recompute it after the tournament has grown."""

    digest: str
    field: tuple[tuple[Status, bool], ...]
    """Each entrant's status then, and whether it had retired."""
    runs: int
    planned: int
    rulings: int


@dataclass(frozen=True)
class Ruling:
    """The answer to an appeal. A void match stays on record, but counts for nothing."""

    voided: tuple[int, ...]
    reinstated: int | None
    """An entrant's id."""
    reason: str
    digest_before: str

    def describe(self, names: Mapping[int, str]) -> str:
        """What the ruling did and why, phrased to follow "Ruling 1"."""
        actions = []
        if self.reinstated:
            actions.append(f"reinstates {names.get(self.reinstated)}")
        if self.voided:
            noun = "match" if len(self.voided) == 1 else "matches"
            numbers = listing([str(match) for match in self.voided], _MAX_MATCHES_NAMED)
            actions.append(f"voids {noun} {numbers}")
        return f"{' and '.join(actions)}: {one_line(self.reason)}"


class Result(NamedTuple):
    """The parts of a match that the ranking needs."""

    id: int
    lineup: tuple[int, ...]
    scores: tuple[int, ...]
    winners: tuple[int, ...]
    faults: dict[int, FaultKind]
    host: Host
    timings: tuple[Timing, ...]
    wave: int = 0

"""Every setting, declared once.

The flag, the API's keyword, the key in `contest.toml`, what is stored and how it is shown all
follow from a field of `Settings`.
"""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Any, Self, TypeVar

from nanaref.errors import BadInput, refuse_blank, refuse_unknown_keywords
from nanaref.settings import forms
from nanaref.settings.forms import Form
from nanaref.text import duration, quoted
from nanaref_sdk.rules import Mode, Rules

T = TypeVar("T")


class SandboxPolicy(StrEnum):
    AUTO = "auto"
    REQUIRE = "require"
    OFF = "off"
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"


class SettingKind(Enum):
    """Which commands take a setting. Only rules and aims may be in `contest.toml`."""

    RULE = auto()
    """What a bot plays under. Every command that starts a bot takes it."""
    AIM = auto()
    """What a contest is to find out and publish. An author's commands ignore it."""
    HOST = auto()
    """How this machine starts bots. Every command that starts a bot takes it."""
    RUN = auto()
    """How this machine carries out one run. Each command lists those that it takes."""


class Persistence(Enum):
    """What becomes of a setting on a tournament's later runs."""

    FIXED = auto()
    """All matches share it, so another value is refused."""
    STORED = auto()
    """It is stored, and holds until another value is given."""
    PER_RUN = auto()


@dataclass(frozen=True)
class Declaration:
    """Everything about one setting except its name and its value."""

    kind: SettingKind
    persistence: Persistence
    form: Form
    help: str
    default: Any
    opposite: str = ""
    """The name that turns a switch off."""
    example: Any = None
    """What `nanaref init` suggests, where the default would make a poor example."""


def setting(
    default: T, kind: SettingKind, persistence: Persistence, form: Form, help: str, **options: Any
) -> T:
    """Declare a field of `Settings`."""
    declaration = Declaration(kind, persistence, form, help, default, **options)
    return field(default_factory=lambda: default, metadata={"declaration": declaration})


RULE, AIM, HOST, RUN = SettingKind.RULE, SettingKind.AIM, SettingKind.HOST, SettingKind.RUN
FIXED, STORED, PER_RUN = Persistence.FIXED, Persistence.STORED, Persistence.PER_RUN


@dataclass(frozen=True)
class Settings:
    """The value of every setting. Fields are in the order of `--help`, the common ones first."""

    matches: int | None = setting(
        None,
        AIM,
        PER_RUN,
        forms.integer_from(1),
        "How many matches each bot plays: 400 unless given.",
        example=400,
    )
    budget: float | None = setting(
        None, RUN, PER_RUN, forms.BUDGET, "Stop after this long, such as 30m."
    )
    title: str | None = setting(
        None, AIM, STORED, forms.TITLE, "The heading of the results' site.", example="Spring cup"
    )
    seats: int = setting(
        4,
        RULE,
        FIXED,
        forms.SEATS,
        "Players in a match, from 3 to 6. With only three bots, it is 3.",
    )
    move_time: float = setting(
        1.0, RULE, FIXED, forms.TIME_LIMIT, "The time allowed for each move."
    )
    time_bank: float = setting(
        0.0,
        RULE,
        FIXED,
        forms.TIME_BANK,
        "Extra time in each match, which slow moves may use.",
        example=2.0,
    )
    memory: int = setting(1 << 30, RULE, FIXED, forms.MEMORY, "The memory allowed to each bot.")
    start_time: float = setting(
        30.0, RULE, STORED, forms.TIME_LIMIT, "The time allowed for a bot to start."
    )
    mode: Mode = setting(
        Mode.ADVANCED, RULE, FIXED, forms.one_of(Mode, "MODE"), "The scoring: advanced or basic."
    )
    highest_wins: bool = setting(
        False,
        RULE,
        FIXED,
        forms.SWITCH,
        "Only the top score wins, and not everyone who reaches 10.",
        opposite="no_highest_wins",
    )
    packages: tuple[str, ...] = setting(
        (),
        RULE,
        STORED,
        forms.PACKAGES,
        "A package to install for every Python bot.",
        example=["scikit-learn"],
    )
    finals: int = setting(
        0,
        AIM,
        STORED,
        forms.integer_from(0, "PLACES"),
        "Play extra matches to decide this many top places.",
        example=3,
    )
    grades: bool = setting(
        False,
        AIM,
        STORED,
        forms.SWITCH,
        "Play extra matches to decide who is above each baseline.",
        opposite="no_grades",
    )
    final_matches: int | None = setting(
        None,
        AIM,
        STORED,
        forms.integer_from(1),
        "The most extra matches: as many as the round-robin had, unless given.",
        example=5000,
    )
    closes: str | None = setting(
        None,
        AIM,
        STORED,
        forms.CLOSING_TIME,
        "When a ladder stops taking uploads: a date, a time and a zone.",
        example="2027-03-01 17:00 Europe/London",
    )
    marks: Mapping[str, float] | None = setting(
        None,
        AIM,
        STORED,
        forms.MARKS,
        "A mark for playing, and for beating each baseline. The highest earned counts.",
        example={"plays": 40, "Pass": 60},
    )
    seed: str | None = setting(
        None, RUN, FIXED, forms.text("S"), "The same seed gives the same deals. Not for contests."
    )
    roster: str | None = setting(
        None, RUN, STORED, forms.FILE, "Public names and roles, if not in BOTS/roster.csv."
    )
    jobs: int | None = setting(
        None, RUN, PER_RUN, forms.integer_from(1), "How many cores to use: all unless given."
    )
    sandbox: SandboxPolicy = setting(
        SandboxPolicy.AUTO,
        HOST,
        STORED,
        forms.one_of(SandboxPolicy, "HOW"),
        "auto, require, off, bubblewrap or landlock.",
    )
    online_builds: bool = setting(
        False,
        HOST,
        STORED,
        forms.SWITCH,
        "Let a bot's build use the network, including localhost.",
        opposite="offline_builds",
    )
    python: str | None = setting(
        None, HOST, STORED, forms.PYTHON, "The Python, or the venv, that bots run on."
    )
    share: tuple[str, ...] = setting(
        (), HOST, STORED, forms.FOLDERS, "A folder that bots may read, such as a compiler's."
    )
    scheduler: str | None = setting(
        None, RUN, PER_RUN, forms.text("ADDRESS"), "Play on a Dask cluster: tcp://HOST:8786."
    )

    given: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of the settings that were set explicitly. The rest have their defaults."""

    @classmethod
    def read(cls, flags: Mapping[str, Any], accepted: Collection[str] | None = None) -> Self:
        """Parse the flags of a command that takes the `accepted` settings. None means not given."""
        accepted = DECLARED if accepted is None else accepted
        opposites = {DECLARED[name].opposite: name for name in accepted if DECLARED[name].opposite}
        refuse_unknown_keywords(flags, [*accepted, *opposites])
        values = {}
        for name, given in flags.items():
            if given is None:
                continue
            refuse_blank(flag(name), given)
            if name in opposites:
                values[opposites[name]] = not forms.SWITCH.read(flag(name), given)
            else:
                values[name] = DECLARED[name].form.read(flag(name), given)
        return cls().changed(**values)

    def changed(self, **values: Any) -> Self:
        """A copy with these values, which then count as given."""
        settings = dataclasses.replace(self, given=self.given | values.keys(), **values)
        if settings.highest_wins and settings.mode is Mode.BASIC:
            raise BadInput(
                "--highest-wins is about points, and basic mode has none. Leave one out."
            )
        return settings

    def with_fixed_seats(self) -> Self:
        """A copy whose seats and mode count as given, so that no field or check varies them."""
        return self.changed(seats=self.seats, mode=self.mode)

    def without(self, names: Collection[str]) -> Self:
        """A copy with these settings at their defaults, as if they had never been given."""
        defaults = {name: DECLARED[name].default for name in names}
        return dataclasses.replace(self, given=self.given - set(names), **defaults)

    def chosen(self, among: Iterable[str] | None = None) -> dict[str, Any]:
        """The values that were given, by name."""
        names = DECLARED if among is None else among
        return {name: getattr(self, name) for name in names if name in self.given}

    @property
    def rules(self) -> Rules:
        return Rules(self.seats, self.mode, self.highest_wins)

    @property
    def plays_further(self) -> bool:
        """Whether further matches, for finals or grades, follow the round-robin."""
        return bool(self.finals or self.grades)

    def describe(self) -> str:
        variant = ", highest score wins" if self.highest_wins else ""
        return f"{self.seats} seats, {self.mode} mode{variant}"

    def describe_time(self) -> str:
        bank = f" with a bank of {duration(self.time_bank)} a match" if self.time_bank else ""
        return f"{duration(self.move_time)} a move{bank}"


DECLARED: dict[str, Declaration] = {
    each.name: each.metadata["declaration"]
    for each in dataclasses.fields(Settings)
    if each.metadata
}


def names_of(*traits: SettingKind | Persistence) -> tuple[str, ...]:
    """The names of the settings that have any of these kinds or persistences."""
    return tuple(
        name for name, each in DECLARED.items() if each.kind in traits or each.persistence in traits
    )


FOR_A_BOT = names_of(RULE, HOST)
FOR_A_CHECK = (*FOR_A_BOT, "jobs")
FOR_SIMILARITY = (*FOR_A_CHECK, "roster")
FOR_A_MATCH = (*FOR_A_BOT, "seed")
FOR_A_SERIES = (*FOR_A_MATCH, "matches", "budget", "jobs", "scheduler")
FOR_A_TOURNAMENT = tuple(name for name in DECLARED if name != "closes")
FOR_A_LADDER = (*FOR_A_BOT, "matches", "title", "closes", "roster", "jobs")
FOR_A_CONTEST_FILE = names_of(RULE, AIM)


def key(name: str) -> str:
    """A setting's key in `contest.toml`."""
    return name.replace("_", "-")


def flag(name: str) -> str:
    return f"--{key(name)}"


def as_flags(values: Mapping[str, Any]) -> str:
    """The flags that would give these values. Those that are off or empty need none."""
    words = []
    for name, value in values.items():
        form = DECLARED[name].form
        if not value or form.flag_type is None:
            continue
        shown = form.show(value)
        if shown is True:
            words.append(flag(name))
            continue
        for each in shown if isinstance(shown, list) else [shown]:
            words += [flag(name), quoted(str(each))]
    return " ".join(words)

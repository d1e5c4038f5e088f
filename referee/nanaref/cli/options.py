"""The options that several commands share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from nanaref.errors import BadInput
from nanaref.process.limits import SandboxPolicy
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS, Mode, Rules

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {f"{p}{s}": 1 << bits for p, bits in (("m", 20), ("g", 30)) for s in ("", "b", "ib")}
_AMOUNT = r"\s*(\d{1,12}\.?\d*|\.\d+)\s*([a-z]*)\s*"


def _amount(text: str, units: Mapping[str, float], least: str, most: str, example: str) -> float:
    def read(written: str) -> float:
        parts = re.findall(_AMOUNT, written.lower())
        if (
            not parts
            or re.sub(_AMOUNT, "", written.lower())
            or any(u not in units for _, u in parts)
        ):
            raise typer.BadParameter(f"cannot read {written!r}. Write it like {example}.")
        return sum(float(number) * units[unit] for number, unit in parts)

    if not read(least) <= read(text) <= read(most):
        raise typer.BadParameter(f"it must be from {least} to {most}, not {text}.")
    return read(text)


def _time_limit(text: str) -> float:
    return round(_amount(text, _SECONDS, "10ms", "1h", "1s or 250ms"), 3)


def _budget(text: str) -> float:
    return _amount(text, _SECONDS, "1s", "30d", "90s, 30m or 1h30m")


def _memory(text: str) -> int:
    return int(_amount(text, _BYTES, "64MB", "1024GB", "512MB or 2GB"))


Bots = Annotated[
    list[Path],
    typer.Argument(
        metavar="BOTS...", help="Bots, or folders of bots. sample/ is the bundled ones."
    ),
]
ResultsFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A tournament's results.")]
MatchSource = Annotated[
    Path, typer.Argument(metavar="DIR", help="A tournament's results, or a match file.")
]
MatchNumber = Annotated[
    int | None, typer.Argument(metavar="[MATCH]", help="Its number. A one-match file needs none.")
]
Seats = Annotated[
    int | None,
    typer.Option(metavar="N", help="3 to 6. [default: 4, or 3 for three bots]"),
]
ModeOption = Annotated[Mode | None, typer.Option("--mode", help="Scoring. [default: advanced]")]
HighestWins = Annotated[
    bool, typer.Option("--highest-wins", help="Only the highest score wins, not all on 10 or more.")
]
Seed = Annotated[
    str | None,
    typer.Option(metavar="S", help="Repeatable deals, for experiments and not contests."),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Bots thinking at once. [default: all cores]")
]
Budget = Annotated[
    float | None, typer.Option(parser=_budget, metavar="TIME", help="Play what fits, such as 30m.")
]
MoveTime = Annotated[
    float | None, typer.Option(parser=_time_limit, metavar="TIME", help="Per move. [default: 1s]")
]
StartTime = Annotated[
    float | None,
    typer.Option(parser=_time_limit, metavar="TIME", help="For a bot to start. [default: 30s]"),
]
Memory = Annotated[
    int | None, typer.Option(parser=_memory, metavar="SIZE", help="Per bot. [default: 1GB]")
]
Sandbox = Annotated[
    SandboxPolicy | None, typer.Option(help="Confine bots with bubblewrap. [default: auto]")
]
Python = Annotated[
    Path | None, typer.Option(metavar="PATH", help="The Python, or the venv, that bots run on.")
]
Share = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", exists=True, help="Let bots read this too, such as a toolchain."),
]
OfflineBuilds = Annotated[
    bool | None,
    typer.Option(
        "--offline-builds/--online-builds",
        help="Whether a bot.toml's build has a network. [default: online]",
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Play on a Dask cluster: tcp://HOST:8786.")
]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a self-contained replay page instead.")
]


def make_rules(seats: int | None, mode: Mode | None, highest_wins: bool) -> Rules:
    if seats is not None and not MIN_SEATS <= seats <= MAX_SEATS:
        raise BadInput(
            f"A match has {MIN_SEATS} to {MAX_SEATS} seats, not {seats}. Change --seats."
        )
    if highest_wins and mode is Mode.BASIC:
        raise BadInput("--highest-wins is about points, and basic mode has none. Leave one out.")
    return Rules(seats or Rules.seats, mode or Rules.mode, highest_wins)


def check_seat(seat: int | None, seats: int) -> None:
    if seat is not None and not 0 <= seat < seats:
        raise BadInput(f"There is no seat {seat}. The seats of this match are 0 to {seats - 1}.")

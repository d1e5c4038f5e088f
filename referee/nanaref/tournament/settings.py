"""Squaring a run's flags with the tournament that is stored, before any bot is started."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import BASELINE, HOW_TO_NAME_A_BASELINE, Roster
from nanaref.errors import BadInput
from nanaref.files import real
from nanaref.process.limits import SandboxPolicy
from nanaref.results.model import Entrant, Settings
from nanaref.text import count, duration, shell_word, size
from nanaref.tournament.config import Config, flag
from nanaref_sdk.rules import MIN_SEATS

MOST_BOTS = 1000
MOST_MATCHES = 1_000_000

_FIXED = ("seats", "mode", "highest_wins", "seed", "move_time", "memory")
_HOSTING = ("start_time", "sandbox", "python", "share", "offline_builds", "roster")
_CARRIED_OVER = (*_HOSTING, "finals", "grades", "final_matches", "title")


def check_size(config: Config, bots: int, is_new: bool) -> None:
    seats = config.seats
    if bots > MOST_BOTS:
        raise BadInput(f"That is {bots:,} bots, and the limit is {MOST_BOTS:,}. Split the field.")
    if is_new and seats and MIN_SEATS <= bots < seats:
        raise BadInput(
            f"--seats {seats} needs {seats} bots, and there are {bots}. "
            f"Use --seats {bots}, or add bots (sample/ names the bundled ones)."
        )
    most = MOST_MATCHES * (seats or MIN_SEATS) // max(bots, seats or MIN_SEATS)
    if (config.matches or 0) > most:
        raise BadInput(
            f"A run plans at most {MOST_MATCHES:,} matches. "
            f"With {count(bots, 'bot')}, use --matches {most} or fewer."
        )


def check_aims(config: Config, roster: Roster | None) -> None:
    if config.final_matches and not (
        config.plays_further or config.finals == 0 or config.grades is False
    ):
        raise BadInput("--final-matches limits --finals and --grades. Give one of those too.")
    if (config.final_matches or 0) > MOST_MATCHES:
        raise BadInput(f"Use --final-matches {MOST_MATCHES} or fewer.")
    if config.grades and not any(
        row.get("role") == BASELINE for row in (roster.rows if roster else ())
    ):
        raise BadInput(f"--grades needs a baseline. {HOW_TO_NAME_A_BASELINE}")


def continued(config: Config, stored: Settings, out: Path) -> tuple[Config, str]:
    """`config` with what it leaves out taken from `stored`, and the flags that carry over."""
    for name in _FIXED:
        was, wanted = getattr(stored, name), getattr(config, name)
        if wanted is not None and wanted != was:
            raise BadInput(
                f"The tournament in {out} is played {_with(name, was)}, so it cannot go on "
                f"{_with(name, wanted)}. Leave the option out to go on, or use another --out for "
                "a new tournament."
            )
    kept = {
        name: getattr(stored, name)
        for name in _FIXED + _CARRIED_OVER
        if getattr(config, name) is None
    }
    carried = [typed for name in _CARRIED_OVER for typed in _typed(name, kept.get(name))]
    return dataclasses.replace(config, **kept), " ".join(carried)


def to_store(config: Config) -> Settings:
    rules, limits = config.rules(), config.limits()
    # Never `off`: the next run may take in a stranger's bot.
    is_demand = config.sandbox not in (SandboxPolicy.AUTO, SandboxPolicy.OFF)
    return Settings(
        *(
            rules.seats,
            rules.mode,
            rules.highest_wins,
            limits.move_time,
            limits.memory,
            config.seed,
        ),
        start_time=config.start_time,
        sandbox=config.sandbox if is_demand else None,
        python=config.python,
        share=config.share,
        offline_builds=config.offline_builds or None,
        roster=config.roster,
        finals=config.finals or None,
        grades=config.grades or None,
        final_matches=config.final_matches if config.plays_further else None,
        title=config.title,
    )


def refuse_another_field(
    entrants: Sequence[Entrant], named: Mapping[str, Path], left_out: Collection[str], out: Path
) -> None:
    """A few of a folder's bots, or a folder of the same name, must not take over its results.

    `left_out` has the stored paths that still hold a bot, but that this run does not name.
    """
    field = [e for e in entrants if not e.retired and not e.entry.startswith(SAMPLE_PREFIX)]
    all_are_new = not any(entrant.entry in named for entrant in field)
    for entrant in field:
        # Such as ada.zip, once it has been unpacked beside itself.
        successor, home = named.get(entrant.entry), real(Path(entrant.path).parent)
        is_succeeded = successor and real(successor.parent) == home
        if all_are_new or (entrant.path in left_out and not is_succeeded):
            raise BadInput(
                f"{out} holds a tournament with other bots, such as {entrant.path}. "
                "Use another --out for a new tournament, or give "
                f"--out {shell_word(out)} to go on with only the bots that you named."
            )


def _with(name: str, value: object) -> str:
    return next((f"with {typed}" for typed in _typed(name, value)), f"without {flag(name)}")


def _typed(name: str, value: Any) -> Iterator[str]:
    """The flag as it is typed, once for each of its values."""
    show = duration if name.endswith("_time") else size if name == "memory" else shell_word
    for each in value if isinstance(value, tuple) else [value]:
        if each is not None and each is not False:
            yield flag(name) if each is True else f"{flag(name)} {show(each)}"

"""Checks on a run's settings and field, made before any bot is started."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import BASELINE, HOW_TO_NAME_A_BASELINE, Roster
from nanaref.errors import BadInput
from nanaref.files import real_path
from nanaref.results.model import Entrant
from nanaref.settings.declarations import Settings
from nanaref.text import count, quote_path
from nanaref_sdk.rules import MIN_SEATS

MAX_BOTS = 1000
MAX_MATCHES = 1_000_000


def check_size(settings: Settings, bots: int) -> None:
    if bots > MAX_BOTS:
        raise BadInput(f"That is {bots:,} bots, and the limit is {MAX_BOTS:,}. Split the field.")
    seats = settings.seats if "seats" in settings.given else MIN_SEATS
    max_matches_each = MAX_MATCHES * seats // max(bots, seats)
    if (settings.matches or 0) > max_matches_each:
        raise BadInput(
            f"A run plans at most {MAX_MATCHES:,} matches. "
            f"With {count(bots, 'bot')}, use --matches {max_matches_each} or fewer."
        )


def check_seats(flags: Settings, bots: int) -> None:
    """Refuse a --seats above the number of bots. A contest file's seats get sample bots instead."""
    if "seats" in flags.given and MIN_SEATS <= bots < flags.seats:
        raise BadInput(
            f"--seats {flags.seats} needs {flags.seats} bots, and there are {bots}. "
            f"Use --seats {bots}, or add bots (sample/ names the bundled ones)."
        )


def check_finals_and_grades(settings: Settings, roster: Roster | None) -> None:
    if settings.final_matches and settings.given.isdisjoint({"finals", "grades"}):
        raise BadInput("--final-matches limits --finals and --grades. Give one of those too.")
    if (settings.final_matches or 0) > MAX_MATCHES:
        raise BadInput(f"Use --final-matches {MAX_MATCHES} or fewer.")
    rows = roster.rows if roster else ()
    if settings.grades and not any(row.get("role") == BASELINE for row in rows):
        raise BadInput(f"--grades needs a baseline. {HOW_TO_NAME_A_BASELINE}")


def check_same_field(
    entrants: Sequence[Entrant], named: Mapping[str, Path], left_out: Collection[str], out: Path
) -> None:
    """Refuse to reuse a folder's results for a subset of its bots, or for a same-named folder.

    `left_out` has the stored paths that still hold a bot, but that this run does not name.
    """
    field = [e for e in entrants if not e.retired and not e.entry.startswith(SAMPLE_PREFIX)]
    all_are_new = not any(entrant.entry in named for entrant in field)
    for entrant in field:
        # An entry may be replaced in the same folder, as when ada.zip is unpacked beside itself.
        successor = named.get(entrant.entry)
        is_replaced = successor and real_path(successor.parent) == real_path(
            Path(entrant.path).parent
        )
        if all_are_new or (entrant.path in left_out and not is_replaced):
            raise BadInput(
                f"{out} holds a tournament with other bots, such as {entrant.path}. "
                "Use another --out for a new tournament, or give "
                f"--out {quote_path(out)} to go on with only the bots that you named."
            )

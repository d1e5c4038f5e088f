"""`nanaref compare`."""

import json
import math
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli import options
from nanaref.cli.limit_flags import LimitFlags, with_limit_flags
from nanaref.cli.terminal import Reporter, note, say
from nanaref.errors import BadInput
from nanaref.text import matches as count_matches

if TYPE_CHECKING:
    from nanaref.entries.discovery import BotSource
    from nanaref.workbench.compare import Duel


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


@with_limit_flags
def compare(
    new: Annotated[Path, typer.Argument(help="The version to judge.")],
    old: Annotated[Path, typer.Argument(help="The version to beat.")],
    more_opponents: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="BOTS", help="Opponents. [default: samples]"),
    ] = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="The gap in win rate that counts as equal.")
    ] = 2.0,
    matches: Annotated[
        int, typer.Option(min=1, max=10**7, metavar="N", help="The most for each version.")
    ] = 20_000,
    format_: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    budget: options.Budget = None,
    seats: options.Seats = None,
    mode: options.ModeOption = None,
    highest_wins: options.HighestWins = False,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    *,
    flags: LimitFlags,
    scheduler: options.Scheduler = None,
) -> None:
    """Tell whether NEW wins more often than OLD."""
    from nanaref.entries.discovery import distinct_bots, find_bots, find_one_bot, sample_bots
    from nanaref.pool.pool import open_pool
    from nanaref.workbench.compare import Duel
    from nanaref_sdk.dealing import make_secret

    deadline = time.monotonic() + (budget or math.inf)
    if not 0 < margin < 100:
        raise BadInput("--margin is in points of win rate, above 0 and below 100. Try 2.")
    if more_opponents:
        if not against:
            raise BadInput("compare takes two bots. Name their opponents after --against.")
        against += more_opponents
    rules = options.make_rules(seats, mode, highest_wins)
    versions = [find_one_bot(path, note) for path in (new, old)]
    rivals = distinct_bots(find_bots(against, note) if against else sample_bots()[:4])
    limits = flags.limits()
    duel = Duel(rules, make_secret(seed), margin / 100, matches)
    try:
        with (
            Reporter() as reporter,
            open_pool(
                limits, versions + rivals, reporter.note, jobs=jobs, scheduler=scheduler
            ) as pool,
        ):
            duel.play(pool, versions, rivals, deadline, reporter)
    except KeyboardInterrupt:
        _show(duel, versions, format_)
        raise
    _show(duel, versions, format_)


def _show(duel: "Duel", versions: list["BotSource"], format_: Format) -> None:
    from nanaref.report.story import UNCONFINED
    from nanaref.report.tables import Table
    from nanaref.workbench.forfeits import explain_forfeit

    test = duel.test
    low, high = test.interval
    if format_ is Format.JSON:
        answer = {
            "verdict": test.verdict,
            "difference": test.difference,
            "interval": [low, high],
            "matches": test.pairs,
            "margin": test.margin,
            "win_rates": dict(zip(("new", "old"), test.win_rates, strict=True)),
            "faults": dict(zip(("new", "old"), duel.faults, strict=True)),
            "sandboxed": duel.sandboxed,
        }
        say(json.dumps(answer, indent=2))
    else:
        sides = zip(("new", "old"), versions, test.win_rates, duel.faults, strict=True)
        rows = [(side, bot.typed_path, f"{rate:.1%}", faults) for side, bot, rate, faults in sides]
        say(Table(["", "Bot", "Wins", "Faults"], rows, left=(1, 0)).as_text())
        say(
            f"\nDifference: {100 * test.difference:+.1f} points of win rate (95%: {100 * low:+.1f} "
            f"to {100 * high:+.1f}), over {count_matches(test.pairs)} each."
        )
        remarks = {
            "equal": f" (within {100 * test.margin:g} points)",
            "undecided": " (allow more --matches or --budget, or a wider --margin)",
        }
        say(f"Verdict: {test.verdict}{remarks.get(test.verdict, '')}")
        if not duel.sandboxed:
            say(UNCONFINED)
    for path, (record, fault) in duel.first_faults.items():
        note(f"\n{explain_forfeit(record, fault, path)}")

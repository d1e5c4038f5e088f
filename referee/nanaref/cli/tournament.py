"""`nanaref tournament`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli import options
from nanaref.cli.limit_flags import LimitFlags, with_limit_flags
from nanaref.cli.results import print_table
from nanaref.cli.terminal import Reporter, note, say

if TYPE_CHECKING:
    from nanaref.results.store import Store


@with_limit_flags
def tournament(
    bots: options.Bots,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Results. [default: results/FOLDER]")
    ] = None,
    matches: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Per bot. [default: 400]")
    ] = None,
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
    """Play a round-robin and rank the bots.

    The same command again resumes, tops up to a higher --matches, or takes in new bots.
    """
    from nanaref.entries.discovery import distinct_bots, find_bots, home_of
    from nanaref.results.store import Store
    from nanaref.tournament.config import Request
    from nanaref.tournament.run import run_tournament

    options.make_rules(seats, mode, highest_wins)
    out_is_default = out is None
    out = out or Path("results", home_of(bots).resolve().name or "bots")
    given = {
        "seats": seats,
        "mode": mode,
        "highest_wins": highest_wins or None,
        "seed": seed,
        "move_time": flags.move_time,
        "memory": flags.memory,
    }
    request = Request(
        bots=distinct_bots(find_bots(bots, note, ignore=out)),
        out=out,
        out_is_default=out_is_default,
        hosting=flags.hosting(),
        given={name: value for name, value in given.items() if value is not None},
        matches=matches,
        budget=budget,
        jobs=jobs,
        scheduler=scheduler,
    )
    request.check_size()
    with Store.writing(out) as store:
        try:
            with Reporter() as reporter:
                run_tournament(request, store, reporter)
        except KeyboardInterrupt:
            if store.fact("planned"):
                _show_results(store)
            note("\nInterrupted. Run the same command to resume.")
            raise typer.Exit(130) from None
        _show_results(store, with_site=True)


def _show_results(store: "Store", with_site: bool = False) -> None:
    from nanaref.rating.standings import current_standings, save_standings
    from nanaref.report.faults import fault_summaries
    from nanaref.report.site import write_site

    standings = current_standings(store)
    with store.transaction():
        save_standings(store, standings)
    try:
        note("")
        print_table(standings, store.settings)
        for summary in fault_summaries(store, standings):
            say(f"\n{summary}")
    finally:  # even if the table was piped into `head`
        site = write_site(store, standings, store.folder / "report") if with_site else None
    if site:
        say()
        for run in store.runs() if store.settings.seed is None else ():
            say(f"Secret  {run.revealed_secret}")
        say(f"Digest  {store.fact('digest')}")
        say(f"Report  {site}")

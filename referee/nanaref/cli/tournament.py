"""`nanaref tournament`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.options import Format
from nanaref.cli.terminal import ProgressReporter, note, say, width
from nanaref.settings.declarations import FOR_A_TOURNAMENT


@options.with_flags(FOR_A_TOURNAMENT)
def tournament(
    bots: options.Bots,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Results. [default: results/FOLDER]")
    ] = None,
    format_: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    **flags: Any,
) -> None:
    """Play a round-robin and rank the bots.

    The same command again resumes, tops up to a higher --matches, or takes in new bots.
    """
    from nanaref.tournament.run import TournamentInterrupted

    try:
        with ProgressReporter() as reporter:
            results = nanaref.run_tournament(
                bots, out=out, progress=reporter.progress, note=reporter.note, **flags
            )
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, TournamentInterrupted):
            _show(interrupt.folder, format_, is_finished=False)
        note("\nInterrupted. Run the same command to resume.")
        raise typer.Exit(130) from None
    _show(results.folder, format_, is_finished=True)


def _show(folder: Path, format_: Format, is_finished: bool) -> None:
    from nanaref.rating.current import current_standings
    from nanaref.report import formats
    from nanaref.report.faults import fault_summaries
    from nanaref.tournament.comparison import read_results

    # A program may be reading the other formats from stdout.
    print_extra = say if format_ is Format.TABLE else note
    with read_results(folder) as store:
        standings = current_standings(store)
        note("")
        say(formats.ranking(store, standings, format_, width(), stale=False))
        for summary in fault_summaries(store, standings):
            print_extra(f"\n{summary}")
        if is_finished:
            print_extra("")
            if store.settings.seed is None:
                for run in store.runs():
                    print_extra(f"Secret  {run.revealed_secret}")
            print_extra(f"Digest  {store.digest}")
            print_extra(f"Report  {folder / 'report/index.html'}")

"""`nanaref tournament`."""

import contextlib
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.options import Format
from nanaref.cli.terminal import ProgressReporter, note, say, width
from nanaref.errors import Error
from nanaref.settings.declarations import FOR_A_TOURNAMENT


@options.with_flags(FOR_A_TOURNAMENT)
def tournament(
    bots: options.Bots,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where results go. [default: results/FOLDER]")
    ] = None,
    format_: Annotated[
        Format, typer.Option("--format", metavar="FORM", help="table, json, csv or markdown.")
    ] = Format.TABLE,
    **flags: Any,
) -> None:
    """Play a round-robin and rank the bots.

    Run it again to resume, to play up to a higher --matches, or to take in new and changed bots.
    """
    from nanaref.tournament.run import TournamentInterrupted, results_folder

    earlier = _shown_by_earlier_runs(results_folder(bots, out))
    try:
        with ProgressReporter() as reporter:
            results = nanaref.run_tournament(
                bots, out=out, progress=reporter.progress, note=reporter.note, **flags
            )
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, TournamentInterrupted):
            _show(interrupt.folder, format_, earlier, is_finished=False)
        note("\nInterrupted. Run the same command to resume.")
        raise typer.Exit(130) from None
    _show(results.folder, format_, earlier, is_finished=True)


class _Shown(NamedTuple):
    troubles: Container[tuple[int, str]] = ()
    secrets: Container[str | None] = ()


def _shown_by_earlier_runs(folder: Path) -> _Shown:
    from nanaref.report.faults import known_troubles
    from nanaref.results.opening import read_store

    # If there are no results, or they cannot be read, the run itself deals with that.
    with contextlib.suppress(Error, OSError), read_store(folder) as store:
        return _Shown(known_troubles(store), {run.revealed_secret for run in store.runs()})
    return _Shown()


def _show(folder: Path, format_: Format, earlier: _Shown, is_finished: bool) -> None:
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
        for summary in fault_summaries(store, standings, known=earlier.troubles):
            print_extra(f"\n{summary}")
        if is_finished:
            print_extra("")
            for run in store.runs() if store.settings.seed is None else ():
                if run.revealed_secret not in earlier.secrets:
                    print_extra(f"Secret  {run.revealed_secret}")
            print_extra(f"Digest  {store.digest}")
            print_extra(f"Report  {folder / 'report/index.html'}")

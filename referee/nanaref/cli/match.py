"""`nanaref match` and `nanaref replay`."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.files import AtomicWriter
from nanaref.settings.declarations import FOR_A_MATCH

if TYPE_CHECKING:
    from nanaref.results.record import MatchRecord


@options.with_flags(FOR_A_MATCH)
def match(bots: options.Bots, html: options.Html = None, **flags: Any) -> None:
    """Play one match and print every move.

    Name a bot several times to give it several seats. Sample bots fill the rest.
    To choose a contest's entry by its public name, type FOLDER/NAME.
    """
    from nanaref.workbench.single import single_match

    is_random_seed = flags["seed"] is None
    if is_random_seed:
        # A short seed is easy to type again and easy to guess, which is harmless in a lone match.
        flags["seed"] = secrets.randbelow(10**9)
    _check_html_target(html)
    with single_match(bots, flags, note) as played:
        assert played.record
    _show(played.record, None, html)
    for name, printed in played.output().items():
        if printed.strip():
            from nanaref.report.faults import excerpt

            note(f"\n{name} printed:\n{excerpt(printed, 200)}")
    for forfeit in played.forfeits():
        say(f"\n{forfeit}")
    if is_random_seed:
        note(f"For the same deals again, add: --seed {flags['seed']}")


def replay(
    source: options.MatchSource,
    number: options.MatchNumber = None,
    seat: Annotated[
        int | None, typer.Option(metavar="N", help="Show only what this seat saw.")
    ] = None,
    html: options.Html = None,
) -> None:
    """Print every move of a stored match."""
    from nanaref.tournament.results import is_void, load_match

    _check_html_target(html)
    record = load_match(source, number, seat)
    _show(record, seat, html, is_void(source, record.id))


def _check_html_target(html: Path | None) -> None:
    if html:
        from nanaref.report.pages import check_replay_target

        check_replay_target(html)


def _show(
    record: "MatchRecord", seat: int | None, html: Path | None, is_void: bool = False
) -> None:
    from nanaref.report.story import VOID, narrate_match

    if html:
        from nanaref.report.pages import replay_page

        with AtomicWriter() as writer:
            writer.write(html, replay_page(record, None, seat, is_void))
        say(str(html))
    else:
        say("\n".join(narrate_match(record, seat)))
        if is_void:
            say(VOID)

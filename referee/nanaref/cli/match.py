"""`nanaref match` and `nanaref replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli import options
from nanaref.cli.limit_flags import LimitFlags, with_limit_flags
from nanaref.cli.terminal import note, say
from nanaref.errors import BadInput
from nanaref_sdk.rules import MAX_SEATS, MIN_SEATS, Rules

if TYPE_CHECKING:
    from nanaref.entries.discovery import BotSource
    from nanaref.results.record import MatchRecord


@with_limit_flags
def match(
    bots: options.Bots,
    seats: options.Seats = None,
    mode: options.ModeOption = None,
    highest_wins: options.HighestWins = False,
    seed: options.Seed = None,
    html: options.Html = None,
    *,
    flags: LimitFlags,
) -> None:
    """Play one match and tell it move by move.

    Name a bot several times to give it several seats. Sample bots fill the rest.
    """
    import secrets

    from nanaref.entries.discovery import find_bots
    from nanaref.match.state import MatchSpec
    from nanaref.pool.pool import open_pool
    from nanaref.pool.queue import MatchQueue
    from nanaref.report.faults import excerpt
    from nanaref.workbench.forfeits import explain_forfeit
    from nanaref_sdk.dealing import Deal, make_secret

    named = find_bots(bots, note)
    if seats is None:
        seats = min(len(named), MAX_SEATS) if len(named) >= MIN_SEATS else Rules.seats
    rules = options.make_rules(seats, mode, highest_wins)
    named = fill_seats(named, seats)
    # A short seed is easy to type again and easy to guess, which is harmless in a lone match.
    drawn_seed = str(secrets.randbelow(10**9))
    deal = Deal(make_secret(drawn_seed if seed is None else seed), 1)
    sources = [named[index] for index in deal.seating(seats)]
    limits = flags.limits()
    _check_html_target(html)
    with open_pool(limits, sources, note, jobs=1) as pool:
        queue = MatchQueue([MatchSpec(1, rules, tuple(pool.admit_all(sources)), deal)])
        [record] = [record for done in pool.dispatcher.play(queue) for record, _ in done]
    _show(record, None, html)
    for bot, printed in pool.dispatcher.output.items():
        if printed.strip():
            note(f"\n{bot.name} printed:\n{excerpt(printed.decode(errors='replace'), 200)}")
    for fault in record.faults:
        say(f"\n{explain_forfeit(record, fault, sources[fault.seat].typed_path)}")
    if seed is None:
        note(f"For the same deals again, add: --seed {drawn_seed}")


def fill_seats(bots: list["BotSource"], seats: int) -> list["BotSource"]:
    from nanaref.entries.discovery import sample_bots

    if len(bots) > seats:
        raise BadInput(f"That is {len(bots)} bots for {seats} seats. Name {seats} or fewer.")
    samples = sample_bots()[: seats - len(bots)]
    if samples:
        note(f"Sample bots fill the empty seats: {', '.join(bot.name for bot in samples)}.")
    return bots + samples


def replay(
    source: options.MatchSource,
    number: options.MatchNumber = None,
    seat: Annotated[int | None, typer.Option(help="Show only what this seat saw.")] = None,
    html: options.Html = None,
) -> None:
    """Tell a stored match move by move."""
    from nanaref.results.matchfile import load_match

    record = load_match(source, number)
    options.check_seat(seat, record.rules.seats)
    _check_html_target(html)
    _show(record, seat, html)


def _check_html_target(html: Path | None) -> None:
    from nanaref.report.pages import is_our_page

    if html and html.exists() and not is_our_page(html, "replay"):
        raise BadInput(f"{html} exists and is not a replay page. Choose another name.")


def _show(record: "MatchRecord", seat: int | None, html: Path | None) -> None:
    from nanaref.report.pages import replay_page
    from nanaref.report.story import tell_match

    if html:
        html.parent.mkdir(parents=True, exist_ok=True)
        html.write_text(replay_page(record, None, seat), encoding="utf-8")
        say(str(html))
    else:
        say("\n".join(tell_match(record, seat)))

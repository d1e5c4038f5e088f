"""`nanaref review`."""

import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nanaref
from nanaref import text
from nanaref.cli import options
from nanaref.cli.terminal import measure_and_show
from nanaref.settings.declarations import FOR_A_MATCH

if TYPE_CHECKING:
    from nanaref.workbench.review.mistakes import Mistake
    from nanaref.workbench.review.review import Review

_ESTIMATES_CAVEAT = """\
Costs are estimates: nanaref guesses the hidden cards, and finishes the round
with a built-in strategy. Test a change with `nanaref compare`."""


@options.with_flags((*FOR_A_MATCH, "jobs"))
def review(
    source: Annotated[
        Path, typer.Argument(metavar="BOT", help="The bot. If you give --bot, a results folder.")
    ],
    more_opponents: options.MoreOpponents = None,
    against: options.Against = None,
    matches: Annotated[
        int | None, typer.Option(metavar="N", help="How many to review. [default: 16]")
    ] = None,
    bot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Review this bot's matches in those results.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the mistakes as pages, with replays.")
    ] = None,
    format_: options.TableOrJson = "table",
    **flags: Any,
) -> None:
    """List a bot's costliest habits and decisions."""
    flags["against"] = options.opponents(against, more_opponents, "review takes one bot")
    flags["matches"] = matches
    measure = partial(nanaref.review, source, bot=bot, html=html, **flags)
    measure_and_show(measure, format_, partial(_text_lines, html=html))


def _text_lines(result: "Review", html: Path | None) -> Iterator[str]:
    decisions = text.count(result.decisions, "decision")
    yield f"{result.bot}: {decisions} in {text.matches(result.matches)}."
    if not result.decisions:
        yield "It made no choice of its own, so there is nothing to review."
        return
    if result.habits:
        yield f"\nHabits, by the {result.unit} that they cost in a match (95% interval):"
    else:
        yield "\nNo habit clearly costs it anything. More --matches may find one."
    for habit in result.habits:
        yield f"  {_format_cost(habit.cost, habit.interval)}  {habit.name}"
        yield textwrap.indent(textwrap.fill(habit.advice, 72), " " * 8)
    if result.mistakes:
        yield f"\nThe costliest decisions, in {result.unit}:"
    else:
        yield "\nNo single decision was clearly a mistake."
    for mistake in result.mistakes:
        yield from _mistake_lines(mistake)
    yield f"\n{_ESTIMATES_CAVEAT}"
    if html:
        yield f"\nEach mistake, with its replay: {html / 'index.html'}"


def _mistake_lines(mistake: "Mistake") -> Iterator[str]:
    made, better = mistake.made_in_words, mistake.better_in_words
    width = max(len(made.hand), len(better.hand))
    where = f"match {mistake.match}, move {mistake.move}"
    yield f"\n  {_format_cost(mistake.cost, mistake.interval)}  {where}: {mistake.habit}"
    yield f"        {mistake.position}"
    yield f"        made    {made.hand:{width}}  {made.words}"
    yield f"        better  {better.hand:{width}}  {better.words}"
    if mistake.note:
        yield f'        it said "{text.one_line(mistake.note)}"'
    yield f"        {mistake.command}"


def _format_cost(cost: float, interval: list[float]) -> str:
    return f"{cost:4.2f} ({interval[0]:.2f} to {interval[1]:.2f})"

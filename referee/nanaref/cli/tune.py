"""`nanaref tune`."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nanaref
from nanaref import text
from nanaref.cli import options
from nanaref.cli.terminal import difference_in_words, measure_and_show
from nanaref.settings.declarations import FOR_A_SERIES

if TYPE_CHECKING:
    from nanaref.workbench.tune import Tuning


@options.with_flags(FOR_A_SERIES)
def tune(
    bot: Annotated[
        Path, typer.Argument(help="A bot with parameters in its class or its bot.toml.")
    ],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="NAME=LOW..HIGH NAME=A,B,C ...")
    ] = None,
    against: options.Against = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long to search. [default: 10m]")
    ] = None,
    matches: Annotated[
        int | None, typer.Option(metavar="N", help="Search for this many matches instead.")
    ] = None,
    ranges: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read more ranges from this file.")
    ] = None,
    format_: options.TableOrJson = "table",
    **flags: Any,
) -> None:
    """Search for a bot's best parameters.

    The best are then tested against the defaults on fresh deals. Ctrl-C shows the best so far.
    """
    range_texts = [word for word in words or () if not against or re.match(r"\w+\s*=", word)]
    more_opponents = [Path(word) for word in words or () if word not in range_texts]
    flags |= {
        "against": [*(against or ()), *more_opponents],
        "budget": budget,
        "ranges_file": ranges,
    }
    flags["matches"] = matches
    measure_and_show(partial(nanaref.tune, bot, range_texts, **flags), format_, _text_lines)


def _text_lines(result: "Tuning") -> list[str]:
    if not result.candidates:
        return ["No candidate was judged yet.", f"Verdict: {result.verdict}"]
    lines = [
        f"The best after {text.matches(result.matches)}:",
        *(f"    {n} = {v!r}" for n, v in result.best.items()),
    ]
    if result.confirmation_matches:
        lines += [
            f"\nOn {result.confirmation_matches:,} fresh deals it wins "
            f"{result.win_rates['best']:.1%}, and the defaults {result.win_rates['defaults']:.1%}.",
            f"{difference_in_words(result.difference, result.interval)}.",
        ]
    advice = {
        "better": f"Make those the defaults, or name it as: {text.quote_path(result.bot)}",
        "no better": "Keep the defaults, or try other ranges or a longer --budget.",
        "unconfirmed": f"To be sure, give this to `nanaref compare`: {text.quote_path(result.bot)}",
    }
    return [*lines, f"Verdict: {result.verdict}", advice[result.verdict]]

"""`nanaref similar`."""

import dataclasses
import json
import math
import sys
import textwrap
from typing import TYPE_CHECKING, Any

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import ProgressReporter, emit, format_for, width
from nanaref.outputs import check_output
from nanaref.settings.declarations import FOR_SIMILARITY
from nanaref.text import listing

if TYPE_CHECKING:
    from nanaref.similarity.pairs import Pair, Similarity

_MAX_ROWS = 100
_LEGEND = """\
Code is the share of one bot's code that is in the other, apart from names and numbers.
Moves is how often the two made the same move, with a 95% interval.
This does not prove copying: read both entries, and talk to their authors."""


@options.with_flags(FOR_SIMILARITY)
def similar(
    bots: options.Bots,
    format_: options.TableJsonOrCsv = None,
    output: options.Output = None,
    **flags: Any,
) -> None:
    """List pairs of bots that look copied, by their code and their moves."""
    check_output("similar", output)
    form = format_for(output, format_)
    with ProgressReporter() as reporter:
        found = nanaref.similar(bots, progress=reporter.progress, note=reporter.note, **flags)
    if form == "json":
        text = json.dumps(dataclasses.asdict(found), indent=2)
    else:
        text = _as_csv(found) if form == "csv" else _as_text(found)
    emit("similar", [text], output, form)


def _as_text(found: "Similarity") -> str:
    from nanaref.report.tables import Table

    parts = ["No pair is suspiciously alike."]
    if found.pairs:
        rows = [
            (pair.a, pair.b, _percent(pair.same_code), _moves(pair), pair.finding)
            for pair in found.pairs[:_MAX_ROWS]
        ]
        headings = ["Bot", "Is like", "Code", "Moves", "What it shows"]
        parts = [Table(headings, rows, left=(0, 1, 4)).as_text(sys.maxsize)]
        if more := found.pairs[_MAX_ROWS:]:
            parts[0] += f"\n... and {len(more):,} more. --format csv has them all."
        parts.append(textwrap.fill(_LEGEND, width()))
    no_moves, no_code = found.without_moves, found.without_code
    groups = {
        "Little more than the starter or the tutorial": found.starters,
        "Compared by code alone, for lack of moves": [b for b in no_moves if b not in no_code],
        "Compared by moves alone, for lack of code": [b for b in no_code if b not in no_moves],
        "Not compared, for lack of code and moves": [b for b in no_code if b in no_moves],
    }
    lines = [f"{label}: {listing(ids, len(ids))}." for label, ids in groups.items() if ids]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def _percent(share: float | None) -> str | None:
    """Rounded down, so that 100% means all."""
    return None if share is None else f"{math.floor(100 * share + 1e-9)}%"


def _moves(pair: "Pair") -> str | None:
    if not pair.same_moves_interval:
        return None
    low, high = pair.same_moves_interval
    return f"{_percent(pair.same_moves)} ({100 * low:.0f}-{100 * high:.0f})"


def _as_csv(found: "Similarity") -> str:
    from nanaref.report.tables import Table

    fields = ["a", "b", "same_code", "same_moves", "positions", "finding"]
    rows = [
        [*(getattr(pair, name) for name in fields), *(pair.same_moves_interval or (None, None))]
        for pair in found.pairs
    ]
    return Table([*fields, "same_moves_low", "same_moves_high"], rows).as_csv()

"""Playing two versions of a bot in the same seats and deals, until the verdict is clear."""

from dataclasses import dataclass, field, replace
from typing import Unpack

from nanaref.entries.discovery import distinct_bots
from nanaref.errors import BadInput, api_function, keeping_result
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.rating.sequential import PairedTest, Verdict
from nanaref.settings.declarations import FOR_A_SERIES
from nanaref.settings.keywords import SeriesKeywords
from nanaref.text import matches
from nanaref.workbench.contest import settings_for
from nanaref.workbench.naming import Bots, OneBot, bot_path, find_versions
from nanaref.workbench.series import Series, deadline_of, find_opponents, open_series

_DEFAULT_PAIRS, _MAX_PAIRS = 20_000, 10**7
_SIDES = ("new", "old")


@dataclass(frozen=True)
class Comparison:
    """The fields of `compare --format json`, and `forfeits`."""

    verdict: Verdict
    difference: float
    interval: list[float]
    matches: int
    margin: float
    win_rates: dict[str, float]
    faults: dict[str, int]
    sandboxed: bool
    forfeits: list[str] = field(repr=False)
    """The first forfeit of each bot, opponents included, explained."""


@api_function
def compare(
    new: OneBot,
    old: OneBot,
    *,
    against: Bots | None = None,
    margin: float = 2.0,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[SeriesKeywords],
) -> Comparison:
    """Tell whether `new` wins more often than `old`. `margin` is in points of win rate.

    Either may be "git:REVISION", which is the other bot as it was in that commit.
    """
    note = note or ignore
    settings = settings_for([bot_path(new), bot_path(old)], flags, FOR_A_SERIES, note)
    if not 0 < margin < 100:
        raise BadInput("--margin is in percentage points, above 0 and below 100. Try 2.")
    if (settings.matches or 0) > _MAX_PAIRS:
        raise BadInput(f"A comparison takes at most --matches {_MAX_PAIRS}.")
    # Versions often share a name, and a version may be an opponent too.
    sources = find_versions(new, old, note)
    versions = [
        replace(b, name=f"{b.name} ({side})") for b, side in zip(sources, _SIDES, strict=True)
    ]
    rivals = distinct_bots(find_opponents(against, note))
    test, faults = PairedTest(margin / 100), dict.fromkeys(_SIDES, 0)
    max_pairs, deadline = settings.matches or _DEFAULT_PAIRS, deadline_of(settings)
    series: Series | None = None

    def so_far() -> Comparison:
        return Comparison(
            verdict=test.verdict,
            difference=test.difference,
            interval=list(test.interval),
            matches=test.pairs,
            margin=test.margin,
            win_rates=dict(zip(_SIDES, test.win_rates, strict=True)),
            faults=faults,
            sandboxed=not series or series.sandboxed,
            forfeits=series.forfeits() if series else [],
        )

    with keeping_result(so_far), open_series(settings, versions, rivals, note) as opened:
        series = opened
        series.paths |= {v.name: b.typed_path for v, b in zip(versions, sources, strict=True)}
        for seat, *pair in series.pairs(series.bots[0], series.bots[1], range(max_pairs), deadline):
            test.add(*(seat in record.credited_winners for record in pair))
            for side, record in zip(_SIDES, pair, strict=True):
                faults[side] += record.fault_of(seat) is not None
            detail = f"{matches(test.pairs)}, {100 * test.difference:+.1f} points"
            (progress or ignore)(
                Progress("Comparing", test.pairs, max_pairs, detail, may_end_early=True)
            )
            if test.verdict is not Verdict.UNDECIDED:
                break
    return so_far()

"""The page behind an entrant's link."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from nanaref.ladder import rules
from nanaref.ladder.editor import is_editable, opening_file, starter
from nanaref.ladder.uploads import MAX_REPORTS_SHOWN, Uploads
from nanaref.ladder.versions import Version, Versions, outcome_of, predecessor
from nanaref.report.content import SitePages
from nanaref.report.rendering import render

_MAX_CHART_POINTS = 12
_MIN_SPAN = 2.0  # of ratings, so that noise does not fill the chart


class ChartPoint(NamedTuple):
    """A version in the chart. The heights are percentages, from the top."""

    version: Version
    top: float
    middle: float
    bottom: float


class Visit(NamedTuple):
    """Whose page it is, and what of it is not in the table."""

    owner: str
    name: Callable[[], str]
    token: str
    revision: str
    place_in_queue: int | None
    uploads_left: int


def entrant_page(content: SitePages, uploads: Uploads, versions: Versions, visit: Visit) -> str:
    """Someone who has only just joined is in no table yet."""
    owner = visit.owner
    bot = next((b for b in content.standings.bots if content.entrants[b.id].entry == owner), None)
    playing = content.entrants[bot.id] if bot else None
    own_versions = versions.of(owner, list(content.entrants.values()), content.standings)
    last_passed = uploads.passed(owner)[-1:]
    shown = [
        {
            "upload": upload,
            "outcome": outcome_of(upload, playing, is_latest=upload in last_passed),
            "received": datetime.fromtimestamp(upload.received, UTC),
            "has_match": uploads.match_of(upload).exists(),
            "has_file": uploads.file_of(upload).exists(),
            "is_editable": is_editable(uploads.file_of(upload)),
        }
        for upload in reversed(uploads.by_entrant[owner])
    ]
    entry = next(iter(versions.in_folder(owner)), None)
    about_the_bot = content.private_values(bot) if bot else content.common_values | {"bot": None}
    return render(
        "entrant.html",
        root="../",
        visit=visit,
        # Drafts are kept under this, so that they outlast the link.
        owner_key=hashlib.sha256(owner.encode()).hexdigest()[:16],
        uploads=shown,
        reports_shown=MAX_REPORTS_SHOWN,
        rules=rules,
        editor=opening_file(uploads, owner, entry),
        starter=starter(),
        versions=own_versions,
        current=next((version for version in own_versions if not version.entrant.retired), None),
        predecessor=predecessor(own_versions),
        chart=chart(own_versions),
        **about_the_bot,
    )


def chart(versions: Sequence[Version]) -> list[ChartPoint]:
    rated = [(each, each.mu) for each in versions if each.mu is not None][-_MAX_CHART_POINTS:]
    if len(rated) < 2:
        return []
    high = max(mu + version.margin for version, mu in rated)
    low = min(mu - version.margin for version, mu in rated)
    span = max(high - low, _MIN_SPAN)

    def height(rating: float) -> float:
        return 50 - 100 * (rating - (high + low) / 2) / span

    return [
        ChartPoint(version, height(mu + version.margin), height(mu), height(mu - version.margin))
        for version, mu in rated
    ]

"""The page behind an entrant's link."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.files import open_text
from nanaref.ladder import rules
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.ladder.versions import Version, Versions, outcome_of, predecessor
from nanaref.rating.standings import Standing
from nanaref.report.content import SitePages
from nanaref.report.rendering import render

_MAX_CHART_POINTS = 12
_MAX_EDITOR_BYTES = 200_000
_MIN_SPAN = 2.0  # of ratings, so that noise does not fill the chart


class ChartPoint(NamedTuple):
    """A version in the chart. The heights are percentages, from the top."""

    version: Version
    top: float
    middle: float
    bottom: float


def entrant_page(
    content: SitePages,
    bot: Standing,
    uploads: Uploads,
    versions: Versions,
    revision: str,
    token: str,
) -> str:
    playing = content.entrants[bot.id]
    owner = playing.entry
    own_versions = versions.of(owner, list(content.entrants.values()), content.standings)
    last_passed = uploads.passed(owner)[-1:]
    shown = [
        {
            "upload": upload,
            "outcome": outcome_of(upload, playing, is_latest=upload in last_passed),
            "received": datetime.fromtimestamp(upload.received, UTC),
            "has_match": uploads.match_of(upload).exists(),
        }
        for upload in uploads.latest(owner)
    ]
    return render(
        "entrant.html",
        root="../",
        mark=revision,
        token=token,
        uploads=shown,
        limits=rules.LIMITS,
        suffixes=rules.SUFFIXES,
        editor=_editor_values(uploads, owner),
        versions=own_versions,
        current=next((version for version in own_versions if not version.entrant.retired), None),
        predecessor=predecessor(own_versions),
        chart=chart(own_versions),
        **content.private_values(bot),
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


def _editor_values(uploads: Uploads, owner: str) -> dict[str, Any]:
    """What the editor opens with: the owner's last single-file upload, or else the starter."""
    last: Upload | None = None
    file = PYTHON_STARTER
    for upload in uploads.by_entrant[owner]:
        stored = uploads.file_of(upload)
        if upload.is_one_file and stored.exists() and stored.stat().st_size <= _MAX_EDITOR_BYTES:
            last, file = upload, stored
    with open_text(file) as text:
        code = text.read()
    return {"code": code, "name": last.name if last else "bot.py", "number": last and last.number}

"""An entrant's versions: the file that each came from, and its rating in the one current fit."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nanaref.entries.discovery import BotSource, Shape
from nanaref.entries.layout import paths_of_entry
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.rating.standings import RetiredVersion, Standing, Standings
from nanaref.results.model import Entrant, Status


@dataclass(frozen=True)
class Version:
    entrant: Entrant
    uploads: Sequence[Upload]
    """The uploads of this version. There are none if the organiser put it in the folder."""
    matches: int = 0
    mu: float | None = None
    margin: float = 0.0
    current_is: str | None = None
    """How the current version compares with this one: better, worse or too close to call."""

    @property
    def number(self) -> int:
        """The number of its first upload, or 0."""
        return self.uploads[0].number if self.uploads else 0

    @property
    def label(self) -> str:
        return f"Version {self.number}" if self.number else "The organiser's copy"


class Versions:
    def __init__(self, uploads: Uploads, bots: Path) -> None:
        self._uploads, self._bots = uploads, bots

    def of(self, owner: str, entrants: Sequence[Entrant], standings: Standings) -> list[Version]:
        """The owner's versions, oldest first."""
        rated: dict[int, Standing | RetiredVersion] = {bot.id: bot for bot in standings.bots}
        rated |= {retired.id: retired for retired in standings.retired_versions}
        versions = []
        for entrant in entrants:
            if entrant.entry != owner or not entrant.files_hash:
                continue
            uploads, bot = self._uploads_of(entrant), rated.get(entrant.id)
            if not bot or not bot.matches:
                versions.append(Version(entrant, uploads))
                continue
            current_is = bot.current_is if isinstance(bot, RetiredVersion) else None
            versions.append(Version(entrant, uploads, bot.matches, bot.mu, bot.margin, current_is))
        return sorted(versions, key=lambda version: version.number)

    def file_name(self, entrant: Entrant) -> str | None:
        """The file name of this version's last upload."""
        uploads = self._uploads_of(entrant)
        return uploads[-1].name if uploads else None

    def file_of(self, entrant: Entrant) -> Path | None:
        """The file or folder that this version came from, or None if the organiser removed it."""
        if uploads := self._uploads_of(entrant):
            return self._uploads.file_of(uploads[-1])
        for path in self.in_folder(entrant.entry) + self._uploads.replaced(entrant.entry):
            if _hash_of(entrant.entry, path) == entrant.files_hash:
                return path
        return None

    def in_folder(self, owner: str) -> list[Path]:
        return paths_of_entry(self._bots, owner) if self._bots.is_dir() else []

    def _uploads_of(self, entrant: Entrant) -> list[Upload]:
        passed = self._uploads.passed(entrant.entry)
        for upload in passed:
            if not upload.files_hash:  # release 0.2 did not note it
                upload.files_hash = _hash_of(upload.entrant, self._uploads.file_of(upload))
        return [upload for upload in passed if upload.files_hash == entrant.files_hash]


def predecessor(versions: Sequence[Version]) -> Version | None:
    """The version that the one now playing took over from, among those with a rating."""
    earlier = [version for version in versions if version.entrant.retired and version.matches]
    return max(earlier, key=_last_played, default=None)


def outcome_of(upload: Upload, playing: Entrant | None, is_latest: bool) -> str:
    """What has become of an upload, in a few words."""
    if upload.state != "passed" or not is_latest:
        return upload.state
    if not playing or upload.files_hash != playing.files_hash:
        return "passed"
    return {
        Status.OK: "passed, and plays",
        Status.DISQUALIFIED: "passed, but was then disqualified",
        Status.DID_NOT_START: "passed, but then did not start",
    }[playing.status]


def _last_played(version: Version) -> tuple[int, int]:
    return version.uploads[-1].number if version.uploads else 0, version.entrant.id


def _hash_of(owner: str, path: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return take_snapshot(BotSource(owner, path, Shape.FILE), Path(scratch))[0].files_hash
        except UnusableBot:
            return "unusable"

"""The bots that a tournament has running, kept in step with their entries on the disk."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import files_of
from nanaref.entries.manifest import UnusableBot
from nanaref.files import real_path
from nanaref.runner.interface import AddedBot, Runner
from nanaref.settings.contest import CONTEST_FILE


class Field:
    """Tracks the bots that the runner has, so that unchanged ones are not started again."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._known: dict[BotSource, tuple[str | None, AddedBot]] = {}
        self._replaced: list[AddedBot] = []

    def add_bots(self, sources: Sequence[BotSource]) -> Iterator[AddedBot]:
        """Yield a bot for each source. Only new or changed ones are copied and started."""
        fingerprints = {source: fingerprint(source.path) for source in sources}
        changed = []
        for source in sources:
            if source in self._known and self._known[source][0] == fingerprints[source]:
                yield self._known[source][1]
            else:
                changed.append(source)
        for added in self._runner.add_bots(changed):
            source = added.source
            if source in self._known:
                self._replaced.append(self._known[source][1])
            without_output = dataclasses.replace(added, output=b"", notes=())
            self._known[source] = (fingerprints[source], without_output)
            yield added

    @property
    def fingerprints(self) -> dict[str, str]:
        """Each entry's fingerprint, as it was just before its files were copied."""
        return {source.name: taken for source, (taken, _) in self._known.items() if taken}

    def retire_all_but(self, added_bots: Sequence[AddedBot]) -> None:
        gone = self._known.keys() - {added.source for added in added_bots}
        to_retire = self._replaced + [self._known.pop(source)[1] for source in gone]
        self._replaced = []
        staying = {added.snapshot for added in added_bots}
        for bot in {added.snapshot for added in to_retire} - staying:
            self._runner.remove_bot(bot)


def fingerprint(path: Path) -> str | None:
    """A hash that changes when a file does, or anything inside a folder."""
    try:
        files = files_of(path)
        statuses = [file.stat() if file == path else file.lstat() for file in files]
    except (OSError, UnusableBot):
        return None
    stats = [(status.st_ino, status.st_mtime_ns, status.st_size) for status in statuses]
    names = [file.parts[len(path.parts) :] for file in files]
    return hashlib.sha256(ascii((names, stats)).encode()).hexdigest()[:16]


def find_contest_file(paths: Sequence[Path], sources: Sequence[BotSource]) -> Path | None:
    """Find the contest file of the folder of bots that `paths` name or lie in, not an entry's."""
    for home in discovery.homes_of(paths):
        is_an_entry = any(real_path(home) == real_path(source.path) for source in sources)
        folder = real_path(home).parent if is_an_entry else home
        file = folder / CONTEST_FILE
        if not file.exists() or discovery.is_one_entry(folder):
            continue
        # A file that is named alone may be an entry's bot, beside its author's copy of the rules.
        if folder in paths or len(discovery.entries_in(folder, file)) > 1:
            return file
    return None

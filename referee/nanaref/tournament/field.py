"""The bots that a tournament has running, kept in step with their entries on the disk."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import files_of
from nanaref.entries.manifest import UnusableBot
from nanaref.files import real
from nanaref.runner.runner import Arrival, Runner
from nanaref.settings.contest import CONTEST_FILE


class Field:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._known: dict[BotSource, tuple[object, Arrival]] = {}
        self._replaced: list[Arrival] = []

    def admit(self, sources: Sequence[BotSource]) -> Iterator[Arrival]:
        """Each bot as it is now. Only one that is new or has changed is copied and started."""
        stamps = {source: stamp(source.path) for source in sources}
        changed = []
        for source in sources:
            if source in self._known and self._known[source][0] == stamps[source]:
                yield self._known[source][1]
            else:
                changed.append(source)
        for arrival in self._runner.admit(changed):
            source = arrival.source
            if source in self._known:
                self._replaced.append(self._known[source][1])
            already_told = dataclasses.replace(arrival, output=b"", notes=())
            self._known[source] = (stamps[source], already_told)
            yield arrival

    def retire_all_but(self, arrivals: Sequence[Arrival]) -> None:
        gone = self._known.keys() - {arrival.source for arrival in arrivals}
        to_retire = self._replaced + [self._known.pop(source)[1] for source in gone]
        self._replaced = []
        staying = {arrival.snapshot for arrival in arrivals}
        for bot in {arrival.snapshot for arrival in to_retire} - staying:
            self._runner.retire(bot)


def stamp(path: Path) -> int | None:
    """A number that changes when a file does, or anything inside a folder."""
    try:
        files = files_of(path)
        statuses = [file.stat() if file == path else file.lstat() for file in files]
    except (OSError, UnusableBot):
        return None
    marks = [(status.st_ino, status.st_mtime_ns, status.st_size) for status in statuses]
    return hash((*files, *marks))


def contest_beside(paths: Sequence[Path], sources: Sequence[BotSource]) -> Path | None:
    """The contest file of the folder of bots that `paths` name or come from, never an entry's."""
    for home in discovery.homes_of(paths):
        is_an_entry = any(real(home) == real(source.path) for source in sources)
        folder = real(home).parent if is_an_entry else home
        file = folder / CONTEST_FILE
        if not file.exists() or discovery.is_one_entry(folder):
            continue
        # A file that is named alone may be an entry's bot, beside its author's copy of the rules.
        if folder in paths or len(discovery.entries_in(folder, file)) > 1:
            return file
    return None

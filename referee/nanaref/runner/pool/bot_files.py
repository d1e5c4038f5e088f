"""The snapshots of admitted bots. A runner shares them with those that run beside it."""

import threading
from collections import Counter

from nanaref.entries.discovery import BotSource
from nanaref.entries.snapshot import Contents, Snapshot, take_snapshot
from nanaref.runner.process.workspace import Workspace


class BotFiles:
    """Keeps a snapshot and its build for as long as anyone holds it. Any thread may use it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._holds: Counter[str] = Counter()
        self._lock = threading.Lock()

    def take(self, source: BotSource) -> tuple[Snapshot, Contents]:
        """Copy a bot's files, and hold them. Raises `UnusableBot`."""
        with self._lock:
            snapshot, contents = take_snapshot(source, self.workspace.snapshots)
            self._holds[snapshot.files_hash] += 1
        return snapshot, contents

    def hold(self, bot: Snapshot) -> None:
        """Hold, once more, files that are held already."""
        with self._lock:
            self._holds[bot.files_hash] += 1

    def release(self, bot: Snapshot) -> None:
        """Undo one `take` or `hold`. The last one deletes the files."""
        with self._lock:
            self._holds[bot.files_hash] -= 1
            if not self._holds[bot.files_hash]:
                del self._holds[bot.files_hash]
                self.workspace.remove_snapshot(bot.files_hash)

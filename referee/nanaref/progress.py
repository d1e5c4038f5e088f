"""How long work tells a user what it is doing."""

from typing import Protocol


class Observer(Protocol):
    def note(self, text: str) -> None: ...

    def progress(self, task: str, done: float, total: float, detail: str = "") -> None:
        """Called often. `detail` stands in for "done of total" when that would mean nothing."""

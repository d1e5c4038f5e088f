"""The options for running bots that may differ between the runs of one tournament."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from nanaref.process.limits import Limits, SandboxPolicy
from nanaref.text import duration, shell_word


@dataclass(frozen=True)
class Hosting:
    """Each field is named after its flag, holds plain JSON, and is None if it was not given."""

    start_time: float | None = None
    sandbox: str | None = None
    python: str | None = None
    share: list[str] | None = None
    offline_builds: bool | None = None

    def or_as_before(self, before: Mapping[str, Any], note: Callable[[str], None]) -> Self:
        """Fill in what was not given from an earlier run's `to_remember`, and say so."""
        left_out = [name for name, value in dataclasses.asdict(self).items() if value is None]
        kept = {name: before[name] for name in left_out if name in before}
        if kept:
            note(f"As before: {' '.join(Hosting(**kept).flags())}")
        return dataclasses.replace(self, **kept)

    def to_remember(self) -> dict[str, Any]:
        """Never `--sandbox off`: the next run may take in a stranger's bot."""
        sandbox = self.sandbox if self.sandbox == SandboxPolicy.REQUIRE else None
        fields = dataclasses.asdict(self) | {"sandbox": sandbox}
        return {name: value for name, value in fields.items() if value}

    def flags(self) -> list[str]:
        words = ["--start-time", duration(self.start_time)] if self.start_time else []
        words += ["--sandbox", self.sandbox] if self.sandbox else []
        words += ["--python", shell_word(self.python)] if self.python else []
        words += [word for path in self.share or () for word in ("--share", shell_word(path))]
        return words + (["--offline-builds"] if self.offline_builds else [])

    def limits(self, move_time: float, memory: int) -> Limits:
        return Limits(
            move_time=move_time,
            start_time=self.start_time or Limits.start_time,
            memory=memory,
            sandbox=SandboxPolicy(self.sandbox or Limits.sandbox),
            python=Path(self.python) if self.python else None,
            build_network=not self.offline_builds,
            shared=tuple(map(Path, self.share or ())),
        )

"""A command for the launcher to run, and how far it is trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path


class JobKind(Enum):
    BOT = auto()
    BUILD = auto()
    """An entrant's code. It has a network only with `--online-builds`."""
    WHEELS = auto()
    """uv alone, which runs nothing that it fetches. It always has a network."""
    CONTESTS_WHEELS = auto()
    """The same for the organiser's own list, which may take any time and space."""

    @property
    def is_uv_alone(self) -> bool:
        return self in (JobKind.WHEELS, JobKind.CONTESTS_WHEELS)


@dataclass(frozen=True)
class Job:
    words: Sequence[str]
    kind: JobKind
    readable: Sequence[Path] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    packages: Sequence[Path] = ()
    """The installs that its Python imports from."""
    is_served: bool = False
    """Whether it is the SDK's server, on the bots' Python."""
    start_in: str = ""
    pipes: tuple[int, int] | None = None
    original: Path | None = None
    """The folder that it runs in a copy of, if it is to share that one's `node_modules`."""

"""A command for the launcher to run, and how far it is trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from nanaref.runner.process.group import Pipes


class JobKind(Enum):
    """What a job runs, which decides its limits and whether it has a network."""

    BOT = auto()
    BUILD = auto()
    """An entrant's code. It has a network only with `--online-builds`."""
    WHEELS = auto()
    """uv installing wheels, which runs none of their code. It always has a network."""
    CONTEST_WHEELS = auto()
    """As `WHEELS`, for the organiser's own packages, with no limit on time or disk space."""

    @property
    def runs_only_uv(self) -> bool:
        return self in (JobKind.WHEELS, JobKind.CONTEST_WHEELS)


@dataclass(frozen=True)
class Job:
    """A command, and the files, variables and packages that it needs."""

    argv: Sequence[str]
    kind: JobKind
    readable: Sequence[Path] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    packages: Sequence[Path] = ()
    """The installs that its Python imports from."""
    is_sdk_server: bool = False
    """Whether it is the SDK's server, on the bots' Python."""
    start_in: str = ""
    pipes: Pipes = (None, None)
    original: Path | None = None
    """The folder that its files were copied from, if it links to that folder's `node_modules`."""

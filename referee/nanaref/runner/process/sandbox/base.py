"""The base class of sandboxes, and the description of what a confined command may reach."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from nanaref.files import real_path
from nanaref.runner.process.group import Command, ProcessGroup
from nanaref.runner.process.workspace import folder_bytes

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
_SYSTEM_SETTINGS = ("ld.so.*", "alternatives", "localtime", "java*", "mono", "ssl/openssl.cnf")
_NAME_SETTINGS = ("resolv.conf", "hosts", "nsswitch.conf")
_CERTIFICATES = ("ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/ca-trust", "pki/tls/certs")

resolved = lru_cache(maxsize=4096)(real_path)
"""Cached, since each start resolves the same paths, and that would be most of its cost."""


@dataclass(frozen=True)
class SandboxSpec:
    """What one command can reach, besides the system's programs and libraries."""

    code: Path
    """Its own copy of the bot, in which it may write."""
    scratch: Path
    """An empty folder. A sandbox may substitute one of its own."""
    attached: Mapping[str, Path] = field(default_factory=dict)
    """Folders that the referee has made for it to read, by name."""
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    """Paths that stay hidden even inside a readable folder."""
    start_in: str = ""
    """The working directory, within `code`."""
    is_build: bool = False
    network: bool = False

    def visible(self) -> list[Path]:
        """The paths that it may read under their own names."""
        hidden = real_paths(self.hidden)
        paths = [*_system_paths(self.network), *self.readable]
        return [p for p in paths if p.is_absolute() and p.exists() and resolved(p) not in hidden]


@cache
def _system_paths(with_network: bool) -> list[Path]:
    patterns: tuple[str, ...] = _SYSTEM_SETTINGS
    if with_network:
        patterns += _NAME_SETTINGS + _CERTIFICATES
    settings = [path for pattern in patterns for path in Path("/etc").glob(pattern)]
    return [Path("/", name) for name in _SYSTEM] + settings


def real_paths(paths: Iterable[Path]) -> set[Path]:
    return {resolved(path) for path in paths if path.exists()}


class Sandbox:
    """The base class, which confines nothing. It is used as it is when the sandbox is off."""

    name = "none"
    can_move_files = True
    """Whether a command may rename a file into another of its folders, as uv does."""

    def path_inside(self, spec: SandboxSpec, folder: Path) -> Path:
        """The path at which the command sees the spec's code, scratch or an attached folder."""
        return folder

    def start(self, spec: SandboxSpec, command: Command) -> tuple[ProcessGroup, Path]:
        """Returns the running command, and its scratch folder as the referee can reach it."""
        group = ProcessGroup(command, spec.code / spec.start_in)
        group.scratch_used = lambda: folder_bytes(spec.scratch)
        return group, spec.scratch

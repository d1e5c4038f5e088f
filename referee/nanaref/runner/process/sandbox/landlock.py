"""Confining a bot with Landlock and seccomp, which need no install, namespace or privilege."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from nanaref.runner.process.group import Command, ProcessGroup
from nanaref.runner.process.sandbox import confine, seccomp
from nanaref.runner.process.sandbox.base import Sandbox, SandboxSpec, real_paths, resolved

# The rights of landlock(7).
_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_REMOVE_FILE = 1 << 5
_MAKE_CHAR = 1 << 6
_MAKE_REG = 1 << 8
_MAKE_BLOCK = 1 << 11
_REFER = 1 << 13
_TRUNCATE = 1 << 14
_IOCTL_DEV = 1 << 15
_RESOLVE_UNIX = 1 << 16
_SCOPE_SOCKETS_AND_SIGNALS = 3
_FIRST_ABI_WITH = {_REFER: 2, _TRUNCATE: 3, _IOCTL_DEV: 5, _RESOLVE_UNIX: 9}
ABI_FOR_SIGNALS = 6
_CREATE_RULESET_VERSION = 1

_ALL = (1 << 17) - 1
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_USE_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE
# A bot can see that these exist, so a program would try to open one and fail, not skip it.
_HARMLESS_PATHS = {
    "/etc": "passwd group hosts host.conf nsswitch.conf gai.conf mime.types os-release fonts",
    "/proc": "self cpuinfo meminfo stat loadavg uptime",
    "/sys": "devices/system/cpu",
}
_DEVICES = ("null", "zero", "full", "random", "urandom")
_SHARED_MEMORY = Path("/dev/shm")


class Landlock(Sandbox):
    name = "landlock"

    def __init__(self, abi: int) -> None:
        self.abi = abi
        unsupported = sum(right for right, first in _FIRST_ABI_WITH.items() if abi < first)
        self._handled = _ALL - unsupported
        self.can_move_files = bool(self._handled & _REFER)  # without that right, none may

    def start(self, spec: SandboxSpec, command: Command) -> tuple[ProcessGroup, Path]:
        environment = dict(command.environment)
        if not self._handled & _RESOLVE_UNIX:
            environment["NANAREF_NO_FORKSERVER"] = "1"  # it would have to connect to its server
        argv = [*self._argv(spec), *command.argv]
        return super().start(spec, command._replace(argv=argv, environment=environment))

    def _argv(self, spec: SandboxSpec) -> list[str]:
        rules = []
        for path, rights in _rules(spec):
            if path.exists():
                applicable = _ALL if path.is_dir() else _USE_FILE | _EXECUTE
                rules.append((str(path), rights & applicable & self._handled))
        scopes = _SCOPE_SOCKETS_AND_SIGNALS if self.abi >= ABI_FOR_SIGNALS else 0
        call_filter = seccomp.compile_filter(self._seccomp_rules(spec)) or b""
        plan = json.dumps([self._handled, scopes, rules, call_filter.hex()])
        return [sys.executable, "-I", "-S", confine.__file__, plan]

    def _seccomp_rules(self, spec: SandboxSpec) -> Iterator[seccomp.Rule]:
        yield from seccomp.FOR_EVERY_SANDBOX + seccomp.WITHOUT_NAMESPACES
        if not spec.is_build:  # a linker must be able to mark its output as a program
            yield from seccomp.KEEP_FILE_ATTRIBUTES
        if not spec.network:
            yield from seccomp.NO_NETWORK
        if not self._handled & _RESOLVE_UNIX:
            yield from seccomp.NO_DATAGRAM_PAIRS
            offline = seccomp.NO_CONNECTING + seccomp.NO_DATAGRAMS
            yield from seccomp.NO_UNIX_SOCKETS if spec.network else offline
        if not self._handled & _TRUNCATE:
            yield from seccomp.NO_TRUNCATING_BY_NAME


def _rules(spec: SandboxSpec) -> Iterator[tuple[Path, int]]:
    hidden_paths = real_paths(spec.hidden)
    listed = set(map(resolved, spec.readable))
    for path in dict.fromkeys(map(resolved, spec.visible())):
        yield from _allow_except(path, hidden_paths, is_listed=path in listed)
    yield from ((folder, _READ) for folder in spec.attached.values())
    yield from ((own, _ALL - _MAKE_CHAR - _MAKE_BLOCK) for own in (spec.code, spec.scratch))
    for parent, names in _HARMLESS_PATHS.items():
        yield from ((Path(parent, name), _READ) for name in names.split())
    yield from ((Path("/dev", name), _USE_FILE) for name in _DEVICES)
    # The C library keeps semaphores here, and multiprocessing needs them. It cannot be listed.
    if not any(path.is_relative_to(resolved(_SHARED_MEMORY)) for path in hidden_paths):
        yield _SHARED_MEMORY, _USE_FILE | _MAKE_REG | _REMOVE_FILE


def _allow_except(
    path: Path, hidden_paths: set[Path], is_listed: bool
) -> Iterator[tuple[Path, int]]:
    """Rules to read `path` but nothing hidden. Landlock cannot deny, so each sibling is allowed."""
    if not any(hidden.is_relative_to(path) for hidden in hidden_paths):
        yield path, _READ
    elif path not in hidden_paths:
        if is_listed:  # Python lists a folder to find its modules
            yield path, _READ_DIR
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _allow_except(entry, hidden_paths, is_listed=False)


def find_exposed_path(shared: Sequence[str], hidden: Sequence[Path]) -> tuple[str, Path] | None:
    """Return a shared folder and a hidden path inside it, if there is such a pair."""
    for folder in shared:
        for path in sorted(real_paths(hidden)):
            if path.is_relative_to(folder):
                return folder, path
    return None


def find_landlock() -> Landlock | str:
    """Return a working sandbox, or a message that says why there is none."""
    try:
        abi = confine.call_libc("syscall", confine.CREATE_RULESET, None, 0, _CREATE_RULESET_VERSION)
    except OSError:
        return "this kernel has no Landlock (Linux 5.13 or later, with it switched on)."
    if not seccomp.compile_filter(()):
        return "the Landlock sandbox is only for x86-64 and arm64."
    landlock = Landlock(abi)
    here = Path(__file__).parent
    command = [*landlock._argv(SandboxSpec(here, here)), "true"]
    trial = subprocess.run(command, capture_output=True, text=True, env={})
    return f"Landlock is blocked ({trial.stderr.strip()})." if trial.returncode else landlock

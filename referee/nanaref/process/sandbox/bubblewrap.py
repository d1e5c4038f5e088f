"""Confining a bot with bubblewrap."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.errors import Error
from nanaref.files import real
from nanaref.process.group import Allowance, ProcessGroup
from nanaref.process.limits import LEAST_FILE_BYTES, MOST_THREADS, SandboxPolicy
from nanaref.process.sandbox.seccomp import compiled_filter

CODE = Path("/bot")
SCRATCH = Path("/tmp")
_SHARED_MEMORY = Path("/dev/shm")
_PROGRAMS = "/run/programs"
SEARCH_PATH = (_PROGRAMS, "/usr/local/bin", "/usr/bin", "/bin")

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
_SYSTEM_SETTINGS = ("ld.so.*", "alternatives", "localtime", "java*", "mono", "ssl/openssl.cnf")
_NETWORK_SETTINGS = (
    *("resolv.conf", "hosts", "nsswitch.conf"),
    *("ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/ca-trust", "pki/tls/certs"),
)


@dataclass(frozen=True)
class Cell:
    """What one confined command can reach, besides the system's programs and libraries."""

    code: Path
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    programs: Mapping[str, Path] = field(default_factory=dict)
    writable: bool = False
    network: bool = False


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    options: frozenset[str]

    def start(
        self,
        cell: Cell,
        command: Sequence[str],
        environment: Mapping[str, str],
        log: Callable[[bytes], None],
        allowance: Allowance,
    ) -> tuple[ProcessGroup, Path]:
        """Run `command` confined. Returns it, and its root folder as the referee can reach it."""
        info, info_end = os.pipe()
        filter_end, filter_feed = os.pipe()
        words = [*self.arguments(cell, allowance.scratch), "--info-fd", str(info_end)]
        if call_filter := compiled_filter():
            os.write(filter_feed, call_filter)
            words += ["--seccomp", str(filter_end)]
        os.close(filter_feed)
        words += ["--", *_task_limit_command(), *command]
        with os.fdopen(info) as report:
            try:
                fds = (info_end, filter_end)
                group = ProcessGroup(
                    words, cell.code, environment, log, allowance, sandboxed=True, pass_fds=fds
                )
            finally:
                os.close(info_end)
                os.close(filter_end)
            child = re.search(r'"child-pid": (\d+)', report.read())
        # With no child, bubblewrap has failed: the caller sees it end, and reads why in its log.
        root = Path(f"/proc/{child[1] if child else 0}/root")
        group.scratch_used = lambda: max(_used(root, SCRATCH), _used(root, _SHARED_MEMORY))
        return group, root

    def arguments(self, cell: Cell, scratch_bytes: int) -> list[str]:
        words = [self.program, "--unshare-all", "--unshare-user", "--die-with-parent"]
        words += ["--cap-drop", "ALL", "--hostname", "nanaref", "--proc", "/proc", "--dev", "/dev"]
        words += ["--disable-userns"] if "--disable-userns" in self.options else []
        words += ["--share-net"] if cell.network else []
        bounded = ["--size", str(scratch_bytes)] if "--size" in self.options else []
        words += [*bounded, "--tmpfs", str(_SHARED_MEMORY), *bounded, "--tmpfs", str(SCRATCH)]

        settings = _SYSTEM_SETTINGS + (_NETWORK_SETTINGS if cell.network else ())
        system = [Path("/", name) for name in _SYSTEM]
        system += [path for pattern in settings for path in Path("/etc").glob(pattern)]
        words += _mounts([*system, *cell.readable], cell.hidden)
        for name, program in cell.programs.items():
            words += ["--symlink", str(program), f"{_PROGRAMS}/{name}"]
        words += ["--bind" if cell.writable else "--ro-bind", str(cell.code), str(CODE)]
        return [*words, "--chdir", str(CODE), "--remount-ro", "/dev", "--remount-ro", "/"]


def _used(root: Path, folder: Path) -> int:
    """The bytes in use in a sandbox's writable `folder`."""
    inside = root / folder.relative_to("/")
    try:
        # For a moment after it starts, the sandbox still has the machine's own folders.
        if inside.stat().st_dev == folder.stat().st_dev:
            return 0
        usage = os.statvfs(inside)
    except OSError:
        return 0
    files = usage.f_files - usage.f_ffree
    return max((usage.f_blocks - usage.f_bfree) * usage.f_frsize, files * LEAST_FILE_BYTES)


def _mounts(readable: Iterable[Path], hidden: Iterable[Path]) -> list[str]:
    """Mount what is readable and cover what is hidden. The deepest path decides."""
    secret = {real(path) for path in hidden if path.exists()}
    wanted = {
        path: True
        for path in readable
        if path.is_absolute() and path.exists() and real(path) not in secret
    }
    for path in list(wanted):
        # A hidden folder is covered under every name that a mount gives it.
        true_path = real(path)
        wanted |= {
            path / s.relative_to(true_path): False for s in secret if s.is_relative_to(true_path)
        }

    words: list[str] = []
    covers: list[str] = []
    mounted: dict[Path, bool] = {}
    for path in sorted(wanted):
        visible = next((mounted[parent] for parent in path.parents if parent in mounted), False)
        if wanted[path] == visible:
            continue
        mounted[path] = wanted[path]
        if wanted[path]:
            words += ["--ro-bind", str(path), str(path)]
        else:
            words += ["--tmpfs", str(path)]
            covers += ["--remount-ro", str(path)]
    return words + covers


def _task_limit_command() -> list[str]:
    """A prefix with which the kernel stops a fork bomb at once, for any user but root."""
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    prlimit = Path("/usr/bin/prlimit")
    # Older kernels count all of the user's tasks, and not only the sandbox's.
    if version < (5, 14) or not prlimit.exists():
        return []
    return [str(prlimit), f"--nproc={2 * MOST_THREADS}"]


def choose_sandbox(policy: SandboxPolicy) -> tuple[Bubblewrap | None, str]:
    """The sandbox to use, if any, and one line that tells the user so."""
    risk = "Bots can read your files and the deals."
    if policy is SandboxPolicy.OFF:
        return None, f"Sandbox off, as asked. {risk}"
    found = _probe()
    if isinstance(found, Bubblewrap):
        return found, "Sandbox on: no network, read-only code, no sight of rivals or your files."
    if policy is SandboxPolicy.REQUIRE:
        raise Error(f"--sandbox require: there is no sandbox, because {found}")
    return None, f"Sandbox off, because {found} {risk}"


def _probe() -> Bubblewrap | str:
    """A bubblewrap that works, or why there is none and how to get one."""
    if sys.platform != "linux":
        return "it needs Linux: use a Linux machine or VM for strangers' bots."
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is missing: install it (apt or dnf install bubblewrap)."
    try:
        usage = subprocess.run([program, "--help"], capture_output=True, text=True, timeout=20)
        bubblewrap = Bubblewrap(program, frozenset(re.findall(r"--[\w-]+", usage.stdout)))
        command = [*bubblewrap.arguments(Cell(Path(__file__).parent), 1 << 20), "true"]
        trial = subprocess.run(command, capture_output=True, text=True, timeout=20, env={})
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not run ({error}): install it again."
    if trial.returncode:
        return (
            f"bubblewrap is blocked ({' '.join(trial.stderr.split())}): allow user namespaces "
            "(on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)."
        )
    return bubblewrap

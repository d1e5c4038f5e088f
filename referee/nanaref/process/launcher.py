"""Building bots and starting their processes, confined where that is possible."""

import contextlib
import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nanaref.entries.snapshot import Snapshot
from nanaref.process.group import Allowance, ProcessGroup
from nanaref.process.limits import (
    BUILD_BYTES,
    BUILD_MEMORY,
    BUILD_SECONDS,
    HASH_SEED,
    LEAST_FILE_BYTES,
    SCRATCH_BYTES,
    Limits,
)
from nanaref.process.runtime import find_python, installed_programs, needed_by
from nanaref.process.sandbox import bubblewrap as sandbox
from nanaref.process.watchdog import Watchdog
from nanaref.process.workspace import Workspace, remove_tree, temp_root
from nanaref.text import duration

ADDRESS_VARIABLE = "NANAREF_ADDRESS"
_FIXED_ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "USER": "bot",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": HASH_SEED,
    "GRPC_VERBOSITY": "ERROR",
    # A bot has one core, and a pool of threads for each core of the machine would break its limit.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT")


class StartFailure(Exception):
    """A bot did not start. `reason` is in the referee's words; `detail` is the bot's own."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


@dataclass
class Launched:
    """A running command, and where the referee finds its socket."""

    group: ProcessGroup
    socket: Path
    scratch: Path | None

    def stop(self) -> None:
        self.group.kill()
        if self.scratch:
            remove_tree(self.scratch)


class Launcher:
    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.limits = limits
        self.watchdog = Watchdog()
        self.bubblewrap, self.sandbox_line = sandbox.choose_sandbox(limits.sandbox)
        self._workspace = workspace
        self._python = find_python(Path(limits.python) if limits.python else None)

    def launch(self, bot: Snapshot, log: Callable[[bytes], None]) -> Launched:
        """Start a bot, building it first if need be. Raises `StartFailure`."""
        code = self._workspace.snapshots / bot.files_hash
        if bot.manifest is None:
            assert bot.python_file
            return self._run(self._python.serve_command(bot.python_file), code, log)
        if bot.manifest.build:
            code = self._built(bot.manifest.build, code, log)
        return self._run(bot.manifest.run, code, log)

    def _built(self, command: Sequence[str], code: Path, log: Callable[[bytes], None]) -> Path:
        """The folder after its build, which runs once for all the workers of a machine."""
        built = self._workspace.path / f"built-{code.name}"
        done = built.with_suffix(".done")
        with built.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                remove_tree(built)
                shutil.copytree(code, built, symlinks=True)
                self._build(command, built, log)
                done.touch()
        return built

    def _build(self, command: Sequence[str], folder: Path, log: Callable[[bytes], None]) -> None:
        launched = self._run(command, folder, log, build=True)
        group = self.watchdog.awake = launched.group
        in_scratch = group.scratch_used
        group.scratch_used = lambda: in_scratch() + _folder_bytes(folder)
        try:
            ending = group.ending(BUILD_SECONDS)
            if not group.succeeded:
                how = ending or f"was still running after {duration(BUILD_SECONDS)}"
                raise StartFailure(f"its build {how}", group.recent_output())
        finally:
            launched.stop()

    def _run(
        self, command: Sequence[str], code: Path, log: Callable[[bytes], None], build: bool = False
    ) -> Launched:
        network = build and self.limits.build_network
        programs = (
            {} if command[0] == str(self._python.executable) else installed_programs(command[0])
        )
        environment = self._environment(network)
        if command[0] not in programs:
            _check_program(command[0], code, environment["PATH"])
        allowance = Allowance(self.limits.memory, SCRATCH_BYTES)
        if build:
            allowance = Allowance(max(BUILD_MEMORY, self.limits.memory), BUILD_BYTES)

        scratch = sandbox.SCRATCH
        if not self.bubblewrap:
            scratch = Path(tempfile.mkdtemp(dir=self._workspace.path, prefix=""))
        socket = scratch / f"{secrets.token_hex(4)}.sock"
        environment |= {"HOME": str(scratch), "TMPDIR": str(scratch)}
        environment[ADDRESS_VARIABLE] = f"unix:{socket}"

        if not self.bubblewrap:
            try:
                group = ProcessGroup(command, code, environment, log, allowance)
            except OSError as error:
                raise StartFailure(f"{command[0]!r} cannot be run: {error.strerror}") from None
            group.scratch_used = lambda: _folder_bytes(scratch)
            return Launched(group, socket, scratch)

        readable = [*self._python.paths, *map(Path, self.limits.shared)]
        readable += [path for program in programs.values() for path in needed_by(program)]
        readable += [Path(environment[name]) for name in _CERTIFICATES if name in environment]
        hidden = [*map(Path, self.limits.hidden), Path.home(), temp_root(), self._workspace.path]
        cell = sandbox.Cell(code, readable, hidden, programs, writable=build, network=network)
        group, root = self.bubblewrap.start(cell, command, environment, log, allowance)
        return Launched(group, root / socket.relative_to("/"), None)

    def _environment(self, network: bool) -> dict[str, str]:
        """Nothing of the referee's own environment but what a build needs to go online."""
        search = [
            self._python.executable.parent,
            *(Path(path, "bin") for path in self.limits.shared),
        ]
        rest = sandbox.SEARCH_PATH if self.bubblewrap else os.get_exec_path()
        environment = _FIXED_ENVIRONMENT | {
            "PATH": os.pathsep.join([*map(str, search), *rest]),
            "PYTHONUSERBASE": self._python.user_base,
        }
        if network:
            wanted = (*_PROXIES, *_CERTIFICATES)
            environment |= {name: os.environ[name] for name in os.environ if name.upper() in wanted}
        return environment


def _check_program(program: str, code: Path, search_path: str) -> None:
    if not shutil.which(code / program if "/" in program else program, path=search_path):
        advice = "install it, or correct bot.toml"
        if (code / program).is_file():
            advice = f"for the file in the bot's folder, write ./{program}"
        raise StartFailure(f"there is no program {program!r}: {advice}")


def _folder_bytes(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with contextlib.suppress(OSError):
                total += max(LEAST_FILE_BYTES, Path(parent, name).lstat().st_size)
    return total

"""Building bots and starting their processes, confined where that is possible."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nanaref.entries.hints import hint
from nanaref.entries.snapshot import Snapshot
from nanaref.process.environment import CERTIFICATES, environment_for
from nanaref.process.failure import StartFailure, with_cause
from nanaref.process.group import Allowance, Command, ProcessGroup
from nanaref.process.limits import BUILD_BYTES, BUILD_MEMORY, BUILD_SECONDS, SCRATCH_BYTES, Limits
from nanaref.process.runtime import SDK_FOLDER, find_python, installed_programs, needed_by
from nanaref.process.sandbox.base import Cell
from nanaref.process.sandbox.choice import choose_sandbox
from nanaref.process.watchdog import Watchdog
from nanaref.process.workspace import Workspace, folder_bytes, remove_tree, temp_root
from nanaref.text import duration

ADDRESS_VARIABLE = "NANAREF_ADDRESS"
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

Log = Callable[[bytes], None]


@dataclass
class Launched:
    """A running command."""

    group: ProcessGroup
    socket: Path
    """Where the referee finds the socket that it is to listen on."""
    code: PurePosixPath
    """Where it sees its own files."""
    home: Path
    """Its private folders, which end with it."""

    def failure(self, symptom: str) -> StartFailure:
        return with_cause(symptom, self.group.recent_output(), self.code)

    def stop(self) -> None:
        self.group.kill()
        remove_tree(self.home)


class Launcher:
    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.limits = limits
        self.watchdog = Watchdog()
        self._hidden = [*map(Path, limits.hidden), Path.home(), temp_root(), workspace.path]
        self.sandbox, self.sandbox_line = choose_sandbox(
            limits.sandbox, limits.shared, self._hidden
        )
        self._workspace = workspace
        self._python = find_python(Path(limits.python) if limits.python else None)

    def launch(self, bot: Snapshot, log: Log) -> Launched:
        """Start a bot in a fresh copy of its files, built if need be. Raises `StartFailure`."""
        code = self._workspace.snapshots / bot.files_hash
        if bot.manifest and bot.manifest.build:
            code = self._built(bot, bot.manifest.build, code, log)
        home = self._new_home()
        try:
            shutil.copytree(code, home / "bot", symlinks=True)
            script = PurePosixPath(bot.python_file or "")
            words = bot.manifest.run if bot.manifest else self._python.serve_command(script.name)
            return self._run(bot, words, home, home / "bot", log)
        except BaseException:
            remove_tree(home)
            raise

    def hint(self, bot: Snapshot, output: str) -> str:
        return hint(output, self._workspace.snapshots / bot.files_hash)

    def _new_home(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._workspace.path, prefix=""))

    def _built(self, bot: Snapshot, words: Sequence[str], code: Path, log: Log) -> Path:
        """The folder after its build, which runs once for all the workers of a machine."""
        built = self._workspace.path / f"built-{code.name}"
        done = built.with_suffix(".done")
        with built.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                remove_tree(built)
                shutil.copytree(code, built, symlinks=True)
                self._finish(self._run(bot, words, self._new_home(), built, log, is_build=True))
                done.touch()
        return built

    def _finish(self, build: Launched) -> None:
        self.watchdog.watched[build.group] = lambda: None
        try:
            ending = build.group.ending(BUILD_SECONDS)
            if not build.group.succeeded:
                how = ending or f"was still running after {duration(BUILD_SECONDS)}"
                raise build.failure(f"its build {how}")
        finally:
            del self.watchdog.watched[build.group]
            build.stop()

    def _run(
        self,
        bot: Snapshot,
        words: Sequence[str],
        home: Path,
        code: Path,
        log: Log,
        is_build: bool = False,
    ) -> Launched:
        is_served = words[0] == str(self._python.executable)
        programs = {} if is_served else installed_programs(words[0])
        links = {"programs": programs, "python": {"nanaref_sdk": SDK_FOLDER} if is_served else {}}
        for name, targets in {**links, "tmp": {}}.items():
            (home / name).mkdir()
            for link, target in targets.items():
                (home / name / link).symlink_to(target)
        network = is_build and self.limits.build_network
        readable = [*self._python.paths, *map(Path, self.limits.shared)]
        readable += [path for program in programs.values() for path in needed_by(program)]
        readable += [
            Path(os.environ[name]) for name in CERTIFICATES if network and name in os.environ
        ]
        cell = Cell(
            *(code, home / "tmp", {name: home / name for name in links}, readable, self._hidden),
            is_build=is_build,
            network=network,
        )

        socket = f"{secrets.token_hex(4)}.sock"
        environment = self._environment(bot, cell, socket, is_served)
        if words[0] not in programs:
            _check_program(words[0], code, environment["PATH"])
        allowance = Allowance(self.limits.memory, SCRATCH_BYTES)
        if is_build:
            allowance = Allowance(max(BUILD_MEMORY, self.limits.memory), BUILD_BYTES)
        own_bytes = folder_bytes(code)
        try:
            group, scratch = self.sandbox.start(cell, Command(words, environment, log, allowance))
        except OSError as error:
            if error.filename != words[0]:
                raise
            reason = f"{words[0]!r} cannot be run: {error.strerror}"
            raise StartFailure(reason, public_reason="its program cannot be run") from None
        in_scratch = group.scratch_used
        group.scratch_used = lambda: in_scratch() + folder_bytes(code) - own_bytes
        return Launched(
            group, scratch / socket, PurePosixPath(self.sandbox.inside(cell, code)), home
        )

    def _environment(
        self, bot: Snapshot, cell: Cell, socket: str, is_served: bool
    ) -> dict[str, str]:
        scratch = self.sandbox.inside(cell, cell.scratch)
        attached = {name: self.sandbox.inside(cell, path) for name, path in cell.attached.items()}
        search = [self._python.executable.parent, *(Path(p, "bin") for p in self.limits.shared)]
        is_confined = self.sandbox.name != "none"
        rest = (attached["programs"], *_SYSTEM_PATH) if is_confined else os.get_exec_path()
        environment = environment_for(scratch, cell.network) | {
            "PATH": os.pathsep.join(map(str, [*search, *rest])),
            "PYTHONUSERBASE": self._python.user_base,
            "NANAREF_FOLDER": bot.folder_name,
            ADDRESS_VARIABLE: f"unix:{scratch / socket}",
        }
        if is_served:  # any Python gets this SDK, and nothing else that is installed beside it
            environment["PYTHONPATH"] = str(attached["python"])
        return environment


def _check_program(program: str, code: Path, search_path: str) -> None:
    if not shutil.which(code / program if "/" in program else program, path=search_path):
        advice = "install it, or correct bot.toml"
        if (code / program).is_file():
            advice = f"for the file in the bot's folder, write ./{program}"
        reason = f"there is no program {program!r}: {advice}"
        raise StartFailure(reason, public_reason="its bot.toml names a program that is not there")

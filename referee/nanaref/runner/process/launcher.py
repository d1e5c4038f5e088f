"""Building bots and starting their processes, confined where that is possible."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nanaref.entries.hints import hint
from nanaref.entries.snapshot import Snapshot
from nanaref.files import locked
from nanaref.progress import ignore
from nanaref.runner.limits import BUILD_BYTES, BUILD_MEMORY, BUILD_SECONDS, SCRATCH_BYTES, Limits
from nanaref.runner.process.environment import CERTIFICATES, environment_for
from nanaref.runner.process.failure import StartFailure, with_cause
from nanaref.runner.process.group import Allowance, Command, ProcessGroup
from nanaref.runner.process.packages import Packages, installed
from nanaref.runner.process.runtime import SDK_FOLDER, find_python, installed_programs, needed_by
from nanaref.runner.process.sandbox.base import Cell
from nanaref.runner.process.sandbox.choice import choose_sandbox
from nanaref.runner.process.watchdog import Watchdog
from nanaref.runner.process.workspace import Workspace, folder_bytes, remove_tree, temp_root
from nanaref.text import duration

ADDRESS_VARIABLE = "NANAREF_ADDRESS"
_NODE_MODULES = "node_modules"  # thousands of files: too slow to copy for each process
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


@dataclass(frozen=True)
class _Job:
    """A command to run in a cell."""

    words: Sequence[str]
    is_build: bool = False
    readable: Sequence[Path] = ()
    start_in: str = ""
    folder_name: str = ""
    packages: Path | None = None
    pipes: tuple[int, int] | None = None
    variant: str = ""
    original: Path | None = None
    """The folder that it runs in a copy of, if it is to share that one's `node_modules`."""


class Launcher:
    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.limits = limits
        self.watchdog = Watchdog()
        self._hidden = [*map(Path, limits.hidden), Path.home(), temp_root(), workspace.path]
        self.sandbox, self.sandbox_line = choose_sandbox(
            limits.sandbox, limits.share, self._hidden, limits.has_strangers
        )
        self._workspace = workspace
        self._python = find_python(Path(limits.python) if limits.python else None)

    def launch(self, bot: Snapshot, log: Log, pipes: tuple[int, int] | None = None) -> Launched:
        """Start a bot in a fresh copy of its files, built if need be. Raises `StartFailure`."""
        code = self._workspace.snapshots / bot.files_hash
        if bot.manifest and bot.manifest.build:
            code = self._built(bot.manifest.build, code, log)
        script = os.path.relpath(bot.python_file or ".", bot.start_in or ".")
        job = _Job(
            bot.manifest.run if bot.manifest else self._python.serve_command(script),
            start_in=bot.start_in,
            folder_name=bot.folder_name,
            packages=self.packages(bot).folder if bot.requirements else None,
            pipes=pipes,
            variant=bot.variant,
            original=code if (code / _NODE_MODULES).is_dir() else None,
        )
        home = self._new_home()
        try:
            shutil.copytree(
                *(code, home / "bot"),
                symlinks=True,
                ignore=lambda folder, _: [_NODE_MODULES] * (Path(folder) == job.original),
            )
            return self._run(job, home, home / "bot", log)
        except BaseException:
            remove_tree(home)
            raise

    def packages(self, bot: Snapshot) -> Packages:
        def run(script: Sequence[str], folder: Path, readable: Sequence[Path]) -> None:
            job = _Job([str(self._python.executable), "-I", *script], True, readable)
            self._finish(self._run(job, self._new_home(), folder, ignore))

        python, is_online = self._python.version, self.limits.online_builds
        return installed(bot.requirements, python, is_online, self._workspace.path, run)

    def notes(self, bot: Snapshot) -> list[str]:
        return self.packages(bot).notes if bot.requirements else []

    def hint(self, bot: Snapshot, output: str) -> str:
        if "No module named" in output and (notes := self.notes(bot)):
            return "".join(f"\n{note}" for note in notes[:5])
        return hint(output, self._workspace.snapshots / bot.files_hash)

    def _new_home(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._workspace.path, prefix=""))

    def _built(self, words: Sequence[str], code: Path, log: Log) -> Path:
        """The folder after its build, which runs once for all the workers of a machine."""
        built = self._workspace.build_of(code.name)
        done = built.with_suffix(".done")
        with locked(built.with_suffix(".lock")):
            if not done.exists():
                remove_tree(built)
                shutil.copytree(code, built, symlinks=True)
                self._finish(self._run(_Job(words, is_build=True), self._new_home(), built, log))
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

    def _run(self, job: _Job, home: Path, code: Path, log: Log) -> Launched:
        words, is_build = job.words, job.is_build
        is_served = words[0] == str(self._python.executable)
        programs = {} if is_served else installed_programs(words[0])
        links = {"programs": programs, "python": {"nanaref_sdk": SDK_FOLDER} if is_served else {}}
        for name, targets in {**links, "tmp": {}}.items():
            (home / name).mkdir()
            for link, target in targets.items():
                (home / name / link).symlink_to(target)
        network = is_build and self.limits.online_builds
        readable = [*self._python.paths, *map(Path, self.limits.share), *job.readable]
        readable += [path for program in programs.values() for path in needed_by(program)]
        readable += [
            Path(os.environ[name]) for name in CERTIFICATES if network and name in os.environ
        ]
        attached = {name: home / name for name in links}
        attached |= {"packages": job.packages} if job.packages else {}
        attached |= {"original": job.original} if job.original else {}
        cell = Cell(
            *(code, home / "tmp", attached, readable, self._hidden, job.start_in),
            is_build=is_build,
            network=network,
        )
        if job.original:
            (code / _NODE_MODULES).symlink_to(
                self.sandbox.inside(cell, job.original) / _NODE_MODULES
            )

        socket = f"{secrets.token_hex(4)}.sock"
        allowance = Allowance(self.limits.memory, SCRATCH_BYTES)
        if is_build:
            allowance = Allowance(max(BUILD_MEMORY, self.limits.memory), BUILD_BYTES)
        environment = self._environment(job, cell, socket, is_served, allowance.memory)
        if words[0] not in programs:
            _check_program(words[0], code, environment["PATH"])
        command = Command(words, environment, log, allowance, job.pipes)
        own_bytes = folder_bytes(code)
        try:
            group, scratch = self.sandbox.start(cell, command)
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
        self, job: _Job, cell: Cell, socket: str, is_served: bool, memory: int
    ) -> dict[str, str]:
        scratch = self.sandbox.inside(cell, cell.scratch)
        attached = {name: self.sandbox.inside(cell, path) for name, path in cell.attached.items()}
        search = [self._python.executable.parent, *(Path(p, "bin") for p in self.limits.share)]
        is_confined = self.sandbox.name != "none"
        rest = (attached["programs"], *_SYSTEM_PATH) if is_confined else os.get_exec_path()
        environment = environment_for(scratch, cell.network, memory) | {
            "PATH": os.pathsep.join(map(str, [*search, *rest])),
            "PYTHONUSERBASE": self._python.user_base,
            "NANAREF_FOLDER": job.folder_name,
            "NANAREF_VARIANT": job.variant,
            ADDRESS_VARIABLE: f"unix:{scratch / socket}",
        }
        # Any Python gets this SDK, and nothing else that is installed beside it.
        imports = [str(attached["python"])] * is_served
        imports += [str(attached["packages"] / "hook")] if job.packages else []
        return environment | ({"PYTHONPATH": os.pathsep.join(imports)} if imports else {})


def _check_program(program: str, code: Path, search_path: str) -> None:
    if not shutil.which(code / program if "/" in program else program, path=search_path):
        advice = "install it, or correct bot.toml"
        if (code / program).is_file():
            advice = f"for the file in the bot's folder, write ./{program}"
        reason = f"there is no program {program!r}: {advice}"
        raise StartFailure(reason, public_reason="its bot.toml names a program that is not there")

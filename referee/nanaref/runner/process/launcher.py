"""Building bots and starting their processes, confined where that is possible."""

import os
import platform
import shutil
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

from nanaref.entries.hints import hint
from nanaref.entries.snapshot import Snapshot
from nanaref.files import locked, real_path
from nanaref.progress import ignore
from nanaref.runner.limits import BUILD_BYTES, BUILD_MEMORY, BUILD_SECONDS, SCRATCH_BYTES, Limits
from nanaref.runner.process import build_cache
from nanaref.runner.process.endpoint import Endpoint
from nanaref.runner.process.environment import CERTIFICATES, environment_for
from nanaref.runner.process.failure import (
    NO_SPACE,
    StartFailure,
    diagnose_failure,
    with_network_advice,
)
from nanaref.runner.process.group import Command, Pipes, ProcessGroup, ResourceLimits
from nanaref.runner.process.job import Job, JobKind
from nanaref.runner.process.packages import hook
from nanaref.runner.process.packages.installer import Installer
from nanaref.runner.process.runtime import (
    SDK_FOLDER,
    find_python,
    installed_programs,
    ipython_modules,
    lend_ipython,
    needed_by,
)
from nanaref.runner.process.sandbox.base import Sandbox, SandboxSpec
from nanaref.runner.process.sandbox.choice import choose_sandbox
from nanaref.runner.process.system import system
from nanaref.runner.process.watchdog import Watchdog
from nanaref.runner.process.workspace import Workspace, folder_bytes, remove_tree
from nanaref.text import duration
from nanaref_sdk.serving.loading import samples_folder
from nanaref_sdk.serving.notebook import START_TIME_VARIABLE

_NODE_MODULES = "node_modules"  # thousands of files: too slow to copy for each process
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_UNLIMITED_BYTES = 1 << 50
_MAX_NOTES_IN_A_HINT = 5

LogSink = Callable[[bytes], None]


@dataclass
class LaunchedProcess:
    """A running command."""

    group: ProcessGroup
    endpoint: Endpoint
    """Where the referee finds it, if it is a gRPC bot."""
    code: PurePath
    """The path at which it sees its own files."""
    home: Path
    """The parent of its private folders, which is removed when it stops."""

    def failure(self, symptom: str) -> StartFailure:
        return diagnose_failure(symptom, self.group.recent_output(), self.code)

    def stop(self) -> None:
        self.group.kill()
        remove_tree(self.home)


class Launcher:
    """Installs, builds and starts the bots of one worker."""

    def __init__(self, limits: Limits, workspace: Workspace) -> None:
        self.limits = limits
        self.watchdog = Watchdog()
        # Any bot may import a sample, whether or not one is in the field.
        self._samples = real_path(samples_folder())
        hidden = [*map(Path, limits.hidden), Path.home(), system.temp_root(), workspace.path]
        self._hidden = [
            path for path in hidden if not real_path(path).is_relative_to(self._samples)
        ]
        self.sandbox, self.sandbox_line = choose_sandbox(
            limits.sandbox, limits.share, self._hidden, limits.has_untrusted_bots
        )
        self._workspace = workspace
        self.python = find_python(Path(limits.python) if limits.python else None)

    def launch(self, bot: Snapshot, log: LogSink, pipes: Pipes = (None, None)) -> LaunchedProcess:
        """Start a bot in a fresh copy of its files, built if need be. Raises `StartFailure`."""
        packages = self.packages(bot)
        code = self._workspace.snapshots / bot.files_hash
        if bot.manifest and bot.manifest.build:
            code = self._build_once(
                Job(bot.manifest.build, JobKind.BUILD, packages=packages), code, log
            )
        script = os.path.relpath(code / (bot.python_file or ""), code / bot.start_in)
        variables = {"NANAREF_FOLDER": bot.folder_name, **bot.environment}
        variables.update(bot.debug_variables)
        if bot.notebook:
            variables[START_TIME_VARIABLE] = str(self.limits.start_time)
        job = Job(
            bot.manifest.run if bot.manifest else self.python.serve_command(script),
            JobKind.BOT,
            readable=ipython_modules() if bot.notebook and self.limits.python else (),
            variables=variables,
            packages=packages,
            is_sdk_server=not bot.manifest,
            start_in=bot.start_in,
            pipes=pipes,
            original=code if (code / _NODE_MODULES).is_dir() else None,
        )

        def not_copied(folder: str, names: list[str]) -> list[str]:
            return [_NODE_MODULES] if Path(folder) == job.original else []

        home = self._workspace.new_home()
        try:
            shutil.copytree(code, home / "bot", symlinks=True, ignore=not_copied)
            return self._start(job, home, home / "bot", log)
        except BaseException:
            remove_tree(home)
            raise

    def packages(self, bot: Snapshot) -> list[Path]:
        """The bot's package folders. Raises `BadInput` if the contest's cannot be installed."""
        return self._installer.folders(bot) if bot.requirements or self.limits.packages else []

    def notes(self, bot: Snapshot) -> list[str]:
        return self._installer.notes(bot) if bot.requirements else []

    def check_machine(self, output: str) -> None:
        """Call this before a bot is blamed. Raises `Error` if the machine has failed it."""
        self._workspace.check_disk(bot_lacked_space=bool(NO_SPACE.search(output)))

    def hint(self, bot: Snapshot, output: str) -> str:
        if "No module named" in output and (notes := self.notes(bot)):
            return "".join(f"\n{note}" for note in notes[-_MAX_NOTES_IN_A_HINT:])
        return hint(output, self._workspace.snapshots / bot.files_hash)

    @cached_property
    def _installer(self) -> Installer:
        return Installer(self.limits, self.python, self._workspace, self._run_install)

    @cached_property
    def _sdk(self) -> Path:
        """A folder that gives any Python this SDK, and nothing else that is installed beside it."""
        folder = self._workspace.new_home()
        system.link_folder(folder / SDK_FOLDER.name, SDK_FOLDER)
        if self.limits.python:
            lend_ipython(folder)
        return folder

    def _build_once(self, job: Job, code: Path, log: LogSink) -> Path:
        """Return a built copy of `code`. The build runs once for all the workers of a machine."""
        command = zlib.crc32(ascii(job.argv).encode())  # `debug` may build it in a second way
        built = self._workspace.artifact_path(code.name, f"built{command:x}")
        done = built.with_suffix(".done")
        with locked(built.with_suffix(".lock")):
            if done.exists():
                return built
            remove_tree(built)
            key = self._build_key(job, code)
            if not build_cache.restore(key, built):
                self._build(job, code, built, log)
                build_cache.store(key, built, depends_on_its_path=not self._is_confined)
            done.touch()
        return built

    def _build(self, job: Job, code: Path, built: Path, log: LogSink) -> None:
        shutil.copytree(code, built, symlinks=True)
        build, ending = self._run_to_completion(job, built, BUILD_SECONDS, log)
        if build.group.status != 0 or build.group.breach:
            failure = build.failure(f"its build {ending}")
            is_offline = self._is_confined and not self.limits.online_builds
            raise with_network_advice(failure) if is_offline else failure

    def _build_key(self, job: Job, code: Path) -> str:
        """A build that could reach more than this one may is never used in its place."""
        limits = self.limits
        reach = (self.sandbox.name, limits.online_builds, limits.share, limits.packages)
        search = _SYSTEM_PATH if self._is_confined else os.get_exec_path()
        tools = list(installed_programs(job.argv[0]).values())
        tools += [folder for folder in map(Path, search) if folder.is_absolute()]
        tools += [Path(folder, "bin") for folder in limits.share]
        recipe = (job.argv, reach, self.python.version, platform.node())
        return build_cache.key_for(code, recipe, tools)

    def _run_install(self, job: Job, folder: Path, seconds: float | None) -> tuple[int, str]:
        """Return an install job's exit status and output. Raises `StartFailure` past a limit."""
        run, ending = self._run_to_completion(job, folder, seconds, ignore)
        if not ending.startswith("exited"):
            raise StartFailure(f"the install {ending}")
        return run.group.status or 0, run.group.recent_output()

    def _run_to_completion(
        self, job: Job, folder: Path, seconds: float | None, log: LogSink
    ) -> tuple[LaunchedProcess, str]:
        """Run a job in `folder` until it ends or its time is up, and say how it ended."""
        home = self._workspace.new_home()
        try:
            run = self._start(job, home, folder, log)
            self.watchdog.watched[run.group] = lambda: None
            try:
                ending = run.group.ending(seconds)
                run.group.enforce_limits(check_all=True)  # it may end between two checks
            finally:
                del self.watchdog.watched[run.group]
                run.group.kill()
        finally:
            remove_tree(home)
        if run.group.breach:
            return run, f"was stopped for {run.group.breach}"
        return run, ending or f"was still running after {duration(BUILD_SECONDS)}"

    @property
    def _is_confined(self) -> bool:
        return self.sandbox.name != "none"

    def _start(self, job: Job, home: Path, code: Path, log: LogSink) -> LaunchedProcess:
        sandbox = self.sandbox
        if job.kind.runs_only_uv and not sandbox.can_move_files:
            sandbox = Sandbox()  # uv cannot work in this one, and runs no entrant's code
        program = job.argv[0]
        needs_programs = self._is_confined and not (job.is_sdk_server or job.kind.runs_only_uv)
        programs = installed_programs(program) if needs_programs else {}
        spec = self._sandbox_spec(job, home, code, programs)
        if job.original:
            modules = sandbox.path_inside(spec, job.original) / _NODE_MODULES
            system.link_folder(code / _NODE_MODULES, modules)

        endpoint = Endpoint.new(sandbox.path_inside(spec, spec.scratch))
        resource_limits = self._resource_limits(job.kind)
        environment = (
            self._environment(job, sandbox, spec, resource_limits.memory) | endpoint.variables()
        )
        if program not in programs:
            _check_program(program, code, environment["PATH"])
        command = Command(job.argv, environment, log, resource_limits, job.pipes)
        initial_bytes = folder_bytes(code)
        try:
            group, scratch = sandbox.start(spec, command)
        except OSError as error:
            if error.filename != program:
                raise
            reason = f"{program!r} cannot be run: {error.strerror}"
            raise StartFailure(reason, public_reason="its program cannot be run") from None
        scratch_bytes = group.scratch_used
        group.scratch_used = lambda: scratch_bytes() + folder_bytes(code) - initial_bytes
        from_outside = replace(endpoint, file=scratch / endpoint.file.name)
        return LaunchedProcess(group, from_outside, sandbox.path_inside(spec, code), home)

    def _sandbox_spec(
        self, job: Job, home: Path, code: Path, programs: dict[str, Path]
    ) -> SandboxSpec:
        """Make the folders that a job needs in its home, and list all that it may reach."""
        network = job.kind.runs_only_uv or (job.kind is JobKind.BUILD and self.limits.online_builds)
        readable = [*self.python.paths, self._samples, *map(Path, self.limits.share), *job.readable]
        if network:
            named = os.pathsep.join(os.environ.get(name, "") for name in CERTIFICATES)
            readable += [Path(path).absolute() for path in named.split(os.pathsep) if path]
        attached = {f"packages-{number}": folder for number, folder in enumerate(job.packages)}
        if job.is_sdk_server:
            attached["python"] = self._sdk
        if job.original:
            attached["original"] = job.original
        if programs:
            attached["programs"] = home / "programs"
            attached["programs"].mkdir()
        for name, program in programs.items():
            (home / "programs" / name).symlink_to(program)
            readable += needed_by(program)
        (home / "tmp").mkdir()
        return SandboxSpec(
            code=code,
            scratch=home / "tmp",
            attached=attached,
            readable=readable,
            hidden=self._hidden,
            start_in=job.start_in,
            is_build=job.kind is not JobKind.BOT,
            network=network,
        )

    def _resource_limits(self, kind: JobKind) -> ResourceLimits:
        if kind is JobKind.BOT:
            return ResourceLimits(self.limits.memory, SCRATCH_BYTES)
        space = _UNLIMITED_BYTES if kind is JobKind.CONTEST_WHEELS else BUILD_BYTES
        return ResourceLimits(max(BUILD_MEMORY, self.limits.memory), space)

    def _environment(
        self, job: Job, sandbox: Sandbox, spec: SandboxSpec, memory: int
    ) -> dict[str, str]:
        search: list[Path | str] = [self.python.executable.parent]
        search += [Path(folder, "bin") for folder in self.limits.share]
        if "programs" in spec.attached:
            search.append(sandbox.path_inside(spec, spec.attached["programs"]))
        search += _SYSTEM_PATH if self._is_confined else os.get_exec_path()
        imports = [sandbox.path_inside(spec, self._sdk)] if job.is_sdk_server else []
        imports += [sandbox.path_inside(spec, install) / hook.FOLDER for install in job.packages]

        environment = environment_for(sandbox.path_inside(spec, spec.scratch), spec.network, memory)
        environment["PATH"] = _search_path(search)
        environment["PYTHONUSERBASE"] = self.python.user_base
        if imports:
            environment["PYTHONPATH"] = _search_path(imports)
        return environment | dict(job.variables)


def _search_path(folders: Sequence[Path | str]) -> str:
    return os.pathsep.join(map(str, folders))


def _check_program(program: str, code: Path, search_path: str) -> None:
    if not system.has_program(program, code, search_path):
        advice = "install it, or correct bot.toml"
        if (code / program).is_file():
            advice = f"for the file in the bot's folder, write ./{program}"
        reason = f"there is no program {program!r}: {advice}"
        raise StartFailure(reason, public_reason="its bot.toml names a program that is not there")

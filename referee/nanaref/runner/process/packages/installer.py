"""Which packages a bot gets: its own, and then the contest's.

Both come as wheels from the organiser's index. Only with `--online-builds` is a URL fetched, or a
package built from source, since that runs untrusted code with a network.
"""

import hashlib
import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput
from nanaref.files import locked, write_atomically
from nanaref.runner.limits import Limits
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.job import JobKind
from nanaref.runner.process.packages import cache, lines
from nanaref.runner.process.packages.uv import InstallProblem, RunJob, Uv
from nanaref.runner.process.runtime import PythonRuntime
from nanaref.runner.process.workspace import Workspace, remove_tree

_ONLY_WHEELS_NOTE = (
    "Only wheels from the organiser's index are installed. A URL, or a package that comes only as "
    "source, needs --online-builds."
)


@dataclass
class _InstallResult:
    """The folders that a bot's requirements were installed into, and notes for its author."""

    folders: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Installer:
    """Installs the contest's packages and each bot's own, through the cache."""

    def __init__(
        self, limits: Limits, python: PythonRuntime, workspace: Workspace, run: RunJob
    ) -> None:
        self._limits = limits
        self._python = python
        self._workspace = workspace
        self._run = run

    def folders(self, bot: Snapshot) -> list[Path]:
        """The bot's package folders, in import order. Raises `BadInput` if the contest's fail."""
        return [Path(folder) for folder in self._bot_install(bot).folders] + self._contest_installs

    def notes(self, bot: Snapshot) -> list[str]:
        """Notes on what was not installed. That is no error, since the bot may not import it."""
        return [f"requirements.txt: {note}" for note in self._bot_install(bot).notes]

    @cached_property
    def _contest_installs(self) -> list[Path]:
        if not self._limits.packages:
            return []
        parsed = lines.parse_lines(self._limits.packages)
        if len(parsed.packages) < len(self._limits.packages):
            raise self._contest_packages_error("each must be a name, with or without a version.")
        folder = self._workspace.path / "packages"
        done = folder.with_suffix(".done")
        with locked(folder.with_suffix(".lock")):
            if done.exists() and folder.exists():  # there was no room for it in the cache
                return [folder]
            uv = Uv(folder, self._python.executable, self._run, JobKind.CONTEST_WHEELS)
            try:
                install = self._install_all(uv, parsed.packages, is_for_entry=False)
            except StartFailure as failure:
                install = InstallProblem(failure.reason)
            if isinstance(install, InstallProblem):
                raise self._contest_packages_error(install.text)
            done.touch()
        return [install]

    def _contest_packages_error(self, why: str) -> BadInput:
        return BadInput(
            f"The contest's packages ({', '.join(self._limits.packages)}) cannot be installed: "
            f"{why}\nThis is no bot's fault. Correct `packages`, or name an index that has them as "
            "wheels in UV_INDEX, or a folder of wheels in UV_FIND_LINKS."
        )

    def _bot_install(self, bot: Snapshot) -> _InstallResult:
        """Install a bot's requirements, once in a run for all the workers of a machine."""
        if not bot.requirements:
            return _InstallResult()
        name = hashlib.sha256(ascii(bot.requirements).encode()).hexdigest()[:8]
        folder = self._workspace.artifact_path(bot.files_hash, f"packages-{name}")
        record = folder.with_suffix(".json")
        with locked(folder.with_suffix(".lock")):
            if not record.exists():
                remove_tree(folder)
                try:
                    result = self._install(bot.requirements.split("\n"), folder)
                except StartFailure as failure:
                    remove_tree(folder)
                    note = f"Nothing was installed: {failure.reason}. List only what it imports."
                    result = _InstallResult(notes=[note])
                write_atomically(record, msgspec.json.encode(result))
        return msgspec.json.decode(record.read_bytes(), type=_InstallResult)

    def _install(self, requirements: Sequence[str], folder: Path) -> _InstallResult:
        parsed = lines.parse_lines(requirements)
        installed = _versions_in(self._contest_installs)
        packages = [
            package for package in parsed.packages if not lines.is_satisfied(package, installed)
        ]
        provided = installed.keys() - map(lines.name_of, packages)
        uv = Uv(folder / "wheels", self._python.executable, self._run, JobKind.WHEELS, provided)
        result = _InstallResult(notes=parsed.notes)
        failed = self._add_wheels(uv, packages, result)
        failed |= dict.fromkeys(parsed.urls, InstallProblem("it names a URL.", is_unavailable=True))

        may_need_a_build = [line for line, problem in failed.items() if problem.is_unavailable]
        for number, line in enumerate(may_need_a_build if self._limits.online_builds else ()):
            # Each has its own folder, since its code can put anything there. None is cached.
            target = folder / f"built-{number}"
            builder = Uv(
                target, self._python.executable, self._run, JobKind.BUILD, provided, uv.started
            )
            if problem := builder.install([line]):
                failed[line] = problem
            else:
                result.folders.append(str(target))
                del failed[line]
        for line, problem in failed.items():
            result.notes.append(f"`{line}` cannot be installed here: {problem.text}")
        if may_need_a_build and not self._limits.online_builds:
            result.notes.append(_ONLY_WHEELS_NOTE)
        return result

    def _add_wheels(
        self, uv: Uv, packages: list[str], result: _InstallResult
    ) -> dict[str, InstallProblem]:
        """Install as many of the packages as resolve together. Returns the others."""
        if not packages:
            return {}
        failed: dict[str, InstallProblem] = {}
        install = self._install_all(uv, packages)
        if isinstance(install, InstallProblem):
            resolvable: list[str] = []
            _bisect(uv, packages, resolvable, failed)
            result.notes += _find_fallbacks(uv, resolvable, failed)
            if not resolvable:
                return failed
            install = self._install_all(uv, resolvable)
            if isinstance(install, InstallProblem):
                return dict.fromkeys(resolvable, install) | failed
        result.folders.append(str(install))
        return failed

    def _install_all(
        self, uv: Uv, packages: Sequence[str], is_for_entry: bool = True
    ) -> Path | InstallProblem:
        """Install all of the packages, or find them in the cache. Returns the folder."""
        target = cache.path_for(ascii(self._python.version) + uv.cache_key(packages))
        if target.exists():
            return target
        return uv.install(packages) or cache.store(uv.folder, target, is_for_entry)


def _versions_in(installs: Sequence[Path]) -> dict[str, str]:
    found = importlib.metadata.distributions(path=[str(folder / "site") for folder in installs])
    return {canonicalize_name(package.name): package.version for package in found}


def _bisect(
    uv: Uv, packages: list[str], resolvable: list[str], failed: dict[str, InstallProblem]
) -> None:
    """Add each package to `resolvable` if it resolves together with those, or else to `failed`."""
    problem = uv.resolve(resolvable + packages)
    if not problem:
        resolvable += packages
    elif len(packages) == 1:
        failed[packages[0]] = problem
    else:
        half = len(packages) // 2
        _bisect(uv, packages[:half], resolvable, failed)
        _bisect(uv, packages[half:], resolvable, failed)


def _find_fallbacks(uv: Uv, resolvable: list[str], failed: dict[str, InstallProblem]) -> list[str]:
    """Move each failed package to `resolvable` if another version resolves. Returns notes."""
    notes = []
    for package, problem in list(failed.items()):
        for fallback in lines.fallbacks(package) if problem.is_unavailable else ():
            if not uv.resolve([*resolvable, fallback]):
                resolvable.append(fallback)
                del failed[package]
                notes.append(lines.fallback_note(package, fallback))
                break
    return notes

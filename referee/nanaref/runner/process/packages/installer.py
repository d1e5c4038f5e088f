"""Which packages a bot gets: its own, and then the contest's.

Both come as wheels from the organiser's index. Only with `--online-builds` is a URL fetched, or a
package built from source, since that is a stranger's code with a network.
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
from nanaref.files import locked, write_whole
from nanaref.runner.limits import Limits
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.job import JobKind
from nanaref.runner.process.packages import cache, lines
from nanaref.runner.process.packages.uv import Problem, RunJob, Uv
from nanaref.runner.process.runtime import PythonRuntime
from nanaref.runner.process.workspace import Workspace, remove_tree

_ONLY_WHEELS = (
    "Only wheels from the organiser's index are installed. A URL, or a package that comes only as "
    "source, needs --online-builds."
)


@dataclass
class _Outcome:
    folders: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Installer:
    def __init__(
        self, limits: Limits, python: PythonRuntime, workspace: Workspace, run: RunJob
    ) -> None:
        self._limits = limits
        self._python = python
        self._workspace = workspace
        self._run = run

    def folders(self, bot: Snapshot) -> list[Path]:
        """The installs that it imports from, in order. Raises `BadInput` for the contest's."""
        return [Path(folder) for folder in self._own(bot).folders] + self._of_the_contest

    def notes(self, bot: Snapshot) -> list[str]:
        """Whatever cannot be installed is only noted, since the bot may not import it."""
        return [f"requirements.txt: {note}" for note in self._own(bot).notes]

    @cached_property
    def _of_the_contest(self) -> list[Path]:
        if not self._limits.packages:
            return []
        wanted = lines.sort_lines(self._limits.packages)
        if len(wanted.packages) < len(self._limits.packages):
            raise self._organisers_error("each must be a name, with or without a version.")
        folder = self._workspace.path / "packages"
        done = folder.with_suffix(".done")
        with locked(folder.with_suffix(".lock")):
            if done.exists() and folder.exists():  # there was no room for it in the cache
                return [folder]
            uv = Uv(folder, self._python.executable, self._run, JobKind.CONTESTS_WHEELS)
            try:
                install = self._whole(uv, wanted.packages, is_an_entrys=False)
            except StartFailure as failure:
                install = Problem(failure.reason)
            if isinstance(install, Problem):
                raise self._organisers_error(install.text)
            done.touch()
        return [install]

    def _organisers_error(self, why: str) -> BadInput:
        return BadInput(
            f"The contest's packages ({', '.join(self._limits.packages)}) cannot be installed: "
            f"{why}\nThis is no bot's fault. Correct `packages`, or name an index that has them as "
            "wheels in UV_INDEX, or a folder of wheels in UV_FIND_LINKS."
        )

    def _own(self, bot: Snapshot) -> _Outcome:
        """Install a bot's requirements, once in a run for all the workers of a machine."""
        if not bot.requirements:
            return _Outcome()
        name = hashlib.sha256(ascii(bot.requirements).encode()).hexdigest()[:8]
        folder = self._workspace.made_for(bot.files_hash, f"packages-{name}")
        record = folder.with_suffix(".json")
        with locked(folder.with_suffix(".lock")):
            if not record.exists():
                remove_tree(folder)
                try:
                    outcome = self._install(bot.requirements.split("\n"), folder)
                except StartFailure as failure:
                    remove_tree(folder)
                    note = f"Nothing was installed: {failure.reason}. List only what it imports."
                    outcome = _Outcome(notes=[note])
                write_whole(record, msgspec.json.encode(outcome))
        return msgspec.json.decode(record.read_bytes(), type=_Outcome)

    def _install(self, requirements: Sequence[str], folder: Path) -> _Outcome:
        wanted = lines.sort_lines(requirements)
        offered = _versions_in(self._of_the_contest)
        packages = [each for each in wanted.packages if not lines.is_among(each, offered)]
        provided = offered.keys() - map(lines.name_of, packages)
        uv = Uv(folder / "wheels", self._python.executable, self._run, JobKind.WHEELS, provided)
        outcome = _Outcome(notes=wanted.notes)
        failed = self._add_wheels(uv, packages, outcome)
        failed |= dict.fromkeys(wanted.addresses, Problem("it names a URL.", is_final=True))

        may_need_a_build = [line for line, problem in failed.items() if problem.is_final]
        for number, line in enumerate(may_need_a_build if self._limits.online_builds else ()):
            # Each has its own folder, since its code can put anything there. None is cached.
            place = folder / f"built-{number}"
            builder = Uv(
                place, self._python.executable, self._run, JobKind.BUILD, provided, uv.started
            )
            if problem := builder.install([line]):
                failed[line] = problem
            else:
                outcome.folders.append(str(place))
                del failed[line]
        for line, problem in failed.items():
            outcome.notes.append(f"`{line}` cannot be installed here: {problem.text}")
        if may_need_a_build and not self._limits.online_builds:
            outcome.notes.append(_ONLY_WHEELS)
        return outcome

    def _add_wheels(self, uv: Uv, packages: list[str], outcome: _Outcome) -> dict[str, Problem]:
        """Install as many of the packages as can be had together. Returns the others."""
        if not packages:
            return {}
        failed: dict[str, Problem] = {}
        install = self._whole(uv, packages)
        if isinstance(install, Problem):
            good: list[str] = []
            _sift(uv, packages, good, failed)
            outcome.notes += _find_stand_ins(uv, good, failed)
            if not good:
                return failed
            install = self._whole(uv, good)
            if isinstance(install, Problem):
                return dict.fromkeys(good, install) | failed
        outcome.folders.append(str(install))
        return failed

    def _whole(self, uv: Uv, packages: Sequence[str], is_an_entrys: bool = True) -> Path | Problem:
        """An install of every one of the packages, from the cache if it is there."""
        place = cache.place_for(ascii(self._python.version) + uv.recipe(packages))
        if place.exists():
            return place
        return uv.install(packages) or cache.keep(uv.folder, place, is_an_entrys)


def _versions_in(installs: Sequence[Path]) -> dict[str, str]:
    found = importlib.metadata.distributions(path=[str(folder / "site") for folder in installs])
    return {canonicalize_name(package.name): package.version for package in found}


def _sift(uv: Uv, packages: list[str], good: list[str], failed: dict[str, Problem]) -> None:
    """Add to `good` the packages that can be had along with it, and the rest to `failed`."""
    problem = uv.resolve(good + packages)
    if not problem:
        good += packages
    elif len(packages) == 1:
        failed[packages[0]] = problem
    else:
        half = len(packages) // 2
        _sift(uv, packages[:half], good, failed)
        _sift(uv, packages[half:], good, failed)


def _find_stand_ins(uv: Uv, good: list[str], failed: dict[str, Problem]) -> list[str]:
    """Move to `good` each failed package of which another version can be had. Returns notes."""
    notes = []
    for package, problem in list(failed.items()):
        for stand_in in lines.stand_ins(package) if problem.is_final else ():
            if not uv.resolve([*good, stand_in]):
                good.append(stand_in)
                del failed[package]
                notes.append(lines.another_version(package, stand_in))
                break
    return notes

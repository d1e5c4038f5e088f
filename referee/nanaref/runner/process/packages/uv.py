"""Running uv on the bots' Python. Installing a wheel runs none of its code."""

import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from nanaref.runner.limits import BUILD_SECONDS
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.job import Job, JobKind
from nanaref.runner.process.packages import hook
from nanaref.runner.process.packages.index import Index, without_secrets
from nanaref.runner.process.workspace import remove_tree

RunJob = Callable[[Job, Path, float | None], tuple[int, str]]
"""Runs a job in a folder for at most so many seconds, and returns its exit status and output."""

_NOT_OURS_TO_REPLACE = ("grpcio", "protobuf", "nanaref")
_LONGEST_PROBLEM = 300
_NO_SOLUTION = "No solution found"
_NO_CONNECTION = "error sending request"


@dataclass(frozen=True)
class Problem:
    text: str
    is_final: bool = False
    """The index has answered, and has no such wheel."""


class Uv:
    """One folder to install into. Past a build's limits, its methods raise `StartFailure`."""

    def __init__(
        self,
        folder: Path,
        python: Path,
        run: RunJob,
        kind: JobKind,
        provided: Iterable[str] = (),
        started: float | None = None,
    ) -> None:
        """It leaves out the packages that are `provided`. Its time runs from `started`."""
        self.folder = folder
        self._python = python
        self._run = run
        self._kind = kind
        self.started = started or time.monotonic()
        self._index = Index.from_environment()
        if kind is JobKind.BUILD:  # the package's own code runs, and could read them
            self._index = self._index.without_passwords()
        self._provided = sorted({*_NOT_OURS_TO_REPLACE, *provided})
        self._outage: Problem | None = None

    def recipe(self, packages: Sequence[str]) -> str:
        """All but the Python that decides what an install of `packages` holds."""
        sources = self._index.without_passwords().variables
        hook_source = Path(hook.__file__).read_bytes()
        return ascii((sorted(packages), self._provided, sources, hook_source))

    def install(self, packages: Sequence[str]) -> Problem | None:
        remove_tree(self.folder / "site")
        problem = self._call(packages)
        remove_tree(self.folder / "cache")
        return problem

    def resolve(self, packages: Sequence[str]) -> Problem | None:
        """Find out whether they can be had together."""
        return self._call(packages, "--dry-run")

    def _call(self, packages: Sequence[str], *options: str) -> Problem | None:
        self._prepare(packages)
        words = [find_uv_bin(), "pip", "install", "--python", str(self._python), *options]
        words += ["--requirements", "wanted.txt", "--excludes", "provided.txt"]
        words += ["--target", "site", "--cache-dir", "cache"]
        words += ["--no-config", "--compile-bytecode", "--quiet"]
        if self._kind is not JobKind.BUILD:
            words.append("--no-build")
        if self._outage:
            words.append("--offline")
        readable = [Path(words[0]), *self._index.folders]
        job = Job(words, self._kind, readable, self._index.variables)
        try:
            status, output = self._run(job, self.folder, self._seconds_left())
        except StartFailure as failure:
            raise StartFailure(failure.reason) from None  # its output may have a password
        if status == 0:
            return None
        said = " ".join(without_secrets(output).split())
        problem = Problem(said[:_LONGEST_PROBLEM] or "uv failed", _NO_SOLUTION in said)
        if _NO_CONNECTION in said and not self._outage and self._kind is not JobKind.BUILD:
            self._outage = problem  # from now on, only the folders of wheels are tried
            return self._call(packages, *options)
        return self._outage or problem

    def _prepare(self, packages: Sequence[str]) -> None:
        (self.folder / hook.FOLDER).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hook.__file__, self.folder / hook.FOLDER / "sitecustomize.py")
        (self.folder / "wanted.txt").write_text("\n".join(packages), "utf-8")
        (self.folder / "provided.txt").write_text("\n".join(self._provided), "utf-8")

    def _seconds_left(self) -> float | None:
        if self._kind is JobKind.CONTESTS_WHEELS:
            return None
        return max(0, self.started + BUILD_SECONDS - time.monotonic())

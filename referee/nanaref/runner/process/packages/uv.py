"""Running uv on the bots' Python. Installing a wheel runs none of its code."""

import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from nanaref.errors import BadInput
from nanaref.files import write_atomically
from nanaref.runner.limits import BUILD_SECONDS
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.job import Job, JobKind
from nanaref.runner.process.packages import hook
from nanaref.runner.process.packages.index import (
    Index,
    has_a_password,
    trusted_certificates,
    without_secrets,
)
from nanaref.runner.process.workspace import remove_tree

RunJob = Callable[[Job, Path, float | None], tuple[int, str]]
"""Runs a job in a folder with a timeout in seconds, and returns its exit status and output."""

_ALWAYS_PROVIDED = ("grpcio", "protobuf", "nanaref")
_MAX_PROBLEM_LENGTH = 300
_NO_SOLUTION = "No solution found"
_NO_CONNECTION = "error sending request"
_NO_LOGIN, _FORBIDDEN, _NOT_TRUSTED = (
    "401 Unauthorized",
    "403 Forbidden",
    "invalid peer certificate",
)
_PROBED_PACKAGE = "pip"
_CERTIFICATES_FILE = "certificates.pem"


@dataclass(frozen=True)
class InstallProblem:
    """Why packages could not be installed."""

    text: str
    is_unavailable: bool = False
    """The index has answered, and has no such wheel."""


class Uv:
    """Runs uv to install into one folder. Past a build's limits, methods raise `StartFailure`."""

    def __init__(
        self,
        folder: Path,
        python: Path,
        run: RunJob,
        kind: JobKind,
        provided: Iterable[str] = (),
        started: float | None = None,
    ) -> None:
        """Packages in `provided` are never installed. The time limit counts from `started`."""
        self.folder = folder
        self._python = python
        self._run = run
        self._kind = kind
        self.started = started or time.monotonic()
        self._index = Index.from_environment()
        if kind is JobKind.BUILD:  # the package's own code runs, and could read them
            self._index = self._index.without_passwords()
        self._provided = sorted({*_ALWAYS_PROVIDED, *provided})
        self._outage: InstallProblem | None = None

    def cache_key(self, packages: Sequence[str]) -> str:
        """Everything that decides what an install of `packages` holds, except the Python."""
        index = self._index.without_passwords()
        sources = (index.variables, index.has_only_folders)
        hook_source = Path(hook.__file__).read_bytes()
        return ascii((sorted(packages), self._provided, sources, hook_source))

    def install(self, packages: Sequence[str]) -> InstallProblem | None:
        remove_tree(self.folder / "site")
        problem = self._call(packages)
        if problem and self._kind is not JobKind.BUILD:
            self._refuse_an_unusable_index()
        remove_tree(self.folder / "cache")
        return problem

    def resolve(self, packages: Sequence[str]) -> InstallProblem | None:
        """Check, without installing, that the packages can be installed together."""
        return self._call(packages, "--dry-run")

    def _refuse_an_unusable_index(self) -> None:
        """Raise `BadInput` if the cause lies with the organiser's password or certificate.

        With several indexes uv hides that, so each is asked alone, about a name that no bot chose.
        """
        for address, index in self._index.each_alone():
            said = self._run_uv(index, [_PROBED_PACKAGE], "--dry-run", "--no-deps")
            if _NO_LOGIN in said or (_FORBIDDEN in said and has_a_password(address)):
                why = "refuses the login. Correct the user name and password in its address"
            elif _NOT_TRUSTED in said:
                why = "has a certificate that is not trusted. Name its authority's in PIP_CERT"
            else:
                continue
            raise BadInput(
                f"The package index {without_secrets(address)} {why}. This is no bot's fault."
            )

    def _run_uv(self, index: Index, packages: Sequence[str], *options: str) -> str:
        """Returns why it failed, in one line with no password, or nothing."""
        self._prepare(packages)
        argv = [find_uv_bin(), "pip", "install", "--python", str(self._python), *options]
        argv += ["--requirements", "wanted.txt", "--excludes", "provided.txt"]
        argv += ["--target", "site", "--cache-dir", "cache"]
        argv += ["--no-config", "--compile-bytecode", "--quiet"]
        if self._kind is not JobKind.BUILD:
            argv.append("--no-build")
        if index.has_only_folders:
            argv.append("--no-index")
        variables = dict(index.variables)
        if certificates := trusted_certificates():
            write_atomically(self.folder / _CERTIFICATES_FILE, certificates)
            variables["SSL_CERT_FILE"] = _CERTIFICATES_FILE
        job = Job(argv, self._kind, [Path(argv[0]), *index.folders], variables)
        try:
            status, output = self._run(job, self.folder, self._seconds_left())
        except StartFailure as failure:
            raise StartFailure(failure.reason) from None  # its output may have a password
        return (" ".join(without_secrets(output).split()) or "uv failed") if status else ""

    def _call(self, packages: Sequence[str], *options: str) -> InstallProblem | None:
        offline = ["--offline"] if self._outage else []
        message = self._run_uv(self._index, packages, *options, *offline)
        if not message:
            return None
        problem = InstallProblem(message[:_MAX_PROBLEM_LENGTH], _NO_SOLUTION in message)
        if _NO_CONNECTION in message and not self._outage and self._kind is not JobKind.BUILD:
            self._outage = problem  # from now on, only the folders of wheels are tried
            return self._call(packages, *options)
        return self._outage or problem

    def _prepare(self, packages: Sequence[str]) -> None:
        (self.folder / hook.FOLDER).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hook.__file__, self.folder / hook.FOLDER / "sitecustomize.py")
        (self.folder / "wanted.txt").write_text("\n".join(packages), "utf-8")
        (self.folder / "provided.txt").write_text("\n".join(self._provided), "utf-8")

    def _seconds_left(self) -> float | None:
        if self._kind is JobKind.CONTEST_WHEELS:
            return None
        return max(0, self.started + BUILD_SECONDS - time.monotonic())

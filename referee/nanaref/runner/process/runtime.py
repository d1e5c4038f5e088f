"""The Python that bots run on, and the other programs that they may need to find."""

import importlib.metadata
import json
import os
import platform
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement

import nanaref_sdk
from nanaref.errors import BadInput
from nanaref.files import real_path
from nanaref.runner.process.system import system
from nanaref.text import quote_path
from nanaref_sdk.serving.notebook import LENT_PACKAGES

SDK_FOLDER = Path(nanaref_sdk.__file__).parent

_DESCRIBE = f"""
import json, site, sys
sys.path.insert(0, {str(SDK_FOLDER.parent)!r}); import nanaref_sdk; del sys.path[0]
import nanaref_sdk.serving.server
print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], sys.path, site.getuserbase()]))"""

# Often installed under the home folder, and often started by a script that does not name them.
_COMMON_RUNTIMES = ("node", "npm", "npx", "bun", "deno", "java", "javac", "ruby", "rustc", "cargo")


@dataclass(frozen=True)
class PythonRuntime:
    executable: Path
    paths: tuple[Path, ...]
    """What it needs to read."""
    user_base: str
    """Where `pip install --user` puts packages. A bot has another HOME, so it must be told."""
    version: str
    """It differs whenever packages that were installed for one might not suit the other."""

    def serve_command(self, file: str) -> list[str]:
        return [str(self.executable), "-P", "-m", "nanaref_sdk", f"./{file}"]


def find_python(python: Path | None) -> PythonRuntime:
    """Describe nanaref's own Python, or the interpreter or environment that `python` names."""
    if python is None:
        executable = sys.executable
        prefixes = [sys.prefix, sys.base_prefix]
        import_path = _own_import_path()
        user_base = site.getuserbase()
    else:
        executable, prefixes, import_path, user_base = _ask_python(python)
    paths = [SDK_FOLDER, *map(Path, import_path)]
    paths += [path for link in _links(Path(executable)) for path in needed_by(link)]
    # uv reaches its Pythons through a link to their folder, and either name may be used.
    for prefix in {*map(Path, prefixes), *(real_path(Path(prefix)) for prefix in prefixes)}:
        # Not the whole prefix: `python -m venv .` makes one of a project's folder.
        paths += [prefix / part for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    version = (
        f"{real_path(Path(executable))} {Path(executable).stat().st_mtime_ns} {platform.machine()}"
    )
    return PythonRuntime(Path(executable), tuple(paths), user_base, version)


def lend_ipython(sdk_parent: Path) -> None:
    """Put this IPython beside a link to the SDK, for a notebook whose Python has none."""
    folder = sdk_parent / LENT_PACKAGES
    folder.mkdir(exist_ok=True)
    for module in ipython_modules():
        if module.is_dir():
            system.link_folder(folder / module.name, module)
        else:
            shutil.copyfile(module, folder / module.name)


@cache
def ipython_modules() -> list[Path]:
    """The packages and modules of IPython, and of all that it requires."""
    modules = set()
    names = ["ipython"]
    for name in names:  # the list grows during the loop
        installed = importlib.metadata.distribution(name)
        tops = {file.parts[0] for file in installed.files or () if file.suffix == ".py"} - {".."}
        modules |= {Path(str(installed.locate_file(top))) for top in tops}
        for needed in map(Requirement, installed.requires or ()):
            applies = not needed.marker or needed.marker.evaluate({"extra": ""})
            if applies and needed.name not in names:
                names.append(needed.name)
    return sorted(modules)


def _own_import_path() -> list[str]:
    """`sys.path` without the script's folder, and without PYTHONPATH, which bots do not get."""
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    left_out = {str(Path(folder).absolute()) for folder in given}
    entries = sys.path if sys.flags.safe_path else sys.path[1:]
    return [entry for entry in entries if entry not in left_out]


def _ask_python(python: Path) -> tuple[str, list[str], list[str], str]:
    program = shutil.which(python / system.python_in_a_venv if python.is_dir() else python)
    if not program:
        raise BadInput(f"--python {python} is not a Python interpreter or a virtual environment.")
    try:
        answer = subprocess.run(
            [program, "-P", "-c", _DESCRIBE],
            env={k: v for k, v in os.environ.items() if k != "PYTHONPATH"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=60,
            check=True,
        )
        executable, prefixes, import_path, user_base = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        said = str(getattr(error, "stderr", "") or "it did not answer as Python does").strip()
        install = f"{quote_path(program)} -m pip install -U grpcio protobuf"
        raise BadInput(
            f"--python {python} cannot run bots: {said.splitlines()[-1]}\n"
            f"It must be Python 3.11 or later, after: {install}"
        ) from None
    return executable, prefixes, import_path, user_base


def _links(path: Path) -> Iterator[Path]:
    """`path` and each step of its chain of symbolic links."""
    yield path
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / path.readlink()))
        yield path


@cache
def installed_programs(name: str) -> dict[str, Path]:
    """Where `name` and the common runtimes really are, if they are on the referee's PATH."""
    names = {name, *_COMMON_RUNTIMES} - {"python", "python3"}
    found = {name: shutil.which(name) for name in sorted(names) if "/" not in name}
    programs = {name: _behind_rustup(Path(path)) for name, path in found.items() if path}
    return {name: path for name, path in programs.items() if path}


def _behind_rustup(program: Path) -> Path | None:
    """The real program. What rustup puts on the PATH would look for it in the bot's own home."""
    rustup = program.with_name("rustup")
    if not (rustup.exists() and rustup.samefile(program)):
        return real_path(program)
    # From the root folder, so that no entry's rust-toolchain file is read.
    answer = subprocess.run([rustup, "which", program.name], capture_output=True, cwd="/")
    return None if answer.returncode else real_path(Path(os.fsdecode(answer.stdout.strip())))


def needed_by(program: Path) -> list[Path]:
    """A program and the libraries installed with it."""
    prefix = program.parent.parent
    if prefix in (Path.home(), Path.home() / ".local"):
        return [program]
    return [program, *(prefix / part for part in ("lib", "lib64", "libexec", "conf"))]

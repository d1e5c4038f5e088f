"""The packages of a bot's `requirements.txt`, installed once for all who ask for the same."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from nanaref.files import locked
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.workspace import remove_tree

SCRIPT = Path(__file__).with_name("install.py")
# The organiser's own index or folder of wheels, under uv's name for it and pip's.
_SOURCES = {
    "--default-index": ("UV_DEFAULT_INDEX", "PIP_INDEX_URL"),
    "--find-links": ("UV_FIND_LINKS", "PIP_FIND_LINKS"),
}

RunBuild = Callable[[Sequence[str], Path, Sequence[Path]], None]
"""Runs a script on the bots' Python, in a folder, with more paths to read."""


class Packages(NamedTuple):
    folder: Path
    """With its `hook` on PYTHONPATH, they can be imported."""
    notes: list[str]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nanaref", "packages")


def installed(
    requirements: str, python: str, is_online: bool, workspace: Path, run: RunBuild
) -> Packages:
    """Whatever cannot be installed is only noted, since the bot may not import it."""
    options, readable = _uv_options(is_online)
    key = hashlib.sha256(ascii((requirements, python, options)).encode()).hexdigest()[:32]
    kept, fresh = cache_folder() / key, workspace / f"packages-{key}"
    with locked(fresh.with_suffix(".lock")):
        if not (kept.exists() or fresh.exists()):
            _install(requirements, fresh, options, readable, run)
            if _outcome(fresh)[1]:  # with none installed, the network may be down for now
                _keep(fresh, kept)
    folder = kept if kept.exists() else fresh
    offline = ["Builds are offline (--offline-builds)."] * (not is_online)
    notes = _outcome(folder)[0]
    return Packages(folder, [f"requirements.txt: {note}" for note in notes and notes + offline])


def _install(
    requirements: str, folder: Path, options: list[str], readable: list[Path], run: RunBuild
) -> None:
    from uv import find_uv_bin

    folder.mkdir()
    (folder / "requirements.txt").write_text(requirements, "utf-8")
    try:
        run(
            [str(SCRIPT), find_uv_bin(), *options], folder, [SCRIPT, Path(find_uv_bin()), *readable]
        )
    except StartFailure as failure:
        remove_tree(folder)
        folder.mkdir()
        note = f"Nothing was installed: {failure.reason}. List only what the bot imports."
        (folder / "notes.json").write_bytes(msgspec.json.encode(([note], 0)))
    remove_tree(folder / "cache")


def _outcome(folder: Path) -> tuple[list[str], int]:
    """A package that was built from source could have put anything there."""
    file = folder / "notes.json"
    with contextlib.suppress(OSError, msgspec.DecodeError):
        if file.is_file() and not file.is_symlink():
            return msgspec.json.decode(file.read_bytes(), type=tuple[list[str], int])
    return ["The install did not say how it went."], 0


def _keep(fresh: Path, kept: Path) -> None:
    with contextlib.suppress(OSError):  # there is no room, or another run has kept it first
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as staging:
            shutil.copytree(fresh, Path(staging, "new"), symlinks=True).rename(kept)


def _uv_options(is_online: bool) -> tuple[list[str], list[Path]]:
    """And the local folders that they name."""
    options, folders = [] if is_online else ["--offline"], []
    for option, names in _SOURCES.items():
        for source in next(filter(None, map(os.environ.get, names)), "").split():
            path = Path(source.removeprefix("file://")).absolute()
            if path.is_dir():
                folders.append(path)
            if path.is_dir() or "://" in source:
                options += [option, str(path) if path.is_dir() else source]
    return options, folders

"""Builds that succeeded, kept between commands under a hash of all that went into them.

A run only copies to and from the cache, so removing any of it at any time is safe.
"""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from nanaref.runner.process.packages import cache as package_cache
from nanaref.runner.process.workspace import folder_bytes, remove_tree

_MAX_BYTES_FOR_ONE, _MAX_BYTES = 256 << 20, 1 << 30


def key_for(code: Path, recipe: object, tools: Iterable[Path]) -> str:
    """`tools` are programs and folders of them. Installing or upgrading one changes its time."""
    times = [(str(tool), tool.stat().st_mtime_ns) for tool in tools if tool.exists()]
    files = [(name, hashlib.sha256(content).digest()) for name, content in _contents(code)]
    return hashlib.sha256(ascii((recipe, times, files)).encode()).hexdigest()[:32]


def restore(key: str, built: Path) -> bool:
    """Copy a build to `built`. Returns whether there was one."""
    try:
        [cached] = _folder().glob(f"{key}-*")
        shutil.copytree(cached, built, symlinks=True)
        os.utime(cached)  # this also fails if it was evicted meanwhile
    except (OSError, ValueError):
        remove_tree(built)
        return False
    return True


def store(key: str, built: Path, depends_on_its_path: bool) -> None:
    """Keep a copy, and evict those that were used longest ago.

    If the bot could read `built` as it runs, a build that names that folder is not kept.
    """
    size, folder = folder_bytes(built), _folder()
    with contextlib.suppress(OSError):  # the disk is full, or another run has stored it first
        if size > _MAX_BYTES_FOR_ONE or (depends_on_its_path and _names_itself(built)):
            return
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as staging:
            copy = shutil.copytree(built, Path(staging, "copy"), symlinks=True)
            os.utime(copy.rename(folder / f"{key}-{size}"))
            _evict(into=Path(staging))


def _evict(into: Path) -> None:
    """Moving a build away is atomic, so nobody copies half of one."""
    builds = [each for each in _folder().glob("[!.]*-*") if each.name.rpartition("-")[2].isdigit()]
    total = 0
    for build in sorted(builds, key=lambda each: -each.stat().st_mtime_ns):
        total += int(build.name.rpartition("-")[2])
        if total > _MAX_BYTES:
            build.rename(into / build.name)


def _folder() -> Path:
    return package_cache.cache_folder().with_name("builds")


def _names_itself(built: Path) -> bool:
    return any(os.fsencode(built.name) in content for _, content in _contents(built))


def _contents(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Each file's name and bytes. A link has its target."""
    for path in sorted(folder.rglob("*")):
        if path.is_symlink():
            yield f"{path.relative_to(folder)}@", os.fsencode(path.readlink())
        elif path.is_file():
            yield str(path.relative_to(folder)), path.read_bytes()

"""Installs a bot's requirements into ./site, and writes ./notes.json about any that it cannot.

It is a script for the bots' own Python, inside a build's sandbox, so it imports nothing of ours.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

_NOT_OURS_TO_REPLACE = ("grpcio", "protobuf", "nanaref")
# After the standard library, which an old backport in a `pip freeze` would otherwise replace.
_HOOK = """\
import os, site, sys
_own, _rest = os.path.join(os.path.dirname(__file__), "..", "site"), sys.path[:]
site.addsitedir(_own)
_at = next((at for at, path in enumerate(_rest) if path.endswith("-packages")), len(_rest))
sys.path[:] = _rest[:_at] + sys.path[len(_rest) :] + _rest[_at:]
"""


def _uv(lines: list[str], *options: str) -> str:
    """Returns why it failed, or nothing."""
    Path("wanted.txt").write_text("\n".join(lines), "utf-8")
    command = [sys.argv[1], "pip", "install", "--python", sys.executable, "--target", "site"]
    command += ["-r", "wanted.txt", "--excludes", "provided.txt", "--cache-dir", "cache"]
    command += ["--no-config", "--compile-bytecode", "--quiet", *options, *sys.argv[2:]]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return (" ".join(done.stderr.split())[:300] or "uv failed") if done.returncode else ""


def _sift(good: list[str], lines: list[str], failed: dict[str, str]) -> None:
    """Add to `good` the lines that can be had as wheels along with it."""
    if not (problem := _uv(good + lines, "--no-build", "--dry-run")):
        good += lines
    elif len(lines) == 1:
        failed[lines[0]] = problem
    else:
        _sift(good, lines[: len(lines) // 2], failed)
        _sift(good, lines[len(lines) // 2 :], failed)


def _install(lines: list[str]) -> tuple[list[str], int]:
    """Returns notes, and how many lines it could satisfy."""
    options = [line for line in lines if line.startswith("-")]
    notes = [f"Ignored `{line}`: only packages are read." for line in options]
    lines = [line for line in lines if line not in options]
    if not lines or not _uv(lines, "--no-build"):
        return notes, len(lines)
    good: list[str] = []
    failed: dict[str, str] = {}
    _sift(good, lines, failed)
    for line in list(failed):
        name = re.split(r"[^\w.-]", line)[0]
        if name not in (line, "", "git", "https") and not _uv(
            [*good, name], "--no-build", "--dry-run"
        ):
            good.append(name)
            notes.append(f"`{line}` cannot be had here, so it gets another version of {name}.")
            del failed[line]
    if problem := _uv(good, "--no-build") if good else "":
        failed |= dict.fromkeys(good, problem)
    for line, problem in list(failed.items()):
        if _uv([line]):  # it may exist only as source
            notes.append(f"`{line}` cannot be installed here: {problem}")
        else:
            del failed[line]
    return notes, len(lines) - len(failed)


if __name__ == "__main__":
    Path("provided.txt").write_text("\n".join(_NOT_OURS_TO_REPLACE))
    Path("hook").mkdir()
    Path("hook/sitecustomize.py").write_text(_HOOK)
    outcome = _install(Path("requirements.txt").read_text("utf-8").splitlines())
    Path("notes.json").write_text(json.dumps(outcome))

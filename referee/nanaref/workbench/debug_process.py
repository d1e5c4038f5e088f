"""Making the process of `debug` enough like a bot's own that the bot behaves the same in it."""

import os
import pkgutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from nanaref.files import real
from nanaref.process.limits import HASH_SEED

_LIST_MODULES = "import sys, nanaref_sdk.__main__; print(*sys.modules)"


def restart_with_hash_seed() -> None:
    """The order of a set of strings is fixed as Python starts, so start it again."""
    # An attached debugger would not survive the restart.
    if os.environ.get("PYTHONHASHSEED") != HASH_SEED and not sys.gettrace():
        environment = os.environ | {"PYTHONHASHSEED": HASH_SEED}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def forget_namesakes(folder: Path) -> None:
    """Let the bot's modules have the names of those that only the referee has imported."""
    own = {module.name for module in pkgutil.iter_modules([str(folder)])}
    if own.isdisjoint(sys.modules):
        return
    served = subprocess.check_output([sys.executable, "-P", "-c", _LIST_MODULES], text=True)
    own -= set(served.split())
    for name in [name for name in sys.modules if name.partition(".")[0] in own]:
        del sys.modules[name]


def watch_siblings(file: Path) -> set[Path]:
    """A set that gathers the files near a one-file bot that are opened from now on."""
    opened: set[Path] = set()
    file = real(file)
    libraries = [real(Path(entry)) for entry in sys.path]
    libraries = [folder for folder in libraries if not file.is_relative_to(folder)]

    def listen(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | Path):
            path = Path(os.path.realpath(arguments[0]))
            is_near = path != file and path.is_relative_to(file.parent) and os.access(path, os.R_OK)
            if is_near and not any(map(path.is_relative_to, libraries)):
                opened.add(path)

    sys.addaudithook(listen)
    return opened


def watch_breakpoints() -> list[str]:
    """A list that grows whenever a debugger is entered from now on."""
    entered: list[str] = []

    def listen(event: str, arguments: object) -> None:
        if event in ("builtins.breakpoint", "pdb.Pdb"):
            entered.append(event)

    sys.addaudithook(listen)
    return entered

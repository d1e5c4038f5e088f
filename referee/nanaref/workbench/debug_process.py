"""Making the process of `debug` enough like a bot's own that the bot behaves the same in it."""

import os
import sys

from nanaref.runner.limits import HASH_SEED


def restart_with_hash_seed() -> None:
    """The order of a set of strings is fixed as Python starts, so start it again."""
    # An attached debugger would not survive the restart.
    if os.environ.get("PYTHONHASHSEED") != HASH_SEED and not sys.gettrace():
        environment = os.environ | {"PYTHONHASHSEED": HASH_SEED}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def watch_breakpoints() -> list[str]:
    """A list that grows whenever a debugger is entered from now on."""
    entered: list[str] = []

    def listen(event: str, arguments: object) -> None:
        if event in ("builtins.breakpoint", "pdb.Pdb"):
            entered.append(event)

    sys.addaudithook(listen)
    return entered

"""Making the process of `debug` enough like a bot's own that the bot behaves the same in it."""

import os
import sys

from nanaref.runner.limits import HASH_SEED, Limits


def restart_with_hash_seed() -> None:
    """Start Python again with a bot's hash seed and text encoding, which are fixed as it starts."""
    bot_variables = {"PYTHONHASHSEED": HASH_SEED, "PYTHONUTF8": "1"}
    # An attached debugger would not survive the restart.
    if not bot_variables.items() <= os.environ.items() and not sys.gettrace():
        from nanaref.runner.debugging import replace_process  # a bot's Python could not import it

        environment = os.environ | bot_variables
        replace_process([sys.executable, *sys.orig_argv[1:]], environment)


def allowed_seconds(move_time: float) -> float:
    """How long a tournament lets a call about one decision take."""
    return Limits(move_time=move_time).call_time


def watch_breakpoints() -> list[str]:
    """A list that grows whenever a debugger is entered from now on."""
    entered: list[str] = []

    def audit_hook(event: str, arguments: object) -> None:
        if event in ("builtins.breakpoint", "pdb.Pdb"):
            entered.append(event)

    sys.addaudithook(audit_hook)
    return entered

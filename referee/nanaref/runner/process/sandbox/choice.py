"""Choosing the strongest sandbox that works here."""

from collections.abc import Sequence
from pathlib import Path

from nanaref.errors import BadInput, Error, NeedsConsent
from nanaref.runner.process.sandbox.base import Sandbox
from nanaref.runner.process.sandbox.bubblewrap import find_bubblewrap
from nanaref.runner.process.sandbox.landlock import (
    ABI_FOR_SIGNALS,
    Landlock,
    find_exposed_path,
    find_landlock,
)
from nanaref.runner.process.system import system
from nanaref.settings.declarations import SandboxPolicy

_ALL_IS_WELL = "no network, and no access to other bots or your files."
_RISK = "Bots can read your files and the deals."
_SIGNALS_WARNING = "before Linux 6.12, Landlock lets bots send signals to your other processes."


def choose_sandbox(
    policy: SandboxPolicy,
    shared: Sequence[str] = (),
    hidden: Sequence[Path] = (),
    has_untrusted_bots: bool = False,
) -> tuple[Sandbox, str]:
    """Return the sandbox to use, and a line that describes it to the user."""
    if policy is SandboxPolicy.OFF:
        return Sandbox(), f"Sandbox off, as asked. {_RISK}"
    found = _find(policy)
    if isinstance(found, str):
        if policy is not SandboxPolicy.AUTO:
            raise Error(f"--sandbox {policy}: there is no sandbox, because {found}")
        if has_untrusted_bots:
            raise NeedsConsent(
                f"There is no sandbox, because {found} {_RISK}\n"
                "To run these entries all the same, give --sandbox off."
            )
        return Sandbox(), f"Sandbox off, because {found} {_RISK}"
    line = f"Sandbox on ({found.name}): {_ALL_IS_WELL}"
    if isinstance(found, Landlock):
        if exposed := find_exposed_path(shared, hidden):
            raise BadInput(
                f"--share {exposed[0]} holds {exposed[1]}, which bots must not see, and Landlock "
                "cannot hide it. Share a smaller folder, or install bubblewrap."
            )
        if found.abi < ABI_FOR_SIGNALS:
            line += f"\nBut {_SIGNALS_WARNING}"
    return found, line


def is_a_warning(sandbox_line: str) -> bool:
    return not sandbox_line.endswith(_ALL_IS_WELL)


def _find(policy: SandboxPolicy) -> Sandbox | str:
    if not system.has_sandboxes:
        return "it needs Linux: use a Linux machine or VM for strangers' bots."
    if policy is SandboxPolicy.LANDLOCK:
        return find_landlock()
    bubblewrap = find_bubblewrap()
    if not isinstance(bubblewrap, str) or policy is SandboxPolicy.BUBBLEWRAP:
        return bubblewrap
    landlock = find_landlock()
    if isinstance(landlock, str):
        return f"{bubblewrap} And {landlock}"
    if policy is SandboxPolicy.REQUIRE and landlock.abi < ABI_FOR_SIGNALS:
        return f"{bubblewrap} And {_SIGNALS_WARNING} To accept that, give --sandbox landlock."
    return landlock

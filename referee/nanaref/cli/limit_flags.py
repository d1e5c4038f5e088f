"""The flags of every command that starts bots."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nanaref.cli import options
from nanaref.process.limits import Limits
from nanaref.tournament.hosting import Hosting


@dataclass(frozen=True)
class LimitFlags:
    move_time: options.MoveTime = None
    start_time: options.StartTime = None
    memory: options.Memory = None
    sandbox: options.Sandbox = None
    python: options.Python = None
    share: options.Share = None
    offline_builds: options.OfflineBuilds = None

    def hosting(self) -> Hosting:
        python = self.python
        if python and (len(python.parts) > 1 or python.exists()):  # or else it is on PATH
            python = python.absolute()
        return Hosting(
            start_time=self.start_time,
            sandbox=self.sandbox,
            python=str(python) if python else None,
            share=[str(path.resolve()) for path in self.share or ()] or None,
            offline_builds=self.offline_builds,
        )

    def limits(self) -> Limits:
        return self.hosting().limits(
            self.move_time or Limits.move_time, self.memory or Limits.memory
        )


def with_limit_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `LimitFlags` in place of `flags`, since it has no option groups."""
    fields = inspect.signature(LimitFlags).parameters
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (fields.values() if own.name == "flags" else [own])
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        flags = LimitFlags(**{name: given.pop(name) for name in fields})
        command(flags=flags, **given)

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run

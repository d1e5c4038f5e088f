"""Settings as a tournament keeps them from one run to the next."""

from collections.abc import Mapping
from typing import Any

import msgspec

from nanaref.settings.declarations import FIXED, STORED, SandboxPolicy, Settings, names_of


def as_stored(settings: Settings) -> dict[str, Any]:
    """The settings to store: every FIXED one, and each STORED one that was given."""
    values = {name: getattr(settings, name) for name in names_of(FIXED)}
    values |= settings.chosen(names_of(STORED))
    if settings.sandbox is SandboxPolicy.OFF:  # the next run may include an untrusted bot
        del values["sandbox"]
    if not settings.plays_further:
        values.pop("final_matches", None)
    stored: dict[str, Any] = msgspec.to_builtins(values)
    return stored


def from_stored(stored: Mapping[str, Any]) -> Settings:
    """Raises `msgspec.ValidationError` if a value is not of its setting's type."""
    values = {
        name: stored[name] for name in names_of(FIXED, STORED) if stored.get(name) is not None
    }
    return msgspec.convert(values | {"given": list(values)}, Settings)

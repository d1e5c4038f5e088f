"""Merging a run's flags and its contest file with the stored settings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec

from nanaref.errors import BadInput
from nanaref.settings.contest import describe_contest, read_contest, split_flags
from nanaref.settings.declarations import (
    DECLARED,
    FIXED,
    STORED,
    Settings,
    as_flags,
    flag,
    key,
    names_of,
)


@dataclass(frozen=True)
class RunRequest:
    """What one run is asked to do."""

    flags: Settings
    file: Path | None = None
    from_file: dict[str, Any] = field(default_factory=dict)
    accepted: Collection[str] = ()
    """The settings that its command takes. The file's other settings are ignored."""
    bots: Sequence[Path] = ()
    """The paths in which it finds its entries."""
    is_ladder: bool = False

    @classmethod
    def read(
        cls,
        flags: Mapping[str, Any],
        accepted: Collection[str],
        default_file: Path | None,
        bots: Sequence[Path] = (),
        is_ladder: bool = False,
    ) -> Self:
        settings, file = split_flags(flags, accepted, default_file)
        from_file = read_contest(file).chosen(accepted) if file else {}
        return cls(settings, file, from_file, accepted, bots, is_ladder)

    @property
    def initial_settings(self) -> Settings:
        """The settings of a new tournament."""
        return Settings().changed(**self.from_file | self.flags.chosen())

    def describe(self, settings: Settings | None = None) -> str:
        """One line on the file's rules that apply in `settings`, or "" if there are none."""
        if not self.file:
            return ""
        settings = settings or self.initial_settings
        in_effect = {
            name: value
            for name, value in self.from_file.items()
            if getattr(settings, name) == value
        }
        return describe_contest(self.file, in_effect, self.flags)


def resumed_settings(
    request: RunRequest, stored: Settings, previous_file_values: dict[str, Any], out: Path
) -> Settings:
    """The settings of a later run. If a flag and the file conflict, the more recent applies.

    `previous_file_values` is what the contest file set in the previous run.
    """
    edited = edited_values(request.from_file, stored, previous_file_values)
    wanted = edited | request.flags.chosen()
    for name in names_of(FIXED):
        was = getattr(stored, name)
        if wanted.get(name, was) == was:
            continue
        remedy = "Leave the option out"
        if name not in request.flags.given:
            remedy = f"Put {key(name)} in {request.file} back"
        raise BadInput(
            f"The tournament in {out} is played {_describe_option(name, was)}, so it cannot go on "
            f"{_describe_option(name, wanted[name])}. {remedy} to go on, or use another --out "
            "for a new tournament."
        )
    deleted = [
        name
        for name in names_of(STORED)
        if request.file
        and name in request.accepted
        and name in previous_file_values
        and name not in request.from_file
    ]
    return stored.without(deleted).changed(**wanted)


def edited_values(
    from_file: dict[str, Any], stored: Settings, previous_file_values: dict[str, Any]
) -> dict[str, Any]:
    """The values in a contest file that are newer than the stored settings."""
    return {
        name: value
        for name, value in from_file.items()
        if name not in stored.given or not _equal_as_json(value, previous_file_values.get(name))
    }


def inherited_flags(request: RunRequest, settings: Settings) -> str:
    """The flags of earlier runs that still apply."""
    inherited = {
        name: value
        for name, value in settings.chosen(names_of(STORED)).items()
        if name not in request.flags.given
        and value not in (DECLARED[name].default, request.from_file.get(name))
    }
    return as_flags(inherited)


def _equal_as_json(value: object, stored: object) -> bool:
    """Compare as JSON, since storing a value turns its tuples into lists."""
    return msgspec.json.encode(value) == msgspec.json.encode(stored)


def _describe_option(name: str, value: object) -> str:
    typed = as_flags({name: value})
    return f"with {typed}" if typed else f"without {flag(name)}"

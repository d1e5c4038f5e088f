"""`contest.toml`: a contest's rules and aims, in a file that may be handed to anyone."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from nanaref.errors import BadInput
from nanaref.files import read_text
from nanaref.progress import OnNote
from nanaref.settings.declarations import (
    DECLARED,
    FOR_A_CONTEST_FILE,
    RULE,
    Settings,
    as_flags,
    flag,
    key,
    names_of,
)
from nanaref.settings.forms import as_path
from nanaref.text import listing, normalize_spaces

CONTEST_FILE = "contest.toml"
PLAYS = "plays"
"""The key of `[marks]` that names no baseline."""
_MAX_FILE_BYTES = 64 << 10
_NAME_BY_KEY = {key(name): name for name in FOR_A_CONTEST_FILE}
_MACHINE_KEYS = {
    key(spelling)
    for name, declaration in DECLARED.items()
    if name not in FOR_A_CONTEST_FILE
    for spelling in (name, declaration.opposite)
    if spelling
}


def split_flags(
    flags: Mapping[str, Any], accepted: Collection[str], default_file: Path | None
) -> tuple[Settings, Path | None]:
    """Split a command's flags into its settings and the contest file to read, if any."""
    setting_flags = {name: value for name, value in flags.items() if name != "contest"}
    settings = Settings.read(setting_flags, accepted)
    if flags.get("contest") is not None:
        return settings, as_path(flags["contest"], "--contest")
    if default_file and default_file.exists():
        return settings, default_file
    return settings, None


def authors_settings(
    flags: Mapping[str, Any],
    accepted: Collection[str],
    note: OnNote,
    default_file: Path | None = Path(CONTEST_FILE),
) -> Settings:
    """The settings of an author's command: the contest's rules, overridden by its flags."""
    settings, file = split_flags(flags, accepted, default_file)
    if not file:
        return settings
    rules = read_contest(file).chosen(names_of(RULE))
    if line := describe_contest(file, rules, settings):
        note(line)
    return Settings().changed(**rules | settings.chosen())


def describe_contest(file: Path, from_file: Mapping[str, Any], flags: Settings) -> str:
    """One line that says which rules the file changes, or nothing if it changes none."""
    rules = {
        name: value
        for name, value in from_file.items()
        if DECLARED[name].kind is RULE and name not in flags.given
        if value != DECLARED[name].default
    }
    typed = as_flags(rules)
    return f"Rules from {file}: {typed}" if typed else ""


def problem_with_marks(marks: Mapping[str, float] | None, baselines: Collection[str]) -> str | None:
    """An error message if `marks` names a baseline that is not among these public names."""
    unknown = [name for name in marks or () if name != PLAYS and name not in baselines]
    if not unknown:
        return None
    known = f"The baselines are {listing(list(baselines), 20)}" if baselines else "There are none"
    return (
        f"[marks] has {listing(unknown)}, but no baseline of that name is in play. {known}. "
        f"Each key is {PLAYS}, or the name of a row in roster.csv whose role is baseline."
    )


def read_contest(file: Path) -> Settings:
    values = {}
    for raw_key, given in _parse(file).items():
        name = _name_of(raw_key, file)
        form = DECLARED[name].form
        if isinstance(given, str) and not given.strip():
            raise BadInput(f"{file}: {raw_key} is empty. Give it a value, or remove its line.")
        if form.flag_type is int and isinstance(given, str):
            raise BadInput(f"{file}: {raw_key} is a whole number, with no quotes.")
        try:
            values[name] = form.read(raw_key, given)
        except BadInput as error:
            raise BadInput(f"{file}: {error}") from None
    return Settings().changed(**values)


def read_contest_text(file: Path) -> str:
    if not file.is_file():
        raise BadInput(f"There is no contest file {file}. Write one with: nanaref init BOTS")
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise BadInput(f"{file} is over 64 KB, which is too large for a contest's rules.")
    return normalize_spaces(read_text(file, "Save it as UTF-8."))


def _parse(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_contest_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(
            f"{file} is not valid TOML: {error}. A line is like seats = 4 or "
            'move-time = "3s", with plain quotes around any text.'
        ) from None
    for heading, rows in table.items():
        misplaced = rows.keys() & _NAME_BY_KEY.keys() if isinstance(rows, dict) else ()
        if misplaced:
            raise BadInput(
                f"{file} has {min(misplaced)} under [{heading}]. Move it above that line."
            )
    return table


def _name_of(raw_key: str, file: Path) -> str:
    """The name of the setting for a key in the file. Any other key is refused."""
    if raw_key in _NAME_BY_KEY:
        return _NAME_BY_KEY[raw_key]
    normalized = key(raw_key.lower())
    if normalized in _MACHINE_KEYS:
        raise BadInput(
            f"{file} cannot set {raw_key}: that concerns this machine, and the file is handed to "
            f"others. Remove it, and give {flag(normalized)} to the command."
        )
    nearest = difflib.get_close_matches(normalized, _NAME_BY_KEY, n=1)
    advice = (
        f"Did you mean {nearest[0]}?" if nearest else f"The keys are {', '.join(_NAME_BY_KEY)}."
    )
    raise BadInput(f"{file} has the unknown key {raw_key!r}. {advice}")

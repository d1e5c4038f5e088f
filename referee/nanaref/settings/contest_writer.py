"""Writing `contest.toml`. Reading it needs no tomlkit, which a bot's Python lacks under `debug`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from nanaref.files import write_atomically
from nanaref.settings.contest import read_contest_text
from nanaref.settings.declarations import DECLARED, FOR_A_CONTEST_FILE, Settings, key

_FILE_HEADER = """\
# This contest's settings. It holds nothing private, so hand it to your entrants.
# To use a setting, remove the # before it. A flag of the same name overrides this file.
"""


def contest_text(settings: Settings) -> str:
    """The text of a contest file. Settings that were not given are commented out."""
    # A TOML table includes every line that follows it, so it must come last.
    names = sorted(FOR_A_CONTEST_FILE, key=lambda name: isinstance(DECLARED[name].example, dict))
    return "\n".join([_FILE_HEADER, *("".join(_lines_for(name, settings)) for name in names)])


def update_contest(file: Path, values: Mapping[str, Any]) -> None:
    """Set these values in the file, and leave the rest of it as it is."""
    if not file.exists():
        write_atomically(file, contest_text(Settings().changed(**values)))
        return
    document = tomlkit.parse(read_contest_text(file))
    added = {}
    for name, value in values.items():
        shown = DECLARED[name].form.show(value)
        if key(name) in document:
            document[key(name)] = shown
        else:
            added[key(name)] = shown
    write_atomically(file, tomlkit.dumps(added) + tomlkit.dumps(document))


def _lines_for(name: str, settings: Settings) -> Iterator[str]:
    declaration = DECLARED[name]
    is_given = name in settings.given
    if is_given or declaration.example is None:
        value = declaration.form.show(getattr(settings, name))
    else:
        value = declaration.example
    yield f"# {declaration.help}\n"
    for line in tomlkit.dumps({key(name): value}).splitlines(keepends=True):
        yield line if is_given else f"#{line}"

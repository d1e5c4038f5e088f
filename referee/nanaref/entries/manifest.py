"""Reading `bot.toml`."""

import difflib
import re
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanaref.files import open_text
from nanaref.text import normalize_spaces
from nanaref_sdk.serving.variants import BadVariant, Variant

MANIFEST = "bot.toml"
_KEYS = ("run", "build", "protocol", "parameters")
_PROTOCOLS = ("grpc", "stdio")
_LARGEST = 64 * 1024
_SHELL_SYNTAX = frozenset("|&;<>$*`\n")
_WINDOWS_SEPARATOR = re.compile(r"\\(?=[\w.])")
_PARAMETER_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_EXAMPLE = 'run = ["node", "bot.js"]'

Value = bool | int | float | str


class UnusableBot(Exception):
    """A bot's files cannot be used as they are. `summary` names none of them, so it is public."""

    def __init__(self, detail: str, summary: str = "its files cannot be used") -> None:
        super().__init__(detail)
        self.summary = summary


@dataclass(frozen=True)
class Manifest:
    """What a `bot.toml` says. A command that needs a shell is `("sh", "-c", TEXT)`."""

    run: tuple[str, ...]
    build: tuple[str, ...] = ()
    protocol: str = "grpc"
    parameters: tuple[tuple[str, Value], ...] = ()
    """Each name, with its default."""

    def values_for(self, variant: Variant) -> dict[str, str]:
        """Every parameter's value in this variant, as text. Raises `BadVariant`."""
        if variant.class_name:
            raise BadVariant(f"a bot with a {MANIFEST} has no classes. Write BOT:NAME=VALUE.")
        if variant.values and not self.parameters:
            name, text = variant.values[0]
            raise BadVariant(
                f"its {MANIFEST} has no parameters. Declare one with a last line [parameters], "
                f"and under it: {name} = {text}"
            )
        # As a class's attributes, they are checked and converted just as a Python bot's are.
        holder: Any = type(MANIFEST, (), dict(self.parameters))
        variant.configure(holder)
        return {name: _as_text(getattr(holder, name)) for name, _ in self.parameters}


def read_manifest(path: Path) -> Manifest:
    """Raises `UnusableBot` with the cause, for any file that is not a good one."""
    table = _read_table(path)
    for key in table:
        if key not in _KEYS:
            near = difflib.get_close_matches(key.lower(), _KEYS, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The keys are {', '.join(_KEYS)}."
            raise UnusableBot(f"{path} has the unknown key {key!r}. {advice}")
    parameters = _parameters(path, table.get("parameters", {}))
    run = _command(path, "run", table.get("run", []))
    if not run:
        raise UnusableBot(f"{path} does not say how to run the bot. Add a line such as: {_EXAMPLE}")
    protocol = str(table.get("protocol", Manifest.protocol)).strip().lower()
    if protocol not in _PROTOCOLS:
        raise UnusableBot(f'{path}: the protocol is "grpc" or "stdio", not {protocol!r}.')
    return Manifest(run, _command(path, "build", table.get("build", [])), protocol, parameters)


def _read_table(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST:
        raise UnusableBot(f"{path} is over 64 KB. It needs only a line such as: {_EXAMPLE}")
    try:
        with open_text(path) as file:
            return tomllib.loads(normalize_spaces(file.read()))
    except (ValueError, RecursionError) as error:  # a number too long is no TOMLDecodeError
        if "('parameters',) twice" in str(error):
            raise UnusableBot(
                f"{path} has the line [parameters] twice. Put every parameter under the first."
            ) from None
        raise UnusableBot(
            f"{path} is not valid TOML: {error}. It should read like this, with plain quotes, and "
            f"with / between folders: {_EXAMPLE}"
        ) from None


def _command(path: Path, key: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        try:
            value = _words_of(value)
        except ValueError as error:
            raise UnusableBot(f"{path}: cannot read {key!r} as a command: {error}.") from None
    if not isinstance(value, list) or not all(map(_is_a_word, value)):
        raise UnusableBot(f"{path}: {key!r} must be a string or a list of strings: {_EXAMPLE}")
    return tuple(value)


def _words_of(command: str) -> list[str]:
    words = shlex.split(command)
    if words and (not _SHELL_SYNTAX.isdisjoint(command) or "=" in words[0]):
        return ["sh", "-c", command]
    if "'" in command or '"' in command:
        return words
    # A shell would drop the backslash of src\bot.js, which nobody means.
    return shlex.split(_WINDOWS_SEPARATOR.sub("/", command))


def _is_a_word(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _parameters(path: Path, table: object) -> tuple[tuple[str, Value], ...]:
    if not isinstance(table, dict):
        raise UnusableBot(f"{path}: write a line [parameters], and under it lines like depth = 3")
    for name, default in table.items():
        if name in _KEYS:
            raise UnusableBot(f"{path}: move {name!r} above the line [parameters].")
        if not _PARAMETER_NAME.fullmatch(name):
            raise UnusableBot(
                f"{path}: the parameter {name!r} needs a name of letters, digits and _ that "
                "starts with a letter."
            )
        if not (isinstance(default, int | float) or _is_a_word(default)):
            raise UnusableBot(
                f"{path}: the parameter {name} needs one number, true, false or text as its "
                f"default, such as: {name} = 3"
            )
    if len({name.upper() for name in table}) < len(table):
        raise UnusableBot(f"{path}: two parameters' names differ only in case. Rename one.")
    return tuple(table.items())


def _as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)

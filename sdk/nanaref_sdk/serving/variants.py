"""A bot with another class or other values: `mine.py:Careful,depth=3`."""

import ast
import difflib
import os
from collections.abc import Collection
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Self

from nanaref_sdk.bot import Bot

VARIANT_VARIABLE = "NANAREF_VARIANT"
BAD_VARIANT_PREFIX = "There is no such variant: "
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class BadVariant(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(BAD_VARIANT_PREFIX + reason)


class Variant(NamedTuple):
    """What follows the colon in a bot's name: a class to play, and values for its parameters."""

    class_name: str = ""
    values: tuple[tuple[str, str], ...] = ()
    """Each parameter's name and unparsed value, sorted by name."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse text such as `Careful,depth=3`. Raises `BadVariant`."""
        classes, values = [], []
        for part in filter(None, text.split(",")):
            name, equals, value = part.partition("=")
            if equals:
                values.append((name.strip(), value.strip()))
            else:
                classes.append(name.strip())
        names = classes + [name for name, _ in values]
        has_repeats = len(classes) > 1 or len(set(names)) < len(names)
        if has_repeats or not all(name.isidentifier() for name in names):
            raise BadVariant(
                f"cannot read {text!r}. Write FILE:Class, FILE:depth=3,greed=0.5 or both, "
                "and name each thing once."
            )
        return cls(classes[0] if classes else "", tuple(sorted(values)))

    def __str__(self) -> str:
        parts = [f"{name}={value}" for name, value in self.values]
        if self.class_name:
            parts.insert(0, self.class_name)
        return ",".join(parts)

    def configure(self, bot_class: type[Bot]) -> type[Bot]:
        """Set the values on the class itself."""
        defaults = parameters(bot_class)
        for name, text in self.values:
            if name not in defaults:
                raise BadVariant(
                    f"{bot_class.__name__} has no parameter {name}. {alternatives(name, defaults)}"
                    if defaults
                    else f"{bot_class.__name__} has no parameters. They are class attributes, "
                    f"such as: {name} = {text}"
                )
            setattr(bot_class, name, _parse_value(name, text, defaults[name]))
        return bot_class


def split_variant(named: str | os.PathLike[str]) -> tuple[Path, Variant]:
    """Split `FILE:VARIANT`, where FILE may have colons of its own.

    FILE is the longest part that exists. If none does, it ends at the first colon after any drive.
    """
    text = os.fspath(named)
    drive, _ = os.path.splitdrive(text)
    colons = [at for at in range(len(drive), len(text)) if text[at] == ":"]
    for end in (len(text), *reversed(colons)):
        if os.path.lexists(text[:end]):
            break
    return Path(text[:end]), Variant.parse(text[end + 1 :])


def parameters(bot_class: type[Bot]) -> dict[str, object]:
    """The public class attributes that a variant can set, with their values."""
    attributes: dict[str, object] = {}
    for base in reversed(bot_class.__mro__):
        attributes.update(vars(base))
    return {
        name: value
        for name, value in attributes.items()
        if not name.startswith("_") and isinstance(value, int | float | str | Enum | None)
    }


def alternatives(name: str, names: Collection[str]) -> str:
    """The end of a message about an unknown name: the nearest of `names`, and all of them."""
    near = difflib.get_close_matches(name, list(names), n=1)
    guess = f"Did you mean {near[0]}? " if near else ""
    return f"{guess}There are: {', '.join(sorted(names))}."


def _parse_value(name: str, text: str, default: object) -> object:
    """Convert `text` to the type of the parameter's default."""
    try:
        if isinstance(default, Enum):
            return type(default)[text]
        if isinstance(default, bool):
            return _BOOLEANS[text.lower()]
        return ast.literal_eval(text) if default is None else type(default)(text)  # type: ignore[call-arg]
    except (ValueError, KeyError, SyntaxError):
        if default is None:
            return text
        advice = f" To allow fractions, write that as {default}.0." if type(default) is int else ""
        raise BadVariant(
            f"{name} cannot be {text!r}. It takes the type of its default, {default!r}.{advice}"
        ) from None

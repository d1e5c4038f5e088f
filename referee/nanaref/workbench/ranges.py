"""The values that `tune` may try, and their place in the unit cube that the optimiser searches."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from nanaref.errors import BadInput
from nanaref.files import open_text
from nanaref.text import normalize_spaces

Value: TypeAlias = int | float | str
_MAX_RANGES, _MAX_FILE_SIZE = 200, 1 << 20
_SYNTAX_HINT = "Write NAME=LOW..HIGH, such as greed=0..1, or NAME=A,B,C."


@dataclass(frozen=True)
class NumericRange:
    """NAME=LOW..HIGH, on one coordinate. Its values are integers if the default is one."""

    name: str
    low: float
    high: float

    def initial_coordinates(self, default: str | None) -> list[float]:
        low, high = self._bounds(default)
        share = (float(default) - low) / (high - low) if default else 0.5
        return [min(1.0, max(0.0, share))]

    def value(self, coordinates: Iterator[float], default: str | None) -> Value:
        low, high = self._bounds(default)
        value = low + (high - low) * next(coordinates)
        if _is_integer(default):
            return min(math.floor(self.high), max(math.ceil(self.low), round(value)))
        decimals = 3 - math.floor(math.log10(high - low))  # a thousandth of the range is enough
        return min(high, max(low, round(value, decimals)))

    def _bounds(self, default: str | None) -> tuple[float, float]:
        """The bounds, widened by a half for integers so that each gets an equal share."""
        return (self.low - 0.5, self.high + 0.5) if _is_integer(default) else (self.low, self.high)


@dataclass(frozen=True)
class CategoricalRange:
    """NAME=A,B,C. The options have no order, so each has a coordinate, and the largest wins."""

    name: str
    options: tuple[str, ...]

    def initial_coordinates(self, default: str | None) -> list[float]:
        return [0.5] * len(self.options)

    def value(self, coordinates: Iterator[float], default: str | None) -> Value:
        text = max(zip(self.options, coordinates, strict=False), key=lambda pair: pair[1])[0]
        return _parse_number(text) if default else text


Range: TypeAlias = NumericRange | CategoricalRange


def values_at(
    point: Sequence[float], ranges: Sequence[Range], defaults: Mapping[str, str]
) -> dict[str, Value]:
    coordinates = iter(point)
    return {each.name: each.value(coordinates, defaults.get(each.name)) for each in ranges}


def read_ranges(typed: Sequence[str], file: Path | None) -> list[Range]:
    """Parse the ranges in `file` and in `typed`. If both have a name, `typed` wins."""
    lines: list[str] = []
    if file:
        with open_text(file) as opened:
            lines = [line.partition("#")[0] for line in opened.read(_MAX_FILE_SIZE).splitlines()]
    texts = filter(None, (normalize_spaces(text).strip() for text in (*lines, *typed)))
    ranges = list({each.name: each for each in map(_parse_range, texts)}.values())
    if not 0 < len(ranges) <= _MAX_RANGES:
        raise BadInput(f"Give 1 to {_MAX_RANGES} parameters to tune. {_SYNTAX_HINT}")
    return ranges


def _parse_range(text: str) -> Range:
    name, _, values = (part.strip() for part in text.replace("\N{MINUS SIGN}", "-").partition("="))
    options = tuple(filter(None, map(str.strip, values.split(","))))
    if _may_have_decimal_commas(values, options):
        raise BadInput(
            f"Cannot read the range {text[:80]!r}. A comma only parts values, each given once, "
            "and a fraction takes a point. Write it like g=0.25,0.5 or g=0.25..0.5."
        )
    if name.isidentifier() and ".." not in values and len(options) > 1:
        return CategoricalRange(name, options)
    ends = [_parse_number(end) for end in re.split(r"\.{2,3}", values)]
    match ends:
        case [int(low) | float(low), int(high) | float(high)] if name.isidentifier():
            if -1e18 < low < high < 1e18:
                return NumericRange(name, low, high)
    raise BadInput(f"Cannot read the range {text[:80]!r}. {_SYNTAX_HINT}")


def _may_have_decimal_commas(values: str, options: Sequence[str]) -> bool:
    """Whether the text has a second kind of separator, or is an unlikely list, as 0,5,0,7 is."""
    if ";" in values or len(set(options)) < len(options):
        return True
    has_comma_in_digits = re.search(r"\d,\d", values)
    has_other_separator = re.search(r"\d(\.\.|,?\s+|\s*[/|]\s*)[-+\d]", values)
    has_leading_zero = re.search(r"\d,0\d", values)
    return bool(has_comma_in_digits and (has_other_separator or has_leading_zero))


def _parse_number(text: str) -> Value:
    """The text as an int or a float, or unchanged if it is neither."""
    try:
        return int(text) if _is_integer(text) else float(text)
    except ValueError:
        return text


def _is_integer(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"\s*[+-]?\d{1,18}\s*", text))

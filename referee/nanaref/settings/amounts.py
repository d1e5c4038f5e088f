"""Times and sizes as people type them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from nanaref.errors import BadInput

_PART = re.compile(r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]+|$)\s*")
# The unit of a bare last number, by the unit before it: 90 is seconds, and 1h30 ends in minutes.
_UNIT_AFTER = {"": "s", "d": "h", "h": "m", "m": "s", "min": "s"}
_MAX_DECIMALS = 12


@dataclass(frozen=True)
class Amount:
    """Parses and formats a time in seconds or a size in bytes, within a minimum and a maximum."""

    units: Mapping[str, float]
    display_units: tuple[str, ...]
    """The units to write it in, largest first."""
    decimals: int | None
    """The decimal places to round to. With None, it is truncated to an int."""
    minimum: str
    maximum: str
    example: str

    def read(self, label: str, given: object) -> float:
        """Parse `given` and check its range. An int or a float is taken as seconds or bytes."""
        if isinstance(given, int | float) and not isinstance(given, bool):
            amount: float | None = given
        else:
            amount = self._parse(str(given))
        if amount is None:
            raise BadInput(f"{label}: cannot read {given!r}. Write it like {self.example}.")
        minimum, maximum = self._parse(self.minimum), self._parse(self.maximum)
        assert minimum is not None and maximum
        if not minimum <= amount <= maximum:
            raise BadInput(f"{label} must be from {self.minimum} to {self.maximum}, not {given}.")
        return self._rounded(amount)

    def show(self, amount: float) -> str:
        """The shortest text that parses back to exactly this amount."""
        for decimals in range(_MAX_DECIMALS):
            for unit in self.display_units:
                written = f"{amount / self.units[unit.lower()]:.{decimals}f}{unit}"
                if self._rounded(self._parse(written) or 0) == amount:
                    return written
        raise AssertionError(f"{amount} was not rounded")

    def _rounded(self, amount: float) -> float:
        return int(amount) if self.decimals is None else round(float(amount), self.decimals)

    def _parse(self, written: str) -> float | None:
        """The sum of parts such as 1h and 30m, or None if the text is malformed."""
        parts = _PART.findall(written.lower())
        has_other_text = bool(_PART.sub("", written.lower()))
        if has_other_text or not parts:
            return None
        names = [name for _, name in parts]
        if not names[-1]:
            unit_before = names[-2] if len(names) > 1 else ""
            names[-1] = _UNIT_AFTER.get(unit_before, "")
        if not all(name in self.units for name in names):
            return None
        sizes = [self.units[name] for name in names]
        is_largest_first = sizes == sorted(set(sizes), reverse=True)
        if not is_largest_first:
            return None
        return sum(float(number) * size for (number, _), size in zip(parts, sizes, strict=True))


_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = dict.fromkeys(("m", "mb", "mib"), 1 << 20) | dict.fromkeys(("g", "gb", "gib"), 1 << 30)

TIME_LIMIT = Amount(_SECONDS, ("s", "ms"), 3, minimum="10ms", maximum="1h", example="1s or 250ms")
TIME_BANK = Amount(_SECONDS, ("s", "ms"), 3, minimum="0s", maximum="1h", example="2s or 500ms")
BUDGET = Amount(
    _SECONDS, ("h", "m", "s", "ms"), 3, minimum="1s", maximum="30d", example="90s, 30m or 1h30m"
)
MEMORY = Amount(
    _BYTES, ("GB", "MB"), None, minimum="64MB", maximum="1024GB", example="512MB or 2GB"
)

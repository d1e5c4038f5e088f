"""Times and sizes as people type them."""

import re
from collections.abc import Mapping

from nanaref.errors import BadInput

SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
BYTES = {f"{p}{s}": 1 << bits for p, bits in (("m", 20), ("g", 30)) for s in ("", "b", "ib")}
_PART = r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]+|$)\s*"
# What a last number with no unit counts: 90 is seconds, and 1h30 ends in minutes.
_UNIT_AFTER = {"": "s", "d": "h", "h": "m", "m": "s", "min": "s"}


def read_amount(
    flag: str, given: str | float, units: Mapping[str, float], span: tuple[str, str], example: str
) -> float:
    """In seconds or bytes, which is also what a number that is not text means."""

    def read(written: str) -> float:
        parts = re.findall(_PART, written.lower())
        names = [name for _, name in parts]
        if names and not names[-1]:
            names[-1] = _UNIT_AFTER.get("".join(names[-2:]), "")
        sizes = [units.get(name, 0) for name in names]
        is_largest_first = sizes == sorted(set(sizes), reverse=True)
        if re.sub(_PART, "", written.lower()) or not (sizes and all(sizes) and is_largest_first):
            raise BadInput(f"{flag}: cannot read {written!r}. Write it like {example}.")
        return sum(float(number) * size for (number, _), size in zip(parts, sizes, strict=True))

    amount = float(given) if isinstance(given, int | float) else read(str(given))
    if not read(span[0]) <= amount <= read(span[1]):
        raise BadInput(f"{flag} must be from {span[0]} to {span[1]}, not {given}.")
    return amount

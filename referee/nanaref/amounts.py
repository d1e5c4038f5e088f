"""Times and sizes as people type them."""

import re
from collections.abc import Mapping

from nanaref.errors import BadInput

SECONDS = {"ms": 0.001, "": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
BYTES = {f"{p}{s}": 1 << bits for p, bits in (("m", 20), ("g", 30)) for s in ("", "b", "ib")}
_AMOUNT = r"\s*(\d{1,12}\.?\d*|\.\d+)\s*([a-z]*)\s*"


def read_amount(
    flag: str, given: str | float, units: Mapping[str, float], span: tuple[str, str], example: str
) -> float:
    """In seconds or bytes, which is also what a number that is not text means."""

    def read(written: str) -> float:
        parts = re.findall(_AMOUNT, written.lower())
        rest = re.sub(_AMOUNT, "", written.lower())
        if not parts or rest or any(unit not in units for _, unit in parts):
            raise BadInput(f"{flag}: cannot read {written!r}. Write it like {example}.")
        return sum(float(number) * units[unit] for number, unit in parts)

    amount = float(given) if isinstance(given, int | float) else read(str(given))
    if not read(span[0]) <= amount <= read(span[1]):
        raise BadInput(f"{flag} must be from {span[0]} to {span[1]}, not {given}.")
    return amount

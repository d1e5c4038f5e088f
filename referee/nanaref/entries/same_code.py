"""How much of one bot's code is in another's, apart from names, numbers and order.

Two bots share each stretch of `_STRETCH` tokens that is in both, with all names taken as one.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nanaref.entries.source_code import Source, supplied_sources, tokens_of

Hashes: TypeAlias = NDArray[np.uint64]
Mask: TypeAlias = NDArray[np.bool_]

_STRETCH = 12
_POWERS = np.full(_STRETCH, 0x9E3779B97F4A7C15, np.uint64).cumprod()
# Lengths are in tokens, of which a line has about ten. Short code is often alike by chance, so
# the shorter it is, the more of it must match.
_MIN_OWN_LENGTH = 30
_NEARLY_ALL = 0.95
_SAME_SHARE, _SAME_LENGTH = 0.75, 200
_MUCH_SHARE, _MUCH_LENGTH = 0.5, 80


class _Fingerprint:
    """A hash of each stretch of a bot's code."""

    def __init__(self, sources: Iterable[Source]) -> None:
        tokens = [token for source in sources for token in tokens_of(source)]
        self.names = {token.text for token in tokens if token.is_name}
        codes = [1 if token.is_name else zlib.crc32(ascii(token.text).encode()) for token in tokens]
        self.stretches: Hashes = np.zeros(0, np.uint64)
        if len(codes) >= _STRETCH:
            self.stretches = sliding_window_view(np.array(codes, np.uint64), _STRETCH) @ _POWERS

    def own_tokens(self, supplied: Hashes) -> Mask:
        """Which tokens are not in supplied code. What repeats, as a table does, counts once."""
        is_first = np.zeros(len(self.stretches), bool)
        is_first[np.unique(self.stretches, return_index=True)[1]] = True
        own: Mask = _spread(is_first) & ~_spread(np.isin(self.stretches, supplied))
        return own


@dataclass(frozen=True)
class CodeComparison:
    """Each matrix has a row and a column for each bot."""

    names: list[set[str]]
    """By bot: the names in its code."""
    is_short: Mask
    """By bot: whether it has hardly any code of its own."""
    share: NDArray[np.float64]
    """The larger of the two bots' shares, so that padding a copy does not hide it."""
    is_same: Mask
    is_much: Mask
    """Whether much of the code is the same, or all of it."""


def compare_code(code: Sequence[Sequence[Source]]) -> CodeComparison:
    """Compare every pair of bots, each given as its sources. What nanaref supplies is left out."""
    bots = list(map(_Fingerprint, code))
    languages = {source.language for sources in code for source in sources}
    supplied = _Fingerprint(each for each in supplied_sources() if each.language in languages)
    own_tokens = [bot.own_tokens(supplied.stretches) for bot in bots]
    lengths = np.array([own.sum() for own in own_tokens])
    found = _tokens_found(bots, own_tokens)

    share = found / np.maximum(lengths, _MIN_OWN_LENGTH)[:, None]
    is_same = (share >= _NEARLY_ALL) & (share.T >= _NEARLY_ALL)
    is_same |= (share >= _SAME_SHARE) & (found >= _SAME_LENGTH)
    is_much = is_same | ((share >= _MUCH_SHARE) & (found >= _MUCH_LENGTH))
    return CodeComparison(
        names=[bot.names for bot in bots],
        is_short=lengths < _MIN_OWN_LENGTH,
        share=np.maximum(share, share.T),
        is_same=is_same | is_same.T,
        is_much=is_much | is_much.T,
    )


def _tokens_found(bots: Sequence[_Fingerprint], own_tokens: Sequence[Mask]) -> NDArray[np.int64]:
    """How many of the own tokens of each row's bot are in each column's bot."""
    all_stretches = np.concatenate([np.unique(bot.stretches) for bot in bots])
    stretches, owner_counts = np.unique(all_stretches, return_counts=True)
    shared = stretches[owner_counts > 1]
    # A row for each shared stretch, with a bit for each bot that has it. The last row stays empty.
    owners = np.zeros((len(shared) + 1, math.ceil(len(bots) / 8)), np.uint8)
    rows = [_rows_in(shared, bot.stretches) for bot in bots]
    for number, own_rows in enumerate(rows):
        owners[own_rows, number // 8] |= 0x80 >> number % 8
    owners[-1] = 0
    return np.array(
        [
            np.unpackbits(_spread(owners[own_rows])[own], axis=1, count=len(bots)).sum(axis=0)
            for own_rows, own in zip(rows, own_tokens, strict=True)
        ]
    )


def _rows_in(ordered: Hashes, wanted: Hashes) -> NDArray[np.intp]:
    """Where each of `wanted` is, or one past the end if it is missing."""
    rows = np.searchsorted(ordered, wanted)
    return np.where(np.searchsorted(ordered, wanted, "right") > rows, rows, len(ordered))


def _spread(by_stretch: NDArray[Any]) -> NDArray[Any]:
    """For each token, the union over the stretches that it is in."""
    count = len(by_stretch)
    by_token = np.zeros((count + _STRETCH - 1, *by_stretch.shape[1:]), by_stretch.dtype)
    for offset in range(_STRETCH):
        by_token[offset : offset + count] |= by_stretch
    return by_token

"""Which pairs of bots are suspiciously alike, and what each pair shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nanaref.entries.discovery import BotSource
from nanaref.entries.same_code import Mask, compare_code
from nanaref.entries.source_code import Source
from nanaref.similarity.moves import NO_ANSWER, Answers, compare_moves
from nanaref.tournament.copies import pairs_to_judge
from nanaref.workbench.intervals import wilson_interval

_SAME_MOVES = 0.97
_MIN_POSITIONS = 35  # with fewer, even full agreement has an interval that starts under 90%


@dataclass(frozen=True)
class Examined:
    """A bot's code and moves."""

    source: BotSource
    is_contestant: bool
    """False for a baseline, a sample and a bot of the manual."""
    code: Sequence[Source]
    code_hash: str
    answers: Answers


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    same_code: float | None
    """None if either has no code that can be read."""
    same_moves: float | None
    """None if no position was compared."""
    same_moves_interval: list[float] | None
    positions: int
    finding: str
    """Such as "the same code with other names"."""


@dataclass(frozen=True)
class Similarity:
    """The fields of `similar --format json`. Bots are named by id."""

    pairs: list[Pair]
    """Most alike first."""
    starters: list[str]
    """The entries that have hardly any code besides the starter's and the manual's."""
    without_moves: list[str]
    """Those that did not start, or gave too few answers."""
    without_code: list[str]
    """Those in which no source code was found."""


class Comparison:
    """Compares every pair of bots by both measures."""

    def __init__(self, bots: Sequence[Examined]) -> None:
        self._bots = bots
        self._code = compare_code([bot.code for bot in bots])
        self._moves = moves = compare_moves([bot.answers for bot in bots])
        self._is_contestant = np.array([bot.is_contestant for bot in bots])
        self._move_alike = (moves.same >= _SAME_MOVES * moves.common) & (
            moves.common >= _MIN_POSITIONS
        )

    def result(self) -> Similarity:
        bots, code = self._bots, self._code
        judged = pairs_to_judge([bot.source for bot in bots], self._is_contestant.tolist())
        is_listed = judged & (code.is_much | self._have_telling_moves())
        shares = code.share + np.divide(
            self._moves.same, self._moves.common, code.share.copy(), where=self._moves.common > 0
        )
        pairs = np.argwhere(is_listed)
        pairs = pairs[np.lexsort((-shares[is_listed], ~code.is_same[is_listed]))]
        is_starter = code.is_short & ~is_listed.any(axis=0) & ~is_listed.any(axis=1)
        entries = [(at, bot) for at, bot in enumerate(bots) if bot.is_contestant]
        return Similarity(
            pairs=[self._pair(a, b) for a, b in pairs.tolist()],
            starters=[bot.source.name for at, bot in entries if bot.code and is_starter[at]],
            without_moves=[bot.source.name for _, bot in entries if _has_few_answers(bot)],
            without_code=[bot.source.name for _, bot in entries if not bot.code],
        )

    def _have_telling_moves(self) -> Mask:
        """The pairs that move alike, unless a sample or the like accounts for that."""
        is_public, alike = ~self._is_contestant, self._move_alike
        plays_simply = alike[:, is_public & self._code.is_short].any(axis=1)
        like_a_public_bot = alike[:, is_public].any(axis=1) & self._is_contestant
        both_are_listed_with_it = np.logical_and.outer(like_a_public_bot, like_a_public_bot)
        one_plays_simply = np.logical_or.outer(plays_simply, plays_simply)
        telling: Mask = alike & ~one_plays_simply & ~both_are_listed_with_it
        return telling

    def _pair(self, a: int, b: int) -> Pair:
        if not self._is_contestant[a]:
            a, b = b, a
        first, second = self._bots[a], self._bots[b]
        same, positions = int(self._moves.same[a, b]), int(self._moves.common[a, b])
        return Pair(
            a=first.source.name,
            b=second.source.name,
            same_code=float(self._code.share[a, b]) if first.code and second.code else None,
            same_moves=same / positions if positions else None,
            same_moves_interval=wilson_interval(same, positions) if positions else None,
            positions=positions,
            finding=self._finding(a, b),
        )

    def _finding(self, a: int, b: int) -> str:
        code, first, second = self._code, self._bots[a], self._bots[b]
        if not code.is_much[a, b]:
            has_code = first.code and second.code
            return "the same moves from different code" if has_code else "the same moves"
        if not code.is_same[a, b]:
            return "much of the same code"
        in_both = np.flatnonzero(code.is_same[a] & code.is_same[b] & ~self._is_contestant)
        if len(in_both) and second.is_contestant:
            return f"the same code as {self._bots[in_both[0]].source.name}"
        if first.code_hash == second.code_hash:
            return "identical files"
        if self._moves.common[a, b] >= _MIN_POSITIONS and not self._move_alike[a, b]:
            return "the same code, but it moves differently"
        # Code that was only added to has new names too, but lacks none.
        is_renamed = code.names[a] - code.names[b] and code.names[b] - code.names[a]
        return "the same code with other names" if is_renamed else "the same code"


def _has_few_answers(bot: Examined) -> bool:
    return bool((bot.answers != NO_ANSWER).sum() < _MIN_POSITIONS)

"""When a bot's time-outs and crashes disqualify it."""

from collections.abc import Iterable

MOST_IN_A_ROW = 10
TOLERATED_COUNT = 10
TOLERATED_SHARE = 0.02


class Conduct:
    """Matches overlap, so "in a row" goes by the order in which the bot began them."""

    def __init__(self) -> None:
        self._turn_of: dict[int, int] = {}
        self._begun = 0
        self._broken_turns: set[int] = set()
        self.verdict: str | None = None
        """Why the bot is disqualified, if it is."""

    @property
    def broken_in_flight(self) -> bool:
        """Whether a match that it broke down in has yet to finish."""
        return not self._broken_turns.isdisjoint(self._turn_of.values())

    def note(self, begun: Iterable[int], broke: Iterable[int]) -> None:
        """Count the ids of the matches that it has begun, and of those that it broke down in."""
        for match in begun:
            self._turn_of[match] = self._begun
            self._begun += 1
        for match in broke:
            if match in self._turn_of:
                self._broken_turns.add(self._turn_of[match])
                self.verdict = self.verdict or self._judge(self._turn_of[match])

    def restore(self, broke: bool) -> None:
        """Count a stored match. It was judged when it was played."""
        if broke:
            self._broken_turns.add(self._begun)
        self._begun += 1

    def forget(self, match: int) -> None:
        self._turn_of.pop(match, None)

    def _judge(self, turn: int) -> str | None:
        first = last = turn
        while first - 1 in self._broken_turns:
            first -= 1
        while last + 1 in self._broken_turns:
            last += 1
        if last - first + 1 >= MOST_IN_A_ROW:
            return f"it timed out or crashed in {MOST_IN_A_ROW} matches running"
        broken = len(self._broken_turns)
        if broken > max(TOLERATED_COUNT, TOLERATED_SHARE * self._begun):
            return f"it timed out or crashed in {broken} of the {self._begun:,} matches it began"
        return None

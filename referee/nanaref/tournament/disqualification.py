"""When a bot's time-outs and crashes disqualify it."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from nanaref.entries.snapshot import Snapshot
from nanaref.results.model import Entrant, Result, Status
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity

MAX_CONSECUTIVE_FAILURES = 10
TOLERATED_COUNT = 10
TOLERATED_SHARE = 0.02


class FaultHistory:
    """One bot's time-outs and crashes. Matches overlap, so they are indexed in starting order."""

    def __init__(self) -> None:
        self._index_of: dict[int, int] = {}
        self._begun = 0
        self._withdrawn: set[int] = set()
        self._abandoned = 0
        self._failed_indexes: set[int] = set()
        self.verdict: str | None = None
        """Why the bot is disqualified, if it is."""

    @property
    def unfinished_failures(self) -> set[int]:
        """The unfinished matches in which the bot timed out or crashed."""
        return {match for match, index in self._index_of.items() if index in self._failed_indexes}

    def note(
        self, begun: Iterable[int], failed: Iterable[int], matches_judged: float = math.inf
    ) -> None:
        """Record the ids of the matches that the bot has begun, and of those in which it failed.

        Only its first `matches_judged` count, since not every bot is given more than those.
        """
        for match in begun:
            is_played_again = match in self._index_of  # a replayed match keeps its index
            self._withdrawn.discard(match)
            if not is_played_again and self._begun - self._abandoned < matches_judged:
                self._index_of[match] = self._begun
                self._begun += 1
        for match in failed:
            if match in self._index_of:
                self._failed_indexes.add(self._index_of[match])
                self.verdict = self.verdict or self._verdict_after(self._index_of[match])

    def withdraw(self, match: int) -> None:
        """The match will be played again, so what happened in it does not count."""
        if match in self._index_of and not self.verdict:
            self._failed_indexes.discard(self._index_of[match])
            self._withdrawn.add(match)

    def restore(self, failed: bool) -> None:
        """Count a stored match. It was judged when it was played."""
        if failed:
            self._failed_indexes.add(self._begun)
        self._begun += 1

    def forget(self, match: int) -> None:
        self._index_of.pop(match, None)
        if match in self._withdrawn:  # it was never played again
            self._withdrawn.remove(match)
            self._abandoned += 1

    def _verdict_after(self, index: int) -> str | None:
        first = last = index
        while first - 1 in self._failed_indexes:
            first -= 1
        while last + 1 in self._failed_indexes:
            last += 1
        if last - first + 1 >= MAX_CONSECUTIVE_FAILURES:
            return f"it timed out or crashed in {MAX_CONSECUTIVE_FAILURES} matches running"
        failures = len(self._failed_indexes)
        begun = self._begun - self._abandoned
        if failures > max(TOLERATED_COUNT, TOLERATED_SHARE * begun):
            return f"it timed out or crashed in {failures} of the {begun:,} matches it began"
        return None


class Disqualifier:
    """Keeps a `FaultHistory` for each bot of the field. It is the runner's `FaultMonitor`."""

    def __init__(self) -> None:
        self._histories: dict[Snapshot, FaultHistory] = defaultdict(FaultHistory)
        self.disqualified: dict[Snapshot, str] = {}
        """The reason why each disqualified bot is disqualified."""
        self.matches_judged: float = math.inf
        """How many of each bot's matches count: the number that every bot is to have."""
        self.unjudged: set[int] = set()
        """The matches that only some bots are given. A fault in one costs that match alone."""

    def set_field(
        self,
        bots: Mapping[int, Snapshot],
        entrants: Iterable[Entrant],
        played: Mapping[int, int],
        results: Callable[[], Iterable[Result]],
    ) -> None:
        """Track these bots. `bots` and the match counts in `played` are keyed by entrant's id.

        The stored `results` are read only if a bot that is new here has played before.
        """
        known = self._histories
        returning = {id_: bot for id_, bot in bots.items() if bot not in known and played[id_]}
        self._histories = defaultdict(FaultHistory, {bot: known[bot] for bot in bots.values()})
        for result in results() if returning else ():
            for seat, id_ in enumerate(result.lineup):
                if id_ in returning and not result.wave and result.timings[seat].decisions:
                    failed = seat in result.faults and result.faults[seat].is_fatal
                    self._histories[returning[id_]].restore(failed)
        # A verdict is not stored until the matches that led to it are.
        self.disqualified = {
            bot: own.verdict for bot, own in self._histories.items() if own.verdict
        }
        self.disqualified |= {
            bots[entrant.id]: entrant.reason
            for entrant in entrants
            if entrant.status is Status.DISQUALIFIED
        }

    @property
    def has_unfinished_evidence(self) -> bool:
        """Whether a match that counted towards a disqualification has yet to finish."""
        return any(self._histories[bot].unfinished_failures for bot in self.disqualified)

    def record_activity(self, bot: Snapshot, activity: Activity) -> None:
        history = self._histories[bot]
        begun = [match for match in activity.begun if match not in self.unjudged]
        history.note(begun, activity.failed, self.matches_judged)
        if history.verdict:
            self.disqualified.setdefault(bot, history.verdict)

    def forget_match(self, spec: MatchSpec) -> None:
        for bot in spec.bots:
            self._histories[bot].forget(spec.id)

    def withdraw_match(self, spec: MatchSpec) -> MatchSpec:
        """Disregard an unfinished match, and return the spec with which to play it again.

        A bot whose failure in it led to disqualification is asked again, so the evidence is stored.
        """
        for bot in spec.bots:
            self._histories[bot].withdraw(spec.id)
        failed_bots = [
            bot for bot in spec.bots if spec.id in self._histories[bot].unfinished_failures
        ]
        return dataclasses.replace(spec, retried=tuple(failed_bots))

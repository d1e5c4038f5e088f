"""When a bot's time-outs and crashes disqualify it."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from nanaref.entries.snapshot import Snapshot
from nanaref.results.model import Entrant, Result, Status
from nanaref.results.record import FaultKind
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity

MAX_IN_A_ROW = 10
TOLERATED_COUNT = 10
TOLERATED_SHARE = 0.02


class FaultHistory:
    """One bot's record. Matches overlap, so "in a row" goes by the order that it began them in."""

    def __init__(self) -> None:
        self._turn_of: dict[int, int] = {}
        self._begun = 0
        self._withdrawn: set[int] = set()
        self._abandoned = 0
        self._broken_turns: set[int] = set()
        self.verdict: str | None = None
        """Why the bot is disqualified, if it is."""

    @property
    def unfinished_failures(self) -> set[int]:
        """The unfinished matches that it broke down in."""
        return {match for match, turn in self._turn_of.items() if turn in self._broken_turns}

    def note(
        self, begun: Iterable[int], failed: Iterable[int], matches_judged: float = math.inf
    ) -> None:
        """Count the ids of the matches that it has begun, and of those that it broke down in.

        Only its first `matches_judged` count, since not every bot is given more than those.
        """
        for match in begun:
            is_played_again = match in self._turn_of  # it keeps its turn
            self._withdrawn.discard(match)
            if not is_played_again and self._begun - self._abandoned < matches_judged:
                self._turn_of[match] = self._begun
                self._begun += 1
        for match in failed:
            if match in self._turn_of:
                self._broken_turns.add(self._turn_of[match])
                self.verdict = self.verdict or self._judge(self._turn_of[match])

    def withdraw(self, match: int) -> None:
        """The match will be played again, so what happened in it does not count."""
        if match in self._turn_of and not self.verdict:
            self._broken_turns.discard(self._turn_of[match])
            self._withdrawn.add(match)

    def restore(self, failed: bool) -> None:
        """Count a stored match. It was judged when it was played."""
        if failed:
            self._broken_turns.add(self._begun)
        self._begun += 1

    def forget(self, match: int) -> None:
        self._turn_of.pop(match, None)
        if match in self._withdrawn:  # it was never played again
            self._withdrawn.remove(match)
            self._abandoned += 1

    def _judge(self, turn: int) -> str | None:
        first = last = turn
        while first - 1 in self._broken_turns:
            first -= 1
        while last + 1 in self._broken_turns:
            last += 1
        if last - first + 1 >= MAX_IN_A_ROW:
            return f"it timed out or crashed in {MAX_IN_A_ROW} matches running"
        broken = len(self._broken_turns)
        begun = self._begun - self._abandoned
        if broken > max(TOLERATED_COUNT, TOLERATED_SHARE * begun):
            return f"it timed out or crashed in {broken} of the {begun:,} matches it began"
        return None


class Disqualifier:
    """The conduct of a whole field. It is the dispatcher's judge."""

    def __init__(self) -> None:
        self._conduct: dict[Snapshot, FaultHistory] = defaultdict(FaultHistory)
        self.disqualified: dict[Snapshot, str] = {}
        """Each such bot, with the reason."""
        self.matches_judged: float = math.inf
        """How many matches every bot is to have."""
        self.unjudged: set[int] = set()
        """The matches that only some bots are given. A fault in one costs that match alone."""

    def set_field(
        self,
        bots: Mapping[int, Snapshot],
        entrants: Iterable[Entrant],
        played: Mapping[int, int],
        results: Callable[[], Iterable[Result]],
    ) -> None:
        """Take on a tournament's field. `bots` and the counts of matches are by entrant's id.

        The stored `results` are read only if a bot that is new here has played before.
        """
        known = self._conduct
        returning = {id_: bot for id_, bot in bots.items() if bot not in known and played[id_]}
        self._conduct = defaultdict(FaultHistory, {bot: known[bot] for bot in bots.values()})
        for result in results() if returning else ():
            for seat, id_ in enumerate(result.lineup):
                if id_ in returning and not result.wave and result.timings[seat].decisions:
                    failed = result.faults.get(seat) in (FaultKind.TIMEOUT, FaultKind.CRASH)
                    self._conduct[returning[id_]].restore(failed)
        self.disqualified = {
            bots[entrant.id]: entrant.reason
            for entrant in entrants
            if entrant.status is Status.DISQUALIFIED
        }

    @property
    def has_unfinished_evidence(self) -> bool:
        """Whether a match that counted towards a disqualification has yet to finish."""
        return any(self._conduct[bot].unfinished_failures for bot in self.disqualified)

    def record_activity(self, bot: Snapshot, activity: Activity) -> None:
        conduct = self._conduct[bot]
        begun = [match for match in activity.begun if match not in self.unjudged]
        conduct.note(begun, activity.failed, self.matches_judged)
        if conduct.verdict:
            self.disqualified.setdefault(bot, conduct.verdict)

    def forget_match(self, spec: MatchSpec) -> None:
        for bot in spec.bots:
            self._conduct[bot].forget(spec.id)

    def withdraw_match(self, spec: MatchSpec) -> MatchSpec:
        """A disqualified bot plays again a match that was its grounds, so that they are stored."""
        for bot in spec.bots:
            self._conduct[bot].withdraw(spec.id)
        on_trial = [bot for bot in spec.bots if spec.id in self._conduct[bot].unfinished_failures]
        return dataclasses.replace(spec, retried=tuple(on_trial))

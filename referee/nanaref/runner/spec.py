"""A match to be played."""

import sys
from dataclasses import dataclass

from nanaref.entries.snapshot import Snapshot
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Choice, Rules


@dataclass(frozen=True)
class MatchSpec:
    id: int
    rules: Rules
    lineup: tuple[Snapshot | None, ...]
    """The autopilot plays a seat with no bot, unless it is one of `manual_seats`."""
    deal: Deal
    heat: int = 0
    """Matches of one heat share a small set of bots. Heat 0 is every other match."""
    opening: tuple[Choice, ...] = ()
    """Moves that are made before any bot is asked."""
    max_decisions: int = sys.maxsize
    """After a bot has made this many, the autopilot takes over. That does not count as a fault."""
    stops_early: bool = False
    """Whether the match is left unfinished, and recorded so, once the autopilot would move."""
    manual_seats: tuple[int, ...] = ()
    """The match waits for its caller to move for these."""
    retried: tuple[Snapshot, ...] = ()
    """Bots that are asked in this match even if they are disqualified."""
    names: tuple[str, ...] = ()
    """The seats' names in the match's record. They default to the bots' ids."""
    keeps_notes: bool = False
    """Whether the match's record keeps the notes that bots attach to their moves."""

    @property
    def bots(self) -> list[Snapshot]:
        return [bot for bot in self.lineup if bot]

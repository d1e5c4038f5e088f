"""Playing one bot against the autopilot, in enough matches at once to make batches."""

from typing import NamedTuple

from helpers import write_files
from nanaref.entries.discovery import find_one_bot
from nanaref.progress import ignore
from nanaref.runner.spec import MatchSpec
from nanaref.tournament.disqualification import Disqualifier
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Rules


class Played(NamedTuple):
    rounds: list
    faults: list
    """Each one's match, move and kind."""
    details: str
    output: str
    restarts: int
    """Those that no decision explains."""


def play(runner, code, matches=16):
    path = write_files(".", {"mine.py": code}) / "mine.py"
    [added] = runner.add_all([find_one_bot(path, ignore)])
    lineup = (None, added.snapshot, None)
    runner.submit([MatchSpec(n, Rules(3), lineup, Deal(b"", n)) for n in range(matches)], matches)
    updates = list(runner.results(Disqualifier()))
    runner.remove_bot(added.snapshot)
    records = sorted((r for update in updates for r in update.records), key=lambda r: r.id)
    activities = [activity for update in updates for _, activity in update.activity]
    return Played(
        rounds=[record.rounds for record in records],
        faults=[(record.id, f.move, f.kind) for record in records for f in record.faults],
        details="".join(fault.detail for record in records for fault in record.faults),
        output=b"".join(activity.output for activity in activities).decode(),
        restarts=sum(len(activity.restart_reasons) for activity in activities),
    )

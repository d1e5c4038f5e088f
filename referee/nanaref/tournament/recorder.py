"""Storing the runner's updates: matches, disqualifications and logs."""

import dataclasses
from collections.abc import Iterable

from nanaref.entries.snapshot import Snapshot
from nanaref.progress import OnNote
from nanaref.results.logs import append_to_log, log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import FaultKind, MatchRecord
from nanaref.results.store import Store
from nanaref.runner.limits import LOG_BYTES
from nanaref.runner.updates import RunnerUpdate
from nanaref.text import printable
from nanaref.tournament.disqualification import Disqualifier

_MAX_FAILURE_LENGTH = 10_000


class Recorder:
    def __init__(self, store: Store, disqualifier: Disqualifier, note: OnNote) -> None:
        self._store, self._disqualifier, self._note = store, disqualifier, note
        self._entrants: dict[str, Entrant] = {}
        self._held: list[tuple[MatchRecord, bytes]] = []

    def set_field(self, entrants: Iterable[Entrant]) -> None:
        self._entrants = {entrant.entry: entrant for entrant in entrants}

    def record(self, update: RunnerUpdate, is_last: bool = False) -> None:
        """Store finished matches, verdicts and output.

        A disqualification and its forfeits wait for the matches that led to it. Otherwise a kill
        could leave a disqualification in the store without its evidence.
        """
        must_wait = self._disqualifier.has_unfinished_evidence and not is_last
        finished = self._held + update.finished
        self._held = [done for done in finished if must_wait and _has_a_disqualified_seat(done[0])]
        held = {record.id for record, _ in self._held}
        with self._store.transaction():
            for bot, activity in update.activity:
                for reason in activity.restart_reasons:
                    self._store.add_restart(self._entrants[bot.name].id, reason)
                if message := printable(activity.failure_at_end[:_MAX_FAILURE_LENGTH]):
                    self._store.add_failure_at_end(self._entrants[bot.name].id, message)
            if not must_wait:
                self._store_verdicts()
            self._store.add_matches([done for done in finished if done[0].id not in held])
        for bot, activity in update.activity:
            self.log(bot, bytes(activity.output))

    def log(self, bot: Snapshot, output: bytes) -> None:
        if output:
            append_to_log(log_path(self._store.folder, self._entrants[bot.name]), output, LOG_BYTES)

    def _store_verdicts(self) -> None:
        for bot, reason in self._disqualifier.disqualified.items():
            if self._entrants[bot.name].status is not Status.DISQUALIFIED:
                entrant = dataclasses.replace(
                    self._entrants[bot.name], status=Status.DISQUALIFIED, reason=reason
                )
                self._store.save_entrant(entrant)
                self._entrants[bot.name] = entrant
                self._note(f"{bot.name} is disqualified: {reason}.")


def _has_a_disqualified_seat(record: MatchRecord) -> bool:
    return any(fault.kind is FaultKind.DISQUALIFIED for fault in record.faults)

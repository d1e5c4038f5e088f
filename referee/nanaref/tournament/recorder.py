"""Keeping the store and the logs in step with what a dispatcher has seen."""

import dataclasses
from collections.abc import Callable, Mapping

from nanaref.entries.snapshot import Snapshot
from nanaref.pool.dispatch import Dispatcher
from nanaref.process.limits import LOG_BYTES
from nanaref.results.logs import append_to_log, log_path
from nanaref.results.model import Status
from nanaref.results.record import FaultKind, MatchRecord
from nanaref.results.store import Store

_Finished = tuple[MatchRecord, bytes]


class Recorder:
    def __init__(self, store: Store, dispatcher: Dispatcher, note: Callable[[str], None]) -> None:
        self._store, self._dispatcher, self._note = store, dispatcher, note
        self._entrants = {e.name: e for e in store.entrants() if not e.retired}
        self._held: list[_Finished] = []

    def restore_conduct(self, bots: Mapping[int, Snapshot]) -> None:
        conduct = self._dispatcher.conduct
        for result in self._store.results():
            for seat, id_ in enumerate(result.lineup):
                if (bot := bots.get(id_)) and result.timings[seat].decisions:
                    broke = result.faults.get(seat) in (FaultKind.TIMEOUT, FaultKind.CRASH)
                    conduct[bot].restore(broke)
        for entrant in self._store.entrants():
            if entrant.status is Status.DISQUALIFIED and entrant.id in bots:
                self._dispatcher.disqualified[bots[entrant.id]] = entrant.reason

    def store_matches(self, finished: list[_Finished], hold_verdicts: bool) -> None:
        """A disqualification and its forfeits wait for the matches that are its grounds.

        Otherwise a kill could leave it in the store with nothing to show for it.
        """
        waiting, self._held = self._held + finished, []
        with self._store.transaction():
            for bot, reason in self._dispatcher.unblamed:
                self._store.add_restart(self._entrants[bot.name].id, reason)
            self._dispatcher.unblamed.clear()
            if not hold_verdicts:
                self._store_verdicts()
            for record, digest in waiting:
                if hold_verdicts and any(f.kind is FaultKind.DISQUALIFIED for f in record.faults):
                    self._held.append((record, digest))
                else:
                    self._store.add_match(record, digest)
        self.write_logs()

    def _store_verdicts(self) -> None:
        for bot, reason in self._dispatcher.disqualified.items():
            if self._entrants[bot.name].status is not Status.DISQUALIFIED:
                entrant = dataclasses.replace(
                    self._entrants[bot.name], status=Status.DISQUALIFIED, reason=reason
                )
                self._store.save_entrant(entrant)
                self._entrants[bot.name] = entrant
                self._note(f"{bot.name} is disqualified: {reason}.")

    def write_logs(self) -> None:
        output = self._dispatcher.output
        for bot, printed in output.items():
            if printed:
                path = log_path(self._store.folder, self._entrants[bot.name])
                append_to_log(path, bytes(printed), LOG_BYTES)
        output.clear()

"""Finding out which bots each worker of a cluster can start.

A bot that has started on one machine may lack its runtime on another. That is no fault of the bot,
so its matches go to the other workers.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from nanaref.entries.snapshot import Snapshot
from nanaref.errors import Error
from nanaref.progress import OnNote
from nanaref.runner.limits import Resources
from nanaref.runner.match.loop import MatchLoop
from nanaref.runner.pool.worker import Worker
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.spec import MatchSpec


class StartTrials:
    def __init__(self, note: OnNote) -> None:
        self._note = note
        self._tried: dict[Worker, dict[Snapshot, StartFailure | None]] = defaultdict(dict)

    def record(self, worker: Worker, bot: Snapshot, failure: StartFailure | None) -> None:
        self._tried[worker][bot] = failure

    def forget_bot(self, bot: Snapshot) -> None:
        for tried in self._tried.values():
            tried.pop(bot, None)

    def forget_worker(self, worker: Worker) -> None:
        self._tried.pop(worker, None)

    def try_new(self, worker: Worker, bots: Iterable[Snapshot], resources: Resources) -> None:
        """Start those of `bots` that are new to `worker`, before any of them sees a card."""
        tried = self._tried[worker]
        untold = list(set(bots) - tried.keys())
        awaited = set(untold)
        while awaited:
            for bot, trial in worker.call(MatchLoop.try_start, untold, resources).items():
                awaited.discard(bot)
                tried[bot] = trial.failure
                if trial.failure:
                    self._note(
                        f"{bot.name} does not start on {worker}: {trial.failure.reason}. "
                        "Other workers will play its matches."
                    )
            untold = []

    def missing(self, worker: Worker, spec: MatchSpec) -> list[Snapshot]:
        """The spec's bots that failed to start there."""
        tried = self._tried[worker]
        return [bot for bot in spec.bots if tried.get(bot)]

    def check_playable(self, workers: Sequence[Worker], spec: MatchSpec) -> None:
        missing = [self.missing(worker, spec) for worker in workers]
        if all(missing):
            names = ", ".join(sorted({bot.name for bots in missing for bot in bots}))
            raise Error(
                f"No worker is left that can play a match of {names}. "
                "Give every worker what the bots need, and repeat the command."
            )

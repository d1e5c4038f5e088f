"""Everything that a command needs in order to run bots, set up and taken down together."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from nanaref.entries.discovery import BotSource
from nanaref.entries.hints import advice_on_siblings
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Contents, Snapshot, take_snapshot
from nanaref.errors import BadInput, Error
from nanaref.files import real
from nanaref.pool.machine import jobs_that_fit, usable_cores, usable_memory
from nanaref.pool.worker import WorkerLost
from nanaref.pool.workers import LocalWorkers, Workers
from nanaref.process.failure import StartFailure
from nanaref.process.limits import Limits
from nanaref.process.workspace import Workspace
from nanaref.progress import OnNote
from nanaref.text import count
from nanaref_sdk.variants import REFUSAL

if TYPE_CHECKING:
    from nanaref.pool.dispatch import Dispatcher


@dataclass(frozen=True)
class Arrival:
    """A bot that has been tried. If its files were unusable, its snapshot has no hash."""

    source: BotSource
    snapshot: Snapshot
    failure: StartFailure | None
    output: bytes = b""
    contents: Contents = field(default_factory=Contents)
    notes: Sequence[str] = ()
    parameters: dict[str, str] = field(default_factory=dict)

    @property
    def why_not(self) -> str:
        assert self.failure
        said = f"{self.source.typed_path} did not start: {self.failure.reason}."
        return f"{said}\n{self.failure.detail}".strip()


@dataclass(frozen=True)
class Pool:
    workspace: Workspace
    workers: Workers
    dispatcher: "Dispatcher"

    def admit(self, sources: Sequence[BotSource]) -> Iterator[Arrival]:
        """Snapshot and start each bot, yielding it when that is done."""
        taken: dict[Snapshot, list[tuple[BotSource, Contents]]] = {}
        for source in sources:
            try:
                snapshot, contents = take_snapshot(source, self.workspace.snapshots)
                taken.setdefault(snapshot, []).append((source, contents))
            except UnusableBot as error:
                failure = StartFailure(error.summary, str(error))
                yield Arrival(source, Snapshot(source.name, ""), failure)
        for snapshot, trial in self.dispatcher.try_start(list(taken)):
            for source, contents in taken[snapshot]:
                why = (
                    trial.failure and source.variant and trial.failure.detail.partition(REFUSAL)[2]
                )
                if why:
                    raise BadInput(f"{source.typed_path}: {why}")
                advised = trial.failure and _advised(trial.failure, source)
                yield Arrival(
                    source, snapshot, advised, trial.output, contents, trial.notes, trial.parameters
                )

    def retire(self, bot: Snapshot) -> None:
        """End its processes. No match may be in flight."""
        from nanaref.match.loop import MatchLoop

        for worker in self.workers.current():
            with contextlib.suppress(WorkerLost):
                worker.call(MatchLoop.stop, bot)

    def admit_all(self, sources: Sequence[BotSource]) -> list[Arrival]:
        """The bots in the order given. It is an error if one does not start."""
        started = {}
        for arrival in self.admit(list(dict.fromkeys(sources))):
            if arrival.failure:
                raise Error(arrival.why_not)
            started[arrival.source] = arrival
        return [started[source] for source in sources]


def _advised(failure: StartFailure, source: BotSource) -> StartFailure:
    detail = failure.detail + advice_on_siblings(source.path, failure.detail)
    return StartFailure(failure.reason, detail, failure.public_reason)


@contextlib.contextmanager
def open_pool(
    limits: Limits,
    bots: Sequence[BotSource],
    note: OnNote,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | None = None,
) -> Iterator[Pool]:
    """`bots`, `results` and `limits.hidden` are kept out of every bot's sight."""
    bots = [bot for bot in bots if bot.path.exists()]
    hidden = {bot.path.absolute().parent for bot in bots} | {real(bot.path) for bot in bots}
    hidden |= {*map(Path, limits.hidden), *([results.absolute()] if results else [])}
    limits = dataclasses.replace(
        limits, hidden=tuple(str(path) for path in hidden if path.is_dir())
    )
    with Workspace() as workspace:
        workers: Workers
        if scheduler:
            from nanaref.pool.dask.cluster import DaskWorkers

            workers = DaskWorkers(scheduler, limits, workspace, jobs, note)
        else:
            workers = LocalWorkers(limits, workspace, _local_jobs(jobs, len(bots), note))
        with contextlib.closing(workers):
            # These take a while to import, which the workers are now doing too.
            from nanaref.match.loop import MatchLoop
            from nanaref.pool.dispatch import Dispatcher

            if not scheduler:
                note(workers.current()[0].call(MatchLoop.sandbox_line))
            yield Pool(workspace, workers, Dispatcher(workers, note))


def _local_jobs(asked: int | None, bots: int, note: OnNote) -> int:
    cores = usable_cores()
    if asked and asked > cores:
        note(f"Using --jobs {cores}: with {count(cores, 'core')}, more would slow bots down.")
    fit = jobs_that_fit(usable_memory(), bots)
    if not asked and fit < cores:
        note(
            f"Using --jobs {fit}: memory is too short for more jobs to keep their bots running. "
            f"If the bots think for long, --jobs {cores} is still quicker."
        )
    return min(asked or fit, cores)

"""A tournament, from a request to stored matches."""

import dataclasses
import math
import time
from collections.abc import Iterator
from pathlib import Path

from nanaref.audit.evidence import overall_digest
from nanaref.entries.discovery import SAMPLE_PREFIX, BotSource, is_bot, sample_bots
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput, Error
from nanaref.pool.pool import Arrival, Pool, open_pool
from nanaref.pool.queue import MatchQueue
from nanaref.process.limits import MOST_LIVE_BOTS
from nanaref.progress import Observer
from nanaref.results.model import Settings, State
from nanaref.results.store import Store
from nanaref.schedule.round_robin import Schedule
from nanaref.text import count, duration, matches, shell_word
from nanaref.tournament.config import DEFAULT_MATCHES, Request
from nanaref.tournament.entrants import enrol
from nanaref.tournament.planning import Planner, describe, pending_specs
from nanaref.tournament.recorder import Recorder
from nanaref_sdk.rules import MIN_SEATS


def run_tournament(request: Request, store: Store, observer: Observer) -> None:
    """Play whatever `request` still needs. The store is whole at every moment in between."""
    started = time.monotonic()
    stored = store.settings if store.fact("settings") else None
    settings = request.settings(stored)
    hosting = request.hosting.or_as_before(store.fact("hosting") or {}, observer.note)
    limits = hosting.limits(settings.move_time, settings.memory)
    if stored and request.out_is_default:
        _refuse_another_field(request, store)
    with open_pool(
        limits,
        request.bots,
        observer.note,
        jobs=request.jobs,
        scheduler=request.scheduler,
        results=request.out,
    ) as pool:
        arrivals = _admit(pool, request.bots, observer)
        starters = sum(arrival.failure is None for arrival in arrivals)
        if not starters:
            raise Error("No bot started.\n" + "\n".join(map(_why_not, arrivals)))
        if starters == MIN_SEATS and not stored and "seats" not in request.given:
            settings = dataclasses.replace(settings, seats=MIN_SEATS)
            if starters < len(arrivals):
                observer.note(
                    "Only 3 bots started, so this tournament has 3 seats, now and in later runs. "
                    "For 4, give --seats 4 and another --out."
                )
        arrivals += _fill_field(pool, arrivals, settings.seats - starters, observer)
        with store.transaction():
            store.set_fact("settings", dataclasses.asdict(settings))
            store.set_fact("hosting", hosting.to_remember())
            bots = enrol(store, arrivals, observer.note)
        _Run(request, settings, store, pool, bots, observer).play(started)
    with store.transaction():
        store.finish_runs()
        store.set_fact("digest", overall_digest(store))


def _refuse_another_field(request: Request, store: Store) -> None:
    """A few of a folder's bots, or a folder of the same name, must not take over its results."""
    named = {bot.path.resolve() for bot in request.bots}
    field = [e for e in store.entrants() if not e.retired and not e.name.startswith(SAMPLE_PREFIX)]
    all_are_new = {entrant.name for entrant in field}.isdisjoint(bot.name for bot in request.bots)
    for entrant in field:
        path = Path(entrant.path)
        if all_are_new or (is_bot(path) and path.resolve() not in named):
            raise BadInput(
                f"{request.out} holds a tournament with other bots, such as {entrant.path}. "
                "Use another --out for a new tournament, or give "
                f"--out {shell_word(request.out)} to go on with only the bots that you named."
            )


def _admit(pool: Pool, sources: list[BotSource], observer: Observer) -> list[Arrival]:
    arrivals = []
    observer.progress("Starting bots", 0, len(sources))
    for arrival in pool.admit(sources):
        arrivals.append(arrival)
        observer.progress("Starting bots", len(arrivals), len(sources))
        if arrival.failure:
            observer.note(f"{arrival.source.typed_path} did not start, and is left out.")
    return arrivals


def _why_not(arrival: Arrival) -> str:
    assert arrival.failure
    return (
        f"{arrival.source.typed_path}: {arrival.failure.reason}.\n{arrival.failure.detail}".strip()
    )


def _fill_field(
    pool: Pool, arrivals: list[Arrival], missing: int, observer: Observer
) -> list[Arrival]:
    if missing <= 0:
        return []
    present = {arrival.source.name for arrival in arrivals}
    samples = [sample for sample in sample_bots() if sample.name not in present][:missing]
    names = ", ".join(sample.name for sample in samples)
    observer.note(f"There are too few bots for a match, so sample bots fill the field: {names}.")
    started = pool.admit_all(samples)
    return [Arrival(source, bot, None) for source, bot in zip(samples, started, strict=True)]


class _Run:
    def __init__(
        self,
        request: Request,
        settings: Settings,
        store: Store,
        pool: Pool,
        bots: dict[int, Snapshot],
        observer: Observer,
    ) -> None:
        self._request, self._settings, self._store = request, settings, store
        self._dispatcher, self._bots, self._observer = pool.dispatcher, bots, observer

    def play(self, started: float) -> None:
        recorder = Recorder(self._store, self._dispatcher, self._observer.note)
        recorder.restore_conduct(self._bots)
        budget = self._request.budget
        stages, total = self._plan()
        for run in self._store.runs():
            if not run.finished and self._settings.seed is None:
                whose = "the deals" if run.id == 1 else f"the deals of run {run.id}"
                self._observer.note(f"SHA-256 of the secret behind {whose}:\n  {run.commitment}")
        if (fit := self._dispatcher.most_live) < min(len(self._bots), MOST_LIVE_BOTS):
            self._observer.note(
                f"Memory lets each job keep only {fit} bots running, so bots will often be "
                "restarted. Unless they think for long, fewer --jobs are quicker."
            )
        queue = MatchQueue(pending_specs(self._store, self._bots, stages), total)
        done = 0
        play_began = time.monotonic()
        recorder.write_logs()
        for finished in self._dispatcher.play(queue, started + (budget or math.inf)):
            recorder.store_matches(finished, self._dispatcher.grounds_in_flight)
            done += len(finished)
            if budget:
                spent = max((time.monotonic() - started) / budget, done / (total or math.inf))
                self._observer.progress("Playing", min(spent, 1), 1, matches(done))
            elif total:
                self._observer.progress("Playing", done, total)
        recorder.store_matches([], hold_verdicts=False)
        if done:
            seconds = duration(time.monotonic() - play_began)
            self._observer.note(f"Played {matches(done)} in {seconds}.")
        if budget and self._request.matches and self._store.count(State.PENDING):
            self._observer.note(
                f"The budget ran out before every bot had its {matches(self._request.matches)}. "
                "The same command plays on."
            )

    def _plan(self) -> tuple[Iterator[Schedule], int | None]:
        """Plan, and say so. Returns the stages to come, and how many matches if that is known."""
        request, store, note = self._request, self._store, self._observer.note
        in_good_standing = [
            id_ for id_, bot in self._bots.items() if bot not in self._dispatcher.disqualified
        ]
        has_enough = len(in_good_standing) >= self._settings.seats
        contenders = in_good_standing if has_enough else list(self._bots)
        planner = Planner(store, contenders)
        field = f"{count(len(contenders), 'bot')}, {self._settings.describe()}"
        left_over = self._take_up_old_plan(planner)
        reached = planner.fewest_of_a_veteran if store.fact("open_ended") else 0
        # What a budget may yet cut short is no level for a late entry to reach.
        earlier_target = max(
            store.fact("target") or 0, 0 if request.budget and left_over else reached
        )

        # A large field plays in long heats, which a budget must not cut short unevenly.
        if request.budget and (not request.matches or len(contenders) > MOST_LIVE_BOTS):
            stages = planner.stages(request.matches)
            with store.transaction():
                store.set_fact("open_ended", not request.matches)
                store.set_fact("target", request.matches or earlier_target)
            if not planner.resume():
                next(stages, None)  # so that there is a commitment to print
            note(f"Plan: {field}; a balanced round-robin for {duration(request.budget)}.")
            return stages, None

        target = request.matches or earlier_target or DEFAULT_MATCHES
        with store.transaction():
            store.set_fact("open_ended", False)
            store.set_fact("target", target)
        if schedule := planner.extend_to(target):
            note(f"Plan: {field}; {matches(len(schedule.lineups))}, for {target:,} each.")
            note(f"  {describe(schedule)}")
        elif not left_over:
            note(f"Every bot has its {matches(target)}. To play more, raise --matches.")
        return iter(()), store.count(State.PENDING)

    def _take_up_old_plan(self, planner: Planner) -> int:
        """Returns how many of its matches are still to be played."""
        request, store, note = self._request, self._store, self._observer.note
        if not (left_over := store.count(State.PENDING)):
            return 0
        stored = f"Resuming: {matches(store.count(State.PLAYED))} stored"
        old_cap = math.inf if store.fact("open_ended") else store.fact("target") or 0
        # A budget could run out on the old plan before a late entry had played.
        if (request.matches or math.inf) < old_cap or (request.budget and not planner.is_level):
            planner.cancel_pending()
            note(f"{stored}. The other {left_over:,} are cancelled, to plan afresh.")
            return 0
        note(f"{stored}, {left_over:,} to go.")
        return left_over

"""A `Runner` that plays Bot classes on `Game`, one match at a time, in the test's own process.

runner/test_interface.py holds it and the real runner to the same tests.
"""

import contextlib
import dataclasses
import itertools
import math
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest import mock

import pytest

from helpers import KILLED, Killed, nanaref
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Snapshot, take_snapshot
from nanaref.ladder import loop
from nanaref.results.record import (
    Fault,
    FaultKind,
    Host,
    MatchRecord,
    Round,
    Timing,
    pack_moves,
    scores_of,
)
from nanaref.results.replay import describe_position
from nanaref.runner.interface import AddedBot, Runner
from nanaref.runner.process.failure import StartFailure, diagnose_failure
from nanaref.runner.process_runner import ProcessRunner
from nanaref.runner.updates import Activity, RunnerUpdate
from nanaref.settings.declarations import SandboxPolicy
from nanaref.tournament import config, run, wave_loop
from nanaref.workbench import bench, series
from nanaref_sdk.dealing import decision_seed
from nanaref_sdk.rules import PASS, Game, IllegalMove, autopilot
from nanaref_sdk.serving.loading import format_failure
from nanaref_sdk.serving.players import load
from nanaref_sdk.serving.seat import NotAMove, Seat

SECONDS_PER_MATCH = 0.1
_MATCHES_PER_UPDATE = 4


class _Exited(BaseException):
    """A bot called `os._exit`."""


class Clock:
    """Stands for the `time` module. Only a match makes time pass, so a budget is exact."""

    def __init__(self):
        self.now = time.monotonic()

    def monotonic(self):
        return self.now


class InProcessRunner(Runner):
    updates_until_killed = math.inf
    add_all = ProcessRunner.add_all  # which `bench` and `compare` use

    def __init__(self, settings, snapshots, clock, note):
        self._snapshots, self._clock, self._move_time = snapshots, clock, settings.move_time
        self._time_bank = settings.time_bank
        self._host = Host("none" if settings.sandbox is SandboxPolicy.OFF else "bubblewrap", True)
        self._queues = defaultdict(list)
        self.classes = {}
        self._note = note

    def add_bots(self, sources):
        for source in sources:
            try:
                bot, contents = take_snapshot(source, self._snapshots)
            except UnusableBot as error:
                failure = StartFailure(error.summary, str(error))
                yield AddedBot(source, Snapshot(source.name, ""), failure)
                continue
            script, failure = self._snapshots / bot.files_hash / bot.python_file, None
            try:
                self.classes[bot] = load(f"{script}:{bot.variant}".removesuffix(":")).bot_class
            except Exception as error:
                detail = format_failure(error)
                failure = diagnose_failure("it exited while starting", detail, script.parent)
            yield AddedBot(source, bot, failure, contents=contents)

    def remove_bot(self, bot):
        self.classes.pop(bot, None)
        for queue in self._queues.values():
            queue[:] = [spec for spec in queue if bot not in spec.bots]

    def seconds_to_play(self, seats, matches, move_time=math.inf):
        return sum(n * min(self.seconds_per_match(bot), 55 * move_time) for bot, n in seats.items())

    def bots_at_once(self):
        return 1000

    def seconds_per_match(self, bot):
        """A bot class may pretend to be slow, with an attribute of this name."""
        return getattr(self.classes[bot], "seconds_per_match", 0.001)

    def submit(self, specs, count, priority=0):
        self._queues[priority].extend(specs)

    def results(self, monitor, deadline=math.inf):
        while any(self._queues.values()):
            update = RunnerUpdate()
            while len(update.finished) < _MATCHES_PER_UPDATE and (spec := self._next_spec()):
                self._play(spec, monitor, update)
                self._clock.now += SECONDS_PER_MATCH
                if self._clock.now > deadline:
                    self._queues.clear()
            yield update
            self.updates_until_killed -= 1
            if not self.updates_until_killed:
                raise Killed

    def _next_spec(self):
        waiting = [priority for priority, queue in self._queues.items() if queue]
        return self._queues[max(waiting)].pop(0) if waiting else None

    def _play(self, spec, monitor, update):
        match = _Match(spec, self.classes, monitor.disqualified, self._move_time)
        with mock.patch.object(os, "_exit", side_effect=_Exited):
            record = dataclasses.replace(match.play(self._host), time_bank=self._time_bank)
        for seat, bot in enumerate(spec.lineup):
            if bot and record.timings[seat].decisions:
                has_crashed = getattr(record.fault_of(seat), "kind", None) is FaultKind.CRASH
                activity = Activity(begun=[spec.id], failed=[spec.id] if has_crashed else [])
                monitor.record_activity(bot, activity)
                update.activity.append((bot, activity))
        monitor.forget_match(spec)
        update.finished.append((record, record.digest()))


class _Match:
    def __init__(self, spec, classes, disqualified, move_time):
        self._spec, self._disqualified, self._move_time = spec, disqualified, move_time
        self._game = Game(spec.rules, spec.deal.deck)
        self._seeds = spec.deal.seat_seeds(spec.rules.seats)
        self._seats = [bot and Seat(classes[bot]) for bot in spec.lineup]
        self._decisions = [0] * spec.rules.seats
        self._faults = {}

    def play(self, host):
        game, spec, round_of_move = self._game, self._spec, []
        while not game.over:
            round_of_move.append(game.round)
            if not (game.offered or game.legal_plays()):
                game.apply(PASS)
            elif not (self._seats[game.turn] and self._ask()):
                game.apply(autopilot(game))
        rounds = []
        for number, pairs in itertools.groupby(
            zip(round_of_move, game.moves, strict=True), lambda pair: pair[0]
        ):
            moves = [move for _, move in pairs]
            rounds.append(Round(bytes(spec.deal.deck(number)), moves[0][1], pack_moves(moves)))
        return MatchRecord(
            id=spec.id,
            rules=spec.rules,
            move_time=self._move_time,
            bots=spec.names or tuple(bot.name if bot else "autopilot" for bot in spec.lineup),
            seeds=self._seeds,
            rounds=tuple(rounds),
            scores=scores_of(game),
            winners=game.winners,
            faults=tuple(self._faults[seat] for seat in sorted(self._faults)),
            host=host,
            timings=tuple(Timing(count, count, 1) for count in self._decisions),
        )

    def _ask(self):
        """Have the bot on turn move. Returns False if it forfeits."""
        game, seat = self._game, self._game.turn
        if self._spec.lineup[seat] in self._disqualified:
            return self._forfeit(FaultKind.DISQUALIFIED, "was disqualified")
        self._decisions[seat] += 1
        seed = decision_seed(self._seeds[seat], len(game.history))
        try:
            game.apply(self._seats[seat].decide(game.view(self._move_time), seed))
        except _Exited:
            return self._forfeit(FaultKind.CRASH, "exited")
        except NotAMove as error:
            return self._forfeit(FaultKind.ILLEGAL, "gave no move", f"It {error}", str(error))
        except IllegalMove as error:
            return self._forfeit(FaultKind.ILLEGAL, str(error))
        except Exception as error:
            return self._forfeit(FaultKind.ERROR, "raised an exception", format_failure(error))
        return True

    def _forfeit(self, kind, reason, detail="", reply=""):
        game = self._game
        position = describe_position(game)
        self._faults[game.turn] = Fault(
            game.turn, kind, len(game.moves) + 1, reason, position, reply=reply, detail=detail
        )
        self._seats[game.turn] = None
        return False


@contextlib.contextmanager
def bots_in_process():
    """Inside, tournaments and series have an `InProcessRunner`. Yields what opens one."""
    clock = Clock()

    @contextlib.contextmanager
    def open_runner(settings, bots=(), note=print, *unused, **unused_too):
        with tempfile.TemporaryDirectory() as snapshots:
            yield InProcessRunner(settings, Path(snapshots), clock, note)

    with pytest.MonkeyPatch.context() as patch:
        for module in (run, series, bench):
            patch.setattr(module, "open_runner", open_runner)
        for module in (config, wave_loop, loop, series):
            patch.setattr(module, "time", clock)
        yield open_runner


def run_until_killed(*arguments):
    """Run a command until it has stored a few matches, and kill it. Returns its stderr."""
    with mock.patch.object(InProcessRunner, "updates_until_killed", 1):
        return nanaref(*arguments, exit_code=KILLED).stderr

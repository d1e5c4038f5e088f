"""Getting a bot ready to play: starting it, and warming it up on practice decisions.

A first move can be slow, for a model to load or a JIT to compile, and that is start-up too.
"""

import math
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.match.seat_limit import SeatLimit
from nanaref.runner.process.clock import BACKGROUND_THREAD
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.launcher import Launcher, LogSink
from nanaref.runner.process.system import system
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.base import CallFailure, OverLimit
from nanaref.runner.transport.connection import Connection, Console
from nanaref.runner.transport.messages import Questions
from nanaref.text import duration
from nanaref_sdk.array_views import Ints
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import PASS, Game, Rules
from nanaref_sdk.serving.notebook import ALL_CELLS_RUN, RUNNING_CELL

_MAX_FATAL_CELLS = 3
_RUNNING_CELL = re.compile(f"{re.escape(RUNNING_CELL)}(\\d+)|{re.escape(ALL_CELLS_RUN)}".encode())
_PRACTICE_DECISIONS = 4
_PRACTICE_DEAL = Deal(make_secret("practice"), 0)  # real matches are numbered from 1


def kind_of_decision(game: Game) -> tuple[bool, bool, bool]:
    """A bot practises one decision of each kind."""
    is_a_lead = game.offered is None and game.table is None
    return is_a_lead, bool(game.offered), game.drawn


def practice(bot: Snapshot, matches: InFlight) -> Iterator[Ints]:
    """The row of a lead, a reply, a beaten card and a drawn card. The caller answers each."""
    rules = Rules()
    game = Game(rules, _PRACTICE_DEAL.deck)
    lead = game.legal_plays()[0]
    game.apply(lead)
    openings = ((), (lead,), (lead, game.legal_plays()[0]), (lead, PASS))
    lineup = (bot,) * rules.seats
    specs = [
        MatchSpec(-number, rules, lineup, _PRACTICE_DEAL, opening=opening)
        for number, opening in enumerate(openings, 1)
    ]
    matches.begin(specs, lambda _: FIRST_BOT)
    matches.advance()
    kinds_asked = set()
    for spec in specs:
        row = matches.rows[spec.id]
        game = matches.game(row)
        seat = game.turn
        # A bot may plan where cards go as it plays, so it places them in the same match.
        while game.turn == seat and not matches.builders[row].faults:
            kind = kind_of_decision(game)
            if kind in kinds_asked:
                break
            kinds_asked.add(kind)
            yield np.array([row])
            game = matches.game(row)


class BotProcess:
    """A bot's process in one worker, which may be stopped and started again.

    It starts in a thread of its own, so that the other bots need not wait for it.
    """

    def __init__(
        self,
        bot: Snapshot,
        launcher: Launcher,
        log: LogSink,
        seat_limit: SeatLimit,
        console: Console | None = None,
    ) -> None:
        self.connection: Connection | None = None
        """The bot, once it is ready."""
        self.practice_seconds: list[float] = []
        """What each practice decision took at its latest start."""
        self.start_seconds = 0.0
        """What that start cost it in all."""
        self.skips_next_practice = False
        self._bot = bot
        self._launcher = launcher
        self._log = log
        self._seat_limit = seat_limit
        self._console = console
        self._max_practice = 0 if console else _PRACTICE_DECISIONS  # it would stop at breakpoints
        """How many practice decisions to ask: none from one that has ended its process."""
        self.core: int | None = None
        """The core that it is held to."""

        # While it starts.
        self._starting: Connection | None = None
        self._greeted_at = math.inf
        self._done = threading.Event()
        self._failure: BaseException | None = None
        self._has_survived = True
        self._has_printed = False
        self._cell = ""
        """The cell of its notebook that is running, once there is a bot."""

    @property
    def latest(self) -> Connection | None:
        """The bot, whether or not it is ready."""
        return self.connection or self._starting

    @property
    def is_live(self) -> bool:
        return bool(self.latest)

    @property
    def is_starting(self) -> bool:
        return bool(self._starting) and not self._done.is_set()

    @property
    def has_practised(self) -> bool:
        return bool(self.practice_seconds)

    def start(self, patience: float | None) -> Connection | None:
        """The bot, or None if it is still starting after `patience` seconds.

        It is held to the calling thread's core. Raises `StartFailure`.
        """
        try:
            while not self.connection:
                if not self._starting:
                    self._launch()
                if not self._done.wait(patience):
                    return None
                self._finish_starting()
        except StartFailure as failure:
            self._launcher.check_machine(failure.detail)
            detail = failure.detail + self._launcher.hint(self._bot, failure.detail)
            raise StartFailure(failure.reason, detail, failure.public_reason) from None
        return self.connection

    def has_started(self, patience: float) -> bool:
        """Whether it is ready, or said hello over `patience` ago and is still practising."""
        is_practising = self.is_starting and time.monotonic() > self._greeted_at + patience
        return is_practising or bool(self.connection)

    def stop(self) -> None:
        if self._starting:
            self._starting.peer.interrupt()
            self._done.wait()
            self._starting.peer.close()
        if self.connection:
            self.connection.peer.close()
        self.connection = None
        self._starting = None

    def _launch(self) -> None:
        self.core = None
        self._starting = Connection(self._bot, self._launcher, self._overhear, self._console)
        self._greeted_at = math.inf
        self._done.clear()
        self._failure = None
        self._cell = ""
        self._has_survived = True
        self.practice_seconds = []
        threading.Thread(
            target=self._run, args=[self._starting], name=BACKGROUND_THREAD, daemon=True
        ).start()

    def _finish_starting(self) -> None:
        connection = self._starting
        assert connection
        self._starting = None
        self.skips_next_practice = False
        if self._failure or not self._has_survived:
            connection.peer.close()
        else:
            self.connection = connection
        if self._failure and not self._blames_a_cell():
            raise self._failure

    def _blames_a_cell(self) -> bool:
        """Whether to start again without a cell that ended the process, or never stopped."""
        fatal = self._bot.fatal_cells
        if not (self._cell and self._bot.notebook) or len(fatal) >= _MAX_FATAL_CELLS:
            return False
        self._launcher.check_machine("")
        self._bot = self._bot._replace(fatal_cells=(*fatal, self._cell))
        self._say(f"It did not get past cell {self._cell}, and starts again without that cell.")
        return True

    def _run(self, connection: Connection) -> None:
        try:
            system.pin_this_thread(None)  # gRPC's threads take after this one
            connection.say_hello()
            self._greeted_at, self.start_seconds = time.monotonic(), connection.peer.last_call.used
            if not self.skips_next_practice:
                self._practise(connection)
        except BaseException as failure:
            self._failure = failure
        self._done.set()

    def _practise(self, connection: Connection) -> None:
        """Warm the bot up, and measure what a match costs it in memory."""
        limits = self._launcher.limits
        seconds_left = limits.start_time - connection.peer.last_call.used
        # With a bank to spend on each decision, a bot could use up its start time.
        matches = InFlight(_PRACTICE_DECISIONS, replace(limits, time_bank=0))
        held: set[str] = set()
        self._has_printed = False
        for rows in islice(practice(self._bot, matches), self._max_practice):
            if seconds_left < limits.call_time:  # a bot that keeps the rules could be late
                break
            row = int(rows[0])
            token = matches.builders[row].tokens[matches.game(row).turn]
            if token not in held and len(held) >= self._seat_limit.seats:
                self._drop(connection, held)
            held.add(token)
            try:
                answers = connection.decide(Questions(matches.batch(rows), 0, 1), seconds_left)
            except CallFailure as failure:
                self._fail_in_practice(failure, len(held))
                if failure.ends_the_process:
                    return
            else:
                matches.take_answers(rows, answers, 0.0)
                matches.advance()
                for fault in matches.builders[row].faults:
                    self._tell_of_a_fault(fault.reason, fault.detail)
            self._seat_limit.measure(len(held), connection.peer.usage())
            seconds_left -= connection.peer.last_call.used
            self.practice_seconds.append(connection.peer.last_work)
            self.start_seconds += connection.peer.last_work
        self._drop(connection, held)
        if self._has_printed:
            self._say("That was practice, at start-up. Real matches follow.")

    def _drop(self, connection: Connection, held: set[str]) -> None:
        for token in held:
            connection.drop(token)
        if connection.reads_packed:  # any other bot keeps what it has
            held.clear()

    def _fail_in_practice(self, failure: CallFailure, matches_held: int) -> None:
        if failure.ends_the_process:
            self._has_survived = False
            self._max_practice = len(self.practice_seconds)
        if isinstance(failure, OverLimit) and matches_held > 1:
            self._seat_limit.overflow(matches_held, finished=0)
        elif failure.kind is FaultKind.TIMEOUT:
            reason = f"used up the start time of {duration(self._launcher.limits.start_time)}"
            self._tell_of_a_fault(reason, failure.detail)
        else:
            self._tell_of_a_fault(failure.reason, failure.detail)

    def _tell_of_a_fault(self, reason: str, detail: str) -> None:
        self._say(f"In practice, which forfeits nothing, it {reason}.\n{detail}".strip())

    def _overhear(self, output: bytes) -> None:
        self._has_printed |= bool(output)
        if self._starting and (cells := _RUNNING_CELL.findall(output)):
            self._cell = cells[-1].decode()
        self._log(output)

    def _say(self, text: str) -> None:
        self._log(f"[nanaref] {text}\n".encode(errors="backslashreplace"))

"""Getting a bot ready to play: starting it, and warming it up on practice decisions.

A first move can be slow, for a model to load or a JIT to compile, and that is start-up too.
"""

import threading
from collections.abc import Iterator

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.process.clock import BYSTANDER
from nanaref.runner.process.launcher import Launcher, Log
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.connection import Connection
from nanaref.runner.transport.line import CallFailure
from nanaref.runner.transport.messages import Questions
from nanaref.text import duration
from nanaref_sdk.arrays.planes import Ints
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import PASS, Game, Rules

PRACTICE_DECISIONS = 4
_PRACTICE_DEAL = Deal(make_secret("practice"), 0)  # real matches are numbered from 1


def practice(bot: Snapshot, matches: InFlight) -> Iterator[Ints]:
    """A lead, a reply, a beaten card and a drawn card, each once. The caller answers each."""
    game = Game(Rules(), _PRACTICE_DEAL.deck)
    game.apply(lead := game.legal_plays()[0])
    openings = ((), (lead,), (lead, game.legal_plays()[0]), (lead, PASS))
    seen = set()
    for number, opening in enumerate(openings, 1):
        spec = MatchSpec(-number, Rules(), (bot,) * 4, _PRACTICE_DEAL, opening=opening)
        matches.begin([spec], lambda _: FIRST_BOT)
        matches.advance()
        row = matches.rows[spec.id]
        seat = matches.game(row).turn
        # A bot may plan where cards go as it plays, so it places them in the same match.
        while (game := matches.game(row)).turn == seat and not matches.faults(row):
            kind = (game.offered is None and game.table is None, bool(game.offered), game.drawn)
            if kind in seen:
                break
            seen.add(kind)
            yield np.array([row])


class Startup:
    """It goes on in a thread of its own, so that the other bots need not wait for it."""

    def __init__(self, bot: Snapshot, launcher: Launcher, log: Log, most_practice: int) -> None:
        """Raises `StartFailure`."""
        self._limits, self._log, self._has_printed = launcher.limits, log, False
        self._connection = Connection(bot, launcher, self._overhear)
        self._bot = bot
        self._failure: BaseException | None = None
        self.safe_practice = most_practice
        """How many practice decisions to ask next time: those that it came through."""
        self.practice_seconds: list[float] = []
        self._survived = True
        self.greeted, self.done = threading.Event(), threading.Event()
        threading.Thread(target=self._run, name=BYSTANDER, daemon=True).start()

    def result(self) -> Connection | None:
        """Once done: the bot, or None if practice was the end of it. Raises `StartFailure`."""
        if self._failure or not self._survived:
            self._connection.close()
        if self._failure:
            raise self._failure
        if not self._survived:
            return None
        return self._connection

    @property
    def parameters(self) -> dict[str, str]:
        return self._connection.parameters

    def private_bytes(self) -> int:
        return self._connection.group.private_bytes()

    def cancel(self) -> None:
        self._connection.interrupt()
        self.done.wait()
        self._connection.close()

    def _run(self) -> None:
        try:
            self._connection.greet()
            self.greeted.set()
            self._practise(self._limits.start_time - self._connection.last_call.used)
        except BaseException as failure:
            self._failure = failure
        self.done.set()
        self.greeted.set()

    def _practise(self, seconds_left: float) -> None:
        self._has_printed = False
        matches = InFlight(PRACTICE_DECISIONS, self._limits.move_time)
        positions = practice(self._bot, matches)
        for passed, rows in zip(range(self.safe_practice), positions, strict=False):
            if seconds_left < self._limits.call_time:  # a bot that keeps the rules could be late
                break
            try:
                answers = self._connection.decide(
                    Questions(matches.batch(rows), 0, 1), seconds_left
                )
                matches.take_answers(rows, answers, 0.0)
                matches.advance()
                problems = [(fault.reason, fault.detail) for fault in matches.faults(rows[0])]
            except CallFailure as failure:
                late = f"used up the start time of {duration(self._limits.start_time)}"
                problems = [(late if failure.kind == "timeout" else failure.reason, failure.detail)]
                if failure.ends_the_process:
                    self._survived, self.safe_practice = False, passed
            for reason, detail in problems:
                self._say(f"In practice, which forfeits nothing, it {reason}.\n{detail}".strip())
            if not self._survived:
                return
            seconds_left -= self._connection.last_call.used
            self.practice_seconds.append(self._connection.last_call.used)
        if self._has_printed:
            self._say("That was practice, at start-up. Real matches follow.")

    def _overhear(self, output: bytes) -> None:
        self._has_printed |= bool(output)
        self._log(output)

    def _say(self, text: str) -> None:
        self._log(f"[nanaref] {text}\n".encode(errors="backslashreplace"))

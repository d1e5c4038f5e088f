"""A bot that is being debugged. It is confined like any other, and never has the terminal itself.

Its output is handed on as it comes, and what is typed reaches it through a pipe.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import Queue
from typing import Protocol, TypeVar

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.match.debugger import DebugCall as DebugCall
from nanaref.runner.match.debugger import Debugger
from nanaref.runner.match.loop import MatchLoop
from nanaref.runner.pool.worker import Worker
from nanaref.runner.spec import MatchSpec

T = TypeVar("T")

_CHUNK_BYTES = 4096
_SECONDS_UNTIL_IT_MAY_BE_READING = 5.0


class Display(Protocol):
    """Where a bot's output goes."""

    is_mid_line: bool

    def write(self, output: bytes) -> None: ...

    def record_requests(self, requests: bytes) -> None: ...

    def note_typing(self) -> None: ...


class DebuggedBot:
    """Made by `ProcessRunner.debug`."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        # Ctrl-C must not land between a call and its reply, since `stack` follows it.
        self._calling = ThreadPoolExecutor(1)
        self._typed: Queue[bytes] = Queue(1)
        self._keyboard = threading.Thread(target=self._read_keyboard, daemon=True)

    def start(self, bot: Snapshot, display: Display, has_console: bool = True) -> DebugCall:
        """Start it, in place of any earlier one. With no console it has no input, and limits."""
        self._display = display
        self._takes_input = has_console and not (bot.uses_stdio or bot.address)
        core = self._worker.core
        return self._run(partial(Debugger.start, bot=bot, core=core, has_console=has_console))

    def ask(self, spec: MatchSpec) -> DebugCall:
        """Ask the decision that follows the spec's opening. A later spec may go on from there."""
        return self._run(partial(Debugger.ask, spec=spec))

    def draw_on_bank(self, spec: MatchSpec, seconds: float) -> None:
        """Say that the decision just asked took so long."""
        self._call(partial(Debugger.draw_on_bank, spec=spec, seconds=seconds))

    def finish(self, spec: MatchSpec) -> DebugCall:
        """Tell it of the end of a match, all of which is the spec's opening."""
        return self._run(partial(Debugger.finish, spec=spec))

    def stack(self) -> str:
        """Where it is in an unfinished call, if it can tell."""
        return self._call(Debugger.stack)

    def _run(self, task: Callable[[Debugger], DebugCall]) -> DebugCall:
        self._call(partial(Debugger.begin, task=task))
        began = time.monotonic()
        while True:
            output, requests, result = self._call(Debugger.poll)
            self._display.record_requests(requests)
            self._display.write(output)
            if result:
                return result
            has_waited = time.monotonic() > began + _SECONDS_UNTIL_IT_MAY_BE_READING
            if self._takes_input and not output and (self._display.is_mid_line or has_waited):
                self._pass_on_input()

    def _pass_on_input(self) -> None:
        """Only for a bot that seems to be waiting, since a script may need its input itself."""
        if not self._keyboard.ident:
            self._keyboard.start()
        if not self._typed.empty():
            self._call(partial(Debugger.type_in, typed=self._typed.get()))
            self._display.note_typing()

    def _read_keyboard(self) -> None:
        with contextlib.suppress(OSError):
            # Not `sys.stdin`, whose lock this thread would hold while Python exits.
            while typed := os.read(0, _CHUNK_BYTES):
                self._typed.put(typed)
        self._typed.put(b"")

    def _call(self, action: Callable[[Debugger], T]) -> T:
        return self._calling.submit(lambda: self._worker.call(MatchLoop.debug, action)).result()

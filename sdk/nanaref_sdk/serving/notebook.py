"""Running a notebook as Run All would, within the time that a bot has to start."""

import contextlib
import math
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

from nanaref_sdk.serving.cells import code_cells
from nanaref_sdk.serving.loading import LoadedFile, has_bot_class, source_of

NOTEBOOK_VARIABLE = "NANAREF_NOTEBOOK"
"""The notebook whose `%%writefile` made the bot's file, from that file's folder."""
START_TIME_VARIABLE = "NANAREF_START_TIME"
FATAL_CELLS_VARIABLE = "NANAREF_FATAL_CELLS"
"""The numbers of the cells that the process did not survive at an earlier start."""
RUNNING_CELL, ALL_CELLS_RUN = "[nanaref] Running cell ", "[nanaref] The notebook has run."
"""Once there is a bot, these tell the referee which cell a process has ended in."""
LENT_PACKAGES = "lent"
"""A folder beside the SDK with the referee's own IPython, for a Python that has none."""

_SHARE_OF_START_TIME, _LAST_SHARE_OF_START_TIME = 0.75, 0.9
_DEFINES_OR_CHOOSES = re.compile(r"^(?:class\s|BOT\s*=)", re.MULTILINE)
_SECONDS_BETWEEN_LOOKS = 0.05
_MAX_DESCRIBED = 5
_QUOTED_LINE_LENGTH, _QUOTED_ERROR_LENGTH = 40, 120


def seconds_not_kept_waiting() -> float:
    """A clock that leaves out the main thread's waits for a core, if the system reports them."""
    try:
        _, nanos_waited, _ = Path("/proc/self/schedstat").read_bytes().split()
    except OSError:
        return time.perf_counter()
    return time.perf_counter() - int(nanos_waited) / 1e9


class Notebook:
    """Make it before the bot's folder is on the path, where its files could shadow IPython's."""

    def __init__(self, path: Path, module: ModuleType) -> None:
        began = seconds_not_kept_waiting() - time.process_time()
        start_time = float(os.environ.get(START_TIME_VARIABLE, math.inf))
        self._deadline = began + _SHARE_OF_START_TIME * start_time
        self._last_deadline = began + _LAST_SHARE_OF_START_TIME * start_time
        sys.path.append(str(Path(__file__).parents[2] / LENT_PACKAGES))
        os.environ.setdefault("MPLBACKEND", "agg")  # or `plt.show()` would wait for a window
        from nanaref_sdk.serving.shell import NotebookShell

        module.__file__ = str(path)
        self._path, self._module = path, module
        self._shell = NotebookShell.instance(user_module=module)
        self._is_in_a_cell = False
        self._was_interrupted = False

    def run_all(self, has_a_bot_already: bool = False) -> LoadedFile:
        """Run every cell. Once time is short and there is a bot, interrupt and skip the rest.

        The bot is not all there before the last class or `BOT`, so no cell is skipped until then.
        """
        cells = code_cells(source_of(self._path))
        fatal = os.environ.get(FATAL_CELLS_VARIABLE, "").split()
        problems: dict[int, str] = {}
        skipped, with_shell_lines = [], []
        last_needed = max((n for n in cells if _DEFINES_OR_CHOOSES.search(cells[n])), default=0)
        is_time_short = False

        def has_a_bot() -> bool:
            return has_a_bot_already or has_bot_class(self._module, self._shell.defined)

        def must_stop() -> bool:
            return seconds_not_kept_waiting() > self._deadline and has_a_bot()

        with _hidden_referee(), self._interrupting_when(must_stop):
            for number, source in cells.items():
                if not source.strip():
                    continue
                if must_stop():
                    is_time_short = True
                    self._deadline = (seconds_not_kept_waiting() + self._last_deadline) / 2
                if str(number) in fatal:
                    problems[number] = "was skipped, since the bot could not start with it"
                elif is_time_short and number > last_needed:
                    skipped.append(number)
                else:
                    if has_a_bot():
                        os.write(2, f"{RUNNING_CELL}{number}.\n".encode())
                    if problem := self._run_cell(number, source):
                        problems[number] = problem
                    if self._shell.has_left_out:
                        with_shell_lines.append(number)
        os.write(2, f"{ALL_CELLS_RUN}\n".encode())
        remarks = list(_remarks(cells, problems, skipped))
        if with_shell_lines:
            remarks.append(f"Shell lines were left out of {_named(with_shell_lines)}.")
        return LoadedFile(self._module, self._path.name, self._shell.defined, remarks)

    def _run_cell(self, number: int, source: str) -> str:
        """Returns what went wrong, in words that follow "Cell 3"."""
        self._was_interrupted = False
        with contextlib.suppress(KeyboardInterrupt):
            try:
                self._is_in_a_cell = True
                self._shell.run_named_cell(source, f"{self._path}, cell {number}")
            finally:
                self._is_in_a_cell = False
        if self._was_interrupted:
            return "was interrupted, since most of the start time had gone"
        if not self._shell.errors:
            return ""
        error = self._shell.errors[0]
        if isinstance(error, SystemExit):
            return "exited"
        lines = traceback.format_exception_only(error)
        said = next(line for line in lines if not line.startswith(" "))
        return f"failed with {_shortened(said, _QUOTED_ERROR_LENGTH)}"

    @contextlib.contextmanager
    def _interrupting_when(self, must_stop: Callable[[], bool]) -> Iterator[None]:
        """Press Ctrl-C again and again, since a cell may catch it."""
        is_over = threading.Event()
        main_thread = threading.get_ident()

        def interrupt(*unused: object) -> None:
            self._was_interrupted |= self._is_in_a_cell and must_stop()
            if self._was_interrupted and self._is_in_a_cell:
                raise KeyboardInterrupt

        def watch() -> None:
            while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
                if not must_stop():
                    continue
                if hasattr(signal, "pthread_kill"):  # only this ends a sleep there
                    signal.pthread_kill(main_thread, signal.SIGINT)
                else:
                    signal.raise_signal(signal.SIGINT)

        usual_handler = signal.signal(signal.SIGINT, interrupt)
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()
            signal.signal(signal.SIGINT, usual_handler)


@contextlib.contextmanager
def _hidden_referee() -> Iterator[None]:
    """Have a cell's own call of `serve` fail, as it does in Jupyter."""
    from nanaref_sdk.serving.wire import ADDRESS_VARIABLE  # which brings in protobuf

    address = os.environ.pop(ADDRESS_VARIABLE, "")
    try:
        yield
    finally:
        os.environ[ADDRESS_VARIABLE] = address


def _remarks(cells: dict[int, str], problems: dict[int, str], skipped: list[int]) -> Iterator[str]:
    """Name each cell that did not run to its end. Its first line helps to find it."""
    numbers = list(problems)
    # The last is the one that was interrupted, if any was.
    undescribed = numbers[_MAX_DESCRIBED:-1]
    for number in numbers:
        if number not in undescribed:
            first_line = _shortened(cells[number].strip().split("\n")[0], _QUOTED_LINE_LENGTH)
            yield f"Cell {number} (`{first_line}`) {problems[number].rstrip('.')}."
        elif number == undescribed[0]:
            yield f"Also not run to the end: {_named(undescribed)}."
    if skipped:
        yield f"Skipped for lack of time: {_named(skipped)}."


def _named(numbers: list[int]) -> str:
    return ", ".join(f"cell {number}" for number in numbers)


def _shortened(text: str, length: int) -> str:
    text = " ".join(text.split()).encode(errors="backslashreplace").decode()
    return text if len(text) <= length else f"{text[:length]}..."

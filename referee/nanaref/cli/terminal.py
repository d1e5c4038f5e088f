"""Results go to stdout, and progress and notes to stderr. Control codes in text are escaped."""

import dataclasses
import errno
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from nanaref.errors import ConnectionLost, Interrupted
from nanaref.files import AtomicWriter
from nanaref.outputs import check_output
from nanaref.progress import Progress
from nanaref.text import duration, printable

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

T = TypeVar("T")

_MIN_LINE_INTERVAL, _MAX_LINE_INTERVAL = 5, 300  # in seconds
_PRIVATE_OUTPUTS = ("grade", "links", "similar")
_FORMATS = {".csv": "csv", ".json": "json", ".jsonl": "json", ".md": "markdown"}


def say(text: str = "") -> None:
    _print([text])


def write(text: str) -> None:
    """Print what may be a part of a line."""
    _print([text], end="")


def _print(lines: Iterable[str], end: str = "\n") -> None:
    try:
        sys.stdout.writelines(printable(line) + end for line in lines)
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL and not error.filename:  # a closed pipe, on Windows
            raise BrokenPipeError(errno.EPIPE, error.strerror) from None
        raise


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def emit(command: str, lines: Iterable[str], output: Path | None, format_: str) -> None:
    """Print a command's result, or write it to `output`, whole or not at all."""
    if output is None:
        _print(lines)
        return
    check_output(command, output)
    # Without the byte order mark, Excel reads a CSV file in the system's old code page.
    encoding = "utf-8-sig" if format_ == "csv" else "utf-8"
    with (
        AtomicWriter(is_private=command in _PRIVATE_OUTPUTS) as writer,
        writer.open(output, encoding) as file,
    ):
        file.writelines(f"{printable(line)}\n" for line in lines)
    note(f"Wrote {output}")


def difference_in_words(difference: float, interval: Sequence[float]) -> str:
    """Of two win rates. A bound near 0 keeps a digit, since its sign is the verdict."""
    gap, low, high = (
        format(100 * rate, "+.1g" if 0 < abs(rate) < 0.0005 else "+z.1f")
        for rate in (difference, *interval)
    )
    return f"Difference: {gap} percentage points (95%: {low} to {high})"


def measure_and_show(
    measure: Callable[..., T], format_: str, text_lines: Callable[[T], Iterable[str]]
) -> None:
    """Call a function of the API with a progress bar, and print its result, or that so far."""
    try:
        with ProgressReporter() as reporter:
            outcome = measure(progress=reporter.progress, note=reporter.note)
    except (Interrupted, ConnectionLost) as stop:
        if stop.so_far:
            _show_outcome(stop.so_far, format_, text_lines(stop.so_far))
        raise
    _show_outcome(outcome, format_, text_lines(outcome))


def _show_outcome(outcome: Any, format_: str, text_lines: Iterable[str]) -> None:
    """Print a dataclass as JSON, or else print `text_lines`. Its `forfeits` go to stderr."""
    fields = dataclasses.asdict(outcome)
    forfeits = fields.pop("forfeits")
    say(json.dumps(fields, indent=2) if format_ == "json" else "\n".join(text_lines))
    for forfeit in forfeits:
        note(f"\n{forfeit}")


def format_for(output: Path | None, given: str | None) -> str:
    """The output format: --format if it was given, or else by the suffix of --output."""
    return given or _FORMATS.get(output.suffix.lower() if output else "", "table")


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 80


class ProgressReporter:
    """A progress bar on a terminal, and a few plain lines elsewhere."""

    def __init__(self) -> None:
        self._bar: Bar | None = None
        self._task = ""
        self._began_at = self._last_line_at = self._first_done_at = 0.0
        self._done_at_first = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def note(self, text: str) -> None:
        self._clear()
        note(text)

    def progress(self, update: Progress) -> None:
        now = time.monotonic()
        if update.task != self._task:
            self._clear()
            self._task = update.task
            self._began_at = self._last_line_at = now
            self._done_at_first = 0.0
        detail = update.detail or f"{update.done:,} of {update.total:,}"
        if update.done and not self._done_at_first:  # until now, bots were starting
            self._done_at_first = update.done
            self._first_done_at = now
        done_since = update.done - self._done_at_first
        if done_since > 0 and not update.may_end_early:
            projected = (now - self._first_done_at) * (update.total - update.done) / done_since
            seconds_left = min(projected, update.deadline - now)
            detail += f", ETA {duration(max(1, round(seconds_left)))}"
        if sys.stderr.isatty():
            self._bar = self._bar or _new_bar(update.task)
            [task] = self._bar.task_ids
            self._bar.update(task, completed=update.done, total=update.total, detail=detail)
        elif now - self._last_line_at > self._line_interval:
            self._last_line_at = now
            note(f"{update.task}: {detail}")

    @property
    def _line_interval(self) -> float:
        """The seconds until the next plain line. They double, to keep a long run's log short."""
        return min(_MAX_LINE_INTERVAL, max(_MIN_LINE_INTERVAL, self._last_line_at - self._began_at))

    def _clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


def _new_bar(task: str) -> "Bar":
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bar

    bar = Bar(
        TextColumn(task, markup=False),
        BarColumn(bar_width=24),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task(task, detail="")
    bar.start()
    return bar

"""Results go to stdout, and progress and notes to stderr. Nothing printed can steer a terminal."""

import dataclasses
import errno
import json
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nanaref.errors import BadInput
from nanaref.files import Drafts
from nanaref.progress import Progress
from nanaref.text import duration, printable

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_SECONDS_TO_A_PLAIN_LINE, _LONGEST_SILENCE = 5, 300
_FORMATS = {".csv": "csv", ".json": "json", ".jsonl": "json", ".md": "markdown"}


def say(text: str = "") -> None:
    _print([text])


def _print(lines: Iterable[str]) -> None:
    try:
        sys.stdout.writelines(f"{printable(line)}\n" for line in lines)
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL and not error.filename:  # Windows' word for a closed pipe
            raise BrokenPipeError(errno.EPIPE, error.strerror) from None
        raise


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def emit(lines: Iterable[str], output: Path | None, format_: str) -> None:
    """Print a command's result, or write it to `output`, whole or not at all."""
    if output is None:
        _print(lines)
        return
    if output.is_file() and output.suffix.lower() not in (*_FORMATS, ".txt"):
        raise BadInput(f"{output} exists, and is not a kind of file that this writes. Rename one.")
    # Without the byte order mark, Excel reads a CSV file in the system's old code page.
    encoding = "utf-8-sig" if format_ == "csv" else "utf-8"
    with Drafts() as drafts, drafts.open(output, encoding) as file:
        file.writelines(f"{printable(line)}\n" for line in lines)
    note(f"Wrote {output}")


def show_outcome(outcome: Any, format_: str, in_words: Iterable[str]) -> None:
    """Print a dataclass as JSON or in words. Its `forfeits` go to the notes."""
    fields = dataclasses.asdict(outcome)
    forfeits = fields.pop("forfeits")
    say(json.dumps(fields, indent=2) if format_ == "json" else "\n".join(in_words))
    for forfeit in forfeits:
        note(f"\n{forfeit}")


def format_for(output: Path | None, given: str | None) -> str:
    """With no --format, the ending of --output decides."""
    return given or _FORMATS.get(output.suffix.lower() if output else "", "table")


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 80


class Reporter:
    """A progress bar on a terminal, and a few plain lines elsewhere."""

    def __init__(self) -> None:
        self._bar: Bar | None = None
        self._task = ""
        self._began = self._last_line = self._first_done_at = 0.0
        self._done_at_first = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def note(self, text: str) -> None:
        self._clear()
        note(text)

    def progress(self, news: Progress) -> None:
        now = time.monotonic()
        if news.task != self._task:
            self._clear()
            self._task = news.task
            self._began = self._last_line = now
            self._done_at_first = 0.0
        detail = news.detail or f"{news.done:,} of {news.total:,}"
        if news.done and not self._done_at_first:  # until now, bots were starting
            self._done_at_first = news.done
            self._first_done_at = now
        done_since = news.done - self._done_at_first
        if done_since > 0 and not news.may_end_early:
            at_this_pace = (now - self._first_done_at) * (news.total - news.done) / done_since
            seconds_left = min(at_this_pace, news.deadline - now)
            detail += f", ETA {duration(max(1, round(seconds_left)))}"
        if sys.stderr.isatty():
            self._bar = self._bar or _new_bar(news.task)
            [task] = self._bar.task_ids
            self._bar.update(task, completed=news.done, total=news.total, detail=detail)
        elif now - self._last_line > self._silence:
            self._last_line = now
            note(f"{news.task}: {detail}")

    @property
    def _silence(self) -> float:
        """The seconds until the next plain line. They double, to keep a long run's log short."""
        return min(_LONGEST_SILENCE, max(_SECONDS_TO_A_PLAIN_LINE, self._last_line - self._began))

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

"""Trying bots as a tournament would, and in awkward positions."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import find_entries
from nanaref.errors import api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.report.faults import excerpt
from nanaref.results.record import MatchRecord
from nanaref.runner.news import Activity
from nanaref.runner.runner import Arrival, Runner, open_runner, without_sdk_frames
from nanaref.runner.spec import MatchSpec
from nanaref.settings.contest import CONTEST_FILE, authors_settings
from nanaref.settings.declarations import FOR_A_CHECK, Settings
from nanaref.settings.forms import Paths, as_paths
from nanaref.text import duration, matches
from nanaref.tournament.field import contest_beside
from nanaref.workbench.forfeits import USUAL_FOLDER, explain_forfeit, save_for_debug
from nanaref.workbench.positions import POSITIONS, Position
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import Rules

_WHOLE_MATCHES = 4
_SECONDS_FOR_MATCHES = 4.0
_SECONDS_FOR_REPEAT = 2.0
_LONGEST_QUOTE = 10_000
_END = "the end of a match"
_BATCH_ADVICE = """\
It answered each of these positions alone, so there is no move to debug.
Look at how it handles several decisions in one call, and at any state
that its matches share."""
_STARTED_MIDWAY = """
  This position was put to a new instance, as happens after a restart.
  Give its attributes their first values in __init__."""
_find = cache(Position.find)


@dataclass(frozen=True)
class Step:
    name: str
    passed: bool = True
    message: str = ""
    """Why it failed, or something to know although it passed."""

    def __str__(self) -> str:
        if not self.passed:
            return f"  FAIL  {self.name}\n\n{self.message}\n"
        advice = textwrap.indent(f"\n{self.message}", " " * 8).rstrip()
        return f"  {'note' if advice else 'ok':4}  {self.name}{advice}"


@dataclass(frozen=True)
class CheckedBot:
    name: str
    path: str
    passed: bool
    found: str
    """Such as "class Mine in src/bot.py"."""
    steps: list[Step]
    """They stop at the first failure, since one bug usually fails many."""


@api_function
def check(
    bots: Paths,
    *,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    on_step: Callable[[str, Step], object] | None = None,
    **flags: Any,
) -> list[CheckedBot]:
    """Try each bot. `on_step` hears of a bot's path and each of its steps, as they end."""
    paths, note = as_paths(bots), note or ignore
    sources = list(dict.fromkeys(find_entries(paths, note)))
    folders_contest = contest_beside(paths, sources) if any(s.is_listed for s in sources) else None
    settings = authors_settings(flags, FOR_A_CHECK, note, folders_contest or Path(CONTEST_FILE))
    checked = []
    with open_runner(settings.changed(jobs=1), sources, note) as runner:
        for source in sources:
            [arrival] = runner.admit([source])
            steps = []
            for step in Checkup(runner, arrival, settings, USUAL_FOLDER).steps():
                steps.append(step)
                if on_step:
                    on_step(source.typed_path, step)
            verdict = (steps[-1].passed, arrival.contents.bot, steps)
            checked.append(CheckedBot(source.name, source.typed_path, *verdict))
            (progress or ignore)(Progress("Checking", len(checked), len(sources)))
    return checked


class Checkup:
    def __init__(self, runner: Runner, arrival: Arrival, settings: Settings, folder: Path) -> None:
        """A match that shows a fault is saved under `folder`."""
        self._runner, self._folder = runner, folder
        self._arrival, self._move_time = arrival, settings.move_time
        self._bot, self._path = arrival.snapshot, arrival.source.typed_path
        self._output = arrival.output
        self._ids = count(1)
        self._decisions = self._micros = self._slowest_micros = 0
        self._end = Step(_END)
        self._quoted = ""

    def steps(self) -> Iterator[Step]:
        if found := self._arrival.contents.bot:
            yield Step(f"found {found}")
        if failure := self._arrival.failure:
            said = f"{self._path} did not start: {failure.reason}.\n{excerpt(failure.detail)}"
            yield Step("starts", False, said.strip())
            return
        for step in self._all_steps():
            if not step.passed:
                break
            yield step
        last = self._runner.retire(self._bot)
        printed = without_sdk_frames((self._output + last).decode(errors="replace"))
        if not step.passed:
            output = "" if printed in self._quoted else f"\nIts last output:\n{excerpt(printed)}"
            yield replace(step, message=step.message + output)

    def _all_steps(self) -> Iterator[Step]:
        yield Step("starts", True, "\n".join(self._arrival.notes))
        for position in POSITIONS:
            yield self._judge(
                position.name, self._play([self._at(position, position.decisions)])[0]
            )
        yield self._batch()

        decisions = self._decisions_in(_SECONDS_FOR_MATCHES / _WHOLE_MATCHES)
        for number in range(_WHOLE_MATCHES):
            [record], _ = self._play([self._from_the_start(number, decisions)])
            if record.faults:
                break
        opening = f", its first {decisions} moves of each" if decisions < 100 else ""
        yield self._judge(matches(number + 1) + opening, [record])
        yield self._end
        yield self._repeatability()

        slowest, limit = self._slowest_micros / 1e6, self._move_time
        advice = "That leaves little room on a slower machine." if slowest > 0.8 * limit else ""
        yield Step(f"slowest move {duration(slowest)}, of {duration(limit)} allowed", True, advice)

    def _batch(self) -> Step:
        # A tournament sends no more than fits the time slice, so a slow bot never sees a batch.
        size = min(len(POSITIONS), self._decisions_in(self._move_time / 2))
        if size < 2:
            return Step("no batch: a bot this slow is asked singly")
        name = f"a batch of {size}"
        records, activity = self._play([self._at(position, 1) for position in POSITIONS[:size]])
        if activity.unblamed:
            return Step(name, False, f"It {activity.unblamed[0]}.\n{_BATCH_ADVICE}")
        return self._judge(name, records)

    def _repeatability(self) -> Step:
        decisions = self._decisions_in(_SECONDS_FOR_REPEAT / 2)
        first, second = (self._play([self._from_the_start(0, decisions)])[0][0] for _ in range(2))
        if first.faults or second.faults:
            return self._judge("a match played twice", [first, second])
        if first.rounds == second.rounds:
            return Step("repeats itself under a seed")
        advice = (
            "That is allowed, but `debug` cannot then retrace its moves. Draw on self.rng "
            "(the decision's seed), and not on the clock or on other matches."
        )
        return Step("does not repeat itself under a seed", True, textwrap.fill(advice, 72))

    def _decisions_in(self, seconds: float) -> int:
        return max(1, int(seconds * 1e6 * self._decisions / max(1, self._micros)))

    def _at(self, position: Position, decisions: int) -> MatchSpec:
        deal, opening, seat = _find(position)
        return replace(self._spec(position.rules, deal, seat, decisions), opening=opening)

    def _from_the_start(self, number: int, decisions: int) -> MatchSpec:
        deal = Deal(make_secret("check"), number)
        return self._spec(Rules(), deal, number % Rules.seats, decisions)

    def _spec(self, rules: Rules, deal: Deal, seat: int, decisions: int) -> MatchSpec:
        lineup = tuple(self._bot if at == seat else None for at in range(rules.seats))
        return MatchSpec(next(self._ids), rules, lineup, deal, most_decisions=decisions)

    def _play(self, specs: Sequence[MatchSpec]) -> tuple[list[MatchRecord], Activity]:
        """The first decisions of the matches go in one call."""
        news = self._runner.play_in_step(specs, batch_size=len(specs))
        records = news.records
        activity = dict(news.activity).get(self._bot, Activity())
        self._output += activity.output
        if len(specs) == 1:
            [timing] = (timing for timing in records[0].timings if timing.decisions)
            self._decisions += timing.decisions
            self._micros += timing.micros
            self._slowest_micros = max(self._slowest_micros, timing.slowest_micros)
            if failure := activity.failure_at_end[:_LONGEST_QUOTE]:
                command = save_for_debug(
                    records[0], records[0].timings.index(timing), self._path, self._folder
                )
                self._end = Step(_END, False, f"{failure}\nSee it again: {command}")
                self._quoted += failure
        return records, activity

    def _judge(self, name: str, records: Sequence[MatchRecord]) -> Step:
        for record in records:
            for fault in record.faults:
                self._quoted += fault.detail
                is_midway = record.scripted_moves and "AttributeError" in fault.detail
                said = explain_forfeit(record, fault, self._path, self._folder)
                return Step(name, False, said + (_STARTED_MIDWAY if is_midway else ""))
        return Step(name)

"""Trying one bot as a tournament would, and in awkward positions."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath

from nanaref.report.faults import describe_fault, excerpt
from nanaref.results.record import MatchRecord
from nanaref.runner.interface import AddedBot
from nanaref.runner.process_runner import ProcessRunner, without_sdk_frames
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity
from nanaref.settings.declarations import Settings
from nanaref.text import duration, matches
from nanaref.workbench.forfeits import retracing_command, save_match
from nanaref.workbench.positions import Position, find_setup, positions_under
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import Rules

_RULE_SETTINGS = {"seats", "mode", "highest_wins"}
_MATCH_COUNT = 4
_SECONDS_FOR_A_MATCH = 1.0
_SLOW_MOVE_SHARE = 0.8
_MAX_BATCH_SIZE = 10
# Calls in the matches are kept about this short, since a whole call may count as the slowest move.
_TARGET_CALL_SECONDS = 0.01
_MAX_QUOTE_LENGTH = 10_000
_END_STEP_NAME = "the end of a match"
# A frame of a Python traceback, or the file:line of a compiler's message or another stack trace.
_LOCATION = re.compile(r'File "(?P<py>.{1,500}?)", line (\d{1,9})|([^\s():]{1,500}):(\d{1,9})')
_PRACTICE_LOG_LINE = re.compile(
    r"^\[nanaref\] .*(?:practice|Running cell|has run).*\n?", re.MULTILINE
)
_LITTLE_ROOM = "That leaves little room on a slower machine."
_BANK_ADVICE = "A move may take longer than the move time only while the bank lasts."
_BATCH_ADVICE = """\
It answered each of these positions alone, so there is no move to debug.
Look at how it handles several decisions in one call, and at any state
that its matches share."""
_MISSING_STATE_ADVICE = """
  This position was put to a new instance, as happens after a restart.
  Give its attributes their first values in __init__."""
_REPEAT_ADVICE = """\
That is allowed, but `debug` cannot then retrace its moves. Draw on
self.rng (the decision's seed), and not on the clock or on other matches."""


@dataclass(frozen=True)
class Step:
    """The result of one step of `check`."""

    name: str
    passed: bool = True
    message: str = ""
    """Why the step failed, or a remark on a step that passed."""
    file: str | None = None
    """The entry's file in which the bot failed, if a traceback or a compiler names one."""
    line: int | None = None

    def __str__(self) -> str:
        if not self.passed:
            return f"  FAIL  {self.name}\n\n{self.message}\n"
        advice = textwrap.indent(f"\n{self.message}", " " * 8).rstrip()
        return f"  {'note' if advice else 'ok':4}  {self.name}{advice}"


class Checkup:
    """Takes one bot through the steps of `check`. The caller removes the bot from the runner."""

    def __init__(
        self,
        runner: ProcessRunner,
        added: AddedBot,
        settings: Settings,
        folder: Path,
        known_as: str = "",
    ) -> None:
        """A match that shows a fault is saved in `folder / "faults"`.

        `known_as` is the entry's name for an author on another machine. With it, messages use
        that name, and commands name a match file without its folder.
        """
        self._runner = runner
        self._added = added
        self._settings = settings
        self._faults_folder = folder / "faults"
        self._known_as = known_as
        self._name = known_as or added.source.typed_path
        has_rules = bool(_RULE_SETTINGS & settings.given)
        self._positions = positions_under(settings.rules if has_rules else None)
        self._ids = count(1)
        self._output = added.output
        self._quoted: list[str] = []
        """The parts of the bot's output that a failed step shows already."""
        self._decisions = self._micros = self._slowest_micros = 0
        self._end_step = Step(_END_STEP_NAME)
        self._whole_match: MatchRecord | None = None

    def steps(self) -> Iterator[Step]:
        """Run and yield the steps, up to the first failure, since one bug usually fails many."""
        if found := self._added.found:
            name, remarks = f"found {found}", "\n".join(self._added.remarks)
            yield Step(
                self._with_authors_file_name(name), True, self._with_authors_file_name(remarks)
            )
        if failure := self._added.failure:
            problem = f"did not start: {failure.reason}.\n{excerpt(failure.detail)}".strip()
            message = f"{self._name} {self._with_authors_file_name(problem)}"
            yield self._failed_step("starts", message, failure.detail)
            return
        for step in self._steps_once_started():
            if not step.passed:
                yield replace(step, message=step.message + self._other_output())
                return
            yield step

    def whole_match(self) -> MatchRecord:
        """A full match with the bot's notes, to watch. A slow bot has none yet, so it plays one."""
        if not self._whole_match:
            spec = self._spec_from_start(0, MatchSpec.max_decisions)
            [self._whole_match] = self._runner.play_synchronously([spec]).records
        return self._whole_match

    def _steps_once_started(self) -> Iterator[Step]:
        yield Step("starts", True, "\n".join(self._added.notes))
        groups = [self._positions]
        if self._runner.seconds_per_match(self._added.snapshot) > _SECONDS_FOR_A_MATCH:
            # Try one position first, so that a bot that is always late times out only once.
            groups = [self._positions[:1], self._positions[1:]]
        for positions in groups:
            records = self._play_timed(
                [self._spec_at(each, each.decisions) for each in positions], 1
            )
            for position, record in zip(positions, records, strict=True):
                yield self._step_for(position.name, [record])
        yield self._batch_step()
        yield from self._match_steps()

        slowest, limit = self._slowest_micros / 1e6, self._settings.move_time
        name = f"slowest move {duration(slowest)}, of {duration(limit)} allowed"
        if bank := self._settings.time_bank:
            name += f" and a bank of {duration(bank)}"
            if slowest > limit:
                yield self._bank_step()
        is_close = slowest > _SLOW_MOVE_SHARE * (limit + bank)
        yield Step(name, True, _LITTLE_ROOM if is_close else "")

    def _bank_step(self) -> Step:
        """Only a whole match shows whether the bank lasts."""
        [record], activity = self._play([self._spec_from_start(0, MatchSpec.max_decisions)], 1)
        if record.faults:
            return self._step_for("its time bank lasts a match", [record])
        self._whole_match = record
        drawn, bank = activity.seconds_drawn, self._settings.time_bank
        name = f"a whole match drew {duration(drawn)} from its bank of {duration(bank)}"
        return Step(name, True, _LITTLE_ROOM if drawn > _SLOW_MOVE_SHARE * bank else _BANK_ADVICE)

    def _batch_step(self) -> Step:
        # A tournament sends no more than fits the time slice, so a slow bot never sees a batch.
        size = min(_MAX_BATCH_SIZE, self._decisions_in(self._settings.move_time / 2))
        if size < 2:
            return Step("no batch: a bot this slow is asked singly")
        name = f"a batch of {size}"
        earliest = sorted(self._positions, key=lambda each: len(find_setup(each).opening))[:size]
        records, activity = self._play([self._spec_at(each, 1) for each in earliest], size)
        if activity.restart_reasons:
            return Step(name, False, f"It {activity.restart_reasons[0]}.\n{_BATCH_ADVICE}")
        return self._step_for(name, records)

    def _match_steps(self) -> Iterator[Step]:
        """Play some matches against the autopilot, and the first of them twice."""
        decision_limit = self._decisions_in(_SECONDS_FOR_A_MATCH)
        numbers = [*range(_MATCH_COUNT), 0]
        specs = [self._spec_from_start(number, decision_limit) for number in numbers]
        is_quick = self._decisions_in(_TARGET_CALL_SECONDS) >= len(specs)
        records = self._play_timed(specs, len(specs) if is_quick else 1)
        first, repeat = records[0], records[-1]
        name = matches(_MATCH_COUNT)
        if any(
            timing.decisions == decision_limit for record in records for timing in record.timings
        ):
            name += f", its first {decision_limit} moves of each"
        else:
            self._whole_match = first
        yield self._step_for(name, records)
        yield self._end_step
        if first.rounds == repeat.rounds:
            yield Step("repeats itself under a seed")
        else:
            yield Step("does not repeat itself under a seed", True, _REPEAT_ADVICE)

    def _decisions_in(self, seconds: float) -> int:
        """How many decisions the bot makes in `seconds`, at its speed so far. At least 1."""
        return max(1, int(seconds * 1e6 * self._decisions / max(1, self._micros)))

    def _spec_at(self, position: Position, decisions: int) -> MatchSpec:
        deal, opening, seat = find_setup(position)
        return replace(self._spec(position.rules, deal, seat, decisions), opening=opening)

    def _spec_from_start(self, number: int, decisions: int) -> MatchSpec:
        rules, deal = self._settings.rules, Deal(make_secret("check"), number)
        return replace(self._spec(rules, deal, number % rules.seats, decisions), keeps_notes=True)

    def _spec(self, rules: Rules, deal: Deal, seat: int, decisions: int) -> MatchSpec:
        lineup = tuple(
            self._added.snapshot if index == seat else None for index in range(rules.seats)
        )
        own_name = PurePosixPath(self._known_as).stem or self._added.snapshot.name
        names = tuple(own_name if bot else "autopilot" for bot in lineup)
        return MatchSpec(next(self._ids), rules, lineup, deal, max_decisions=decisions, names=names)

    def _play(self, specs: Sequence[MatchSpec], size: int) -> tuple[list[MatchRecord], Activity]:
        """Play the matches side by side, with `size` decisions in a call."""
        update = self._runner.play_synchronously(specs, batch_size=size)
        activity = dict(update.activity).get(self._added.snapshot, Activity())
        self._output += activity.output
        return sorted(update.records, key=lambda record: record.id), activity

    def _play_timed(self, specs: Sequence[MatchSpec], size: int) -> list[MatchRecord]:
        """Play the matches, and note the bot's speed and any failure at their ends."""
        records, activity = self._play(specs, size)
        for timing in (timing for record in records for timing in record.timings):
            self._decisions += timing.decisions
            self._micros += timing.micros
            self._slowest_micros = max(self._slowest_micros, timing.slowest_micros)
        if activity.failure_at_end and self._end_step.passed:
            self._end_step = self._failure_at_end(specs)
        return records

    def _failure_at_end(self, specs: Sequence[MatchSpec]) -> Step:
        """Play the matches again one by one, to find one whose end shows the failure."""
        for spec in specs:
            [record], activity = self._play([replace(spec, id=next(self._ids))], 1)
            if failure := activity.failure_at_end[:_MAX_QUOTE_LENGTH]:
                command = self._debug_command(record, spec.lineup.index(self._added.snapshot))
                message = f"{self._with_authors_file_name(failure)}\nSee it again: {command}"
                return self._failed_step(_END_STEP_NAME, message, failure)
        message = "It failed when it was told of the ends of several matches, but not of one alone."
        return Step(_END_STEP_NAME, False, message)

    def _step_for(self, name: str, records: Sequence[MatchRecord]) -> Step:
        """A step that fails with the first fault in `records`, or passes if they have none."""
        for record in records:
            for fault in record.faults:
                shown = replace(fault, detail=self._with_authors_file_name(fault.detail))
                message = describe_fault(self._name, shown, self._debug_command(record, fault.seat))
                if record.scripted_moves and _lacks_state(fault.detail):
                    message += _MISSING_STATE_ADVICE
                return self._failed_step(name, message, fault.detail)
        return Step(name)

    def _debug_command(self, record: MatchRecord, seat: int) -> str:
        """Save the match, and return the command that retraces the seat."""
        file = save_match(record, self._faults_folder)
        if self._known_as:
            file = Path(file.name)
        return retracing_command(file, record, seat, self._name)

    def _failed_step(self, name: str, message: str, detail: str) -> Step:
        self._quoted.append(detail)
        location = failure_location(detail, list(self._added.contents.files))
        if not location:
            return Step(name, False, message)
        return Step(name, False, message, self._with_authors_file_name(location[0]), location[1])

    def _with_authors_file_name(self, text: str) -> str:
        """Replace the server's path or name for the entry with the name that its author uses."""
        if not self._known_as:
            return text
        path = self._added.source.path
        path_or_name = f"{re.escape(str(path))}|(?<![\\w.-]){re.escape(path.name)}(?![\\w-])"
        return re.sub(path_or_name, lambda _: self._known_as, text)

    def _other_output(self) -> str:
        """What the bot has printed, less what a failed step shows and the remarks on practice."""
        printed = without_sdk_frames(self._output.decode(errors="replace"))
        for quoted in self._quoted:
            printed = printed.replace(quoted.strip(), "")
        printed = _PRACTICE_LOG_LINE.sub("", printed).strip()
        if not printed or any(printed in quoted for quoted in self._quoted):
            return ""
        return f"\nIts last output:\n{excerpt(self._with_authors_file_name(printed))}"


def _lacks_state(traceback: str) -> bool:
    """Whether the bot read an unset attribute of `self`. A missing method does not count."""
    missing = re.search(r"AttributeError: .* has no attribute '(\w+)'", traceback)
    return bool(missing and re.search(rf"self\.{missing[1]}\b(?!\()", traceback))


def failure_location(detail: str, own_files: Sequence[str]) -> tuple[str, int] | None:
    """The file among `own_files`, and the line, that a traceback or a compiler blames.

    Python names the innermost frame last. Compilers and other languages name the cause first.
    """
    longest_first = sorted(own_files, key=len, reverse=True)
    found = None
    for location in _LOCATION.finditer(detail):
        path, line = filter(None, location.groups())
        path = "/" + path.replace("\\", "/")
        own = next((file for file in longest_first if path.endswith(f"/{file}")), None)
        if own and "/site-packages/" not in path and (location["py"] or not found):
            found = own, int(line)
    return found

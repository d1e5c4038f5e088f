"""What a second run does, with no process and no database."""

import dataclasses
from pathlib import Path

import pytest

from nanaref import BadInput
from nanaref.entries.discovery import BotSource
from nanaref.entries.snapshot import Snapshot
from nanaref.results.model import Entrant, Goal, Planned, State, Status
from nanaref.runner.interface import AddedBot
from nanaref.runner.process.failure import StartFailure
from nanaref.settings.declarations import Settings
from nanaref.tournament.changes import Cancel, Plan, Save, StoredState, changes
from nanaref.tournament.validation import check_same_field

OUT = Path("out")
ABC = [Entrant(n, name, "1", Status.OK, False, path=name) for n, name in enumerate("abc", 1)]
FINISHED = StoredState(ABC, Goal(10), {1: 10, 2: 10, 3: 10})
KILLED = StoredState(
    ABC, Goal(10), {1: 8, 2: 8, 3: 8}, [Planned(n, 1, (1, 2, 3), 0, State.PENDING) for n in (9, 10)]
)
AFTER_A_BUDGET = dataclasses.replace(FINISHED, goal=Goal(0, True))
KILLED_IN_A_BUDGET = dataclasses.replace(KILLED, goal=Goal(0, True))
EDITED = StoredState(
    [dataclasses.replace(ABC[0], retired=True), *ABC[1:], Entrant(4, "a", "2", Status.OK, False)]
)
BANNED = StoredState([*ABC, Entrant(4, "d", "1", Status.DISQUALIFIED, False, path="d")], Goal(10))


def added_bots(field):
    """`a2` is version 2 of a, and `a!` does not start."""
    for word in field.split():
        failure = StartFailure("it is shy") if "!" in word else None
        name, version = word[0], word[1:].strip("!") or "1"
        yield AddedBot(BotSource(name, Path(name)), Snapshot(name, version), failure)


def in_short(change):
    match change:
        case Save(entrant):
            return f"{'retire' if entrant.retired else entrant.status} {entrant.id}"
        case Cancel(ids):
            return f"cancel {list(ids)}"
        case Plan(goal, contenders, is_incremental):
            how = "waves" if is_incremental else "plan"
            return f"{how} {goal.matches}{'+' * goal.is_open_ended} for {list(contenders)}"


@pytest.mark.parametrize(
    ("stored", "field", "flags", "expected"),
    [
        (StoredState(), "c a b", {}, "ok 1; ok 2; ok 3; plan 400 for [1, 2, 3]"),
        (FINISHED, "a b c", {}, "plan 10 for [1, 2, 3]"),
        (FINISHED, "a b c", {"matches": 20}, "plan 20 for [1, 2, 3]"),
        (FINISHED, "a b c d", {}, "ok 4; plan 10 for [1, 2, 3, 4]"),
        (FINISHED, "a b c d!", {}, "did_not_start 4; plan 10 for [1, 2, 3]"),
        (FINISHED, "a2 b c", {}, "ok 4; retire 1; plan 10 for [4, 2, 3]"),
        (FINISHED, "a b c", {"budget": 9}, "waves 10+ for [1, 2, 3]"),
        (EDITED, "a b c", {"matches": 5}, "ok 1; retire 4; plan 5 for [1, 2, 3]"),
        (BANNED, "a b c d", {}, "plan 10 for [1, 2, 3]"),
        (BANNED, "a b d", {}, "retire 3; plan 10 for [1, 2, 4]"),
        (KILLED, "a b c", {}, "plan 10 for [1, 2, 3]"),
        (KILLED, "a b c", {"matches": 9}, "cancel [9, 10]; plan 9 for [1, 2, 3]"),
        (KILLED, "a b d", {}, "ok 4; retire 3; cancel [9, 10]; plan 10 for [1, 2, 4]"),
        (KILLED, "a b c d", {}, "ok 4; plan 10 for [1, 2, 3, 4]"),
        (
            KILLED,
            "a b c d",
            {"budget": 9, "matches": 10},
            "ok 4; cancel [9, 10]; plan 10 for [1, 2, 3, 4]",
        ),
        (AFTER_A_BUDGET, "a b c d", {}, "ok 4; plan 10 for [1, 2, 3, 4]"),
        (AFTER_A_BUDGET, "a b c d", {"budget": 9}, "ok 4; waves 10+ for [1, 2, 3, 4]"),
        (KILLED_IN_A_BUDGET, "a b c", {"budget": 9}, "waves 0+ for [1, 2, 3]"),
        (KILLED_IN_A_BUDGET, "a b c", {"matches": 50}, "cancel [9, 10]; plan 50 for [1, 2, 3]"),
    ],
)
def test_what_a_run_changes(stored, field, flags, expected):
    made = changes(stored, Settings(seats=3, **flags), list(added_bots(field)))
    assert "; ".join(filter(None, map(in_short, made))) == expected


@pytest.mark.parametrize(("names", "left_out"), [("xyz", ""), ("ab", "c")])
def test_another_field_does_not_take_over_the_default_folder(names, left_out):
    check_same_field(ABC, dict.fromkeys("ab", Path("x")), set(), OUT)
    with pytest.raises(BadInput, match="holds a tournament with other bots"):
        check_same_field(ABC, dict.fromkeys(names, Path("x")), set(left_out), OUT)

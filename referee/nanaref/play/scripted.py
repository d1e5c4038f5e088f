"""Matches in which the caller moves for some seats. These functions run in a worker."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from nanaref.bots.connection import CallFailure
from nanaref.bots.launcher import StartFailure
from nanaref.bots.snapshot import Snapshot
from nanaref.play.arena import Arena
from nanaref.play.match import Fixture, Match
from nanaref.results.record import MatchRecord
from nanaref_sdk.rules import Choice, Move, autopilot


@dataclass(frozen=True)
class Exercise:
    """A match that starts with `opening`, in which the autopilot takes every seat without a bot."""

    fixture: Fixture
    opening: Sequence[Choice] = ()


def run_exercise(arena: Arena, exercise: Exercise, most_decisions: int) -> MatchRecord:
    """After `most_decisions` the autopilot finishes for the bot too, so a slow bot is soon done."""
    match = _set_up(arena, exercise)
    [bot] = exercise.fixture.bots
    lane = arena.lane(bot)
    while (seat := match.advance()) is not None:
        if exercise.fixture.lineup[seat] and match.decisions[seat] < most_decisions:
            lane.waiting.append(match)
            lane.serve()
        else:
            match.apply(autopilot(match.game))
    return _finish(arena, match, exercise)


def ask_as_batch(arena: Arena, exercises: Sequence[Exercise]) -> tuple[str, list[MatchRecord]]:
    """Put each exercise's first decision in one call. Returns why the call failed, if it did."""
    matches = [_set_up(arena, exercise) for exercise in exercises]
    lane = arena.lane(exercises[0].fixture.bots[0])
    problem = ""
    try:
        for match in matches:
            match.advance()
        answers = lane.connect().decide([match.question for match in matches])
        for match, answer in zip(matches, answers, strict=False):
            match.take_answer(answer)
    except (CallFailure, StartFailure) as failure:
        lane.stop()
        problem = f"It {failure.reason}.\n{failure.detail}".strip()
    return problem, [_finish(arena, *each) for each in zip(matches, exercises, strict=True)]


def take_failure_at_end(arena: Arena, bot: Snapshot) -> str:
    """What last went wrong when the bot was told of a match's end, if anything has since."""
    activity = arena.lane(bot).activity
    failure, activity.failure_at_end = activity.failure_at_end, ""
    return failure


def restart(arena: Arena, bot: Snapshot) -> bytes:
    """Stop a bot, so that its next decision finds it fresh. Returns what it has printed."""
    arena.lane(bot).stop()
    return bytes(arena.lane(bot).take_activity().output)


def play_until_asked(
    arena: Arena, fixture: Fixture, choice: Choice | None
) -> list[Move] | MatchRecord:
    """Make the person's `choice`, or begin, and let the bots reply.

    Returns the moves so far when it is the person's turn again, and the record at the end.
    """
    match = arena.matches.get(fixture.id) or arena.begin(fixture)
    if choice is not None:
        match.apply(choice)
    while (seat := match.advance()) is not None:
        bot = fixture.lineup[seat]
        if bot is None:
            return match.game.moves
        arena.lane(bot).waiting.append(match)
        arena.lane(bot).serve()
    return arena.finish(match)


def _set_up(arena: Arena, exercise: Exercise) -> Match:
    match = arena.begin(exercise.fixture)
    for choice in exercise.opening:
        match.apply(choice)
    return match


def _finish(arena: Arena, match: Match, exercise: Exercise) -> MatchRecord:
    while match.advance() is not None:
        match.apply(autopilot(match.game))
    return dataclasses.replace(arena.finish(match), scripted_moves=len(exercise.opening))

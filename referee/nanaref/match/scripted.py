"""Matches in which the caller moves for some seats. These functions run in a worker."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from nanaref.entries.snapshot import Snapshot
from nanaref.match.loop import MatchLoop
from nanaref.match.state import Match, MatchSpec
from nanaref.process.launcher import StartFailure
from nanaref.results.record import MatchRecord
from nanaref.transport.grpc import CallFailure
from nanaref_sdk.rules import Choice, Move, autopilot


@dataclass(frozen=True)
class Exercise:
    """A match that starts with `opening`, in which the autopilot takes every seat without a bot."""

    spec: MatchSpec
    opening: Sequence[Choice] = ()


def run_exercise(loop: MatchLoop, exercise: Exercise, most_decisions: int) -> MatchRecord:
    """After `most_decisions` the autopilot finishes for the bot too, so a slow bot is soon done."""
    match = _set_up(loop, exercise)
    [bot] = exercise.spec.bots
    queue = loop.queue(bot)
    while (seat := match.advance()) is not None:
        if exercise.spec.lineup[seat] and match.decisions[seat] < most_decisions:
            queue.waiting.append(match)
            queue.serve()
        else:
            match.apply(autopilot(match.game))
    return _finish(loop, match, exercise)


def ask_as_batch(loop: MatchLoop, exercises: Sequence[Exercise]) -> tuple[str, list[MatchRecord]]:
    """Put each exercise's first decision in one call. Returns why the call failed, if it did."""
    matches = [_set_up(loop, exercise) for exercise in exercises]
    queue = loop.queue(exercises[0].spec.bots[0])
    problem = ""
    try:
        for match in matches:
            match.advance()
        answers = queue.connect().decide([match.question for match in matches])
        for match, answer in zip(matches, answers, strict=False):
            match.take_answer(answer)
    except (CallFailure, StartFailure) as failure:
        queue.stop()
        problem = f"It {failure.reason}.\n{failure.detail}".strip()
    return problem, [_finish(loop, *each) for each in zip(matches, exercises, strict=True)]


def take_failure_at_end(loop: MatchLoop, bot: Snapshot) -> str:
    """What last went wrong when the bot was told of a match's end, if anything has since."""
    activity = loop.queue(bot).activity
    failure, activity.failure_at_end = activity.failure_at_end, ""
    return failure


def restart(loop: MatchLoop, bot: Snapshot) -> bytes:
    """Stop a bot, so that its next decision finds it fresh. Returns what it has printed."""
    loop.queue(bot).stop()
    return bytes(loop.queue(bot).take_activity().output)


def play_until_asked(
    loop: MatchLoop, spec: MatchSpec, choice: Choice | None
) -> list[Move] | MatchRecord:
    """Make the person's `choice`, or begin, and let the bots reply.

    Returns the moves so far when it is the person's turn again, and the record at the end.
    """
    match = loop.matches.get(spec.id) or loop.begin(spec)
    if choice is not None:
        match.apply(choice)
    while (seat := match.advance()) is not None:
        bot = spec.lineup[seat]
        if bot is None:
            return match.game.moves
        loop.queue(bot).waiting.append(match)
        loop.queue(bot).serve()
    return loop.finish(match)


def _set_up(loop: MatchLoop, exercise: Exercise) -> Match:
    match = loop.begin(exercise.spec)
    for choice in exercise.opening:
        match.apply(choice)
    return match


def _finish(loop: MatchLoop, match: Match, exercise: Exercise) -> MatchRecord:
    while match.advance() is not None:
        match.apply(autopilot(match.game))
    return dataclasses.replace(loop.finish(match), scripted_moves=len(exercise.opening))

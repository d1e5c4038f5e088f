"""Putting the same positions to every bot, and counting how often two bots choose alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import MatchRecord, Round
from nanaref.results.replay import choice_of
from nanaref.runner.process_runner import ProcessRunner
from nanaref.runner.spec import MatchSpec
from nanaref.workbench.positions import find_setup, ordinary_positions
from nanaref_sdk.rules import Game, Rules

Answers: TypeAlias = NDArray[np.int64]
"""By position: a number for the hand that the bot's turn left it, or `NO_ANSWER`."""

NO_ANSWER = 0
_POSITIONS = 400
_SECONDS_FOR_A_BOT = 4.0
_FIRST_ASKED, _GROWTH = 2, 16
_ASKED_TWICE = 16  # at first, to see whether a bot repeats itself
_MAX_MAJORITY = 0.8  # of the bots, for a position to divide them


class Quiz:
    """The positions that every bot is asked. Each has the same random seed for every bot."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._setups = list(map(find_setup, ordinary_positions(rules, _POSITIONS)))
        self._hand_after = cache(self._find_hand_after)

    def unanswered(self) -> Answers:
        return np.full(len(self._setups), NO_ANSWER)

    def answers_of(self, runner: ProcessRunner, bot: Snapshot) -> Answers:
        """Ask as many positions as the bot has time for. A fault is no answer.

        Nor is a choice that the bot does not repeat, so a random bot has fewer answers.
        """
        answers = self.unanswered()
        asked, size, seconds, is_random = 0, _FIRST_ASKED, 0.0, False
        while positions := range(asked, min(asked + size, len(answers))):
            twice = positions if is_random or asked < _ASKED_TWICE else range(0)
            given, spent = self._ask(runner, bot, [*positions, *twice])
            answers[positions] = given[: len(positions)]
            differs = answers[twice] != given[len(positions) :]
            answers[twice] = np.where(differs, NO_ANSWER, answers[twice])
            is_random |= bool(differs.any())
            asked, seconds = positions.stop, seconds + spent
            affordable = asked * (_SECONDS_FOR_A_BOT / max(seconds, 1e-6) - 1)
            size = int(min(affordable, _GROWTH * asked))
        return answers

    def _ask(
        self, runner: ProcessRunner, bot: Snapshot, positions: Sequence[int]
    ) -> tuple[list[int], float]:
        """The bot's answers, and the seconds that it took."""
        specs = []
        for id_, position in enumerate(positions):
            deal, opening, seat = self._setups[position]
            lineup = tuple(bot if each == seat else None for each in range(self._rules.seats))
            specs.append(
                MatchSpec(id_, self._rules, lineup, deal, opening=opening, stops_early=True)
            )
        update = runner.play_synchronously(specs)
        records = sorted(update.records, key=lambda record: record.id)
        seconds = sum(each.seconds + each.seconds_lost for _, each in update.activity)
        return list(map(self._answer_in, records, positions)), seconds

    def _answer_in(self, record: MatchRecord, position: int) -> int:
        return NO_ANSWER if record.faults else self._hand_after(position, record.rounds[0])

    def _find_hand_after(self, position: int, round_: Round) -> int:
        """Choices that leave the same hand are one. A pass is never the same as a play."""
        deal, opening, seat = self._setups[position]
        game, moves = Game(self._rules, deal.deck), round_.moves
        turn = list(takewhile(lambda move: move[1] == seat, moves[len(opening) :]))
        for move in moves[: len(opening) + len(turn)]:
            game.apply(choice_of(move, game.hands[game.turn]))
        return hash((turn[0][0] == "pass", *game.hands[seat]))


@dataclass(frozen=True)
class MoveComparison:
    """Each matrix has a row and a column for each bot, and counts positions that divide them."""

    common: NDArray[np.int64]
    """How many both bots answered."""
    same: NDArray[np.int64]


def compare_moves(bots: Sequence[Answers]) -> MoveComparison:
    answers = np.array(bots)
    # Many copies of the starter must not make its every choice look obvious.
    distinct = np.unique(answers, axis=0)
    dividing = answers[:, [_divides(column) for column in distinct.T]]
    has_answered = (dividing != NO_ANSWER).astype(float)
    same = [((dividing == own) & (own != NO_ANSWER)).sum(axis=1) for own in dividing]
    return MoveComparison((has_answered @ has_answered.T).astype(int), np.array(same))


def _divides(answers: Answers) -> bool:
    counts = np.unique(answers[answers != NO_ANSWER], return_counts=True)[1]
    return bool(len(counts) and counts.max() <= _MAX_MAJORITY * counts.sum())

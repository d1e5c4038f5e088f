"""Which pairs are listed, and in what words. Moves are made up here."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT
from nanaref.entries.discovery import BotSource
from nanaref.entries.source_code import Source
from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.similarity.moves import NO_ANSWER, compare_moves
from nanaref.similarity.pairs import Comparison, Examined

ONE, OTHER, THIRD = (
    (ROOT / f"benchmarks/made_up_class/own{number}.py").read_text() for number in (16, 19, 15)
)
STARTER = PYTHON_STARTER.read_text()


def moves(seed, answered=200):
    answers = np.random.default_rng(seed).integers(1, 1000, 200)
    answers[answered:] = NO_ANSWER
    return answers


def bot(name, text, answers):
    code = [Source("python", text)] if text else []
    return Examined(BotSource(name, Path(name)), "/" not in name, code, text, answers)


PUBLIC = [bot("sample/strong", THIRD, moves(8)), bot("sample/simple", STARTER, moves(9))]


def findings(*bots):
    pairs = Comparison([*PUBLIC, *bots]).result().pairs
    return {f"{pair.a} {pair.b}": pair.finding for pair in pairs}


@pytest.mark.parametrize(
    ("text", "answers", "finding"),
    [
        (ONE, moves(1), "identical files"),
        (ONE + "# mine", moves(1), "the same code"),
        (ONE + "extra = 1", moves(1), "the same code"),
        (ONE.replace("hand", "cards_held"), moves(1), "the same code with other names"),
        (ONE + "# mine", moves(2), "the same code, but it moves differently"),
        (ONE + "# mine", moves(2, answered=0), "the same code"),
        (ONE[: len(ONE) // 2] + OTHER, moves(2), "much of the same code"),
        (OTHER, moves(1), "the same moves from different code"),
        ("from somewhere import Bot", moves(1), "the same moves from different code"),
        ("", moves(1), "the same moves"),
        (OTHER, moves(1, answered=20), None),
        (OTHER, moves(2), None),
    ],
    ids=range(12),
)
def test_what_a_pair_shows(text, answers, finding):
    found = findings(bot("a", ONE, moves(1)), bot("b", text, answers))
    assert found == ({"a b": finding} if finding else {})


def test_starters_are_grouped_and_playing_as_simply_as_one_is_no_evidence():
    bots = [
        bot(name, text, moves(9))
        for name, text in zip("abcd", [STARTER] * 2 + [ONE, OTHER], strict=True)
    ]
    found = Comparison([*PUBLIC, *bots]).result()
    assert (found.pairs, found.starters) == ([], ["a", "b"])


def test_two_copies_of_a_sample_are_put_down_to_the_sample():
    assert findings(bot("a", ONE, moves(8)), bot("b", OTHER, moves(8))).keys() == {
        "a sample/strong",
        "b sample/strong",
    }
    assert findings(bot("a", THIRD, moves(8)), bot("b", THIRD, moves(8)))["a b"] == (
        "the same code as sample/strong"
    )


def test_the_same_code_comes_first_and_fewer_positions_give_a_wider_interval():
    bots = [bot("a", ONE, moves(1)), bot("b", OTHER, moves(1)), bot("c", ONE, moves(1, 40))]
    first, second, third = Comparison([*PUBLIC, *bots]).result().pairs
    assert [(each.a, each.b) for each in (first, second, third)] == [
        *map(tuple, ("ac", "ab", "bc"))
    ]
    assert first.same_moves_interval[0] < second.same_moves_interval[0] < second.same_moves == 1


@given(st.integers(0, 99), st.integers(1, 30))
def test_only_dividing_positions_count_however_many_hand_in_one_bot(seed, copies):
    field = [np.concatenate([moves(0), moves(seed + n, 200 - n)]) for n in range(4)]
    alone, among_copies = compare_moves(field), compare_moves(field + field[:1] * copies)
    assert alone.common[0].tolist() == [199, 199, 198, 197]
    assert (among_copies.common[:4, :4] == alone.common).all()
    assert (among_copies.same[:4, :4] == alone.same).all()

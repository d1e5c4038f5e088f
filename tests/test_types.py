"""What a type checker makes of a user's code."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nanaref.settings import declarations, keywords
from nanaref.workbench.review.review import _FOR_A_REVIEW
from nanaref_sdk import View, make_view
from nanaref_sdk.testing import ViewFields


@pytest.mark.parametrize(
    ("typed", "accepted"),
    [
        (keywords.BotKeywords, declarations.FOR_A_CHECK),
        (keywords.SimilarityKeywords, declarations.FOR_SIMILARITY),
        (keywords.ReviewKeywords, _FOR_A_REVIEW),
        (keywords.SeriesKeywords, declarations.FOR_A_SERIES),
        (keywords.TournamentKeywords, declarations.FOR_A_TOURNAMENT),
    ],
)
def test_the_typed_keywords_are_those_that_are_accepted(typed, accepted):
    opposites = {declarations.DECLARED[name].opposite for name in accepted} - {""}
    assert typed.__optional_keys__ == {"contest", *accepted, *opposites}


def test_every_field_of_a_view_can_be_named():
    own = inspect.signature(make_view).parameters.keys()
    assert ViewFields.__optional_keys__ == set(View._fields) - own


USERS_CODE = """
import nanaref
from nanaref_sdk import Bot, Cards, Discard, Pass, Play, View, make_view, rl

class Trained(Bot):
    def play(self, view: View) -> Play | Pass:
        return rl.decode_action(view, 0)

    def place(self, view: View, cards: Cards) -> int | Discard:
        return rl.decode_action(view, 568)

make_view("3 5", hand_sizes=[2, 8, 8], mode="basic")
make_view("3 5", pile_sise=2)  # wrong
nanaref.run_tournament("bots", matches=4, time_bank="2s", seed=1).ranking
nanaref.run_tournament("bots", matchs=4)  # wrong
nanaref.bench("a.py", move_tme=1)  # wrong
nanaref.compare("a.py", "b.py", finals=3)  # wrong
nanaref.check("a.py", seats="four")  # wrong
nanaref.bnech("a.py")  # wrong
"""


@pytest.mark.slow
def test_mypy_finds_just_the_wrong_lines():
    Path("user.py").write_text(USERS_CODE)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    wrong = {n for n, line in enumerate(USERS_CODE.split("\n"), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"^user.py:(\d+): error", said, re.M))) == wrong, said

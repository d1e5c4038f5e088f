import re
import shlex

MINE = """
from nanaref_sdk import *
class Careful(Bot):
    def play(self, view):
        return view.legal_plays[0]
class Mine(Careful):
    keeps = 0.0
    idle = 3
    def place(self, view, cards):
        is_wanted = cards.value in view.hand and self.rng.random() < Mine.keeps
        return view.hand.index(cards.value) if is_wanted else DISCARD
"""


def suggested(text):
    """The arguments of the first `debug` command in `text`."""
    return shlex.split(re.search(r"nanaref (debug .*)", text)[1])

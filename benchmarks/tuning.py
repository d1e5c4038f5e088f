"""Does `tune` find a known optimum, and claim no false gain? Run: python benchmarks/tuning.py"""

import tempfile
from contextlib import chdir
from pathlib import Path

import nanaref

# It blunders more often the further x and y are from 0.8 and 0.3. The salt changes only its luck.
BOT = """
import math
import random
from nanaref_sdk import *

class Blunderer(Bot):
    x, y, salt = 0.3, 0.7, 0

    def play(self, view):
        rng = random.Random(self.rng.getrandbits(32) + self.salt)
        if rng.random() < math.hypot(self.x - 0.8, self.y - 0.3):
            return rng.choice(view.legal_plays)
        return min(view.legal_plays, key=lambda play: len(runs(hand_after(view.hand, play))))

    def place(self, view, cards):
        return view.hand.index(cards.value) if cards.value in view.hand else DISCARD
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("bot_.py").write_text(BOT)
        found = nanaref.tune("bot_.py", ["x=0..1", "y=0..1"], matches=20_000, seed=1)
        print(f"The optimum is x=0.8, y=0.3. Found {found.best}: {found.verdict}", flush=True)
        verdicts = [
            nanaref.tune("bot_.py", ["salt=1..1000"], matches=2000, seed=seed).verdict
            for seed in range(4)
        ]
        print(f"For the salt, {verdicts.count('better')} of {len(verdicts)} runs claim a gain")

"""Does `review` find planted mistakes, and does its advice help? Run: python benchmarks/review.py

Name `planted` or `advice` to run one half.
"""

import random
import re
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import nanaref
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.progress import ignore
from nanaref.settings.declarations import Settings
from nanaref.workbench.review.habits import costly_habits
from nanaref.workbench.review.judging import Evaluator, decisions_of
from nanaref.workbench.series import find_opponents, open_series
from nanaref_sdk.arrays import shrewdest, tidiest

ROOT = Path(__file__).resolve().parent.parent
MATCHES = 10

# It is added to sample/counter, and marks each planted move with a note.
PLANTED = """
from nanaref_sdk import PASS

class Planted(Counter):
    flaw = "none"

    def play(self, view):
        sound = super().play(view)
        if self.flaw == "splits_triples" and not view.table and sound.count >= 3:
            return self.planted(sound._replace(count=1))
        if self.flaw == "passes_near_the_end" and view.table and len(runs(view.hand)) <= 2:
            return self.planted(PASS) if self.rng.random() < 0.5 else sound
        return sound

    def place(self, view, cards):
        sound = super().place(view, cards)
        if self.flaw == "discards_sevens" and cards.value == 7 and sound is not DISCARD:
            return self.planted(DISCARD)
        if self.flaw == "keeps_odd_cards" and len(view.hand) <= 3 and sound is DISCARD:
            return self.planted(0)
        is_misplaced = sound is not DISCARD and view.hand[0] != cards.value
        if self.flaw == "keeps_pairs_on_the_left" and cards.count == 2 and is_misplaced:
            return self.planted(0)
        return sound

    def planted(self, choice):
        self.say("planted")
        return choice
"""
FLAWS = re.findall(r'flaw ==? "(\w+)"', PLANTED)


def played(bot):
    """Each match with the bot's seat in it."""
    settings = Settings().changed(seed="1", move_time=20.0)
    source, opponents = find_one_bot(Path(bot), ignore), find_opponents(None, ignore)
    with open_series(settings, [source], opponents, ignore) as series:
        specs = [series.spec(deal + 1, series.bots[0], deal) for deal in range(MATCHES)]
        specs = [replace(spec, keeps_notes=True) for spec in specs]
        return [(r, series.seat(r.id - 1)) for r in series.play(specs, range(1, MATCHES + 1))]


def is_planted(decision):
    return decision.record.notes.get(decision.move) == "planted"


def find_planted_mistakes():
    Path("planted.py").write_text((ROOT / "sample_bots/counter.py").read_text() + PLANTED)
    for bot in [*(f"planted.py:Planted,flaw={flaw}" for flaw in FLAWS), "sample/montecarlo"]:
        seats = played(bot)
        decisions = [each for record, seat in seats for each in decisions_of(record, [seat])]
        share = sum(map(is_planted, decisions)) / len(decisions)
        print(f"{bot}: {share:.0%} of {len(decisions)} decisions are planted")
        for policy in (shrewdest, tidiest):
            suspects, mistakes = Evaluator(random.Random(1), lambda *_: None, policy).judge(
                decisions
            )
            found = sum(is_planted(mistake.decision) for mistake in mistakes[:10])
            worst = mistakes[0].cost.mean if mistakes else 0
            total = sum(suspect.cost.mean for suspect in suspects) / MATCHES
            habits = costly_habits(suspects, [(record.id, seat) for record, seat in seats])
            named = ", ".join(f"{habit.name} {habit.cost:.2f}" for habit in habits[:3])
            print(
                f"  {policy.__name__:9}  {found} of the ten costliest; the worst costs {worst:.2f},"
                f" and all {total:.2f} a match; {named or 'no habit'}",
                flush=True,
            )


def follow_the_advice():
    """The tutorial improves the starter by the advice of `review` alone."""
    tutorial = (ROOT / "docs/authors/tutorial.md").read_text("utf-8")
    versions = {"starter.py": PYTHON_STARTER.read_text()}
    versions |= dict(re.findall(r"^```python (\S+)\n(.*?)^```", tutorial, re.MULTILINE | re.DOTALL))
    for name, code in versions.items():
        Path(name).write_text(code)
        result = nanaref.bench(name, matches=2000, seed=2)
        low, high = result.interval
        print(f"{name} wins {result.win_rate:.1%} ({low:.1%} to {high:.1%})", flush=True)


if __name__ == "__main__":
    halves = {"planted": find_planted_mistakes, "advice": follow_the_advice}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for half in sys.argv[1:] or halves:
            halves[half]()

"""`similar` with real bots, and the line that a tournament and `grade` print."""

import csv
import json
from pathlib import Path

import pytest

from helpers import BOT, PATIENT, ROOT, SAMPLES, nanaref, write_bot, write_files
from nanaref.entries.discovery import BotSource
from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.similarity import moves
from nanaref.similarity.moves import NO_ANSWER, Quiz
from nanaref_sdk.rules import Rules

CLASS = ROOT / "benchmarks/made_up_class"
OWN = (CLASS / "own18.py").read_text()
STARTER = PYTHON_STARTER.read_text()
RENAMED_SAMPLE = (SAMPLES / "counter.py").read_text().replace("Counter", "Mine")


@pytest.fixture
def answers(runner, monkeypatch):
    monkeypatch.setattr(moves, "_POSITIONS", 60)
    quiz = Quiz(Rules())

    def answers_of(name, play, top=""):
        [added] = runner.add_bots([BotSource(name, write_bot(f"{name}.py", play, top))])
        return quiz.answers_of(runner, added.snapshot)

    return answers_of


def test_choices_that_leave_the_same_hand_are_one(answers):
    weakest = "[p for p in view.legal_plays if p.cards == view.legal_plays[0].cards]"
    last_of_its_run = f"""
        plays = {weakest}
        left = hand_after(view.hand, plays[0])
        return [play for play in plays if hand_after(view.hand, play) == left][-1]
    """
    first, last = answers("first", f"return {weakest}[0]"), answers("last", last_of_its_run)
    assert (first == last).all() and (first != NO_ANSWER).all()
    assert (first != answers("strongest", "return view.legal_plays[-1]")).mean() > 0.8


def test_a_fault_or_a_choice_that_is_not_repeated_is_no_answer(answers):
    play = """
        assert view.table, "it cannot lead"
        return view.legal_plays[0] if len(view.hand) < 7 else next(by_turns) or view.legal_plays[0]
    """
    steady = answers("steady", "return view.legal_plays[0]")
    fickle = answers(
        "fickle", play, "import itertools; by_turns = itertools.cycle([PASS, None, None])"
    )
    assert 5 < (fickle != NO_ANSWER).sum() < 45 and (fickle == steady).sum() > 5


def test_a_slow_bot_gets_fewer_positions(answers, monkeypatch):
    monkeypatch.setattr(moves, "_SECONDS_FOR_A_BOT", 0.1)
    given = answers("slow", "time.sleep(0.01); return view.legal_plays[0]")
    assert 2 <= (given != NO_ANSWER).sum() <= 10


@pytest.mark.slow
@pytest.mark.every_core
def test_a_class_with_copies():
    entries = {
        "own.py": OWN,
        "=renamed.py": OWN.replace("rivals", "foes"),
        "broken.py": OWN + "import no_such_package",
        "partner.py": OWN,
        "sample.py": RENAMED_SAMPLE,
        "gold.py": RENAMED_SAMPLE.replace("Mine", "Gold"),
        "python.py": (CLASS / "into_python.py").read_text(),
        "node.js": (CLASS / "own10.js").read_text(),
        "starter.py": STARTER,
        "lowest.py": BOT,
        "essay.pdf": "%PDF",
        "roster.csv": "id,role,entry\nown,,\npartner,,own\ngold,baseline,\nbroken,excluded,\n",
    }
    write_files("bots", entries)
    found = json.loads(nanaref("similar", "bots", "--format", "json", *PATIENT).stdout)
    pairs = {f"{pair['a']} {pair['b']}": pair for pair in found["pairs"]}
    assert pairs.keys() == {
        *("=renamed own", "=renamed broken", "broken own"),
        *("sample sample/counter", "sample gold", "node python"),
    }
    assert (pairs["=renamed own"]["same_code"], pairs["=renamed own"]["same_moves"]) == (1, 1)
    assert pairs["broken own"]["same_moves"] is None
    assert pairs["node python"]["finding"] == "the same moves from different code"
    assert found["starters"] == ["lowest", "starter"]
    assert "broken" in found["without_moves"] and found["without_code"] == ["essay"]

    two = ("bots/own.py", "bots/=renamed.py", "sample/")
    nanaref("similar", *two, "--output", "pairs.csv")
    [row] = csv.DictReader(Path("pairs.csv").read_text("utf-8-sig").splitlines())
    assert (row["a"], float(row["same_code"])) == ("'=renamed", 1)
    assert "own      100%  100% (" in nanaref("similar", *two).stdout


LINE = "1 pair of bots has the same code. To see which: nanaref similar bots\n"


def test_a_tournament_and_grade_name_the_command_and_nothing_is_public(no_processes):
    roster = "id,role\nsample/counter,baseline\ngold,baseline\n"
    entries = {"a.py": STARTER, "b.py": STARTER, "gold.py": RENAMED_SAMPLE, "own.py": OWN}
    write_files("bots", entries | {"roster.csv": roster})
    assert "same code" not in nanaref("tournament", "bots", "--matches", "2").stderr

    write_files("bots", {"copy.py": OWN.replace("rivals", "foes")})
    assert LINE in nanaref("tournament", "bots").stderr
    assert LINE in nanaref("tournament", "bots").stderr
    graded = nanaref("grade", "results/bots", "--format", "json")
    assert LINE in graded.stderr and "same code" not in graded.stdout
    nanaref("report", "results/bots", "--private")
    pages = list(Path("results/bots").rglob("*.html"))
    assert pages and not any("same code" in page.read_text() for page in pages)

    Path("bots/copy.py").unlink()
    assert "same code" not in nanaref("tournament", "bots").stderr


def test_variants_of_one_file_are_no_copies(no_processes):
    write_files(".", {"own.py": (CLASS / "own03.py").read_text()})
    said = nanaref("tournament", "own.py", "own.py:lead=0.1", "--matches", "1").stderr
    assert "same code" not in said

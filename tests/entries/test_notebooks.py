"""Notebooks play as they were handed in."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import BOT, PATIENT, nanaref, notebook, ranking, write_files, zipped
from nanaref.entries.cell_hints import advice_on_cells
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot

PICK = "def pick(view):\n    return view.legal_plays[0]"
DRAFT = BOT.replace("Mine", "Draft").replace("return view.legal_plays[0]", "raise ValueError")
EXPERIMENT = "print('experiment')"


def bot(line):
    """A bot whose `play(None)` returns what the line makes."""
    return BOT.replace("view.legal_plays[0]", line)


def take(*cells, name="ada.ipynb"):
    Path("snapshots").mkdir(exist_ok=True)
    write_files(".", {name: notebook(*cells)})
    return take_snapshot(find_one_bot(Path(name), print), Path("snapshots"))


@pytest.fixture
def answer(monkeypatch):
    def run(*cells):
        snapshot, _ = take(*cells)
        monkeypatch.chdir(Path("snapshots", snapshot.files_hash))
        names = {"__name__": "bot"}
        exec(Path(snapshot.python_file).read_text("utf-8"), names)
        return names["Mine"]().play(None)

    return run


@pytest.mark.parametrize(
    ("cell", "x"),
    [
        ("!ls\nx = '''\n!a\n%b\nc?\n  \n>>> d'''", "\n!a\n%b\nc?\n  \n>>> d"),
        ("%matplotlib inline\nx = (5\n%2)", 1),
        ("!ls\nx = (1\n!= 2)", True),
        ("!ls\nx = 7 \\\n%4", 3),
        ("x = '''\n%%writefile a'''", "\n%%writefile a"),
        ("import IPython\nx = '''a\n b'''", "a\n b"),
        ("é = 'é'; x = é; y = 2;\n# the end", "é"),
        ("  x = 1\n  if x:\n      x = 2", 2),
        (">>> x = 1\n>>> x += 1", 2),
        ("if True:\n    !echo hi\nx = 1\nx?", 1),
        ("x = !ls", []),
        pytest.param("x = 0" + " + 1" * 900 + "\nunused = 0" + " + 1" * 900, 900, id="long sums"),
        ("%time x = 1; x += 1", 2),
        ("x = %time 1 + 2", 3),
        ("\n# @title\n%%capture\n%%time\nx = 4\n!ls", 4),
        ("x = 1\nglobal x\nawait x", 1),
        ("x = 1\rx = 2\r\n", 2),
        ("import not_installed\nx = 1\ninput()", 1),
        ("from google.colab import drive\ndrive.mount('/d')\nx = 1", 1),
        ("from __future__ import annotations\nx: Unknown = 1", 1),
        ("import functools\n@functools.cache\n# why\ndef f(): return 1\nx = f()", 1),
    ],
)
def test_python_in_a_cell_is_never_changed_and_the_rest_does_no_harm(answer, cell, x):
    assert answer("import random", "%%bash\nrm nothing", "half a thought", cell, bot("x")) == x


@pytest.mark.parametrize(
    ("before", "line", "after", "expected"),
    [
        ("", "late()", "N = 2\ndef late(): return N", 2),
        ("W = [0]", "W", "for n in range(3): W[0] += n", [3]),
        ("W = []", "W", "def train(w): w.append(1)\nloss = train(W)", [1]),
        ("W = 0", "W", "def train():\n    global W\n    W = 5\ntrain()", 5),
        ("W = []", "W", "add = W.append\nfor n in range(2): add(n)", [0, 1]),
        ("W = []", "W", "class Fit:\n    def go(self): W.append(1)\nf = Fit()\nf.go()", [1]),
        ("", "self.depth", "best = 3\nMine.depth = best", 3),
        ("", "open('w.txt').read()", "with open('w.txt', 'w') as f: f.write('7')", "7"),
        ("import random", "random.randrange(99)", "random.seed(1)", 17),
        ("N = 1", "N", "N = missing\nimport sys\nsys.exit()", 1),
        ("Q = {}\ndef learn(): Q[len(Q)] = 0", "learn() or len(Q)", "Mine().play(0)", 2),
    ],
)
def test_what_the_bot_needs_runs_even_after_it(answer, capsys, before, line, after, expected):
    assert answer(before, bot(line), after, EXPERIMENT) == expected
    assert "experiment" not in capsys.readouterr().out


def test_a_bot_that_learns_in_its_own_class_is_trained_by_its_matches(answer):
    learner = bot("len(self.seen)") + "    seen = {}\n    def learn(self): self.seen[1] = 1"
    assert answer(learner, "Mine().learn()") == 1


@pytest.mark.parametrize(
    "after",
    [
        "wins = sum(trial(Mine) for n in range(9))\nprint(wins, W, N)",
        "for view in range(9):\n    random.seed(view)\n    trial(Mine, N)",
        "wins = [trial(Mine)]\nrandom.shuffle(wins)",
        "def evaluate(): return trial(Mine().play(None))\n%time evaluate()",
        "score = trial(Mine)\nprint(f'{score} with {len(W)}')",
    ],
)
def test_experiments_after_the_bot_do_not_run(answer, capsys, after):
    before = f"import random\nW = {{1: 2}}\nN = 1\ndef trial(*_): {EXPERIMENT}"
    mine = bot("random.choice([W.get(N)])")
    assert answer(before, mine, after, mine) == 2
    assert capsys.readouterr().out == "[nanaref] Left out what the bot does not use, in cell 4.\n"


WRITES = "%%writefile bot.py\n"


@pytest.mark.parametrize(
    ("cells", "chosen"),
    [
        ((WRITES + DRAFT, "!nanaref check bot.py", BOT), "Mine"),
        ((BOT, WRITES + DRAFT), "Draft"),
        ((WRITES + DRAFT, "from bot import Draft", BOT), "Draft"),
        ((WRITES + DRAFT, BOT, "!nanaref check bot.py"), "Draft"),
        (("%%writefile base.py\n" + DRAFT, "from base import *\nclass Mine(Draft): ..."), "Mine"),
    ],
)
@pytest.mark.parametrize("name", ["ada.ipynb", "bot.ipynb"])
def test_a_written_file_is_the_bot_unless_it_is_an_old_draft(cells, chosen, name):
    assert take(*cells, name=name)[1].bot == f"class {chosen} in {name}"


def test_installs_become_requirements_and_written_cells_files():
    installs = "%pip install -q tqdm nanaref\nif True:\n    !pip install rich\n'!pip install no'"
    snapshot, _ = take(installs, "%%writefile u.py\nN = 7", "%%writefile -a u.py\nM = 8", BOT)
    assert snapshot.requirements.split() == ["rich", "tqdm"]
    assert Path("snapshots", snapshot.files_hash, "u.py").read_text() == "N = 7\nM = 8\n"


@pytest.mark.parametrize(
    ("cells", "limit"),
    [
        (["\n" * 200_000], "over 50,000 lines"),
        (["x = [" + "1," * 1_200_000 + "]"], "100,000 words and signs"),
        (["x = '" + "a" * (5 << 20) + "'"], "over 4 MB of code"),
        (["x"] * 2001, "over 2,000 cells"),
        (["x\n" * 2001], "over 2,000 statements"),
        (["!ls\n" * 400], "not plain Python"),
        (["a" * 100_000 + "(?"], "not plain Python"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_notebook_past_a_limit_is_refused(cells, limit):
    with pytest.raises(UnusableBot, match=f"ada.ipynb is too large to read: .*{limit}"):
        take(*cells, BOT)


def test_ipython_is_imported_only_for_a_cell_that_needs_it():
    write_files(".", {"ada.ipynb": notebook(BOT)})
    code = """if True:
        import pathlib, sys
        from nanaref.entries.unpacking import find_bot
        find_bot(pathlib.Path("ada.ipynb"), pathlib.Path("staging"))
        sys.exit("IPython" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_awkward_notebooks_play_and_one_past_a_limit_costs_only_its_author():
    mine = bot("pick(view)")
    evaluation = "from nanaref_sdk import play_match\nwhile True: play_match([Mine] * 4)"
    indented = "  " + PICK.replace("\n", "\n  ")
    notebooks = {
        "evaluates": notebook(PICK, mine, evaluation, "import sys\nsys.exit()"),
        "future": notebook("import random", "from __future__ import annotations", indented, mine),
        "draft": notebook(WRITES + DRAFT, PICK, mine),
        "runs/helpers": notebook(PICK),
        "runs/work": notebook("%run helpers.ipynb", mine),
    }
    write_files("bots", {f"{name}.ipynb": text for name, text in notebooks.items()})
    blank = json.dumps({"cells": [{"cell_type": "code", "source": "\n" * 200_000}]})
    write_files("bots", {"blank.zip": zipped({"a.ipynb": blank})})
    nanaref("tournament", "bots", "--matches", 2, *PATIENT)
    table = ranking("results/bots")
    assert table.pop("blank")["status"] == "did_not_start"
    assert [(bot["matches"], bot["faults"]) for bot in table.values()] == [(2, 0)] * 4


def test_a_failure_to_start_names_the_cell_and_why_it_ran():
    snapshot, _ = take("K = 0", bot("K"), EXPERIMENT, "for K in range(9):\n    sweep()")
    script = Path("snapshots", snapshot.files_hash, "ada.py").read_text("utf-8").split("\n")
    line = next(number for number, text in enumerate(script, 1) if "sweep()" in text)
    advice = advice_on_cells(Path("ada.ipynb"), f'File "/bot/ada.py", line {line} in <module>')
    assert "from ada.ipynb" in advice and "in cell 5, which ran because it may change K " in advice
    assert not advice_on_cells(Path("ada.ipynb"), 'File "/bot/other.py", line 9, in <module>')

"""A notebook runs as Run All would."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import BOT, PATIENT, nanaref, notebook, ranking, stdout_of, write_files, zipped
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot

PICK = "def pick(view):\n    return view.legal_plays[0]"
DRAFT = BOT.replace("Mine", "Draft").replace("return view.legal_plays[0]", "raise ValueError")
WRITES = "%%writefile bot.py\n"
# Each notebook gets a fork of one process, which has imported IPython.
_IN_FORKS = """
import json, os, sys
from pathlib import Path
from IPython.core.interactiveshell import InteractiveShell
from nanaref_sdk.serving.loading import bot_class_in
from nanaref_sdk.serving.script import run_entry

def as_nanaref_does(file):
    loaded = run_entry(file)
    return bot_class_in(loaded), loaded.remarks

def in_plain_ipython(file):
    shell = InteractiveShell.instance(ipython_dir=os.getcwd())
    for cell in json.loads(file.read_text())["cells"][1:]:
        shell.run_cell("".join(cell["source"]))
    return shell.user_ns["Mine"], []

for folder, file, variables in json.loads(sys.argv[2]):
    if not os.fork():
        os.chdir(folder)
        os.environ |= variables
        bot_class, remarks = globals()[sys.argv[1]](Path(file))
        Path("answer").write_text(json.dumps([bot_class().play(None), remarks]))
        os._exit(0)
    os.wait()
"""


def bot(line):
    """A bot whose `play(None)` returns what the line makes."""
    return BOT.replace("view.legal_plays[0]", line)


def take(*cells, name="ada.ipynb", snapshots="snapshots"):
    Path(snapshots).mkdir(exist_ok=True)
    write_files(".", {name: notebook(*cells)})
    return take_snapshot(find_one_bot(Path(name), print), Path(snapshots))


def answers(notebooks, way="as_nanaref_does", **variables):
    """What each notebook's bot plays, and the remarks on its cells."""
    jobs = []
    for number, cells in enumerate(notebooks):
        snapshot, _ = take(*cells, snapshots=f"{way}{number}")
        folder = f"{way}{number}/{snapshot.files_hash}"
        jobs.append((folder, snapshot.python_file, snapshot.environment | variables))
    command = [sys.executable, "-c", _IN_FORKS, way, json.dumps(jobs)]
    done = subprocess.run(command, input="", capture_output=True, text=True, timeout=200)
    files = [Path(folder, "answer") for folder, *_ in jobs]
    assert all(map(Path.exists, files)), done.stderr
    return [json.loads(file.read_text()) for file in files]


STATE = "[LOG, N, os.path.exists('w.txt') and open('w.txt').read(), Mine.depth]"
CELLS = [
    "LOG.append({n})",
    "for step in range(3):\n    N += step\n    display(N)",
    "LOG.append('google.colab' in str(get_ipython()))",
    "PATH = 'w.txt'\nwith open(PATH, 'a') as file: file.write('{n}')",
    "LOG.append({n})\nraise ValueError\nLOG.append('never')",
    "LOG.append(-{n})\nimport sys; sys.exit(1)\nLOG.append('never')",
    "undefined\nN = 0",
    "N = {n}\nhalf a thought",
    "  N *= 2\n  N += 1",
    "%%time\nN += {n}",
    "%%capture\nLOG.append('captured')",
    "%time N -= 1",
    "import asyncio\nN += await asyncio.sleep(0, {n})",
    "if __name__ == '__main__': LOG.append('main')",
    "Mine.depth = {n}",
    "%%writefile m{n}.py\nK = {n}\n",
    "import pickle\nclass Kept: n = {n}\nN += pickle.loads(pickle.dumps(Kept())).n",
    "raise KeyboardInterrupt",
    bot(STATE) + "    depth = -{n}",
]


def test_the_bots_state_is_that_after_running_all_cells_in_plain_ipython():
    chance, notebooks = random.Random(1), []
    for _ in range(12):
        cells = [cell.replace("{n}", str(n)) for n, cell in enumerate(chance.choices(CELLS, k=12))]
        cells.insert(chance.randrange(len(cells)), bot(STATE) + "    depth = 0")
        notebooks.append(["import os\nLOG, N = [], 1", *cells])
    ours, plain = (
        [state for state, _ in answers(notebooks, way)]
        for way in ("as_nanaref_does", "in_plain_ipython")
    )
    assert ours == plain
    assert len(set(map(str, ours))) == len(ours)


def test_what_only_the_authors_machine_had_does_no_harm():
    cells = [
        "!touch made\nx = 1",
        "%matplotlib inline\n%pip install nothing\n%conda list\nx = 1",
        "x = 1 + len(get_ipython().getoutput('ls'))",
        "# @title\n%%capture\n%%time\nx = 1\n!ls",
        "import not_installed as n\nn.setup()\nx = 1",
        "%%time\nimport not_installed\nx = 1",
        "from google.colab import drive\ndrive.mount('/d')\nx = 1",
        "input()\nopen('/content/drive/a')\n%tensorflow_version 2.x\nx = 1",
        "x = 1\nexit()\nx = 2",
        "x = 1\nfrom nanaref_sdk.serving.server import serve\nserve(None)",
    ]
    mine = bot("[x, __import__('os').path.exists('made')]")
    notebooks = [("%%bash\ntouch made", cell, mine) for cell in cells]
    assert [answer for answer, _ in answers(notebooks)] == [[1, False]] * len(cells)


def test_the_bot_is_the_class_that_the_cells_define_last_under_its_name():
    others = [
        "old = Mine\n" + bot("2"),
        "for depth in (1, 2):\n    class Tried(Mine): play = print",
        "class Better(Mine):\n    def play(self, view): return 3",
        DRAFT + "BOT = Mine",
    ]
    assert [answer for answer, _ in answers([(bot("1"), cell) for cell in others])] == [2, 1, 3, 1]


def test_a_written_bot_has_what_the_other_cells_make():
    cells = [WRITES + bot("open('w').read()"), "open('w', 'w').write('trained')", "1 / 0"]
    assert answers([cells]) == [
        ["trained", ["Cell 4 (`1 / 0`) failed with ZeroDivisionError: division by zero."]]
    ]


@pytest.mark.slow
def test_once_time_is_short_and_there_is_a_bot_the_rest_is_interrupted_and_named():
    slow_start = "import time\ntime.sleep(0.3)\nx = 1"
    notebooks = [(slow_start, bot("x"), "time.sleep(99)", "", "x = 2", "x = 3")]
    [(answer, remarks)] = answers(notebooks, NANAREF_START_TIME="0.2")
    assert (answer, remarks) == (1, ["Skipped for lack of time: cell 4, cell 6, cell 7."])
    notebooks = [(bot("x"), "x = 1\nwhile True: pass", "x = 2")]
    [(answer, remarks)] = answers(notebooks, NANAREF_START_TIME="2")
    assert answer == 1 and remarks == [
        "Cell 3 (`x = 1`) was interrupted, since most of the start time had gone.",
        "Skipped for lack of time: cell 4.",
    ]


@pytest.mark.slow
def test_a_long_cell_does_not_keep_the_last_class_or_the_choice_from_running():
    slow, other = "while True: pass", DRAFT + "x = 1"
    notebooks = [
        (bot("1"), slow, "x = 2", bot("x"), "x = 3"),
        (bot("x"), other, slow, "BOT = Mine"),
    ]
    interrupted = (
        "Cell %d (`while True: pass`) was interrupted, since most of the start time had gone."
    )
    assert answers(notebooks, NANAREF_START_TIME="1.5") == [
        [2, [interrupted % 3, "Skipped for lack of time: cell 6."]],
        [1, [interrupted % 4]],
    ]


def test_shell_lines_are_named_unless_they_install():
    cells = [bot("1"), "!python train.py", "!pip install a\n%pip install b", "%%sh\nls", "%mkdir a"]
    assert answers([cells]) == [[1, ["Shell lines were left out of cell 3, cell 5, cell 6."]]]


@pytest.mark.parametrize(
    ("cells", "is_the_file"),
    [
        ((WRITES + DRAFT, "!nanaref check bot.py", BOT), False),
        ((BOT, WRITES + DRAFT), True),
        ((WRITES + DRAFT, "from bot import Draft", BOT), True),
        ((WRITES + DRAFT, BOT, "!nanaref check bot.py"), True),
        (("%%writefile base.py\n" + DRAFT, "from base import *\nclass Mine(Draft): ..."), False),
    ],
)
@pytest.mark.parametrize("name", ["ada.ipynb", "bot.ipynb"])
def test_a_written_file_is_the_bot_unless_it_is_an_old_draft(cells, is_the_file, name):
    snapshot, contents = take(*cells, name=name)
    assert snapshot.python_file == ("bot.py" if is_the_file else name)
    assert contents.main_file == snapshot.notebook == name


def test_installs_become_requirements_and_written_cells_files():
    installs = "%pip install -q tqdm nanaref\nif True:\n    !pip install rich\n'!pip install no'"
    written = ("%%writefile u.py\nN = 7", "%%writefile -a u.py\nM = 8")
    snapshot, _ = take(installs, "pip install a \\\n b", "%%sh\npip3 install c", *written, BOT)
    assert snapshot.requirements.split() == ["a", "b", "c", "rich", "tqdm"]
    assert Path("snapshots", snapshot.files_hash, "u.py").read_text() == "N = 7\nM = 8\n"


@pytest.mark.parametrize(
    ("cells", "limit"),
    [(["x = '" + "a" * (5 << 20) + "'"], "over 4 MB of code"), (["x"] * 2001, "over 2,000 cells")],
    ids=["code", "cells"],
)
def test_a_notebook_past_a_limit_is_refused(cells, limit):
    with pytest.raises(UnusableBot, match=f"ada.ipynb is too large to read: .*{limit}"):
        take(*cells, BOT)


def test_a_class_in_syntax_that_only_the_bots_python_knows_is_found():
    assert take("type Hand[T] = list[T]\n" + BOT)[0].python_file == "ada.ipynb"


@pytest.mark.parametrize("mark", ["# In[1]:", "get_ipython().system('ls')", "!pip install a"])
def test_an_exported_notebook_is_told_to_hand_in_the_notebook(mark):
    [remark] = take_snapshot(
        find_one_bot(write_files(".", {"a.py": f"{mark}\n{BOT}"}) / "a.py", print), Path()
    )[1].remarks
    assert remark.endswith("hand in the .ipynb.")


@pytest.mark.slow
def test_awkward_notebooks_play_and_every_reader_is_told_of_each_cell():
    mine = bot("pick(view)")
    evaluation = "from nanaref_sdk import play_match\nwhile True: play_match([Mine] * 4)"
    notebooks = {
        "evaluates": notebook(PICK, mine, evaluation, "print('done')"),
        "dies": notebook(mine, "import os\nos._exit(0)", PICK),
        "runs/helpers": notebook(PICK, DRAFT.replace("(Bot)", "(eval('Bot'))")),
        "runs/work": notebook("%run helpers.ipynb", mine, "{}['key']"),
        "typo": notebook(PICK, mine + "def"),
    }
    write_files("bots", {f"{name}.ipynb": text for name, text in notebooks.items()})
    write_files("bots", {"damaged.zip": zipped({"a.ipynb": "{"})})
    write_files("bots", {"contest.toml": 'start-time = "6s"\n[marks]\nplays = 40'})
    run = nanaref("tournament", "bots", "--matches", 2, *PATIENT)
    table = ranking("results/bots")
    assert table.pop("damaged")["status"] == "did_not_start"
    assert table.pop("typo")["reason"].startswith("after the failure of cell 3, typo.ipynb has no")
    assert [(bot["matches"], bot["faults"]) for bot in table.values()] == [(2, 0)] * 3

    graded = json.loads(stdout_of("grade", "results/bots", "--format", "json"))["entrants"]
    reasons = {person["id"]: person["why"] for person in graded}
    nanaref("report", "results/bots", "--private")
    checked = nanaref("check", "bots/dies.ipynb", "bots/runs", "bots/evaluates.ipynb").stdout
    told = {
        "evaluates": "Skipped for lack of time: cell 5.",
        "dies": "Cell 3 (`import os`) was skipped",
        "runs": "`) failed with KeyError",
    }
    for id_, remark in told.items():
        page = Path("results/bots/private", id_, "index.html").read_text()
        assert all(remark in text for text in (run.stderr, checked, page, reasons[id_]))
        assert page.count(remark) == 1
    assert not any(
        "Cell 3" in page.read_text() for page in Path("results/bots/report").rglob("*.html")
    )
    said = stdout_of("debug", "results/bots", 1, "--bot", "bots/runs")
    assert told["runs"] in said


@pytest.mark.slow
def test_a_notebook_plays_on_a_python_that_has_no_ipython():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    [site] = Path("bare").glob("lib/*/site-packages")
    for name in ("grpc", "google", "typing_extensions"):
        module = __import__(name)
        source = Path(next(iter(getattr(module, "__path__", [])), module.__file__))
        subprocess.run(["cp", "-r", source, site], check=True)
    write_files(".", {"ada.ipynb": notebook("display(1)", BOT)})
    assert "note " not in stdout_of("check", "ada.ipynb", "--python", "bare", *PATIENT)

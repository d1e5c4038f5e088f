"""Bots that are named by path play in this process as they do in their own."""

import builtins
import os
import queue
import re
import sys
from pathlib import Path

import pytest

import helpers
from helpers import PATIENT, nanaref, write_bot, write_files
from nanaref_sdk import play_match, rl
from nanaref_sdk.arrays import tidiest
from nanaref_sdk.serving.loading import NoBotClass

# Each has a file whose number says which legal play to make: (top of bot.py, play, other files).
READS = "INDEX = int(open('index.txt').read())"
SHAPES = {
    "import": ("import helpers", "i = helpers.INDEX", {"helpers.py": READS}),
    "late import": ("", "import helpers; i = helpers.INDEX", {"helpers.py": READS}),
    "late data": ("", "i = int(open('index.txt').read())", {}),
    "relative": ("", "from .helpers import INDEX as i", {"helpers.py": READS}),
    "by its folder": ("from ada.helpers import INDEX", "i = INDEX", {"helpers.py": READS}),
    "package": (
        "",
        "from kit.part import INDEX as i",
        {"kit/__init__.py": "", "kit/part.py": READS},
    ),
    "bare folder": ("", "from kit.part import INDEX as i", {"kit/part.py": READS}),
    "own path": ("sys.path.append('lib')", "from part import INDEX as i", {"lib/part.py": READS}),
    "stdlib's name": ("", "from queue import INDEX as i", {"queue.py": READS}),
    "pickle": (
        "import pickle\nclass Model:\n    " + READS,
        "i = pickle.loads(b'c__main__\\nModel\\n.').INDEX",
        {},
    ),
}


def two_folders(shape):
    top, play, files = SHAPES[shape]
    folders = []
    for version, index in (("one", 0), ("two", -1)):
        folder = write_files(Path(version, "ada"), files | {"index.txt": str(index)})
        write_bot(folder / "bot.py", f"{play}\nreturn view.legal_plays[i]", top)
        folders.append(folder)
    return folders


def twins():
    return [
        write_bot(f"twin{name}.py", f"return view.legal_plays[{index}]")
        for name, index in (("a", 0), ("b", -1))
    ]


def links():
    modules = [sys.modules.get(name) for name in ("bot", "__main__", "helpers", "queue", "kit")]
    return Path.cwd(), [*sys.path], [*sys.meta_path], [*sys.argv], builtins.__import__, modules


@pytest.mark.parametrize("shape", SHAPES)
def test_each_folder_has_its_own_modules_and_data_and_the_caller_keeps_its_own(shape):
    folders, before, variables = two_folders(shape), links(), dict(os.environ)
    assert play_match([*folders, "sample/dice"], seed=1) == play_match(
        [*twins(), "sample/dice"], seed=1
    )
    assert links() == before and os.environ == variables
    assert (sys.modules["helpers"], sys.modules["queue"]) == (helpers, queue)


def test_the_moves_are_those_of_the_referee():
    bots = [*two_folders("late import"), "sample/dice"]
    story = nanaref("match", *bots, "--seed", 7, *PATIENT).stdout
    told = re.findall(r"^ *\d+  .*?  plays .*?  +([\d \[\]]+)$", story, re.MULTILINE)
    plays = [move for move in play_match(bots, seed=7).moves if move[0] == "play"]
    assert [hand.index("[") // 2 for hand in told] == [start for _, _, start, _ in plays]


def test_a_bot_that_is_named_twice_is_imported_once_as_the_referee_starts_it_once(capsys):
    write_bot("ada/bot.py", top="print('imported')")
    play_match(["ada"] * 3)
    assert capsys.readouterr().out == "imported\n"


def test_opponents_in_the_environments_have_their_own_files_too():
    def final_hands(opponents):
        vector = rl.vector_env(2, seats=3, opponents=opponents)
        vector.reset(seed=1)
        single = rl.gym_env(seats=3, opponents=opponents)
        single.reset(seed=1)
        for _ in range(10):
            vector.step(tidiest(vector.views))
            single.step(single.action_masks().argmax())
        return vector.games.log.moves(0), single.game.moves

    assert final_hands(two_folders("late import")) == final_hands(twins())


def test_a_bot_that_fails_leaves_the_caller_as_it_was():
    before = links()
    for top, play in (("1 / 0", "pass"), ("import helpers", "1 / 0")):
        write_bot(write_files("ada", {"helpers.py": ""}) / "bot.py", play, top)
        with pytest.raises(ZeroDivisionError):
            play_match(["ada"] * 3)
        assert links() == before


def test_a_library_that_is_installed_inside_the_folder_is_shared(monkeypatch):
    write_files("ada", {".venv/lib/only_once.py": ""})
    monkeypatch.syspath_prepend(Path("ada/.venv/lib").absolute())
    write_bot("ada/bot.py", top="import only_once")
    play_match(["ada"] * 3)
    assert sys.modules.pop("only_once")


@pytest.mark.parametrize(
    ("bots", "error", "advice"),
    [
        (["missing.py"] * 3, FileNotFoundError, "no bot at missing.py"),
        (["."] * 3, NoBotClass, "has no bot.py"),
        (["ada.ipynb"] * 3, NoBotClass, "not a Python file"),
        (["sample/expret"] * 3, NoBotClass, "Did you mean expert"),
        ("sample/dice", TypeError, "Give a list"),
    ],
)
def test_a_name_that_is_no_python_bot_is_explained(bots, error, advice):
    Path("ada.ipynb").touch()
    with pytest.raises(error, match=advice):
        play_match(bots)

"""Which file plays, and that nothing in a folder of bots goes unmentioned."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import BOT, PATIENT, SAMPLES, nanaref, notebook, stdout_of, write_files, zipped
from nanaref.entries.discovery import find_entries, find_one_bot
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot
from nanaref.entries.supplied import PYTHON_STARTER

STARTER = PYTHON_STARTER.read_text()
GREEDY = (SAMPLES / "greedy.py").read_text()
CPP = {file.name: file.read_text() for file in (SAMPLES / "extras/cpp").iterdir()}
OWN_CPP = CPP["bot.cpp"] + "int mine;"
COPIES = [
    {"bot.py": STARTER},
    {"bot.py": "\N{BOM}# By Ada\n" + STARTER.replace("\n", "\r\n").replace("nanaref review", "")},
    {"bot.py": f"import os\n{GREEDY.partition(chr(10))[2]}"},
    {"greedy.py": GREEDY},
    {"handout/bot.py": STARTER},
    CPP,
]
OWN = [
    {"my_bot.py": BOT},
    {"src/player.py": BOT},
    {"work.ipynb": notebook(BOT)},
    {"mine/bot.py": BOT},
    {"final.zip": zipped({"player.py": BOT})},
    {"search.cpp": OWN_CPP},
]


def take(path):
    Path("snapshots").mkdir(exist_ok=True)
    return take_snapshot(find_one_bot(Path(path), print), Path("snapshots"))


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("own", OWN, ids=lambda files: next(iter(files)))
def test_an_untouched_copy_never_wins_over_the_authors_own_bot(own, is_zipped):
    [own_file] = own
    for number, copy in enumerate(COPIES):
        entry = f"{number}.zip" if is_zipped else str(number)
        write_files(
            "." if is_zipped else entry, {entry: zipped(copy | own)} if is_zipped else copy | own
        )
        _, contents = take(entry)
        assert contents.main_file == own_file.replace(".zip", "/player.py")
        [remark] = contents.remarks
        assert remark.startswith(f"{contents.main_file} plays, and ") and "untouched" in remark


@pytest.mark.parametrize("copy", COPIES)
def test_an_untouched_copy_plays_if_it_is_all_that_there_is(copy):
    _, contents = take(write_files("ada", copy | {"weights.zip": zipped({"w": ""})}))
    assert Path(contents.main_file).stem in ("bot", "greedy") and not contents.remarks


def test_an_entry_that_is_only_the_starter_is_said_to_be():
    write_files("bots", {"ada/bot.py": STARTER, "ada/mine": BOT, "ben.py": BOT})
    ada = find_entries([Path("bots")], print)[0]
    [remark] = take_snapshot(ada, Path())[1].remarks
    assert remark == "bot.py is an untouched copy of a starter or a sample."


def test_a_starter_among_rivals_is_given_as_the_cause():
    with pytest.raises(UnusableBot, match=r"If these are rivals, remove bot\.py"):
        take(write_files("bots", {"bot.py": STARTER, "ada.py": BOT, "ben.py": BOT}))


WRITTEN = f"%%writefile bot.py\n{BOT}"
BESIDE_A_NOTEBOOK = {  # the other files, and the cells; the notebook that runs, and the remarks
    "the starter is written over": ({"bot.py": STARTER}, [WRITTEN], "a.ipynb", ()),
    "the same file": ({"bot.py": BOT}, [WRITTEN], "", ()),
    "another file": (
        {"bot.py": f"{BOT}x = 1"},
        [WRITTEN],
        "",
        ("bot.py plays, and the bot.py that a.ipynb writes does not.",),
    ),
    "a class too": (
        {"w": ""},
        [BOT, WRITTEN],
        "a.ipynb",
        ("The bot.py that a.ipynb writes plays, and the class in the cells of a.ipynb does not.",),
    ),
    "an export that cannot run": (
        {"a.py": f"!pip install a\n{BOT}"},
        [BOT],
        "a.ipynb",
        ("a.ipynb plays, and a.py does not.",),
    ),
}


@pytest.mark.parametrize("case", BESIDE_A_NOTEBOOK.values(), ids=BESIDE_A_NOTEBOOK)
def test_no_bot_of_a_notebook_is_passed_over_in_silence(case):
    files, cells, runs, remarks = case
    snapshot, contents = take(write_files("ada", files | {"a.ipynb": notebook(*cells)}))
    assert (snapshot.notebook, contents.remarks) == (runs, remarks)


def test_a_file_that_is_named_plays_as_a_version_of_its_own():
    write_files("ada", {"bot.py": STARTER, "my_bot.py": BOT})
    (named, _), (chosen, _) = take("ada/bot.py"), take("ada")
    assert (named.python_file, chosen.python_file) == ("bot.py", "my_bot.py")
    assert named.files_hash != chosen.files_hash


def test_a_bot_py_makes_one_bot_of_its_folder_and_the_others_are_named():
    others = {"ada.py": BOT, "bea.zip": zipped({"b.py": BOT}), "cy/c.ipynb": notebook(BOT)}
    _, contents = take(write_files("bots", {"bot.py": BOT} | others))
    assert contents.remarks == ("bot.py plays, and ada.py, cy/c.ipynb and bea.zip do not.",)


def test_import_check_the_run_and_the_private_page_agree_on_what_plays():
    entry = zipped({"bot.py": STARTER, "my_bot.py": BOT, "tests/rival.py": BOT})
    write_files(".", {"class.zip": zipped({"ada_11_500_final.zip": entry})})
    said = [stdout_of("import", "class.zip", "--to", "bots"), stdout_of("check", "bots", *PATIENT)]
    said.append(nanaref("tournament", "bots", "--matches", 1, *PATIENT).stderr)
    stdout_of("report", "results/bots", "--private")
    [page] = Path("results/bots/private").glob("*/index.html")
    said.append(page.read_text())
    for text in said:
        assert "my_bot.py plays, and " in text and "tests/rival.py do not." in text
    assert "found class Mine in my_bot.py" in said[1]
    assert "<code>class Mine in my_bot.py</code>" in said[3]


_NAMES = ["ada", "random", ".ada", "tests", "README", "__init__", "results", "venv", "src", "a b"]
_VENV = {"pyvenv.cfg": "", "lib/python3.12/site-packages/x/bot.py": BOT, "bin/activate.py": ""}
_FILES = {".py": BOT, ".ipynb": notebook(BOT), ".zip": zipped({"me.py": BOT}), ".txt": BOT}
_FOLDERS = [
    {"bot.py": BOT},
    {"player.py": BOT},
    {"player.py": BOT, **_VENV},
    {"src/player.py": BOT, "CACHEDIR.TAG": "", **_VENV},
    {"player.py": BOT, "results.sqlite": ""},
    {"essay.pdf": ""},
    _VENV,
]
_THINGS = st.one_of(st.sampled_from([*_FILES, ".pdf"]), st.sampled_from(_FOLDERS))


@given(st.lists(st.tuples(st.sampled_from(_NAMES), _THINGS), max_size=6))
def test_everything_in_a_folder_of_bots_plays_or_is_named_with_the_reason(things):
    shutil.rmtree("bots", ignore_errors=True)
    write_files("bots", {"y.py": f"import random, ada\n{BOT}", "z.py": BOT})
    for name, thing in things:
        if isinstance(thing, str):
            write_files("bots", {name + thing: _FILES.get(thing, "")})
        elif not Path("bots", name).exists():
            write_files(f"bots/{name}", thing)
    notes = []
    entries = find_entries([Path("bots")], notes.append, Path("results/bots"))
    said = " ".join(notes + [entry.problem[0] for entry in entries if entry.problem])
    for path in set(Path("bots").iterdir()) - {Path("bots/README.txt"), Path("bots/README.pdf")}:
        assert path in [entry.path for entry in entries] or str(path) in said


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("files", _FOLDERS[2:4])
def test_a_bot_in_a_virtual_environments_own_folder_plays_without_it(files, is_zipped):
    inside = {f"ada/{name}": text for name, text in files.items()}
    write_files("bots", {"ben.py": BOT} | ({"ada.zip": zipped(inside)} if is_zipped else inside))
    if not is_zipped:
        Path("bots/ada/bin/python").symlink_to("/bin/sh")
    _, contents = take(find_entries([Path("bots")], print)[0].path)
    assert [name for name in contents.files if name.endswith(".py")] == [contents.main_file]

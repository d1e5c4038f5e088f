"""Which code counts as the same, and which files of an entry are read."""

import keyword
import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT, SAMPLES, notebook, write_files, zipped
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.kits import KITS
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.same_code import compare_code
from nanaref.entries.snapshot import Contents, take_snapshot
from nanaref.entries.source_code import Source, read_source, sources_of
from nanaref.entries.supplied import PYTHON_STARTER, examples_in, manual_folder

CLASS = ROOT / "benchmarks/made_up_class"
EXPERT = (SAMPLES / "extras/expert.py").read_text()
STARTER = PYTHON_STARTER.read_text()


def compare(*texts):
    return compare_code([[Source("python", text)] for text in texts])


def disguised(text, rng):
    """With other names, numbers and comments, and its functions in another order."""
    names = {}

    def new_word(found):
        if found[0][0].isdigit():
            return str(rng.choice([7, 0.25, 1000]))
        if keyword.iskeyword(found[0]) or found[0] in ("f", "None"):
            return found[0]
        return names.setdefault(found[0], f"name{len(names)}")

    top, *functions = re.split(r"\n(?= *def )", re.sub(r"[A-Za-z_]\w*|\d[\d._]*", new_word, text))
    rng.shuffle(functions)
    return "\n# all my own work\n".join([top, *functions])


@given(st.sampled_from(sorted(CLASS.glob("own1[5-9].py"))), st.randoms(use_true_random=False))
def test_names_numbers_comments_and_order_hide_no_copy(file, rng):
    text = file.read_text()
    code = compare(text, disguised(text, rng), EXPERT)
    assert code.is_same[0, 1] and code.is_same[1, 0] and code.share[0, 1] > 0.9
    assert not code.is_much[:2, 2].any()


def test_padding_hides_no_copy():
    code = compare(EXPERT, EXPERT + (CLASS / "own19.py").read_text() * 3)
    assert code.is_same[0, 1] and code.share[0, 1] == 1


def test_no_two_independent_bots_have_the_same_code():
    files = [file for file in sorted(CLASS.glob("own*")) if file.is_file()]
    code = compare_code([[read_source(file)] for file in files])
    assert len(files) >= 20 and not np.triu(code.is_same, 1).any()
    assert np.triu(code.is_much, 1).sum() < len(files) / 2


def test_what_everyone_is_given_is_left_out():
    kits = [[*map(read_source, [kit.starter / kit.main_file, *kit.files()])] for kit in KITS]
    tutorial = [[Source(*each)] for each in examples_in(manual_folder() / "tutorial.md")]
    given_out = [[read_source(PYTHON_STARTER)], *kits, *tutorial]
    code = compare_code(given_out * 2)
    assert tutorial and code.is_short.all() and not code.is_much.any()


def test_a_table_of_numbers_is_not_the_same_code_as_another():
    tables = [f"WEIGHTS = {[random.Random(seed).random()] * 500}\n" for seed in (1, 2)]
    assert not compare(*(table + STARTER for table in tables)).is_much[0, 1]


@pytest.mark.parametrize("text", ["", "x", '"""', "\0\udcff ("])
def test_what_is_hardly_code_is_like_nothing(text):
    assert not compare(text, text).is_much.any()


def code_in(entry):
    source = find_one_bot(Path(entry), print)
    try:
        contents = take_snapshot(source, Path())[1]
    except UnusableBot:
        contents = Contents()
    return sources_of(source, contents)


WITH_A_HELPER = {"bot.py": "from brain import Expert", "brain.py": EXPERT}
SHAPES = {
    "a.py": EXPERT.encode("utf-16"),
    "b.ipynb": notebook("%matplotlib inline", *EXPERT.split("\n\n\n")),
    "c.zip": zipped(WITH_A_HELPER),
    "d.py.txt": EXPERT.replace("\n", "\r\n").encode(),
    "e.py": EXPERT + "\ndef broken(:",
    "f.zip": zipped({"one.py": EXPERT + "x = 1", "other.py": EXPERT + "x = 2"}),
    "g/bot.toml": "rnu = 'misspelt'",
}


@pytest.mark.parametrize("name", SHAPES)
def test_code_is_found_in_any_shape_of_entry_even_one_that_cannot_start(name):
    write_files(".", {name: SHAPES[name], "g/player.py": EXPERT})
    code = compare_code([code_in(name.removesuffix("/bot.toml")), [Source("python", EXPERT)]])
    assert code.is_same[0, 1]


def test_a_practice_opponent_and_a_kit_are_not_read():
    write_files("a", {"bot.py": STARTER + "x = 1", "expert.py": EXPERT})
    assert len(code_in("a")) == 1
    cpp = {"bot.cpp": (CLASS / "own06.cpp").read_text(), "nanaref.hpp": "int of_an_old_release;"}
    write_files("b", cpp)
    assert len(code_in("b")) == 1


def test_an_empty_file_has_no_code():
    write_files(".", {"a.py": "\n"})
    assert code_in("a.py") == []

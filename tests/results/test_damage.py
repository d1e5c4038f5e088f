"""Whoever reads a damaged store is told so. The commands run in this process, for speed."""

import contextlib
import io
import random
import shutil
from pathlib import Path

import pytest

import nanaref
from helpers import FIXTURES, FORMAT_1, query, refused
from nanaref.cli import run_command
from nanaref.rating import fit
from nanaref.results.opening import write_store

COMMANDS = (
    ["ranking", "out", "--format", "json"],
    ["ranking", "out", "--bot", "Pied Crow"],
    ["export", "out"],
    ["replay", "out", "3"],
    ["verify", "out"],
)


def save(content):
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    Path("out/results.sqlite").write_bytes(content)


def outcome(words):
    try:
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            run_command(words)
    except nanaref.Error as error:
        assert "damaged" in str(error)
        return "damaged"
    return printed.getvalue()


def spoil(content, rng):
    used = [at for at, byte in enumerate(content) if byte]
    at = rng.choice([rng.choice(used), rng.choice(used), rng.randrange(4096), rng.randrange(100)])
    page, other = (4096 * rng.randrange(len(content) // 4096) for _ in range(2))
    data = bytearray(content)
    match rng.randrange(8):
        case 0:
            del data[-rng.choice([1, 10, 512, 4096, 5000]) :]
        case 1:
            data[at : at + 64] = rng.randbytes(len(data[at : at + 64]))
        case 2:
            data[page : page + 4096] = rng.choice([bytes(4096), data[other : other + 4096]])
        case 3:
            del data[at]
        case _:
            data[at] ^= 1 << rng.randrange(8)
    return bytes(data)


def check_many(content, commands, seeds):
    save(content)
    clean, noticed = [outcome(words) for words in commands], 0
    assert "damaged" not in clean
    for seed in seeds:
        save(spoilt := spoil(content, random.Random(seed)))
        found = [outcome(words) for words in commands]
        assert all(f in (c, "damaged") for f, c in zip(found, clean, strict=True)), seed
        if found[0] == "damaged":
            noticed += 1
            with pytest.raises(nanaref.Error, match="damaged"), write_store(Path("out")):
                pass
            assert Path("out/results.sqlite").read_bytes() == spoilt
    assert noticed > len(seeds) / 2


@pytest.mark.parametrize(
    ("name", "seeds"),
    [
        ("format-3", range(30)),
        ("format-2", range(30)),
        pytest.param("format-3", range(30, 120), marks=pytest.mark.slow),
    ],
)
def test_every_command_gives_the_clean_result_or_says_damaged(name, seeds):
    # A new store's bytes differ each time, and the same seeds would then do other damage.
    check_many((FIXTURES / name / "results.sqlite").read_bytes(), COMMANDS, seeds)


def test_format_1_is_held_to_its_digests():
    # It has no checksum of timings or tracebacks, which the two `ranking` commands show.
    check_many((FORMAT_1 / "results.sqlite").read_bytes(), COMMANDS[2:], range(40))


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE runs SET secret = zeroblob(32)",
        "UPDATE matches SET digest = zeroblob(32) WHERE id = 2",
        "UPDATE facts SET value = replace(value, 'dice', 'dike') WHERE name = 'standings'",
        "UPDATE facts SET value = json_set(value, '$.bots[0].mu', 40) WHERE name = 'standings'",
        "DELETE FROM faults",
    ],
)
@pytest.mark.parametrize("format_", [1, 3])
def test_a_run_refuses_a_changed_value_and_changes_nothing(content_of_stored, format_, edit):
    save(content_of_stored if format_ == 3 else (FORMAT_1 / "results.sqlite").read_bytes())
    query("out", edit, mode="rw")
    before = Path("out/results.sqlite").read_bytes()
    assert {outcome(words) for words in [*COMMANDS, ["report", "out"]]} == {"damaged"}
    assert outcome(["tournament", "sample/", "--out", "out"]) == "damaged"
    assert [path.read_bytes() for path in Path("out").iterdir()] == [before]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE counts SET matches = 1",
        "UPDATE blame SET bot = 1",
        "UPDATE plan SET state = 'lost' WHERE id = 24",
        "DROP INDEX plan_by_state",
    ],
)
def test_what_format_3_adds_is_checked_too(content_of_stored, edit):
    save(content_of_stored)
    query("out", edit, mode="rw")
    assert outcome(["export", "out"]) == "damaged"


def test_the_command_says_it_with_no_traceback(content_of_stored):
    save(content_of_stored[:-10])
    assert "is damaged" in refused("export", "out", exit_code=1)


def test_a_bug_in_the_fit_is_not_called_damage(content_of_stored, monkeypatch):
    save(content_of_stored)
    with write_store(Path("out")) as store, store.transaction():
        store.save_table(None)
    monkeypatch.setattr(fit, "tie_rate", lambda *counts: [][0])
    with pytest.raises(IndexError):
        nanaref.open_results("out")

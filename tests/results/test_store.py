"""Stored results open in every later release, are never overwritten, and can be verified."""

import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from helpers import (
    FIXTURES,
    FORMAT_1,
    NANAREF,
    SAMPLES,
    field,
    nanaref,
    needs,
    needs_sandbox,
    query,
    refused,
    start,
    stdout_of,
    stored_count,
    wait_until,
)
from nanaref import Error, verify
from nanaref.results.opening import read_store, write_store


@pytest.mark.parametrize(
    ("name", "matches", "faulty"),
    [
        ("format-1", 24, "raises"),
        ("format-2", 28, "Pied Crow"),
        ("format-3", 26, "Pied Crow"),
        ("format-4", 4, "raises"),
    ],
)
def test_a_store_of_each_format_opens_whole(name, matches, faulty):
    fixture = FIXTURES / name
    stored = shutil.copytree(fixture, "stored")
    assert stdout_of("export", stored) == (fixture / "export.jsonl").read_text("utf-8")
    then = json.loads((fixture / "ranking.json").read_text("utf-8"))["bots"]
    now = json.loads(stdout_of("ranking", stored, "--format", "json"))["bots"]
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    assert "IndexError" in stdout_of("ranking", stored, "--bot", faulty)
    for source in (stored, fixture / "audit.jsonl"):
        verified = f"Verified {matches} matches: moves, scores, digests and the ranking"
        assert verified in stdout_of("verify", source)
    stdout_of("export", stored, "--audit", "again.jsonl")
    assert f"Verified {matches} matches" in stdout_of("verify", "again.jsonl")


@pytest.mark.parametrize("name", ["format-1", "format-1-unplayed", "format-2"])
def test_a_migration_changes_nothing_that_can_be_read(name, stored):
    def layout(folder):
        tables = query(folder, "SELECT name FROM sqlite_master")
        return {t: query(folder, "SELECT name FROM pragma_table_info(?)", t) for (t,) in tables}

    out = Path(shutil.copytree(FIXTURES / name, "out"))
    commands = ("export", "ranking", "verify")
    before = [stdout_of(command, out) for command in commands]
    with write_store(out) as store, store.transaction():
        assert store.checkpoints()[-1].digest == store.digest
    assert query(out, "PRAGMA user_version") == query(stored, "PRAGMA user_version") == [(3,)]
    assert layout(out) == layout(stored)
    assert [stdout_of(command, out) for command in commands] == before


@pytest.fixture
def format_1():
    return Path(shutil.copytree(FORMAT_1, "format-1"))


@pytest.mark.usefixtures("no_processes")
def test_a_finished_store_of_format_1_takes_in_other_bots(format_1):
    bots = ("sample/dice", "sample/lowest", "sample/greedy")
    run = nanaref("tournament", *bots, "--out", format_1, "--matches", 2, "--format", "json")
    assert json.loads(run.stdout)["rating_method"] == 1
    assert query(format_1, "PRAGMA user_version") == [(3,)]
    exported = (FORMAT_1 / "export.jsonl").read_text("utf-8")
    assert stdout_of("export", format_1).startswith(exported)
    assert "Verified 26 matches" in stdout_of("verify", format_1)


def test_conflicting_settings_change_nothing_and_migrate_nothing(format_1):
    assert "cannot go on" in refused("tournament", SAMPLES, "--out", format_1, "--seats", 3)
    assert (format_1 / "results.sqlite").read_bytes() == (FORMAT_1 / "results.sqlite").read_bytes()


def test_an_out_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "holds other files, such as thesis.txt" in refused("tournament", SAMPLES, "--out", ".")
    assert "is a file" in refused("tournament", SAMPLES, "--out", "thesis.txt")
    assert "no results in" in refused("ranking", ".")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(
    ("spoil", "message", "exit_code"),
    [
        (lambda data: data[:60] + (99).to_bytes(4) + data[64:], "newer release", 2),
        (lambda data: data[: len(data) // 2], "is damaged", 1),
        (lambda data: data[:4096] + bytes(len(data) - 4096), "is damaged", 1),
        (lambda data: b"not a database" * 99, "is damaged", 1),
        (lambda data: b"", "is damaged", 1),
    ],
)
def test_a_newer_or_damaged_store_is_explained_and_left_alone(stored, spoil, message, exit_code):
    file = stored / "results.sqlite"
    file.write_bytes(content := spoil(file.read_bytes()))
    for opening in (read_store, write_store):
        with pytest.raises(Error, match=message) as failure, opening(stored):
            pass
        assert failure.value.exit_code == exit_code
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    "edit",
    ["UPDATE runs SET secret = 'abc'", "UPDATE facts SET value = '[1]' WHERE name = 'planned'"],
)
def test_a_value_of_the_wrong_type_is_damage(format_1, edit):
    query(format_1, edit, mode="rw")
    with pytest.raises(Error) as failure:
        verify(format_1)
    assert "is damaged" in failure.value.problems[-1]


@pytest.mark.parametrize("was_killed", [False, True])
def test_ranking_works_on_a_read_only_folder(stored, was_killed):
    needs_sandbox()
    if was_killed:
        database = sqlite3.connect(stored / "results.sqlite")
        database.execute("PRAGMA journal_mode = WAL")
        database.close()
    # A mount, since permissions do not stop root.
    mount = [
        needs(shutil.which("bwrap"), "bubblewrap"),
        "--dev-bind",
        "/",
        "/",
        "--ro-bind",
        stored,
        stored,
    ]
    shown = subprocess.check_output([*mount, *NANAREF, "ranking", stored], text=True)
    assert "24 matches" in shown


def test_a_closed_pipe_is_no_error_to_report(stored):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*NANAREF, "export", stored], stdout=writer, stderr=subprocess.PIPE)
    assert run.stderr == b""


@pytest.mark.usefixtures("no_processes")
def test_a_stalled_reader_holds_up_no_run_and_the_store_ends_as_one_file():
    command = ("tournament", field("bots", "a=lowest", "b=lowest", "c=lowest"), "--out", "out")
    nanaref(*command, "--matches", 40)
    reader = start("export", "out")
    first_line = reader.stdout.readline()
    nanaref(*command, "--matches", 41)
    assert reader.poll() is None
    assert [path.name for path in Path("out").glob("results*")] == ["results.sqlite"]
    assert stored_count("out") == 41
    assert (first_line + reader.stdout.read()).count("\n") == 40
    assert reader.wait() == 0


def test_a_run_whose_folder_is_deleted_fails():
    run = start("tournament", field("bots", "a=lowest", "b=lowest", "c=lowest"), "--matches", 999)
    wait_until(lambda: stored_count("results/bots"), run)
    shutil.rmtree(Path("results").rename("bin"), ignore_errors=True)
    assert "deleted, moved or replaced during the run" in run.communicate()[1]
    assert (run.returncode, Path("results").exists()) == (1, False)


def test_a_refused_run_leaves_nothing_behind(tmp_path):
    assert "not a Python" in refused("tournament", "sample/", "--python", "/nonexistent")
    assert list(tmp_path.iterdir()) == []


def test_what_format_1_left_unsaid_is_filled_in(format_1):
    hosting = """REPLACE INTO facts VALUES ('hosting', '{"sandbox": "require"}')"""
    query(format_1, hosting, mode="rw")
    reason = "there is no program 'my-secret-name'"
    query(format_1, "UPDATE bots SET reason = ? WHERE status != 'ok'", reason, mode="rw")
    with read_store(format_1) as store:
        assert store.settings.sandbox == "bubblewrap"
        assert {result.host.sandbox for result in store.results()} == {"bubblewrap"}
        [broken] = [entrant for entrant in store.entrants() if entrant.reason]
        assert broken.reason_to_publish == "its bot.toml names a program that cannot be run"

"""Stored results open in every later release, are never overwritten, and can be verified."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from helpers import FORMAT_1, NANAREF, SAMPLES, nanaref, needs, needs_sandbox, query, refused


def test_a_store_of_format_1_opens_whole(stored):
    assert nanaref("export", stored).stdout == (FORMAT_1 / "export.jsonl").read_text()
    then = json.loads((FORMAT_1 / "ranking.json").read_text())["bots"]
    now = json.loads(nanaref("ranking", stored, "--format", "json").stdout)["bots"]
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    assert "IndexError" in nanaref("ranking", stored, "--bot", "raises").stdout
    for source in (stored, FORMAT_1 / "audit.jsonl"):
        assert "Verified 24 matches" in nanaref("verify", source).stdout


def test_a_finished_store_of_format_1_takes_in_other_bots(stored):
    bots = ("sample/dice", "sample/lowest", "sample/greedy")
    nanaref("tournament", *bots, "--out", stored, "--matches", 2)
    assert "Verified 26 matches" in nanaref("verify", stored).stdout


def test_conflicting_settings_change_nothing(stored):
    assert "cannot go on" in refused("tournament", SAMPLES, "--out", stored, "--seats", 3)
    assert (stored / "results.sqlite").read_bytes() == (FORMAT_1 / "results.sqlite").read_bytes()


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
    assert message in refused("export", stored, exit_code=exit_code)
    assert message in refused("tournament", SAMPLES, "--out", stored, exit_code=exit_code)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    "edit",
    ["UPDATE runs SET secret = 'abc'", "UPDATE facts SET value = '[1]' WHERE name = 'planned'"],
)
def test_a_value_of_the_wrong_type_is_damage(stored, edit):
    query(stored, edit, mode="rw")
    assert "is damaged" in refused("verify", stored, exit_code=1)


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


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        (
            "UPDATE matches SET decks = (SELECT decks FROM matches WHERE id = 8) WHERE id = 7",
            "Match 7 ",
        ),
        (
            "UPDATE matches SET moves = substr(moves, 1, length(moves) - 3) WHERE id = 7",
            "Match 7 stops",
        ),
        ("UPDATE matches SET scores = '[10,10,10,10]' WHERE id = 7", "Match 7 has a score"),
        (
            "UPDATE matches SET scores = 'junk' WHERE id = 7",
            "Match 7 is missing or has been altered",
        ),
        ("UPDATE matches SET sandboxed = 0 WHERE id = 7", "Match 7 does not fit its digest"),
        ("DELETE FROM matches WHERE id = 7", "Match 7 is missing"),
        ("DELETE FROM plan WHERE id = 24", "Match 24 is missing"),
        ("UPDATE plan SET state = 'cancelled' WHERE id = 7", "Match 7 is wrongly marked"),
        ("DELETE FROM faults", "does not fit its digest"),
        ("UPDATE runs SET secret = zeroblob(32) WHERE id = 1", "does not fit its commitment"),
        ("UPDATE bots SET files_hash = 'x' WHERE id = 1", "The overall digest"),
        (
            "UPDATE facts SET value = json_set(value, '$.bots[1].mu', 99) WHERE name = 'standings'",
            "The ranking of",
        ),
        (
            "UPDATE facts SET value = json_set(value, '$.bots[1].ahead[0]', 99) "
            "WHERE name = 'standings'",
            "The ranking of",
        ),
    ],
)
def test_verify_names_what_was_changed_in_a_store(stored, tampering, problem):
    query(stored, tampering, mode="rw")
    assert problem in nanaref("verify", stored, exit_code=1).stdout


def swap_two_cards(line):
    deck = line["match"]["rounds"][0]["deck"]
    other = next(at for at in range(61, 0, -1) if deck[at] != deck[62])
    deck[62], deck[other] = deck[other], deck[62]
    line["digest"] = hashlib.sha256(
        json.dumps(line["match"], separators=(",", ":")).encode()
    ).hexdigest()


@pytest.mark.parametrize(
    ("tamper", "problem"),
    [
        (swap_two_cards, "Match 7 has a deck in round 1 that the secret does not give"),
        (
            lambda line: line["match"]["rounds"][0]["moves"][0].__setitem__(3, 9),
            "Match 7 has an illegal move 1",
        ),
        (
            lambda line: line["match"].update(ranks=[0, 0, 0, 0]),
            "Match 7 is missing or has been altered",
        ),
        (dict.clear, "Match 7 is missing"),
    ],
)
def test_verify_names_what_was_changed_in_an_audit_file(tamper, problem):
    lines = [json.loads(line) for line in (FORMAT_1 / "audit.jsonl").read_text().splitlines()]
    tamper(lines[7])
    Path("audit").write_text("\n".join(map(json.dumps, lines)))
    assert problem in nanaref("verify", "audit", exit_code=1).stdout


@pytest.mark.parametrize(
    ("tamper", "problem"),
    [
        *(
            (lambda header, name=name: header["ranking"][0].update({name: 99}), "The ranking of")
            for name in ("win_rate", "mean_score", "worst_rank", "interval_low")
        ),
        (lambda header: header.update(ranking=None), "does not list the bots"),
        (lambda header: header["runs"][0].update(secret=None), "secret of run 1 is missing"),
        (
            lambda header: header["runs"][0].update(secret=None) or header.update(digest=None),
            "A secret is missing",
        ),
    ],
)
def test_verify_refuses_an_audit_file_with_a_false_header(tamper, problem):
    header, *lines = (FORMAT_1 / "audit.jsonl").read_text().splitlines()
    header = json.loads(header)
    digest = header["digest"]
    tamper(header)
    Path("audit").write_text("\n".join([json.dumps(header), *lines]))
    assert problem in nanaref("verify", "audit", "--digest", digest, exit_code=1).stdout


def test_an_audit_file_has_the_published_digest_and_nobodys_code(stored):
    nanaref("export", stored, "--audit", "audit")
    audit = Path("audit").read_text()
    assert not re.search("IndexError|Traceback|no_such_package|\\.py", audit)
    digest = json.loads(query(stored, "SELECT value FROM facts WHERE name = 'digest'")[0][0])
    Path("audit").write_text(audit, encoding="utf-8-sig", newline="\r\n")
    shown = nanaref("verify", "audit", "--digest", digest).stdout
    for commitment, secret in re.findall(r"commitment +(\w+)\n +secret +(\w+)", shown):
        assert hashlib.sha256(secret.encode()).hexdigest() == commitment
    assert shown.count("commitment") == 2
    assert (
        "do not have the digest" in nanaref("verify", "audit", "--digest", "0", exit_code=1).stdout
    )
    assert "not an audit file" in refused("verify", SAMPLES / "dice.py")
    assert "is not an audit file" in refused("export", stored, "--audit", stored / "results.sqlite")


def test_a_closed_pipe_is_no_error_to_report(stored):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*NANAREF, "export", stored], stdout=writer, stderr=subprocess.PIPE)
    assert run.stderr == b""

"""`verify` names what was changed."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from helpers import FIXTURES, FORMAT_1, SAMPLES, nanaref, query, ranking, refused
from nanaref import NotVerified, verify


def problems_of(source, **options):
    with pytest.raises(NotVerified) as failure:
        verify(source, **options)
    return "\n".join(failure.value.problems)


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
        ("UPDATE matches SET digest = x'00' WHERE id = 7", "Match 7 does not fit its digest"),
        ("DELETE FROM matches WHERE id = 7", "Match 7 is missing"),
        ("DELETE FROM plan WHERE id = 24", "Match 24 is missing"),
        ("UPDATE plan SET state = 'cancelled' WHERE id = 7", "Match 7 is wrongly marked"),
        (
            "REPLACE INTO faults (match, seat, kind, move, reason, position, reply, detail) "
            "SELECT 7, value, 'error', 1, '', '', '', '' FROM json_each('[0, 1, 2, 3]')",
            "that the autopilot would not make",
        ),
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
@pytest.mark.parametrize("has_checksums", [True, False])
def test_verify_names_what_was_changed_in_a_store(stored, has_checksums, tampering, problem):
    if not has_checksums:
        shutil.copy(FORMAT_1 / "results.sqlite", stored)
    query(stored, tampering, mode="rw")
    assert problem in problems_of(stored)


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
    assert problem in problems_of("audit")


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
    assert problem in problems_of("audit", digest=digest)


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


def test_a_released_audit_that_ranks_a_bot_with_no_matches_verifies_but_is_shown_corrected():
    old = FIXTURES / "format-1-unplayed"
    nanaref("export", old, "--audit", "again.jsonl")
    for source in (old, old / "audit.jsonl", "again.jsonl"):
        assert "digests and the ranking" in nanaref("verify", source).stdout
    assert [bot["rank"] for bot in ranking(old).values()] == [1, 2, 3, None, None, None]
    assert nanaref("ranking", old).stdout.count("has played no match yet") == 3
    nanaref("report", old, "--out", "site")
    assert Path("site/index.html").read_text().count("has played no match yet") == 3

"""Finals, grades and appeals."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from helpers import (
    PATIENT,
    export,
    field,
    nanaref,
    query,
    ranking,
    refused,
    stdout_of,
    stored_count,
    write_bot,
    write_files,
)
from in_process_runner import run_until_killed
from nanaref import BadInput, appeal, grade

pytestmark = pytest.mark.usefixtures("no_processes")


def table(out):
    return json.loads(stdout_of("ranking", out, "--format", "json"))


def digest(out):
    return stdout_of("verify", out).split()[-1]


def test_finals_decide_what_they_can_resume_after_a_kill_and_verify():
    bots = field("bots", "counter", "a=collector", "b=collector", "lowest", "dice")
    command = ("tournament", bots, "--matches", 8, "--finals", 3, "--final-matches", 400)
    command += ("--seed", 1, *PATIENT)
    said = nanaref(*command, "--out", "whole").stdout
    assert "Place 1 is decided: counter." in said and "Place 3 goes by rating: " in said
    finals = table("whole")["finals"]
    assert (finals["places"], finals["decided"]) == (3, 1) and 0 < finals["matches"] < 400
    assert [place["decided"] for place in finals["podium"]] == [True, False, False]
    assert [place["chance"] for place in finals["podium"][1:]] == [pytest.approx(0.5, abs=0.02)] * 2
    assert {place["name"] for place in finals["podium"]} == {"counter", "a", "b"}
    assert "Place 1 is decided: counter." in Path("whole/report/index.html").read_text()

    while stored_count("killed") <= 10:  # the round-robin
        run_until_killed(*command, "--out", "killed")
    nanaref(*command, "--out", "killed")
    assert export("killed") == export("whole")

    stdout_of("export", "whole", "--audit", "audit.jsonl")
    assert digest("audit.jsonl") == digest("whole")
    header, rest = Path("audit.jsonl").read_text().split("\n", 1)
    header = json.loads(header)
    header["finals"]["candidates"][1].pop()
    Path("audit.jsonl").write_text(f"{json.dumps(header)}\n{rest}")
    assert "outcome of the finals" in nanaref("verify", "audit.jsonl", exit_code=1).stdout


def test_everyone_on_the_roster_is_graded_and_marked():
    bots = field("bots", "s1=counter", "2=dice", "s3=greedy", "s4=greedy", "s6=missing_import")
    roster = """\
        id,name,role,entry,note
        s1,Ada,,,=1+1
        002,Bo,,,-5
        s3,Cy,,,
        s4,Di,,,
        s5,Ed,,,x
        s6,Flo,,,
        s7,,,s1,
        s8,,excluded,s1,
        sample/collector,Pass,baseline,,
    """
    write_files(bots, {"roster.csv": roster, "contest.toml": "[marks]\nplays = 40\nPass = 60"})
    further = ("--grades", "--final-matches", 600)
    nanaref("tournament", bots, "--matches", 8, *further, "--seed", 1, *PATIENT)
    out = "results/bots"
    assert 0 < query(out, "SELECT count(*) FROM plan WHERE wave")[0][0] < 600
    assert set(ranking(out)) == {"Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Pass"}
    book = json.loads(stdout_of("grade", out, "--format", "json"))["entrants"]
    assert {each["id"]: (each["baselines"]["Pass"], each["mark"]) for each in book} == {
        "s1": ("above", 60),
        "002": ("below", 40),
        "s3": ("above", 60),
        "s4": ("above", 60),
        "s5": (None, None),
        "s6": (None, 0),
        "s7": ("above", 60),
        "s8": (None, None),
    }
    sheet = list(csv.DictReader(io.StringIO(stdout_of("grade", out, "--format", "csv"))))
    assert sheet[2]["Pass chance above"] == sheet[3]["Pass chance above"]  # identical code
    assert [(row["id"], row["note"]) for row in sheet[:2]] == [("s1", "'=1+1"), ("002", "-5")]
    assert len(sheet[0]["files_hash"]) == 64 and sheet[4]["status"] == "did_not_start"
    assert re.search(r"s5 +Ed +- +absent", stdout_of("grade", out))

    write_files(bots, {"contest.toml": "[marks]\nPass = 75"})
    write_files(".", {"book.csv": "ID,Cup\ns7,\n2,\ns5,\nx,\n", "typo.toml": "marks.Pas = 1"})
    notes = []
    grade(out, into="book.csv", column="Cup", output="marked.csv", note=notes.append)
    assert Path("marked.csv").read_text() == "ID,Cup\ns7,75\n2,0\ns5,\nx,\n"
    assert notes[-2:] == [
        "In book.csv, but not on the roster: x.",
        "On the roster, but not in book.csv: s3, s4, s6 and s8.",
    ]
    with pytest.raises(BadInput, match=r"has Pas, but no baseline .* The baselines are Pass"):
        grade(out, contest="typo.toml")
    with pytest.raises(BadInput, match="this contest has no marks"):
        none = write_files(".", {"none.toml": ""}) / "none.toml"
        grade(out, contest=none, into="book.csv", column="Cup", output="marked.csv")
    with pytest.raises(BadInput, match="--column HEADING --output FILE"):
        grade(out, into="book.csv")


def test_grading_needs_a_baseline(stored):
    assert "no baseline" in refused("grade", stored)
    assert "--grades needs a baseline" in refused("tournament", "sample/", "--grades")


def test_a_void_match_is_kept_counts_for_nothing_and_is_played_again():
    command = ("tournament", field("bots", "dice", "greedy", "lowest"), "--matches", 6, *PATIENT)
    nanaref(*command)
    out, before = "results/bots", export("results/bots")
    published = digest(out)
    assert "no match 99" in refused("appeal", out, "--void", 99, "--reason", "typo")
    said = nanaref("appeal", out, "--void", 2, "--void", 5, "--reason", "a <b>power</b> cut").stdout
    assert "Ruling 1 voids matches 2 and 5" in said and digest(out) != published
    assert (table(out)["matches"], export(out)) == (4, before)
    assert "made this match void" in stdout_of("replay", out, 2)
    assert "a &lt;b&gt;power" in Path(out, "report/index.html").read_text()

    nanaref(*command)
    after = export(out)
    assert after[:6] == before and table(out)["matches"] == 6
    assert [match["bots"] for match in after[6:]] == [before[1]["bots"], before[4]["bots"]]
    stdout_of("export", out, "--audit", "audit.jsonl")
    for source in (out, "audit.jsonl"):
        assert "Added since: 1 ruling and 2 matches" in stdout_of(
            "verify", source, "--digest", published
        )
    audit = Path("audit.jsonl")
    audit.write_text(audit.read_text().replace('"voided": [2, 5]', '"voided": [2, 4]'))
    assert "digest" in nanaref("verify", audit, exit_code=1).stdout


def test_a_void_match_of_the_finals_is_replaced_in_the_finals():
    bots = field("bots", "a=dice", "b=lowest", "c=collector")
    command = ("tournament", bots, "--matches", 4, "--finals", 2, "--final-matches", 3, "--seed", 1)
    nanaref(*command)
    nanaref("appeal", "results/bots", "--void", 6, "--reason", "a power cut")
    nanaref(*command)
    assert query("results/bots", "SELECT id, wave FROM plan WHERE id > 5") == [
        (6, 1),
        (7, 1),
        (8, 1),
    ]
    assert table("results/bots")["finals"]["matches"] == 3


def test_a_released_digest_can_be_checked_after_a_ruling(stored):
    published = digest(stored)
    nanaref("appeal", stored, "--void", 1, "--reason", "why not")
    assert "--digest is right" in stdout_of("verify", stored, "--digest", published)


def test_a_reinstated_bot_plays_its_lost_matches_again():
    (broken := Path("broken").absolute()).touch()
    play = f"os.path.exists({str(broken)!r}) and os._exit(1)\nreturn view.legal_plays[0]"
    write_bot(field("bots", "dice", "greedy") / "unlucky.py", play)
    command = ("tournament", "bots", "--matches", 14, *PATIENT)
    nanaref(*command)
    assert ranking("results/bots")["unlucky"]["status"] == "disqualified"
    appeal = ("appeal", "results/bots", "--reason", "our disk failed", "--reinstate")
    assert "The disqualified are: unlucky" in refused(*appeal, "dice")
    nanaref(*appeal, "unlucky")
    broken.unlink()
    nanaref(*command)
    bot = ranking("results/bots")["unlucky"]
    assert (bot["status"], bot["matches"], bot["faults"]) == ("ok", 14, 0)
    assert "Verified 28 matches" in stdout_of("verify", "results/bots")


def test_a_replayed_bot_plays_all_its_matches_again():
    (lacking := Path("lacking").absolute()).touch()
    play = f"assert not os.path.exists({str(lacking)!r})\nreturn view.legal_plays[0]"
    bots = field("bots", "dice", "greedy", "lowest", "missing_import")
    write_bot(bots / "ada.py", play)
    write_files(bots, {"roster.csv": "id,entry\nben,ada", "contest.toml": "marks.plays = 40"})
    command = ("tournament", bots, "--matches", 3, "--seats", 3, *PATIENT)
    nanaref(*command)
    out = "results/bots"
    own = [match["id"] for match in export(out) if "ada" in match["bots"]]
    assert ranking(out)["ada"]["faults"] == len(own) == 3
    with pytest.raises(BadInput, match="needs no ruling"):
        appeal(out, replay="missing_import", reason="no package")
    assert appeal(out, replay="ben", reason="no package").voided == own
    assert grade(out).entrants[0].mark is None
    lacking.unlink()
    nanaref(*command)
    assert (ranking(out)["ada"]["matches"], ranking(out)["ada"]["faults"]) == (3, 0)
    assert grade(out).entrants[0].mark == 40
    assert "Verified 7 matches" in stdout_of("verify", out)

"""A time bank as one of a contest's rules."""

import json
from pathlib import Path

import pytest

from helpers import export, field, nanaref, query, refused, write_bot

SHORT = ("--seats", 3, "--matches", 2)


@pytest.mark.usefixtures("no_processes")
def test_a_bank_is_stored_shown_and_covered_by_the_audit():
    field("bots", "lowest", "greedy", "dice")
    nanaref("tournament", "bots", *SHORT, "--out", "plain")
    assert "time_bank" not in export("plain")[0] and query("plain", "PRAGMA user_version") == [(3,)]
    assert "bank" not in Path("plain/report/rules.html").read_text("utf-8")

    Path("bots/contest.toml").write_text('time-bank = "2s"')
    nanaref("tournament", "bots", *SHORT, "--out", "out")
    assert export("out")[0]["time_bank"] == 2 and query("out", "PRAGMA user_version") == [(4,)]
    assert "time bank</strong> of 2 s" in Path("out/report/rules.html").read_text("utf-8")
    assert "--time-bank 2s" in refused("tournament", "bots", "--out", "out", "--time-bank", "3s")
    nanaref("export", "out", "--audit", "audit.jsonl")
    nanaref("verify", "audit.jsonl")
    header, *matches = Path("audit.jsonl").read_text().splitlines()
    assert json.loads(header)["nanaref_audit"] == 4
    altered = json.dumps(json.loads(header) | {"time_bank": 9.0})
    Path("audit.jsonl").write_text("\n".join([altered, *matches]))
    nanaref("verify", "audit.jsonl", exit_code=1)


@pytest.mark.slow
def test_check_and_debug_follow_a_bank_through_a_whole_match():
    flags = ("--move-time", "100ms", "--time-bank", "2s")
    sleeps = "time.sleep(0.3 if {} else 0)\nreturn view.legal_plays[0]"
    write_bot("once.py", sleeps.format("self.bank_left() > 1.9"))
    assert " ms from its bank of 2 s" in nanaref("check", "once.py", *flags).stdout
    write_bot("always.py", sleeps.format("view.round"))
    shown = nanaref("check", "always.py", *flags, exit_code=1).stdout
    assert 'always.py, in the test "its time bank lasts a match"' in shown
    assert "was left in its bank" in shown
    again = nanaref("debug", "results/faults", "--bot", "always.py", exit_code=1).stdout
    assert "and the 2 s in its bank" in again and "100 ms and its bank: a time-out." in again

"""Whatever bots do, the run ends and the right bot is blamed."""

import json
import os
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from helpers import (
    BAD_BOTS,
    export,
    field,
    nanaref,
    processes_using,
    query,
    ranking,
    refused,
    stdout_of,
    write_bot,
)

FAULTS = {
    "raises": ("error", "IndexError: tuple index out of range"),
    "exits": ("error", "SystemExit: I give up"),
    "recurses": ("error", "RecursionError"),
    "returns_none": ("illegal", "Is a `return` missing"),
    "returns_text": ("illegal", "must return a Play"),
    "plays_illegally": ("illegal", "but the hand has only positions 0 to"),
    "keeps_illegally": ("illegal", "kept cards at position"),
    "replies_empty": ("illegal", "sent 0 answers to 1 decision"),
    "answers_empty": ("illegal", "sent an empty answer"),
    "replies_garbage": ("illegal", "not a DecideResponse"),
    "replies_oversized": ("illegal", "over 1 MB"),
    "replies_surplus": ("illegal", "sent 2 answers to 1 decision"),
    "says_deadline": ("error", "gRPC status DEADLINE_EXCEEDED"),
    "says_unavailable": ("error", "gRPC status UNAVAILABLE"),
    "says_too_much": ("error", "gRPC status UNKNOWN(?s:.*)xxx"),
    "hangs": ("timeout", 'hangs.py", line 10 in play'),
    "spins": ("timeout", "longer than the move time of 500 ms"),
    "dies": ("crash", "exited with status 7"),
    "segfaults": ("crash", "killed by SIGSEGV"),
    "hogs_memory": ("crash", "more than 150 MB of memory"),
    "forks": ("crash", "more than 32 processes"),
    "starts_threads": ("crash", "more than 256 threads"),
    "fills_scratch": ("error|crash", "No space left|more than 64 MB of files"),
}
CANNOT_START = {
    "syntax_error": "did not start: SyntaxError in broken.txt, line 1.",
    "missing_import": "No module named 'no_such_package'",
    "no_bot_class": "has no Bot class",
    "no_such_program": "there is no program 'no-such-program'",
    "failed_build": "its build exited with status 3.\n  cannot compile",
    "wrong_version": "protocol version 2",
    "silent": "still silent after 3 s",
    "misspelt_key": "misspelt_key/bot.toml has the unknown key 'rnu'. Did you mean 'run'?",
}
HARMLESS = {
    *("noisy", "burns_cpu", "imports_slowly", "hangs_at_match_end", "wrapped"),
    *("fails_on_batches", "slow_on_batches", "greedy", "lowest"),
}


@pytest.fixture(scope="module")
def rogues(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rogues")
    field(folder / "bots", *FAULTS, *CANNOT_START, *HARMLESS)
    flags = (
        "--matches",
        2,
        "--move-time",
        "500ms",
        "--start-time",
        "3s",
        "--memory",
        "150MB",
        "--seed",
        1,
    )
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        run = nanaref("tournament", "bots", *flags, cwd=folder, env=os.environ | {"TMPDIR": temp})
        left = processes_using(temp) + list(Path(temp).iterdir())
    out = folder / "results/bots"
    kinds = defaultdict(list)
    for match in export(out):
        for fault in match["faults"]:
            kinds[match["bots"][fault["seat"]]].append(fault["kind"])
    return {"run": run, "out": out, "left": left, "kinds": kinds, "table": ranking(out)}


def paragraph(run, start):
    [found] = [text for text in run.stdout.split("\n\n") if text.startswith(start)]
    return found


def test_every_misbehaving_bot_is_in_that_tournament():
    names = {path.stem for path in BAD_BOTS.iterdir()} - {"__pycache__"}
    assert names == {*FAULTS, *CANNOT_START, *HARMLESS} - {"greedy", "lowest"}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.slow
def test_a_fault_has_the_right_kind_and_its_author_learns_why(rogues, name):
    kind, explanation = FAULTS[name]
    bot = rogues["table"][name]
    assert len(rogues["kinds"][name]) == bot["matches"] == bot["faults"] >= 2
    assert all(re.fullmatch(kind, found) for found in rogues["kinds"][name])
    assert (bot["wins"], bot["mean_score"]) == (0, 0)
    summary = paragraph(rogues["run"], f"{name}: ")
    assert re.search(explanation, summary)
    assert not re.search("nanaref_sdk/|/grpc/", summary)
    assert re.search(r"\n  hand  [\d\[]", summary)
    assert re.search(rf"nanaref debug results/bots \d+ --bot bots/{name}.py", summary)


@pytest.mark.parametrize("name", CANNOT_START)
@pytest.mark.slow
def test_a_bot_that_cannot_start_is_left_out_with_the_reason(rogues, name):
    assert (rogues["table"][name]["status"], rogues["table"][name]["matches"]) == (
        "did_not_start",
        0,
    )
    assert CANNOT_START[name] in paragraph(rogues["run"], f"bots/{name}")


@pytest.mark.slow
def test_no_harmless_bot_is_blamed_and_nothing_is_left(rogues):
    assert {
        name for name, bot in rogues["table"].items() if bot["matches"] and not bot["faults"]
    } == HARMLESS
    assert rogues["left"] == []
    assert "\x1b" not in rogues["run"].stdout
    assert "Verified" in nanaref("verify", rogues["out"]).stdout


@pytest.mark.slow
def test_a_failure_at_the_end_of_a_match_is_noted_once(rogues):
    noted = re.findall(r"(\S+) failed when told of a match's end", rogues["run"].stderr)
    assert noted.count("hangs_at_match_end") == 1
    assert not {"greedy", "lowest"} & set(noted)


@pytest.mark.slow
def test_a_log_is_capped_and_safe_to_print(rogues):
    [path] = (rogues["out"] / "logs").glob("noisy-*.log")
    log = path.read_text()
    assert re.match(r"(at import\n)+\\xff\\xfe\\x1b\[31m on stderr\n", log)  # one for each job
    assert log.endswith("The log stops here, at 1 MB.\n")
    assert 1 << 20 < len(log) < 1.001 * (1 << 20)


@pytest.mark.usefixtures("no_processes")
def test_a_bot_that_always_dies_is_disqualified_and_stays_so():
    bots = field("bots", "dies", "dice", "greedy", "lowest")
    run = nanaref("tournament", bots, "--matches", 20, "--jobs", 1)
    assert "dies was disqualified: it timed out or crashed in 10 matches running" in run.stdout
    kinds = [fault["kind"] for match in export("results/bots") for fault in match["faults"]]
    assert sorted(kinds) == ["crash"] * 10 + ["disqualified"] * 10
    nanaref("tournament", bots, "--matches", 22, "--jobs", 1)
    table = ranking("results/bots")
    assert [bot["status"] for bot in table.values()] == ["ok", "ok", "ok", "disqualified"]
    assert query("results/bots", "SELECT count(*) FROM faults WHERE kind = 'crash'") == [(10,)]


@pytest.mark.slow
def test_a_decision_that_fails_in_a_batch_loses_its_own_match_and_no_other():
    """A bot that raises shows which matches must be lost, with no batch ever failing."""
    trap = "if view.round == 2 and self.rng.random() < 0.025:\n    {}\nreturn view.legal_plays[0]"
    lost = {}
    for kind, deed in (("error", "1 / 0"), ("crash", "os._exit(1)"), ("timeout", "time.sleep(99)")):
        write_bot(f"{kind}/trapped.py", trap.format(deed))
        bots = field(kind, "collector", "lowest")
        run = nanaref("tournament", bots, "--matches", 40, "--seed", 2, "--move-time", "700ms")
        assert "trapped was restarted" not in run.stdout
        matches = export(f"results/{kind}")
        assert {fault.pop("kind") for match in matches for fault in match["faults"]} == {kind}
        lost[kind] = matches
    assert 2 <= sum(bool(match["faults"]) for match in lost["error"]) <= 9
    assert lost["error"] == lost["crash"] == lost["timeout"]


@pytest.mark.slow
def test_a_bot_under_the_limit_never_times_out_or_restarts_beside_a_cpu_burner():
    write_bot(
        "bots/steady.py",
        """
        if self.rng.random() < 0.006:
            print("thought hard")
            until = time.process_time() + 0.55
            while time.process_time() < until:
                pass
        return view.legal_plays[0]
        """,
        top="print('started')",
    )
    bots = field("bots", "a=burns_cpu", "b=burns_cpu")
    nanaref("tournament", bots, "--matches", 20, "--seed", 1, "--jobs", 1)
    log = Path("results/bots/logs/steady-3.log").read_text()
    assert ranking("results/bots")["steady"]["faults"] == 0
    assert log.count("thought hard") >= 2
    assert log.count("started") == 1


@pytest.mark.slow
def test_a_bot_is_suspended_between_its_calls():
    write_bot(
        "bots/dawdler.py",
        "time.sleep(0.3 * (self.rng.random() < 0.1))\nreturn view.legal_plays[0]",
    )
    write_bot(
        "bots/ponderer.py",
        "print(len(ticks))\nreturn view.legal_plays[0]",
        top="""
        import threading
        ticks = []
        def ponder():
            while True:
                time.sleep(0.001)
                ticks.append(1)
        threading.Thread(target=ponder).start()
        """,
    )
    nanaref("tournament", field("bots", "lowest"), "--matches", 2, "--seed", 1, "--jobs", 1)
    ticks = [*map(int, re.findall(r"\d+", Path("results/bots/logs/ponderer-3.log").read_text()))]
    dawdler = stdout_of("ranking", "results/bots", "--bot", "dawdler", "--format", "json")
    assert json.loads(dawdler)["slowest_call"] > 0.25
    assert max(after - before for before, after in zip(ticks, ticks[1:], strict=False)) < 100  # noqa: RUF007


@pytest.mark.slow
def test_bots_that_abuse_batches_end_up_being_asked_singly():
    bots = field("bots", "fails_on_batches", "slow_on_batches", "lowest")
    run = nanaref("tournament", bots, "--matches", 16, "--jobs", 1)
    assert "The first time, it exited" in paragraph(run, "fails_on_batches was restarted")
    assert all(bot["faults"] == 0 for bot in ranking("results/bots").values())
    logs = Path("results/bots/logs")
    assert 1 <= (logs / "fails_on_batches-1.log").read_text().count("died on a batch") <= 3
    assert 1 <= (logs / "slow_on_batches-3.log").read_text().count("pooled time") <= 3


@pytest.mark.usefixtures("no_processes")
def test_it_is_a_failure_if_no_bot_starts():
    assert "has no Bot class" in refused("tournament", field("bots", "no_bot_class"), exit_code=1)

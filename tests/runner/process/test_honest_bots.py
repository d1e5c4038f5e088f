"""What works on its author's laptop works here."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import nanaref, needs_sandbox, practice_question, ranking, write_bot, write_files
from nanaref_sdk.packed import ROW

pytestmark = pytest.mark.slow


HELPER = "def first(plays):\n    return plays[0]\n"
FIRST = "return first(view.legal_plays)"
POOL = """
import multiprocessing
class Job:
    size = 3
def measure(job):
    return job.size
pools = []
def workers():
    if not pools:
        for method in ("fork", "spawn", "forkserver"):
            pools.append(multiprocessing.get_context(method).Pool(1))
    return pools
"""
USE_POOLS = (
    "assert all(p.map(measure, [Job()]) == [3] for p in workers())\nreturn view.legal_plays[0]"
)
SAVES_A_MODEL = """
import pickle
class Model:
    pick = 0
if __name__ == "__main__":
    pickle.dump(Model(), open("model.pkl", "wb"))
model = pickle.load(open("model.pkl", "rb"))
"""
FORKS_AND_IDLES = """
table = b"x" * (100 << 20)
for _ in range(2):
    if not os.fork():
        time.sleep(999)
"""


def write_honest_bots(bots):
    slow_once = "import functools\nload = functools.cache(lambda kind: time.sleep(1.2))"
    warm = write_bot(
        bots / "warms_up.py", "load(view.can_pass)\nreturn view.legal_plays[0]", slow_once
    )
    with warm.open("a") as file:
        file.write("    def place(self, view, cards): return load(str(view.drawn)) or DISCARD\n")
    write_bot(bots / "pools.py", USE_POOLS, POOL)
    write_bot(bots / "big_table.py", top=FORKS_AND_IDLES)
    write_bot(bots / "statistics.py", top="from statistics import mean")
    write_bot(bots / "looks_up.py", top="import getpass, socket; socket.gethostbyname('localhost')")
    write_bot(bots / "relative/bot.py", FIRST, "from .helpers import first")
    write_bot(bots / "own_name/bot.py", FIRST, "from own_name.helpers import first")
    write_bot(bots / "own_package/bot.py", FIRST, "from bot.brain import first")
    write_bot(
        bots / "own_queue/bot.py",
        USE_POOLS,
        f"from queue import first\nfrom grpc import first{POOL}",
    )
    write_bot(bots / "saved/bot.py", "return view.legal_plays[model.pick]", SAVES_A_MODEL)
    write_bot(
        bots / "keeps_a_log/bot.py",
        "print(view, file=log)\nreturn view.legal_plays[0]",
        "log = open('log', 'x')",
    )
    helpers = ("relative/helpers", "own_name/helpers", "own_package/bot/brain", "own_queue/queue")
    write_files(bots, {f"{name}.py": HELPER for name in (*helpers, "own_queue/grpc")})
    write_files(bots, {"own_package/bot/__init__.py": ""})
    subprocess.run([sys.executable, "-B", "bot.py"], cwd=bots / "saved", check=True)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_no_honest_bot_is_blamed(sandbox):
    needs_sandbox(sandbox)
    write_honest_bots(bots := Path("bots"))
    before = sorted(bots.rglob("*"))
    run = nanaref("tournament", bots, "--matches", 2, "--sandbox", sandbox, "--memory", "256MB")
    table = ranking("results/bots")
    assert len(table) == 11
    assert {(bot["status"], bot["faults"]) for bot in table.values()} == {("ok", 0)}, run.stdout
    assert "restarted" not in run.stdout
    assert not any("In practice" in log.read_text() for log in Path("results").rglob("*.log"))
    assert sorted(bots.rglob("*")) == before


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_node_modules_are_shared_and_so_cannot_be_written(sandbox):
    needs_sandbox(sandbox)
    top = """
    print("read", open("node_modules/left-pad/index.js").read())
    try:
        open("node_modules/left-pad/index.js", "a")
    except OSError:
        open("beside.txt", "x")
        print("wrote only beside it")
    """
    write_bot("mine/bot.py", top=top)
    manifest = 'run = "python -m nanaref_sdk bot.py"'
    write_files("mine", {"bot.toml": manifest, "node_modules/left-pad/index.js": "padding"})
    said = nanaref("match", "mine", "--sandbox", sandbox).stderr
    assert "read padding" in said and "wrote only beside it" in said


def test_practice_changes_no_move_and_its_faults_only_go_to_the_log():
    play = "return self.rng.choice(view.legal_plays)"
    write_bot("plain/bot.py", play)
    write_bot("raises/bot.py", f"assert next(asked)\n{play}", "asked = iter(range(10**9))")
    write_bot(
        "hangs/bot.py",
        f"time.sleep(99 * (view.hand == HAND))\n{play}",
        f"HAND = {tuple(ROW.unpack(practice_question(0).batch.rows)[-2])}",
    )
    runs = [
        nanaref("match", name, "--seed", 1, "--start-time", "3s")
        for name in ("plain", "raises", "hangs")
    ]
    moves = [
        run.stdout.replace(name, "").split()
        for run, name in zip(runs, ("plain", "raises", "hangs"), strict=True)
    ]
    assert moves[0] == moves[1] == moves[2]
    assert "In practice, which forfeits nothing, it raised an exception" in runs[1].stderr
    assert "it used up the start time of 3 s" in runs[2].stderr


def test_other_matches_go_on_while_a_bot_is_slow_to_start_again():
    # It notes when each of its starts begins and ends, and the others when they move.
    stamp = "print(time.time())"
    write_bot("bots/slow.py", "os._exit(1)", f"{stamp}; time.sleep(2); {stamp}")
    for name in "abc":
        write_bot(f"bots/{name}.py", f"{stamp}; time.sleep(0.003)\nreturn view.legal_plays[0]")
    nanaref("tournament", "bots", "--matches", 3, "--seats", 3, "--jobs", 1, "--seed", 1)

    def times(log):
        return [
            float(line)
            for line in Path("results/bots/logs", log).read_text().splitlines()
            if line[0] == "1"
        ]

    began, ended = times("slow-4.log")[4:6]  # two starts come before play: it dies in practice too
    assert any(began < moved < ended for moved in times("a-1.log"))
    assert (
        json.loads(nanaref("ranking", "results/bots", "--format", "json").stdout)["clock"] == "fair"
    )

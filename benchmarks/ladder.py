"""A ladder under load, on loopback. Run: python benchmarks/ladder.py [load|rush|slow|versions]"""

import contextlib
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil

import nanaref
from nanaref.ladder.links import links
from nanaref.results.opening import read_store, write_store
from nanaref_sdk.serving.loading import samples_folder

OUT = Path("results/bots")
BASELINES = ("sample/counter", "sample/greedy", "sample/lowest", "sample/dice")
QUICK = [
    (samples_folder() / f"{name}.py").read_text() for name in ("greedy", "collector", "lowest")
]


STALLER = (
    QUICK[0]
    + """
import time

class Staller(Greedy):
    matches_ended = 0

    def play(self, view):  # not at first, so that it is taken for a quick bot
        if Staller.matches_ended >= 8 and view.points[view.seat] < max(view.points):
            time.sleep(0.9)
        return super().play(view)

    def on_match_end(self, outcome):
        Staller.matches_ended += 1
"""
)


def get(address, content=None):
    with urllib.request.urlopen(address, content) as answer:
        return answer.read()


def wait_for(condition):
    while not condition():
        time.sleep(0.2)
    return time.monotonic()


@contextlib.contextmanager
def contest(entrants):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("bots").mkdir()
        Path("bots/roster.csv").write_text("\n".join(["id", *(f"s{n}" for n in range(entrants))]))
        yield


@contextlib.contextmanager
def ladder(program=sys.executable, *flags):
    with Path("log").open("w") as log:
        command = [program, "-m", "nanaref", "serve", "bots", "--port", "0", *flags]
        server = subprocess.Popen(command, stderr=log)
    try:
        wait_for(lambda: "secret link" in Path("log").read_text())
        address = re.search(r"ladder is at (\S+)/", Path("log").read_text())[1]
        yield address, list(links(OUT).values()), server
    finally:
        server.terminate()
        server.wait()


def code(number):
    return f"{QUICK[number % 3]}# {number}\n"


def last_upload(link):
    return json.loads(get(f"{link}/uploads"))["uploads"][0]


def table(address):
    return json.loads(get(f"{address}/api/ranking"))["bots"]


def rests():
    return Path("log").read_text().count("Waiting for uploads.")


def wait_for_a_rest(earlier_rests):
    wait_for(lambda: rests() > earlier_rests)


def load():
    """60 entrants upload within a minute, while 50 readers each ask for a page every second."""
    with contest(60), ladder() as (address, own, _), ThreadPoolExecutor(110) as threads:
        done, waits, started = threading.Event(), [], time.monotonic()

        def read(seed):
            rng = random.Random(seed)
            while not done.wait(2 * rng.random()):
                pages = ["/", "/api/ranking"] * 4 + [f"/bots/{rng.randint(1, 60)}.html"]
                page, asked = (
                    rng.choice([*(address + p for p in pages), rng.choice(own)]),
                    time.monotonic(),
                )
                get(page)
                waits.append(time.monotonic() - asked)

        def enter(number):
            time.sleep(number)
            get(f"{own[number]}/uploads?name=bot.py", code(number).encode())

        readers = [threads.submit(read, seed) for seed in range(50)]
        list(threads.map(enter, range(60)))
        rated = wait_for(lambda: time.sleep(1) or all(bot["rank"] for bot in table(address)))
        done.set()
        for reader in readers:
            reader.result()
        passed = sum(last_upload(link)["state"] == "passed" for link in own)
        print(
            f"{passed} of 60 uploads passed, and all were rated after {rated - started:.0f} s. "
            f"{len(waits):,} pages: median {1000 * statistics.median(waits):.0f} ms, "
            f"95th percentile {1000 * statistics.quantiles(waits, n=20)[-1]:.0f} ms. "
            f"{sum(bot['faults'] for bot in table(address))} faults. "
            f"{nanaref.verify(OUT).matches:,} matches verify.",
            flush=True,
        )


def rush():
    """100 visitors join and upload in a minute, and keep their pages open. Every tenth hangs."""
    hangs = [
        f"import time; time.sleep(9999)\n{QUICK[0]}",
        f"while True: pass\n{QUICK[0]}",
        f"{QUICK[0]}\nclass Stuck(Greedy):\n    def play(self, view):\n        while True: pass\n",
    ]
    waits, places, done = [], [], threading.Event()

    def timed(address, content=None, headers=()):
        asked = time.monotonic()
        with urllib.request.urlopen(urllib.request.Request(address, content, dict(headers))) as got:
            answer = got.url, got.read()
        waits.append(time.monotonic() - asked)
        return answer

    def visit(number):
        time.sleep(0.6 * number)
        timed(address)
        visitor = {"X-Forwarded-For": f"192.0.2.{number}"}
        link, _ = timed(f"{address}/join", f"name=Visitor+{number}".encode(), visitor)
        bot = hangs[number // 10 % 3] + f"# {number}" if number % 10 == 0 else code(number)
        upload = json.loads(timed(f"{link}/uploads?name=bot.py", bot.encode())[1])
        places.append(upload["place_in_queue"] or 0)
        sent, shown, page = time.monotonic(), None, b""
        while not re.search(rb'id="upload-1-(passed|failed)', page):  # as upload.js does
            time.sleep(0.4 if b"upload-1-checking" in page else 1.5)
            if (edition := timed(f"{link}/edition")[1]) != shown:
                shown, page = edition, timed(link)[1]
        return b"upload-1-passed" in page, time.monotonic() - sent

    def count_workers():
        most = 0
        while not done.wait(0.5):
            most = max(most, len(psutil.Process(server.pid).children()))
        return most

    with (
        contest(0),
        ladder(sys.executable, "--join", "200") as (address, _, server),
        ThreadPoolExecutor(101) as threads,
    ):
        started, workers = time.monotonic(), threads.submit(count_workers)
        try:
            passed, seconds = zip(*threads.map(visit, range(100)), strict=True)
        finally:
            done.set()
        print(
            f"{sum(passed)} of 100 passed. All were settled after {time.monotonic() - started:.0f}"
            f" s, and the longest wait was {max(seconds):.0f} s, from place {max(places)}. At most "
            f"{workers.result()} workers. {len(waits):,} requests: median "
            f"{1000 * statistics.median(waits):.0f} ms, 99th percentile "
            f"{1000 * statistics.quantiles(waits, n=100)[-1]:.0f} ms, slowest {max(waits):.2f} s."
        )


def slow():
    """One job, an upload every 20 s, and one of five equal bots that sleeps when it is behind."""
    with contest(5):
        for entrant in range(5):
            Path(f"bots/s{entrant}.py").write_text(f"{QUICK[0]}# {entrant}" if entrant else STALLER)
        with ladder(sys.executable, "--jobs", "1") as (address, own, _):

            def bot(name):
                return next(each for each in table(address) if each["name"] == name)

            waits, progress = [], []
            for upload in range(12):
                entrant, began = 1 + upload % 4, time.monotonic()
                get(f"{own[entrant]}/uploads?name=bot.py", f"{QUICK[0]}# v{upload}".encode())
                wait_for(lambda link=own[entrant]: last_upload(link)["state"] == "passed")
                wait_for(lambda: time.sleep(1) or played_by_newest(f"s{entrant}") >= 100)  # noqa: B023
                waits.append(time.monotonic() - began)
                time.sleep(max(0, began + 20 - time.monotonic()))
                progress.append(bot("s0")["matches"])
            print(f"A newcomer has 100 matches after {min(waits):.0f} to {max(waits):.0f} s.")
            print(f"The slow bot's matches, every 20 s: {progress}. It wins {bot('s0')['wins']}.")


def played_by_newest(entry):
    with read_store(OUT) as store:
        newest = max(each.id for each in store.entrants() if each.entry == entry)
        return sum(newest in result.lineup for result in store.results())


def versions(programs=(sys.executable,)):
    """Uploads to an idle ladder of 60, before and after 900 versions have played and retired."""
    with contest(60):
        for entrant in range(60):
            Path(f"bots/s{entrant}.py").write_text(code(entrant))
        nanaref.run_tournament(["bots", *BASELINES], out=OUT)
        for copies in (0, 15):
            add_history(copies)
            for program in programs:
                time_uploads(program)


def add_history(copies):
    """Store every match again, as if retired versions of the entrants had played it."""
    with write_store(OUT) as store, store.transaction():
        entries = [each for each in store.entrants() if each.entry not in BASELINES]
        lineups, records = [result.lineup for result in store.results()], list(store.records())
        for _ in range(copies):
            first = len(store.entrants()) + 1
            ids = {each.id: id_ for id_, each in enumerate(entries, first)}
            for each in entries:
                id_ = ids[each.id]
                store.save_entrant(replace(each, id=id_, files_hash=str(id_), retired=True))
            first = store.planned + 1
            plan = [([ids.get(bot, bot) for bot in lineup], 0, 0) for lineup in lineups]
            store.extend_plan(store.runs()[0], plan)
            copied = (replace(record, id=id_) for id_, record in enumerate(records, first))
            store.add_matches((record, bytes(32)) for record in copied)


def time_uploads(program):
    with ladder(program) as (address, own, server):
        wait_for_a_rest(0)
        waits = [first_rating(link, random.randrange(10**9)) for link in own[:3]]
        referee = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
        memory = sum(process.memory_full_info().pss for process in referee)
        played = json.loads(get(f"{address}/api/ranking"))["matches"]
        print(
            f"With {played:,} matches: rated in {', '.join(f'{wait:.1f}' for wait in waits)} s. "
            f"The referee has {memory >> 20} MB.",
            flush=True,
        )


def first_rating(link, number):
    """The seconds from an upload until the entrant's page gives that version a rating."""
    started, before = time.monotonic(), rests()
    accepted = json.loads(get(f"{link}/uploads?name=bot.py", code(number).encode()))
    heading = f"Version {accepted['number']} on the ladder"

    def is_rated():
        _, _, record = get(link).decode().partition(heading)
        return "Rating<b>" in record

    seconds = wait_for(is_rated) - started
    wait_for_a_rest(before)
    return seconds


if __name__ == "__main__":
    for part in sys.argv[1:] or ("load", "rush", "slow", "versions"):
        {"load": load, "rush": rush, "slow": slow, "versions": versions}[part]()

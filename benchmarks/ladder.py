"""A ladder under load, on loopback. Run: python benchmarks/ladder.py [load] [versions]"""

import contextlib
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import nanaref
from nanaref.ladder.links import links
from nanaref_sdk.serving.loading import samples_folder

OUT = Path("results/bots")
QUICK = [
    (samples_folder() / f"{name}.py").read_text() for name in ("greedy", "collector", "lowest")
]


def get(address, content=None):
    with urllib.request.urlopen(address, content) as answer:
        return answer.read()


def wait_for(condition):
    while not condition():
        time.sleep(0.2)
    return time.monotonic()


@contextlib.contextmanager
def ladder(entrants):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("bots").mkdir()
        Path("bots/roster.csv").write_text("\n".join(["id", *(f"s{n}" for n in range(entrants))]))
        with Path("log").open("w") as log:
            command = [sys.executable, "-m", "nanaref", "serve", "bots", "--port", "0"]
            server = subprocess.Popen(command, stderr=log)
        try:
            wait_for(lambda: "secret link" in Path("log").read_text())
            own = list(links(OUT).values())
            yield own[0].partition("/u/")[0], own, server
        finally:
            server.terminate()
            server.wait()


def upload(link, number):
    """When it was accepted, and when it had passed its check."""
    get(f"{link}/uploads?name=bot.py", f"{QUICK[number % 3]}# {number}\n".encode())
    accepted = time.monotonic()
    return accepted, wait_for(lambda: last_upload(link)["state"] == "passed")


def last_upload(link):
    return json.loads(get(f"{link}/uploads"))["uploads"][0]


def table(address):
    return json.loads(get(f"{address}/api/ranking"))["bots"]


def is_resting():
    return Path("log").read_text().endswith("Waiting for uploads.\n")


def load():
    """60 entrants upload within a minute, while 50 readers each ask for a page every second."""
    with ladder(60) as (address, own, _), ThreadPoolExecutor(110) as threads:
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
            get(f"{own[number]}/uploads?name=bot.py", f"{QUICK[number % 3]}# {number}".encode())

        readers = [threads.submit(read, seed) for seed in range(50)]
        list(threads.map(enter, range(60)))
        rated = wait_for(
            lambda: time.sleep(1) or sum(bool(b["rank"]) for b in table(address)) == 60
        )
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


def versions():
    """An upload to an idle ladder of 12, before and after 60 versions have played and retired."""
    with ladder(12) as (address, own, server), ThreadPoolExecutor(12) as threads:
        for laps, retired in (([0], 0), (range(1, 6), 60)):
            for lap in laps:
                list(threads.map(upload, own, range(12 * lap, 12 * lap + 12)))
                wait_for(is_resting)
            everything = [psutil.Process(server.pid), *psutil.Process(server.pid).children(True)]
            before = sum(sum(process.cpu_times()[:2]) for process in everything)
            time.sleep(5)
            idle = (sum(sum(process.cpu_times()[:2]) for process in everything) - before) / 5
            started = time.monotonic()
            accepted, passed = upload(own[0], 99 + retired)
            rated = wait_for(lambda: any(0 < bot["matches"] < 400 for bot in table(address)))
            print(
                f"After {retired} more retired versions: accepted in {accepted - started:.2f} s, "
                f"passed in {passed - started:.1f} s, rated in {rated - started:.1f} s. "
                f"At rest it used {idle:.1%} of a core.",
                flush=True,
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("load", "versions"):
        {"load": load, "versions": versions}[part]()

"""Does `similar` find the copies in a made-up class, and how long does it take?

Run: python benchmarks/similar.py found|speed|note

Models wrote every bot in made_up_class/. Each ownNN had a model to itself, which saw only the
manual. Another model made the copies, and was not told how they would be looked for.
"""

import argparse
import itertools
import math
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import nanaref
from nanaref.entries.discovery import find_entries
from nanaref.progress import ignore
from nanaref.runner.process_runner import one_bot_on_each_core, open_runner
from nanaref.settings.declarations import Settings
from timing import OURS, timed

CLASS = Path(__file__).resolve().with_name("made_up_class")
ORIGINALS = {
    "new_names": "own03",
    "changed_constants": "own16",
    "reordered": "own14",
    "dead_code": "own18",
    "notebook": "own19",
    "into_cpp": "own04",
    "into_python": "own10",
    "retuned_sample": "sample/expert",
    "everything": "own15",
    "renamed_cpp": "own06",
}
QUICK = [file for file in sorted(CLASS.glob("own*.py")) if file.stem != "own07"]  # that searches
# A tournament in a new process, which says how long it spent looking for copies.
WATCHED_TOURNAMENT = """
import pathlib, time
from nanaref.__main__ import main
from nanaref.tournament import run

def count_copies(*arguments, usual=run.count_copies):
    began = time.perf_counter()
    usual(*arguments)
    pathlib.Path("seconds").write_text(str(time.perf_counter() - began))

run.count_copies = count_copies
main()
"""


def found():
    pairs = {frozenset((pair.a, pair.b)): pair for pair in nanaref.similar(CLASS).pairs}
    copies = [pairs[each] for each in map(frozenset, ORIGINALS.items()) if each in pairs]
    print(f"Found {len(copies)} of {len(ORIGINALS)} copies:")
    show(copies)
    own = [path.stem for path in CLASS.glob("own*")]
    honest = [pair for names, pair in pairs.items() if names.isdisjoint(ORIGINALS)]
    accused = [pair for pair in honest if pair.finding.startswith(("the same code", "identical"))]
    print(
        f"{len(own)} independent bots make {math.comb(len(own), 2)} pairs, and more with the "
        f"samples. {len(honest)} are listed, and {len(accused)} are called the same code:"
    )
    show(honest)


def show(pairs):
    for pair in pairs:
        print(f"  {pair.a}, {pair.b}: {pair.same_code:.0%}, {pair.same_moves:.0%}, {pair.finding}")


def quick_field(size):
    folder = Path(f"bots{size}")
    folder.mkdir()
    for number, file in zip(range(size), itertools.cycle(QUICK)):
        (folder / f"bot{number}.py").write_text(f"# {number}\n{file.read_text('utf-8')}", "utf-8")
    return folder


def seconds_for_similar(folder):
    """In all, and after the last bot has answered."""
    times = [time.perf_counter()]
    nanaref.similar(folder, progress=lambda _: times.append(time.perf_counter()))
    ended = time.perf_counter()
    return ended - times[0], ended - times[-1]


def seconds_to_start(folder):
    def start(runner, source):
        [added] = runner.add_bots([source])
        runner.remove_bot(added.snapshot)

    began, sources = time.perf_counter(), find_entries([folder], ignore)
    with (
        open_runner(Settings().changed(jobs=1), sources, ignore) as runner,
        one_bot_on_each_core(runner, start, sources, None) as started,
    ):
        list(started)
    return time.perf_counter() - began


def speed(sizes=(60, 1000)):
    for size in sizes:
        folder = quick_field(size)
        whole, comparing = seconds_for_similar(folder)
        print(
            f"{size} bots: {whole:.1f} s, of which {comparing:.1f} s is comparing every pair. "
            f"Only starting them takes {seconds_to_start(folder):.1f} s.",
            flush=True,
        )


def note():
    for size in (6, 20, 60):
        folder = quick_field(size)
        whole = timed(OURS[0], "-c", WATCHED_TOURNAMENT, "tournament", folder).seconds
        looking = float(Path("seconds").read_text())
        print(
            f"{size} bots: {looking:.2f} s of {whole:.1f} s, or {looking / whole:.1%}", flush=True
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (found, speed, note)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        part()

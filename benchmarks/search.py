"""The search bot against three copies of the best quick sample. Run: python benchmarks/search.py

It is a real tournament, at the default move time.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from nanaref_sdk.loading import samples_folder

MATCHES = 800


def main():
    with tempfile.TemporaryDirectory() as folder:
        bots, out = Path(folder, "bots"), Path(folder, "out")
        bots.mkdir()
        shutil.copy(samples_folder() / "extras/montecarlo.py", bots)
        for number in range(3):
            shutil.copy(samples_folder() / "counter.py", bots / f"counter{number}.py")
        nanaref = [sys.executable, "-m", "nanaref"]
        subprocess.run(
            [*nanaref, "tournament", bots, "--out", out, "--matches", str(MATCHES)], check=True
        )
        lines = subprocess.check_output([*nanaref, "export", out], text=True).splitlines()
    own, others = [], []
    for match in map(json.loads, lines):
        winners = set(match["winners"]) - {fault["seat"] for fault in match["faults"]}
        own.append(match["bots"].index("montecarlo") in winners)
        others.append((len(winners) - own[-1]) / 3)
    gaps = [a - b for a, b in zip(own, others, strict=True)]
    margin = 1.96 * statistics.stdev(gaps) / len(gaps) ** 0.5
    print(
        f"\nmontecarlo wins {statistics.mean(own):.1%} of {len(gaps)} matches, and its opponents "
        f"{statistics.mean(others):.1%} each: a gap of {100 * statistics.mean(gaps):.1f} "
        f"± {100 * margin:.1f} points at 95%"
    )


if __name__ == "__main__":
    main()

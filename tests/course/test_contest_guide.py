import csv
import zipfile
from pathlib import Path

import pytest

from helpers import ROOT, SAMPLES, needs_sandbox, notebook, patch_referee, write_files, zipped
from manual import follow

pytestmark = pytest.mark.slow


GUIDES = [ROOT / "docs/organisers/contest.md", ROOT / "docs/organisers/finals.md"]
GRADEBOOK = "Student,ID,Section,Essay (76),Bot contest (77)\n    Points Possible,,,10,100\n"
GRADEBOOK += "".join(f'"Student, No. {n}",100{n},A,{n}.50,\n' for n in range(1, 8))
TABULATE = {
    "tabulate.py": "",
    "tabulate-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tabulate\nVersion: 1\n",
    "tabulate-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "tabulate-1.dist-info/RECORD": "",
}
RARELY_HANGS = """
import time

class Sleepy(MyBot):
    def play(self, view):
        if self.rng.random() < 0.001:
            time.sleep(60)
        return super().play(view)
"""


def test_the_contest_guide(monkeypatch):
    needs_sandbox()
    # The guide rightly gives no --seed, but so few matches would leave a grade to luck.
    # Made-up names decide the lineups, so they are fixed too.
    no_luck = """
    import random
    from nanaref_sdk import dealing
    usual = dealing.make_secret
    dealing.make_secret = lambda seed: usual("guide" if seed is None else seed)
    random.SystemRandom.sample = lambda self, names, count: names[:count]
    """
    patch_referee(monkeypatch, no_luck)
    counter, greedy = ((SAMPLES / f"{name}.py").read_text() for name in ("counter", "greedy"))
    starter = (ROOT / "referee/nanaref/entries/starter_bot.py").read_text()
    uploads = {
        "astudent_1001_51_bot-2.py": counter,
        "bstudent_1002_52_project.zip": zipped({"project/src/player.py": counter}),
        "cstudent_LATE_1003_53_Untitled.ipynb": notebook("%matplotlib", starter, RARELY_HANGS),
        "dstudent_1004_54_bot.py": greedy,
        "estudent_1005_55_essay.pdf": "%PDF",
        "fstudent_1006_56_bot.py.txt": f"import tabulate\n{starter}",
    }
    Path("submissions.zip").write_bytes(zipped(uploads))
    Path("gradebook.csv").write_text(GRADEBOOK)
    write_files(".", {"emailed/bot.py": starter})
    write_files("wheels", {"tabulate-1-py3-none-any.whl": zipped(TABULATE)})
    monkeypatch.setenv("UV_FIND_LINKS", str(Path("wheels").resolve()))
    monkeypatch.setenv("UV_OFFLINE", "1")
    text = "".join(guide.read_text() for guide in GUIDES)
    Path("guide.md").write_text(text.replace("matches = 400", "matches = 30"))
    follow(Path("guide.md"))

    def sheet(name):
        return list(csv.reader(Path(name).read_text().splitlines()))

    marks = [row[-1] for row in sheet("marked.csv")[2:]]
    assert marks == ["80", "80", "40", "60", "40", "40", ""]
    assert [row[:-1] for row in sheet("marked.csv")] == [row[:-1] for row in sheet("gradebook.csv")]
    assert [row[1] for row in sheet("alone.csv")[2:] if row[-1]] == ["1002"]
    feedback = zipfile.ZipFile("feedback.zip").namelist()
    assert not any("sample" in name.split("/")[0] for name in feedback)
    public = [Path("audit.jsonl"), *Path("results/bots/report").rglob("*.*")]
    assert not any("Student, No" in file.read_text() for file in public)

import csv
from pathlib import Path

from helpers import BOT, ROOT, SAMPLES, needs_sandbox, notebook, patch_referee, zipped
from manual import follow


def test_the_contest_guide(monkeypatch):
    needs_sandbox()
    # The guide rightly gives no --seed, but so few matches would leave a grade to luck.
    fixed_secret = """
    from nanaref_sdk import dealing
    usual = dealing.make_secret
    dealing.make_secret = lambda seed: usual("guide" if seed is None else seed)
    """
    patch_referee(monkeypatch, fixed_secret)
    counter, greedy = ((SAMPLES / f"{name}.py").read_text() for name in ("counter", "greedy"))
    uploads = {
        "astudent_1001_51_bot-2.py": counter,
        "bstudent_1002_52_project.zip": zipped({"project/src/player.py": greedy}),
        "cstudent_LATE_1003_53_Untitled.ipynb": notebook("%matplotlib inline", BOT),
        "dstudent_1004_54_bot.py.txt": greedy,
        "estudent_1005_55_essay.pdf": "%PDF",
        "fstudent_1006_56_mine.py": (SAMPLES / "dice.py").read_text(),
    }
    Path("submissions.zip").write_bytes(zipped(uploads))
    follow(ROOT / "docs/contest.md")
    grades = list(csv.DictReader(Path("grades.csv").read_text("utf-8-sig").splitlines()))
    assert [row["Pass"] for row in grades if row["id"] != "1003"] == [*["above"] * 3, "", "below"]
    public = [Path("audit.jsonl"), *Path("results/bots/report").rglob("*.*")]
    assert not any("student" in file.read_text() for file in public)

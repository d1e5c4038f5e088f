"""The manual's examples run."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import BOT, ROOT, SAMPLES, nanaref, needs_sandbox, notebook, patch_referee, zipped

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each fenced block's label and text."""
    return re.findall(r"^```(.*)\n((?s:.*?))^```$", page.read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "python" in dict(blocks(p))], ids=lambda p: p.name
)
def test_python_examples(page):
    code = "\n".join(text for label, text in blocks(page) if label == "python")
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_the_bots_in_the_readme_and_the_protocol_guide_pass_check():
    Path("bots/raw").mkdir(parents=True)
    Path("bots/readme.py").write_text(dict(blocks(ROOT / "README.md"))["python"])
    Path("bots/raw/bot.py").write_text(dict(blocks(ROOT / "docs/protocol.md"))["python bot"])
    Path("bots/raw/bot.toml").write_text('run = "python bot.py"')
    assert "All 2 bots passed" in nanaref("check", "bots").stdout


def test_the_tutorial():
    assert "Verdict: better" in follow(ROOT / "docs/tutorial.md")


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


def follow(page):
    """A block labelled `python FILE` is saved. A command prints its lines; `...` is any."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for label, text in blocks(page):
        if label.startswith("python "):
            Path(label.split()[1]).write_text(text)
            continue
        for command, *shown in (part.splitlines() for part in text.split("$ ")[1:]):
            run = subprocess.run(
                command.replace("--budget 1m", "--budget 5s"),
                shell=True,
                env=os.environ | {"PATH": path},
                input="",
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            printed = run.stdout
            assert run.returncode == int(command.endswith("# exits with 1")), printed
            for line in shown:
                assert re.search(".*".join(map(re.escape, line.split("..."))), printed), printed
    return printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

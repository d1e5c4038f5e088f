"""The manual's examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, nanaref
from manual import blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

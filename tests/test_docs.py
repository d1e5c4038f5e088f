"""The manual's examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, nanaref
from manual import blocks

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [p for p in PAGES if "python" in dict(blocks(p))], ids=name_of)
@pytest.mark.slow
def test_python_examples(page):
    code = "\n".join(text for label, text in blocks(page) if label == "python")
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_the_bots_in_the_readme_and_the_protocol_guide_pass_check():
    protocol = dict(blocks(ROOT / "docs/authors/protocol.md"))
    Path("bots/raw").mkdir(parents=True)
    Path("bots/readme.py").write_text(dict(blocks(ROOT / "README.md"))["python"])
    Path("bots/raw/bot.py").write_text(protocol["python bot"])
    Path("bots/raw/bot.toml").write_text('run = "python bot.py"')
    Path("bots/stdio").mkdir()
    Path("bots/stdio/bot.py").write_text(protocol["python stdio"])
    Path("bots/stdio/bot.toml").write_text(protocol["toml"])
    assert "All 3 bots passed" in nanaref("check", "bots").stdout


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_architecture_page_names_real_files_and_functions():
    text = (ROOT / "docs/development/architecture.md").read_text("utf-8")
    sources = [
        *ROOT.glob("referee/**/*.py"),
        *ROOT.glob("sdk/**/*.py"),
        *ROOT.glob("tests/**/*.py"),
    ]
    named = re.findall(r"`([\w/]+\.py)`(?:: `(?:\w+\.)?(\w+)`)?", text)
    assert len(named) > 20
    for file, function in named:
        found = [path for path in sources if path.as_posix().endswith(f"/{file}")]
        assert any(f"def {function}" in path.read_text("utf-8") for path in found), file

import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from helpers import BOT, ROOT, refused, stdout_of, write_files

CONTEST = '# ask s101 about this\ntitle = "Cup"\nseats = 5\nmove-time = "7s"\n'


@pytest.mark.slow
def test_the_handout_installs_and_checks_its_starter_under_the_contests_rules():
    write_files("bots", {"contest.toml": CONTEST, "roster.csv": "id\ns101", "s101.py": BOT})
    stdout_of("handout", "bots")
    with zipfile.ZipFile("handout.zip") as handout:
        handout.extractall("home")
    home = Path("home").absolute()
    assert not any(b"ask s101" in file.read_bytes() for file in home.rglob("*.*"))
    readme = (home / "README.md").read_text()
    assert not any("](../" in page.read_text("utf-8") for page in home.glob("docs/*.md"))
    for linked in re.findall(r"\]\((.*?)\)", readme):
        assert (home / linked).is_file()

    [wheel] = home.glob("*.whl")
    assert zipfile.Path(wheel, "nanaref_sdk/v1/bot.proto").exists()
    assert f"pip install -q ./{wheel.name}" in readme
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / ".venv"], check=True)
    install = [find_uv_bin(), "pip", "install", "--no-deps", "--offline", "--python", ".venv"]
    subprocess.run([*install, wheel], cwd=home, check=True)
    # Its dependencies are borrowed, which brings none of this checkout along.
    [packages] = home.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    command = [home / ".venv/bin/nanaref", "check", "bot.py"]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True)
    assert "Rules from contest.toml: --seats 5 --move-time 7s\n" in done.stderr, done.stderr
    assert "of 7 s allowed" in done.stdout and done.returncode == 0


def test_the_readme_has_the_deadline_and_the_organisers_words_with_html_as_text():
    about = "<b>Cake</b> for `submit <file>`: <club@example.org>"
    write_files("bots", {"about.md": about, "contest.toml": 'closes = "2099-07-01 17:00 UTC"'})
    stdout_of("handout", "bots")
    readme = zipfile.Path("handout.zip", "README.md").read_text()
    assert "The deadline is 2099-07-01 17:00 UTC" in readme
    assert "&lt;b>Cake&lt;/b> for `submit <file>`: <club@example.org>" in readme


def test_a_handout_has_the_authors_pages_and_no_others():
    Path("bots").mkdir()
    stdout_of("handout", "bots")
    pages = {page.name for page in zipfile.Path("handout.zip", "docs/").iterdir()}
    assert pages == {page.name for page in (ROOT / "docs/authors").iterdir()}
    assert "tutorial.md" in pages and "contest.md" not in pages


def test_a_handout_replaces_only_a_handout():
    write_files(".", {"bots/a.py": BOT, "mine.zip": "precious"})
    assert "is not a handout" in refused("handout", "bots", "--out", "mine.zip")
    assert Path("mine.zip").read_text() == "precious"
    assert "would play as an entry" in refused("handout", "bots", "--out", "bots/handout.zip")

"""Folders and files as people really have them."""

import csv
import io
import os
import re
import shutil
from pathlib import Path

import pytest

from helpers import (
    PATIENT,
    ROOT,
    SAMPLES,
    export,
    field,
    nanaref,
    needs,
    needs_sandbox,
    ranking,
    refused,
    write_bot,
    write_files,
)
from nanaref.entries.discovery import BotSource, find_bots
from nanaref.entries.manifest import Manifest, UnusableBot, read_manifest
from nanaref.entries.snapshot import take_snapshot
from nanaref.report.tables import Table


@pytest.mark.slow
def test_a_messy_folder_plays(tmp_path, monkeypatch):
    deep = tmp_path / ("long" * 30) / ("longer" * 20)
    (deep / "temp").mkdir(parents=True)
    monkeypatch.chdir(deep)
    for name in (
        "café",
        "ナナトリ",
        "-dash",
        "=cmd()",
        "[bold]x",
        "\x1b[31mred",
        "random",
        "n" * 120,
    ):
        write_bot(f"bots/{name}.py", top="import random; random.random()")
    for name in ("my bot", "my"):
        write_bot(
            f"bots/{name}/bot.py",
            top=f"import utils; assert utils.NAME == open('data').read() == {name!r}",
        )
        Path("bots", name, "utils.py").write_text(f"NAME = {name!r}")
        Path("bots", name, "data").write_text(name)
    write_bot("bots/zipped/zipped-main/bot.py")
    windows = write_bot("bots/windows/player.py")
    windows.write_text(windows.read_text(), encoding="utf-8-sig", newline="\r\n")
    Path("bots/windows/bot.toml").write_text(
        'run = "./go.sh"\n', encoding="utf-8-sig", newline="\r\n"
    )
    Path("bots/windows/go.sh").write_text(
        "#!/bin/sh\npython -m nanaref_sdk player.py\n", newline="\r\n"
    )
    for clutter in ("__pycache__/a.pyc", ".git/HEAD", "__MACOSX/._a.py", "zipped/__MACOSX/x"):
        write_bot(f"bots/{clutter}")
    for name in (".DS_Store", "README.md", "notes.txt", "my.zip"):
        Path("bots", name).touch()

    unused_proxy = dict.fromkeys(("http_proxy", "https_proxy", "grpc_proxy"), "http://127.0.0.1:9")
    env = os.environ | unused_proxy | {"TMPDIR": str(deep / "temp")}
    run = nanaref("tournament", "bots", "--matches", 1, "--sandbox", "off", "--jobs", 1, env=env)
    table = ranking("results/bots")
    assert len(table) == 12
    assert {(bot["status"], bot["matches"], bot["faults"]) for bot in table.values()} == {
        ("ok", 1, 0)
    }
    assert {"café", "ナナトリ", "my bot", "zipped", "\\x1b[31mred"} < table.keys()
    assert [line for line in run.stderr.splitlines() if line.startswith("Skipped")] == [
        "Skipped bots/notes.txt: it is not a bot.",
        "Skipped bots/my.zip: bots/my is that entry.",
    ]
    assert "[bold]x" in run.stdout
    assert "\x1b" not in run.stdout
    assert max(map(len, run.stdout.splitlines())) <= 80
    sheet = csv.DictReader(
        io.StringIO(nanaref("ranking", "results/bots", "--format", "csv").stdout)
    )
    assert {"'=cmd()", "'-dash"} < {row["name"] for row in sheet}


def test_text_stays_text_in_markdown_and_spreadsheets():
    table = Table(["name", "n"], [["a|<b>[c](d)", -1], ["x;=1+1", 2], [" @y", 3]])
    assert r"| a\|\<b\>\[c\](d) | -1 |" in table.as_markdown()
    assert table.as_csv().splitlines()[1:] == ["a|<b>[c](d),-1", "x;'=1+1,2", "' @y,3"]


def test_two_bots_with_one_name_are_refused():
    write_bot("bots/ada.py")
    write_bot("bots/ada/bot.py")
    assert "Two bots are named ada: bots/ada and bots/ada.py" in refused("tournament", "bots")


@pytest.mark.parametrize(
    ("content", "run"),
    [
        (b'run = ["node", "my bot.js"]', ("node", "my bot.js")),
        (b"\xef\xbb\xbfrun = \"node 'my bot.js'\"\r\n", ("node", "my bot.js")),
        ('run = "node bot.js"'.encode("utf-16"), ("node", "bot.js")),
        (b'# caf\xe9\rrun = "node bot.js"\r', ("node", "bot.js")),
        ('run\xa0= "node\xa0bot.js\u200b"'.encode(), ("node", "bot.js")),
        (rb"run = 'node src\bot.js'", ("node", "src/bot.js")),
        (b'run = "cd src && node bot.js"', ("sh", "-c", "cd src && node bot.js")),
    ],
)
def test_a_manifest_reads_however_it_was_saved(tmp_path, content, run):
    (tmp_path / "bot.toml").write_bytes(content)
    assert read_manifest(tmp_path / "bot.toml") == Manifest(run)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "does not say how to run"),
        ('run = "a"\nprotocol = "http"', '"grpc" or "stdio"'),
        ("run = node", "not valid TOML"),
        ("[parameters]\n[parameters]", "Put every parameter under the first"),
        ("run = [1]", "a string or a list of strings"),
        ('run = "a"\nBuild = "b"', "Did you mean 'build'"),
        ('run = "node \'bot"', "No closing quotation"),
        ('[parameters]\nrun = "a"', "move 'run' above"),
        ('run = "a"\n[parameters]\nn = [1, 2]', "n needs one number"),
        ('run = "a"\n[parameters]\nmax-n = 1', "letters, digits and _"),
        ('run = "a"\n[parameters]\nn = 1\nN = 2', "differ only in case"),
        pytest.param("#" * 70_000, "over 64 KB", id="huge"),
    ],
)
def test_a_bad_manifest_is_explained(tmp_path, content, cause):
    (tmp_path / "bot.toml").write_text(content)
    with pytest.raises(UnusableBot, match=f"bot.toml.*{cause}"):
        read_manifest(tmp_path / "bot.toml")


def files_hash(folder):
    Path("snapshots").mkdir(exist_ok=True)
    return take_snapshot(BotSource("bot", Path(folder)), Path("snapshots"))[0].files_hash


def test_the_hash_covers_a_bots_files_but_not_caches_or_environments():
    write_bot("ada/bot.py")
    before = files_hash("ada")
    for ignored in ("__pycache__/a.pyc", ".git/HEAD", "env/pyvenv.cfg", "results/x/results.sqlite"):
        write_bot(f"ada/{ignored}")
    assert files_hash("ada") == before
    Path("ada/weights").touch()
    assert files_hash("ada") != before


def test_a_folder_over_the_size_limit_is_refused():
    write_bot("ada/bot.py")
    with Path("ada/weights").open("wb") as weights:
        weights.truncate(50 << 30)
    with pytest.raises(UnusableBot, match="over the limit of 200 MB"):
        files_hash("ada")


def test_a_link_may_not_lead_out_of_the_bots_folder():
    write_bot("ada/bot.py")
    Path("ada/inside").symlink_to("bot.py")
    assert (
        Path("snapshots", files_hash("ada"), "inside").read_text() == Path("ada/bot.py").read_text()
    )
    Path("ada/stolen.py").symlink_to(write_bot("rival.py").absolute())
    with pytest.raises(UnusableBot, match=r"stolen.py is a link to something outside"):
        files_hash("ada")


@pytest.mark.slow
def test_a_grpc_bot_that_shares_no_code_with_the_sdk_plays_as_its_python_twin_does():
    needs(shutil.which("npm"), "Node")
    needs_sandbox()
    shutil.copytree(Path(__file__).with_name("grpc_bot"), "node/twin")
    shutil.copy(ROOT / "proto/nanaref_sdk/v1/bot.proto", "node/twin")
    flags = ("--matches", 12, "--seed", 1, "--sandbox", "require", "--online-builds", *PATIENT)
    field("python", "twin=greedy")
    for language in ("node", "python"):
        bots = field(language, "dice", "lowest")
        nanaref("tournament", bots, *flags)
    assert ranking("results/node")["twin"]["matches"] == 12
    assert export("results/node") == export("results/python")


def test_a_glob_of_a_folder_gives_its_bots_the_same_names():
    for name in ("ada/nana-main/bot.py", "bob/nana-main/bot.py", "cy.py"):
        write_bot(f"bots/{name}")
    globbed = find_bots(sorted(Path("bots").iterdir()), print)
    assert globbed == find_bots([Path("bots")], print)
    assert [bot.name for bot in find_bots([Path("bots/ada")], print)] == ["nana-main"]


@pytest.mark.usefixtures("no_processes")
def test_a_glob_ignores_and_skips_what_its_folder_would(monkeypatch):
    monkeypatch.chdir(field("class", "a=lowest", "b=lowest", "c=lowest"))
    for name in ("README.md", "notes.txt", "__pycache__/a.pyc", "empty/.gitkeep"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    for played in (1, 2):
        said = nanaref("tournament", *sorted(Path().iterdir()), "--matches", played).stderr
        assert re.findall(r"Skipped (\S+):", said) == ["notes.txt"]
        assert "empty did not start" in said
        assert len(export("results/class")) == played
    assert "no file or folder typo.py" in refused("check", *Path().iterdir(), "typo.py")


def test_a_marked_folder_is_left_out_with_no_note_unless_it_is_named():
    notes = []
    assert len(find_bots([SAMPLES], notes.append)) == 6
    assert [bot.name for bot in find_bots([SAMPLES / "extras"], notes.append)] == [
        *("cpp", "expert", "java", "montecarlo", "node", "rust", "vector")
    ]
    assert notes == []


def test_a_bot_py_that_is_named_is_called_as_it_was_typed():
    for name in ("bot", "ada"):
        write_files(".", {f"{name}.py": "import nanaref_sdk\nclass A(nanaref_sdk.Bot): ..."})
    notes = []
    bots = find_bots([Path("bot.py"), Path("bot.py:depth=2"), Path("ada.py")], notes.append)
    assert [bot.typed_path for bot in bots] == ["bot.py", "bot.py:depth=2", "ada.py"]
    assert (bots[0], notes) == (*find_bots([Path()], print), [])

"""Finding the bot in what was handed in. Nothing here runs one."""

import stat
import zipfile
from pathlib import Path

import pytest

from helpers import BOT, notebook, tarred, write_files, zipped
from nanaref.entries.discovery import find_entries
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot

VENV = {"venv/pyvenv.cfg": "", "venv/lib/python3.12/site-packages/x/bot.py": BOT}
ALIASED = "import nanaref_sdk as sdk\nfrom nanaref_sdk import Bot as B\n"


def take(files, named="bots"):
    write_files("bots", files)
    Path("snapshots").mkdir(exist_ok=True)
    [entry] = find_entries([Path(named)], print)
    return take_snapshot(entry, Path("snapshots"))


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = stat.S_IFLNK << 16
    return info


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"bot.py": BOT})


def shapes(*cases):
    return pytest.mark.parametrize(("files", "expected"), cases, ids=[c[1][:40] for c in cases])


@shapes(
    ({"ada/Bot.PY": BOT}, "Bot.PY"),
    ({"ada/main.py": ALIASED + "class A(B): ...", "ada/util.py": ""}, "main.py"),
    ({"ada/x.py": ALIASED + "class A(sdk.Bot): ...\nclass C(A): ..."}, "x.py"),
    ({"ada/b.py": BOT, "ada/me.py": "from b import Mine\nclass M(Mine): ..."}, "me.py"),
    ({"ada/wide.py": BOT.encode("utf-16"), "ada/a.pdf": ""}, "wide.py"),
    ({"ada/typo.py": BOT + "def", "ada/util.py": ""}, "typo.py"),
    (
        {"ada.zip": zipped({"player.py": f"W = [{'1,' * 1_200_000}]\n{BOT}"})},
        "player.py",
    ),
    ({"ada/__init__.py": BOT, "ada/util.py": ""}, "__init__.py"),
    ({"ada.py.txt": BOT}, "ada.py.txt"),
    ({"ada.txt": BOT}, "ada.txt"),
    ({"ada.ipynb": notebook("!ls", BOT)}, "ada.ipynb"),
    ({"ada/try.ipynb": notebook(BOT), "ada/me.py": BOT}, "me.py"),
    ({"ada.ZIP": zipped({"f/bot.py": BOT, "__MACOSX/f/._bot.py": ""})}, "bot.py"),
    ({"ada.zip": zipped({"f\\": "", "f\\a\\me.py": BOT, "f\\w": ""})}, "a/me.py"),
    ({"ada/final.zip": nested(3), "ada/essay.pdf": ""}, "final/inner/inner/bot.py"),
    ({"ada.zip": zipped({"x/Bot.toml.txt": 'run = "a"', "y": ""})}, "bot.toml"),
    (
        {"ada.tar.gz": tarred({"./m/p.py": BOT, **VENV, "venv/bin/python": Path("/bin/sh")})},
        "m/p.py",
    ),
    (
        {f"ada/{k}": v for k, v in {"src/me.py": BOT, "tests/rival.py": BOT, **VENV}.items()},
        "src/me.py",
    ),
)
def test_the_bot_is_found(files, expected):
    snapshot, contents = take(files)
    assert (snapshot.name, contents.main_file) == ("ada", expected)


@shapes(
    ({"a.zip": zipped({"v1.py": BOT, "v2.py": BOT})}, "any of v1.py and v2.py. Rename the one"),
    ({"a.zip": zipped({"bot.py": BOT}), "a.ipynb": notebook(BOT)}, "a.ipynb or bots/a.zip"),
    ({"a.zip": zipped({"Bot.java": ""})}, "only Bot.java.\nA bot in another language"),
    ({"a.zip": zipped({"../evil.py": BOT})}, "leads out"),
    ({"a.zip": zipped({"/tmp/evil.py": BOT})}, "absolute path"),
    ({"a.zip": zipped({link("l"): "/etc", "bot.py": BOT})}, "a link that leads out"),
    ({"a.tgz": tarred({"l": Path(".."), "l/evil.py": BOT})}, "l, a link that leads out"),
    ({"a.tgz": tarred({"l": Path("m/.."), "m": Path(), "bot.py": BOT})}, "outside the bot's"),
    ({"a.zip": zipped(dict.fromkeys(map(str, range(10_001)), ""))}, "10,000 files"),
    ({"a.tgz": tarred({"x" * (2 << 20): ""})}, "more than the limit"),
    ({"a.zip": zipped({"me.py": BOT + " " * (33 << 20)})}, "over 32 MB of Python"),
    ({"a.zip": nested(4)}, "over 3 deep"),
    ({"a.zip": zipped({"bot.py": BOT})[:60]}, "bots/a.zip cannot be unpacked"),
    ({"a.ipynb": "{"}, "cannot be read as a notebook"),
)
def test_an_entry_that_cannot_be_used_says_why(files, expected):
    with pytest.raises(UnusableBot) as refusal:
        take(files)
    assert expected in str(refusal.value)
    assert not list(Path().rglob("evil.py"))


def test_a_bomb_is_refused_by_its_stated_size():
    packed = bytearray(zipped({"bot.py": BOT}))
    at = packed.index(b"PK\x01\x02") + 24
    packed[at : at + 4] = (300 << 20).to_bytes(4, "little")
    with pytest.raises(UnusableBot, match="limit of 200 MB"):
        take({"a.zip": bytes(packed)})


def test_unpacking_an_entry_does_not_make_a_new_version_of_it():
    packed, _ = take({"ada.zip": zipped({"final/bot.py": BOT, "final/w": "1"})})
    unpacked, _ = take({"ada/final/bot.py": BOT, "ada/final/w": "1"})
    assert packed.files_hash == unpacked.files_hash


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"ada.py": BOT, "broken.py": ""}, ["ada", "broken"]),
        ({"main.py": BOT}, ["main"]),
        ({"me.py": "import util\n" + BOT, "util.py": ""}, ["bots"]),
        ({"me.py": BOT, "requirements.txt": ""}, ["bots"]),
        ({"me.py": BOT, "pyvenv.cfg": ""}, ["bots"]),
        ({"alice.py": "import random\n" + BOT, "random.py": BOT}, ["alice", "random"]),
        ({"a.py": BOT, "b.ipynb": notebook(BOT), "requirements.txt": ""}, ["a", "b"]),
        ({"__init__.py": BOT}, ["bots"]),
        ({"__init__.py": "", "player.py": BOT}, ["bots"]),
        ({"__init__.py": "", "a.py": BOT, "b.py": BOT}, ["a", "b"]),
        ({"v1.zip": zipped({"me.py": BOT}), "../.imported/x": ""}, ["bots"]),
        ({"me.py": BOT, "../roster.csv": ""}, ["bots"]),
        ({"a.py": BOT, "b.py": BOT, "../roster.csv": ""}, ["a", "b"]),
        ({"src/me.py": BOT, "docs/a.md": ""}, ["bots"]),
        ({"a.py": BOT, "b.pdf": "", "c/essay.docx": "", "docs/x": "", "n.txt": ""}, list("abc")),
    ],
)
def test_a_named_folder_is_one_bot_only_if_that_bot_needs_it(files, names):
    assert [entry.name for entry in find_entries([write_files("bots", files)], print)] == names


@pytest.mark.parametrize(("opened", "start_in"), [("data/w", ""), ("../data/w", "src")])
def test_it_starts_where_its_own_paths_lead_from(opened, start_in):
    files = {"ada/src/me.py": f"{BOT}open({opened!r})", "ada/data/w": ""}
    assert take(files)[0].start_in == start_in


def test_requirements_read_as_people_save_them():
    freeze = (
        "\ufeffnumpy==2.1 \\\r\n --hash=sha256:a\r\nprotobuf==3\r\nrandom\r\n-r more.txt # x\r\n"
    )
    more = "Package Version\n--- ---\ntqdm  4.1\npip install -U rich\n-e git+x#egg=nanaref\n"
    files = {"ada/a/bot.py": BOT, "ada/Requirements.txt": freeze.encode("utf-16-le")}
    snapshot, _ = take(files | {"ada/more.txt": more + "-r ../../secret.txt", "../secret.txt": "x"})
    assert snapshot.requirements.split() == ["numpy==2.1", "rich", "tqdm==4.1"]


@pytest.mark.parametrize(
    "text",
    [
        "a==1 --hash sha256:0f --hash=sha256:1f\nb",
        "a==1 \\ \n  --hash sha256:0f \\\n  --hash sha256:1f\n  # via c\nb \\",
        "# from C:\\Users\\\na==1\nb",
        "a==1  # see C:\\\nb",
    ],
)
def test_hashes_and_comments_cost_no_requirement(text):
    snapshot, _ = take({"ada/bot.py": BOT, "ada/requirements.txt": text})
    assert snapshot.requirements == "a==1\nb"


def test_code_is_identical_whatever_its_name_line_ends_and_paperwork():
    def code_hash(name, files):
        return take(files, f"bots/{name}")[1].code_hash

    original = code_hash("a.py", {"a.py": BOT})
    assert original == code_hash("b", {"b/bot.py": BOT.replace("\n", "\r\n"), "b/README": "b"})
    assert original == code_hash("marked.py", {"marked.py": "\N{BOM}" + BOT})
    assert original != code_hash("c", {"c/bot.py": BOT, "c/weights": ""})

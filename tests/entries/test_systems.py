"""An entry has one hash on every system, and the one that the release gave it."""

import ntpath
import struct
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

from helpers import BOT, notebook, tarred, write_files, zipped
from nanaref.entries import layout
from nanaref.entries.archives import UnpackBudget, unpack
from nanaref.entries.discovery import BotSource, find_one_bot
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot


def windows_zip(names, extra_name=None):
    """A zip whose names are these bytes, with no flag for UTF-8."""
    members, stand_ins = {}, {}
    for number, name in enumerate(names):
        info = zipfile.ZipInfo(str(number) * len(name))
        stand_ins[info.filename.encode()] = name
        if extra_name and not name.isascii():
            field = struct.pack("<BL", 1, zlib.crc32(name)) + extra_name.encode()
            info.extra = struct.pack("<HH", 0x7075, len(field)) + field
        members[info] = BOT if name.endswith(b".py") else "data"
    packed = zipped(members)
    for stand_in, name in stand_ins.items():
        packed = packed.replace(stand_in, name)
    return packed


LINKS = {"m/bot.py": BOT, "m/d/w": "1", "m/file": Path("./d/w"), "m/folder": Path("d")}
ENTRIES = {
    "accents.zip": windows_zip([b"bot.py", b"caf\x82/\x90t\x82.txt", "café2/中".encode()]),
    "cases.zip": zipped({"a/me.py": BOT, "B": "", "a.b": "", "a/Z": "", "a-c/d": ""}),
    "links.tgz": tarred(LINKS),
    "rules.zip": zipped({"contest.toml": "", "mine/bot.py": BOT}),
    "work.ipynb": notebook("%%writefile util.py\nN = 1", BOT),
}
# As the release gave them.
HASHES = {
    "accents.zip": "9259c55f805220b8",
    "cases.zip": "507d0143ebdddd82",
    "links.tgz": "aa3b1cb9081d8f4f",
    "rules.zip": "9a3ca2d8f2c8702a",
    "work.ipynb": "23febd9970b64c91",
}


def take(name, content):
    write_files(".", {name: content})
    Path("snapshots").mkdir(exist_ok=True)
    snapshot, _ = take_snapshot(find_one_bot(Path(name), print), Path("snapshots"))
    return Path("snapshots", snapshot.files_hash)


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_keeps_its_released_hash(name):
    assert take(name, ENTRIES[name]).name[:16] == HASHES[name]


def test_with_no_right_to_make_links_they_become_copies_under_the_same_hash(monkeypatch):
    def refuse(*_):
        raise OSError(22, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    folder = take("links.tgz", ENTRIES["links.tgz"])
    assert folder.name[:16] == HASHES["links.tgz"]
    assert (folder / "file").read_text() == (folder / "folder/w").read_text() == "1"


@pytest.mark.parametrize(
    ("written", "extra", "name"),
    [
        (b"caf\x82.txt", None, "café.txt"),
        (b"gy\x8bztes.txt", "győztes.txt", "győztes.txt"),
        ("cafe\u0301.txt".encode(), None, "café.txt"),
    ],
)
def test_a_zips_accents_are_right(written, extra, name):
    assert (take("ada.zip", windows_zip([b"bot.py", written], extra)) / name).read_text() == "data"


@pytest.mark.parametrize(("name", "is_safe"), [("a/b.py", True), ("d:evil.py", False)])
def test_a_drive_letter_in_a_name_does_not_lead_out_on_windows(monkeypatch, name, is_safe):
    monkeypatch.setattr(
        layout, "os", SimpleNamespace(path=SimpleNamespace(abspath=ntpath.normpath))
    )
    monkeypatch.setattr(layout, "Path", PureWindowsPath)
    assert layout.stays_inside(PurePosixPath(name), PureWindowsPath("C:/bots")) is is_safe


def test_a_path_from_windows_is_stored_with_forward_slashes():
    source = BotSource("ada:n=1", PureWindowsPath(r"C:\bots\ada.py"), variant="n=1")
    assert source.typed_path == "C:/bots/ada.py:n=1"


def test_unpacking_lists_each_file_that_it_leaves_out():
    files = {
        "a/": "",
        "a/bot.py": "1",
        "a\\bot.py": "2",
        ".git/HEAD": "",
        "lib/site-packages/x": "",
    }
    write_files(".", {"a.zip": zipped(files)})
    assert unpack(Path("a.zip"), Path("out"), UnpackBudget()).left_out == [
        ("a/bot.py", "a later file in the archive has its name"),
        (".git/HEAD", "a tool left it there"),
        ("lib/site-packages/x", "it is an installed package"),
    ]


def test_an_archive_may_hold_as_many_files_as_its_budget_and_no_more():
    write_files(".", {"a.zip": zipped({f"{number}.py": "" for number in range(4)})})
    unpack(Path("a.zip"), Path("fits"), UnpackBudget(max_files=4))
    with pytest.raises(UnusableBot, match="and 3 files"):
        unpack(Path("a.zip"), Path("out"), UnpackBudget(max_files=3))

import os
from pathlib import Path

import pytest

from helpers import BOT, nanaref, write_files
from nanaref.runner.process import build_cache


def test_anything_that_goes_into_a_build_changes_its_key():
    code, tool = write_files("code", {"a.cpp": "1"}), write_files("bin", {"c++": ""}) / "c++"
    keys = [build_cache.key_for(code, "-O2", [tool])]
    assert keys == [build_cache.key_for(write_files("copy", {"a.cpp": "1"}), "-O2", [tool])]
    for change in (
        lambda: write_files(code, {"a.cpp": "2"}),
        lambda: (code / "a.cpp").rename(code / "b.cpp"),
        lambda: (code / "link").symlink_to("b.cpp"),
        lambda: os.utime(tool, (1, 1)),
    ):
        change()
        keys.append(build_cache.key_for(code, "-O2", [tool]))
    assert len({*keys, build_cache.key_for(code, "-O0", [tool])}) == 6


def test_those_used_longest_ago_make_room(monkeypatch):
    monkeypatch.setattr(build_cache, "_MAX_BYTES", 25_000)
    built = write_files("built", {"bot": bytes(10_000)})
    for age, key in enumerate("ab"):
        build_cache.store(key, built, False)
        os.utime(next(build_cache._folder().glob(f"{key}-*")), (age, age))
    assert build_cache.restore("a", Path("first"))
    build_cache.store("c", built, False)
    assert [build_cache.restore(key, Path(key)) for key in "abc"] == [True, False, True]
    assert Path("c/bot").read_bytes() == bytes(10_000)


def test_a_build_that_may_need_its_own_folder_is_not_kept():
    built = Path("built-1234").absolute()
    build_cache.store("a", write_files(built, {"run": f"#!{built}/python"}), True)
    assert not build_cache.restore("a", Path("again"))


@pytest.mark.slow
def test_a_bot_is_built_again_only_when_it_changes():
    manifest = 'build = "echo building && cp a.txt a.py"\nrun = "python -m nanaref_sdk a.py"'
    write_files("ada", {"a.txt": BOT, "bot.toml": manifest})
    told = [nanaref("match", "ada").stderr for _ in range(2)]
    write_files("ada", {"a.txt": BOT + "# edited"})
    told.append(nanaref("match", "ada").stderr)
    assert ["building" in each for each in told] == [True, False, True]

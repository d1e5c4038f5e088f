"""Bots that were written from a starter in another language, and the kits that they need."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nanaref.entries.layout import all_in, is_in_the_main_part
from nanaref.entries.manifest import MANIFEST, Manifest, read_manifest
from nanaref_sdk.serving.loading import samples_folder

HELPERS = "{helpers}"
_MAX_READ = 4 << 20  # of each source
_SERVES = re.compile(r"serve ?\(")
_JAVA_CLASS = re.compile(r"^(?:public +)?(?:final +)?class +(\w{1,100})", re.MULTILINE)
_PUBLIC_JAVA_CLASS = re.compile(r"^public +(?:final +)?class +(\w{1,100})", re.MULTILINE)
_JAVA_PACKAGE = re.compile(r"^package +([\w.]{1,200});", re.MULTILINE)
_INCLUDED = re.compile(r'#include *"([^"\n]{1,200})"')


class Kit(NamedTuple):
    language: str
    main_file: str
    """The file of the starter that an author edits."""
    suffixes: tuple[str, ...]
    main_function: re.Pattern[str]

    @property
    def starter(self) -> Path:
        return samples_folder() / "extras" / self.language

    def files(self) -> list[Path]:
        """Those of the starter that no author edits."""
        return [file for file in all_in(self.starter) if file.name.lower().startswith("nanaref")]


_JAVA = Kit("java", "Bot.java", (".java",), re.compile(r"void +main *\("))
KITS = (
    Kit("cpp", "bot.cpp", (".cpp", ".cc", ".cxx"), re.compile(r"int\s+main *\(")),
    Kit("rust", "bot.rs", (".rs",), re.compile(r"fn +main *\(")),
    Kit("node", "bot.js", (".js",), re.compile(r"require\(['\"]\./nanaref")),
    _JAVA,
)
_KIT_FOR = {suffix: kit for kit in KITS for suffix in kit.suffixes}
SOURCE_SUFFIXES = tuple(_KIT_FOR)


def is_a_main_file(file: Path) -> bool:
    """Whether it is the source that starts a bot through one of the kits."""
    kit = _KIT_FOR.get(file.suffix)
    if kit is None or "node_modules" in file.parts or not file.is_file():
        return False
    text = _text_of(file)
    return bool(_SERVES.search(text) and kit.main_function.search(text))


def name_to_build(main: Path) -> str:
    """What the main file must be called: Java wants the name of its public class."""
    if _KIT_FOR[main.suffix] is _JAVA and (public := _PUBLIC_JAVA_CLASS.search(_text_of(main))):
        return f"{public[1]}.java"
    return main.name


def manifest_for(main: Path, root: Path) -> Manifest:
    """The starter's own `bot.toml`, with `main` in the place of the starter's file."""
    kit = _KIT_FOR[main.suffix]
    instead = {kit.main_file: _as_word(main, root)}
    if kit is _JAVA:
        text = _text_of(main)
        declared = _PUBLIC_JAVA_CLASS.search(text) or _JAVA_CLASS.search(text)
        class_name = declared[1] if declared else main.stem
        package = _JAVA_PACKAGE.search(text)
        instead["Bot"] = f"{package[1]}.{class_name}" if package else class_name
    starter = read_manifest(kit.starter / MANIFEST)
    return dataclasses.replace(
        starter,
        run=tuple(instead.get(word, word) for word in starter.run),
        build=tuple(instead.get(word, word) for word in starter.build),
    )


def complete(manifest: Manifest, root: Path, files: Sequence[Path]) -> Manifest:
    """Add to `root` what it lacks of its kit, and spell out `{helpers}` in its build."""
    words = {word.removeprefix("./") for word in manifest.build + manifest.run}
    named = [file for file in files if file.relative_to(root).as_posix() in words]
    supplied = []
    if main := next(filter(is_a_main_file, named), None):
        supplied = _supply_kit(main, {file.name for file in files})
    if HELPERS not in manifest.build:
        return manifest
    helpers = [_as_word(file, root) for file in _helpers(named, [*files, *supplied], root)]
    at = manifest.build.index(HELPERS)
    build = (*manifest.build[:at], *helpers, *manifest.build[at + 1 :])
    return dataclasses.replace(manifest, build=build)


def _supply_kit(main: Path, present: set[str]) -> list[Path]:
    kit = _KIT_FOR[main.suffix]
    package = _JAVA_PACKAGE.search(_text_of(main)) if kit is _JAVA else None
    first_words = package[0].encode() if package else b""
    supplied = []
    for file in kit.files():
        copy = main.with_name(file.name)
        if file.name not in present and not copy.exists():
            copy.write_bytes(first_words + file.read_bytes())
            supplied.append(copy)
    return supplied


def _helpers(named: Sequence[Path], files: Sequence[Path], root: Path) -> list[Path]:
    """The sources to build with those `named`: not another program, nor one that is included."""
    kit = next((_KIT_FOR[file.suffix] for file in named if file.suffix in _KIT_FOR), None)
    if kit is None:
        return []
    folders = {file.parent for file in named}
    included: set[str] = set()
    helpers = []
    for file in files:
        if file.suffix in (*kit.suffixes, ".h", ".hpp") and file.is_file():
            text = _text_of(file)
            included.update(path.rpartition("/")[2] for path in _INCLUDED.findall(text))
            home = file.parent if file.parent in folders else root
            is_a_part = is_in_the_main_part(file, home) and not kit.main_function.search(text)
            if file.suffix in kit.suffixes and file not in named and is_a_part:
                helpers.append(file)
    return [file for file in helpers if file.name not in included]


def _as_word(file: Path, root: Path) -> str:
    """A path that no compiler takes for an option."""
    relative = file.relative_to(root).as_posix()
    return relative if relative[0].isalnum() else f"./{relative}"


def _text_of(source: Path) -> str:
    with source.open("rb") as file:
        return file.read(_MAX_READ).decode("utf-8-sig", errors="replace")

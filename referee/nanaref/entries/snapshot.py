"""Copying a bot's files, so that it plays as it was when the run began, and hashing them."""

import codecs
import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import check_link, files_of, relative_link
from nanaref.entries.manifest import MANIFEST, Manifest, UnusableBot, read_manifest
from nanaref.entries.requirements import as_requirements
from nanaref.entries.unpacking import Found, find_bot
from nanaref.errors import BadInput
from nanaref.files import real
from nanaref_sdk.serving.variants import VARIANT_VARIABLE, BadVariant, Variant

_PARAMETER_PREFIX = "NANAREF_PARAM_"
_PAPERWORK = re.compile(r"(^|/)(readme|licen[cs]e)[^/]*$|\.(md|pdf|docx?)$", re.IGNORECASE)


class Snapshot(NamedTuple):
    """One version of a bot. Its files are in a workspace, under their hash."""

    name: str
    files_hash: str
    python_file: str | None = None
    manifest: Manifest | None = None
    folder_name: str = ""
    """What its author called the folder of its code, which that code may import by name."""
    start_in: str = ""
    """Its working directory, within its files."""
    requirements: str = ""
    variant: str = ""

    @property
    def parameters(self) -> dict[str, str] | None:
        """The present values of those in its `bot.toml`. None if only its Bot class can tell."""
        return self.manifest.values_for(Variant.parse(self.variant)) if self.manifest else None

    @property
    def environment(self) -> dict[str, str]:
        """The variables that tell its process which variant it is."""
        if (parameters := self.parameters) is None:
            return {VARIANT_VARIABLE: self.variant}
        return {_PARAMETER_PREFIX + name.upper(): value for name, value in parameters.items()}

    def as_variant(self, source: BotSource) -> "Snapshot":
        """The same files as the variant `source`. Raises `BadInput` if `bot.toml` forbids it."""
        if self.manifest:
            try:
                self.manifest.values_for(Variant.parse(source.variant))
            except BadVariant as error:
                raise BadInput(f"{source.typed_path}: {error}") from None
        return self._replace(name=source.name, variant=source.variant)


@dataclass(frozen=True)
class Contents:
    """What was found in an entry."""

    bot: str = ""
    """Such as "class Mine in src/bot.py"."""
    files: Mapping[str, str] = field(default_factory=dict)
    """A short hash of each."""
    code_hash: str = ""
    """The same for entries that differ only in their names, line ends and paperwork."""


def take_snapshot(source: BotSource, snapshots: Path) -> tuple[Snapshot, Contents]:
    """Copy the bot to `snapshots / files_hash`. Raises `UnusableBot`."""
    if source.problem:
        raise UnusableBot(*source.problem)
    with tempfile.TemporaryDirectory(dir=snapshots) as staging:
        try:
            found = find_bot(source.path, Path(staging, "unpacked"))
            snapshot, contents = _copy_bot(source, found, copy := Path(staging, "bot"))
        except OSError as error:
            if not error.filename:
                raise
            raise UnusableBot(f"{error.filename} cannot be read: {error.strerror}.") from None
        if not (snapshots / snapshot.files_hash).exists():
            copy.rename(snapshots / snapshot.files_hash)
    return snapshot, contents


def _copy_bot(source: BotSource, found: Found, copy: Path) -> tuple[Snapshot, Contents]:
    root, manifest = found.root, None
    folder = root if root.is_dir() else root.parent
    if not found.script:
        check_link(root / MANIFEST, root)
        manifest = read_manifest(root / MANIFEST)
    is_built = bool(manifest and manifest.build)  # its build gets it its own packages
    digest, hashes = hashlib.sha256(), {}
    for file in files_of(root, also_without="node_modules" if is_built else ""):
        relative = file.relative_to(folder)
        content = _copy(file, copy / relative, is_whole_bot=file == root)
        if file not in found.origins:  # how one is converted may change
            digest.update(os.fsencode(relative) + b"\0" + hashlib.sha256(content).digest())
            hashes[str(relative)] = hashlib.sha256(_as_on_unix(content)).hexdigest()[:16]

    requirements = "" if is_built else as_requirements(found.requirements)
    folder_name = real(root).name if root.is_dir() else ""
    snapshot = Snapshot(
        source.name,
        digest.hexdigest(),
        None,
        manifest,
        folder_name,
        "",
        requirements,
    ).as_variant(source)
    main, described = MANIFEST, MANIFEST
    if script := found.script:
        path = PurePosixPath(script.path.relative_to(folder))
        # Its author ran it from the top, if that is where the paths in it lead from.
        is_run_from_the_top = any(
            text in hashes and str(path.parent / text) not in hashes for text in script.strings
        )
        snapshot = snapshot._replace(
            python_file=str(path),
            folder_name=str(folder_name / path.parent) if folder_name else "",
            start_in="" if is_run_from_the_top else str(path.parent),
        )
        main = str(found.origins.get(script.path, script.path).relative_to(folder))
        class_name = Variant.parse(source.variant).class_name or script.class_name
        described = f"class {class_name} in {main}" if class_name else main
    code = sorted(
        ("" if file == main else file, content)
        for file, content in hashes.items()
        if file == main or not _PAPERWORK.search(file)
    )
    code += [("", source.variant)] if source.variant else []
    return snapshot, Contents(described, hashes, hashlib.sha256(ascii(code).encode()).hexdigest())


def _as_on_unix(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _copy(file: Path, target: Path, is_whole_bot: bool) -> bytes:
    """Returns what the hash is to cover."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.is_symlink() and not is_whole_bot:
        target.symlink_to(link := relative_link(file))
        return b"link " + os.fsencode(link)
    content = file.read_bytes()
    is_script = file.suffix == ".sh" or content.startswith((b"#!", codecs.BOM_UTF8 + b"#!"))
    if is_script and b"\0" not in content:
        # A shell chokes on a script that was saved on Windows.
        content = _as_on_unix(content)
    target.write_bytes(content)
    # Archives lose the executable bit, so every file gets it.
    target.chmod(stat.S_IRWXU)
    return content

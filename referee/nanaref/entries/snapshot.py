"""Copying a bot's files, so that it plays as it was when the run began, and hashing them."""

import codecs
import hashlib
import posixpath
import re
import stat
import tempfile
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nanaref.entries import kits, links
from nanaref.entries.discovery import BotSource
from nanaref.entries.layout import MAX_BYTES, files_of, relative_link
from nanaref.entries.manifest import Manifest, UnusableBot, read_manifest
from nanaref.entries.notebooks import is_exported_notebook, is_notebook
from nanaref.entries.requirements import as_requirements
from nanaref.entries.scripts import Script
from nanaref.entries.unpacking import Found, find_bot
from nanaref.errors import BadInput
from nanaref.text import one_line
from nanaref_sdk.serving.notebook import FATAL_CELLS_VARIABLE, NOTEBOOK_VARIABLE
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
    notebook: str = ""
    """The notebook that runs as it starts. That is `python_file`, or else writes it."""
    fatal_cells: tuple[str, ...] = ()
    """The numbers of the cells that it is to start without."""
    address: str = ""
    """HOST:PORT, for a bot that is running already. It has no files."""
    debug_variables: tuple[tuple[str, str], ...] = ()
    """What `debug` adds to its environment."""

    @property
    def uses_stdio(self) -> bool:
        return bool(self.manifest and self.manifest.protocol == "stdio")

    @property
    def parameters(self) -> dict[str, str] | None:
        """The present values of those in its `bot.toml`. None if only its Bot class can tell."""
        return self.manifest.values_for(Variant.parse(self.variant)) if self.manifest else None

    @property
    def environment(self) -> dict[str, str]:
        """The variables that tell its process which variant it is, and what to run first."""
        if (parameters := self.parameters) is not None:
            return {_PARAMETER_PREFIX + name.upper(): value for name, value in parameters.items()}
        variables = {VARIANT_VARIABLE: self.variant}
        if self.fatal_cells:
            variables[FATAL_CELLS_VARIABLE] = " ".join(self.fatal_cells)
        if self.python_file and self.notebook not in ("", self.python_file):
            folder = posixpath.dirname(f"/{self.python_file}")
            variables[NOTEBOOK_VARIABLE] = posixpath.relpath(f"/{self.notebook}", folder)
        return variables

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

    main_file: str = ""
    """Such as "src/bot.py"."""
    files: Mapping[str, str] = field(default_factory=dict)
    """A short hash of each."""
    code_hash: str = ""
    """The same for entries that differ only in their names, line ends and paperwork."""
    remarks: tuple[str, ...] = ()
    """Sentences on which file plays, and how."""
    folder: Path | None = None
    """Where `files` are, for as long as a runner has the bot."""


def take_snapshot(source: BotSource, snapshots: Path) -> tuple[Snapshot, Contents]:
    """Copy the bot to `snapshots / files_hash`.

    Raises `UnusableBot`, or `BadInput` for a variant that its `bot.toml` does not allow.
    """
    if source.problem:
        raise UnusableBot(*source.problem)
    if source.address:
        address_hash = hashlib.sha256(source.typed_path.encode()).hexdigest()
        return Snapshot(source.name, address_hash, address=source.address), Contents()
    with tempfile.TemporaryDirectory(dir=snapshots) as staging:
        copy = Path(staging, "bot")
        try:
            found = find_bot(source.path, Path(staging, "unpacked"), bool(source.named_by))
            snapshot, contents = _copy_bot(source, found, copy)
        except OSError as error:
            if not error.filename:
                raise
            raise UnusableBot(f"{error.filename} cannot be read: {error.strerror}.") from None
        if not (snapshots / snapshot.files_hash).exists():
            copy.rename(snapshots / snapshot.files_hash)
    return snapshot, replace(contents, folder=snapshots / snapshot.files_hash)


def _copy_bot(source: BotSource, found: Found, copy: Path) -> tuple[Snapshot, Contents]:
    manifest = found.manifest
    if not (manifest or found.script):
        links.check_link(found.main, found.root)
        manifest = read_manifest(found.main)
    is_built = bool(manifest and manifest.build)  # its build gets it its own packages
    files = files_of(found.root, also_without="node_modules" if is_built else "")
    files_hash, hashes = _copy_files(files, found, copy)
    copies = [copy / _name_in(found, file) for file in files]
    links.fill_stand_ins(copies, copy, MAX_BYTES)
    snapshot = Snapshot(
        source.name,
        files_hash,
        manifest=kits.complete(manifest, copy, copies) if manifest else None,
        folder_name=found.folder_name,
        requirements="" if is_built else as_requirements(found.requirements),
    )

    main = str(_name_in(found, found.origins.get(found.main, found.main)))
    remarks = [found.choice] if found.choice else []
    # Its author may have added a file that holds no bot that we know, such as one with no suffix.
    if (
        found.is_untouched
        and found.root != found.main
        and source.is_listed
        and not source.is_sample
    ):
        remarks.append(f"{one_line(main)} is an untouched copy of a starter or a sample.")
    if found.script:
        snapshot = _with_its_script(snapshot, _name_in(found, found.main), found.script, hashes)
        if notebook := found.main if is_notebook(found.main) else found.written_by:
            start_in = snapshot.start_in and str(_name_in(found, notebook).parent)
            snapshot = snapshot._replace(notebook=str(_name_in(found, notebook)), start_in=start_in)
        elif is_exported_notebook(found.main):
            remarks.append(
                f"{one_line(main)} looks like an exported notebook, and runs as a plain script. "
                "To have its cells run as they do in Jupyter, hand in the .ipynb."
            )
    contents = Contents(main, hashes, _code_hash(hashes, main, source.variant), tuple(remarks))
    return snapshot.as_variant(source), contents


def _name_in(found: Found, file: Path) -> PurePosixPath:
    """A file's path within the bot's files."""
    return PurePosixPath(
        file.name if file == found.root else file.relative_to(found.root).as_posix()
    )


def _copy_files(files: list[Path], found: Found, copy: Path) -> tuple[str, dict[str, str]]:
    """Returns the hash of them all, which stores hold, and a short one for each."""
    digests, short_hashes = {}, {}
    for file in files:
        name = _name_in(found, file)
        content = _copy(file, copy / name, is_whole_bot=file == found.root)
        if file in found.origins:
            continue  # how one is converted may change
        hashed_name = tuple(found.hashed_as.get(part, part) for part in name.parts)
        digests[hashed_name] = hashlib.sha256(content).digest()
        short_hashes[str(name)] = hashlib.sha256(_as_on_unix(content)).hexdigest()[:16]
    whole = hashlib.sha256()
    for parts, digest in sorted(digests.items()):
        whole.update("/".join(parts).encode(errors="surrogateescape") + b"\0" + digest)
    if found.displaces_a_copy:  # the same files are another bot where that copy is named to play
        whole.update(str(_name_in(found, found.main)).encode(errors="surrogateescape"))
    return whole.hexdigest(), short_hashes


def _with_its_script(
    snapshot: Snapshot, path: PurePosixPath, script: Script, files: Container[str]
) -> Snapshot:
    # Its author ran it from the top, if that is where the paths in it lead from.
    is_run_from_the_top = any(
        text in files and str(path.parent / text) not in files for text in script.strings
    )
    return snapshot._replace(
        python_file=str(path),
        folder_name=str(snapshot.folder_name / path.parent) if snapshot.folder_name else "",
        start_in="" if is_run_from_the_top else str(path.parent),
    )


def _code_hash(hashes: Mapping[str, str], main: str, variant: str) -> str:
    code = sorted(
        ("" if file == main else file, content)
        for file, content in hashes.items()
        if file == main or not _PAPERWORK.search(file)
    )
    if variant:
        code.append(("", variant))
    return hashlib.sha256(ascii(code).encode()).hexdigest()


def _as_on_unix(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _copy(file: Path, target: Path, is_whole_bot: bool) -> bytes:
    """Copy one file or link, and return what the hash is to cover."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.is_symlink() and not is_whole_bot:
        way = relative_link(file)
        links.make_link(target, way)
        return links.as_hashed(way)
    content = file.read_bytes()
    is_script = file.suffix == ".sh" or content.startswith((b"#!", codecs.BOM_UTF8 + b"#!"))
    if is_script and b"\0" not in content:
        # A shell chokes on a script that was saved on Windows.
        content = _as_on_unix(content)
    target.write_bytes(content)
    # Archives lose the executable bit, so every file gets it.
    target.chmod(stat.S_IRWXU)
    return content

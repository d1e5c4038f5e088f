"""Combining one entrant's uploads into their entry."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from nanaref.course.copies import restore_names
from nanaref.course.submissions import CLUTTER_REASON, Holds, LeftOut, Submission, what_it_holds
from nanaref.course.versions import REPLACED_REASON, imported_by, unwanted_bots
from nanaref.entries import layout
from nanaref.entries.links import make_link
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.entries.unpacking import SEVERAL_BOTS, find_bot
from nanaref.files import real_path
from nanaref.text import one_line

NO_BOT_REASON = "it holds no bot of its author's, so the earlier upload stays"


@dataclass(frozen=True)
class AssembledEntry:
    """An entry, built in a temporary folder from one entrant's uploads."""

    folder: Path
    used: list[Submission]
    """The uploads that may have contributed to the folder, the latest first."""
    left_out: list[LeftOut]
    other_bots: Sequence[str] = ()
    """The names of the bots among those that are left out."""

    def describe_choice(self, id_: str) -> str:
        """If several bots were handed in, a sentence that says which plays and which do not."""
        with tempfile.TemporaryDirectory(prefix="nanaref-import-") as staging:
            try:
                found = find_bot(self.folder, Path(staging))
            except UnusableBot as error:
                is_in_doubt = error.summary == SEVERAL_BOTS
                return one_line(str(error).replace(str(self.folder), id_)) if is_in_doubt else ""
            except OSError:
                return ""
        return replace(found, others=[*found.others, *self.other_bots]).choice


def assemble(
    uploads: Sequence[Submission], staging: Path, numbers_each_file: bool
) -> AssembledEntry:
    """Build an entry from the latest version of each file.

    If that leaves no bot of the author's, fall back on the latest earlier uploads that have one.
    """
    uploads = sorted(uploads, key=lambda upload: -upload.order)
    orders = list(dict.fromkeys(upload.order for upload in uploads))
    from_all = _merge(uploads, staging / "all", numbers_each_file)
    has_replaced = any(reason == REPLACED_REASON for _, reason in from_all.left_out)
    holds = what_it_holds(from_all.folder) if has_replaced else Holds.OWN_BOT
    best = from_all
    for number, last in enumerate(orders[1:]):
        if holds is Holds.OWN_BOT:
            break
        earlier = [upload for upload in uploads if upload.order <= last]
        attempt = _merge(earlier, staging / str(number), numbers_each_file)
        if (held := what_it_holds(attempt.folder)) > holds:
            later = [
                LeftOut(upload.path, NO_BOT_REASON) for upload in uploads if upload.order > last
            ]
            best, holds = replace(attempt, left_out=later + attempt.left_out), held
    return best


def _merge(uploads: Sequence[Submission], folder: Path, numbers_each_file: bool) -> AssembledEntry:
    parts = [part for upload in uploads for part in _parts_of(upload)]
    if any(upload.raw_order for upload in uploads):
        parts = restore_names(parts, numbers_each_file)
    outdated = _outdated_bots(parts, numbers_each_file)
    left_out = [LeftOut(part.path, REPLACED_REASON) for part in outdated]
    unwanted = _unwanted([p for p in parts if p not in outdated]) if numbers_each_file else {}
    for part in parts:
        if part.name in unwanted and part not in outdated:
            left_out.append(LeftOut(part.path, unwanted[part.name]))
            outdated.append(part)
    folder.mkdir(parents=True)
    for part in parts:
        if part not in outdated:
            is_the_latest = part.order == parts[0].order
            clash_reason = (
                "another file of the entry has its name" if is_the_latest else REPLACED_REASON
            )
            root = next(each.path for each in uploads if part.path.is_relative_to(each.path))
            left_out += _copy(part.path, folder / part.name, root, clash_reason)
    return AssembledEntry(folder, list(uploads), left_out, list(unwanted))


def _parts_of(upload: Submission) -> list[Submission]:
    """Split a folder that is a whole entry into its contents. Any other upload is one part."""
    if upload.name or upload.path.is_symlink():
        return [replace(upload, name=_safe_name(upload.name or upload.path.name))]
    return [replace(upload, path=path, name=path.name) for path in layout.all_in(upload.path)]


def _safe_name(name: str) -> str:
    """Sanitise a name cut from a longer one: it could be `..`, or a path on Windows."""
    return re.sub(r"[\\:]|^\.+$", "_", name)


def _outdated_bots(parts: Sequence[Submission], numbers_each_file: bool) -> list[Submission]:
    """The bots that a later one replaces, whatever their names.

    If the platform numbers each file, only archives count, since each is a whole entry.
    """
    has_several_orders = len({part.order for part in parts}) > 1
    has_archives = any(layout.is_archive(part.path) for part in parts)
    if not has_several_orders or (numbers_each_file and not has_archives):
        return []
    bots = _own_bots(parts)
    latest = [bot for bot in bots if bot.order == bots[0].order]
    earlier = bots[len(latest) :]
    if numbers_each_file and not any(layout.is_archive(bot.path) for bot in latest):
        return [bot for bot in earlier if layout.is_archive(bot.path)]
    imported = imported_by(latest, parts)
    return [bot for bot in earlier if bot not in imported]


def _unwanted(parts: Sequence[Submission]) -> dict[str, str]:
    """By name, why each of the bots that are not meant to play is left out."""
    latest_of_name = {part.name: part for part in reversed(parts)}
    current = [part for part in parts if latest_of_name[part.name] is part]
    if len(current) == 1 or MANIFEST in latest_of_name:
        return {}
    bots = _own_bots(current)
    return unwanted_bots(bots, current) if len(bots) > 1 else {}


def _own_bots(parts: Sequence[Submission]) -> list[Submission]:
    files = [part for part in parts if not part.path.is_symlink()]
    return [part for part in files if what_it_holds(part.path) is Holds.OWN_BOT]


def _copy(source: Path, target: Path, root: Path, clash_reason: str) -> Iterator[LeftOut]:
    """Copy a file or folder from within `root`, overwriting nothing. Yields what it skips."""
    is_a_folder = layout.is_a_real_folder(source)
    try:
        if layout.is_left_out(source):
            yield LeftOut(source, CLUTTER_REASON)
        elif not layout.stays_inside(PurePosixPath(target.name), target.parent):
            yield LeftOut(source, "no file can have its name on this system")
        elif os.path.lexists(target) and (target.is_symlink() or not is_a_folder):
            yield LeftOut(source, clash_reason)
        elif source.is_symlink():
            if source != root and real_path(source).is_relative_to(real_path(root)):
                make_link(target, layout.relative_link(source))
            else:
                yield LeftOut(source, "it is a link that leads out of the upload")
        elif len(source.relative_to(root).parts) > layout.DEEPEST:
            yield LeftOut(source, f"it lies over {layout.DEEPEST} folders deep")
        elif is_a_folder:
            target.mkdir(exist_ok=True)
            for child in layout.all_in(source):
                yield from _copy(child, target / child.name, root, clash_reason)
        elif source.is_file():
            shutil.copyfile(source, target)
        else:
            yield LeftOut(source, "it is no ordinary file")
    except (PermissionError, FileExistsError) as error:
        yield LeftOut(source, f"it cannot be copied ({error.strerror})")

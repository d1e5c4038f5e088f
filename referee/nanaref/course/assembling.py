"""Putting one entrant's uploads together as their entry."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from nanaref.course.copies import under_own_names
from nanaref.course.submissions import LITTER, LeftOut, Submission, holds_a_bot
from nanaref.course.versions import choose, imported_by
from nanaref.entries import layout
from nanaref.entries.links import make_link
from nanaref.entries.manifest import MANIFEST
from nanaref.files import real
from nanaref.text import listing, one_line

NO_BOT = "it holds no bot, so the earlier upload stays"
_REPLACED = "a later upload replaces it"
_ANOTHER_PLAYS = "another of its author's bots plays"


@dataclass(frozen=True)
class Assembled:
    folder: Path
    used: list[Submission]
    """Those of which some part may be in the folder, the latest first."""
    left_out: list[LeftOut]
    choice: str = ""
    """Which of several bots plays, and why, where that had to be judged."""


def assemble(uploads: Sequence[Submission], staging: Path, numbers_each_file: bool) -> Assembled:
    """The latest of each file, unless that would leave no bot where earlier uploads had one."""
    uploads = sorted(uploads, key=lambda upload: -upload.order)
    orders = list(dict.fromkeys(upload.order for upload in uploads))
    whole = _put_together(uploads, staging / "all", numbers_each_file)
    has_replaced = any(reason == _REPLACED for _, reason in whole.left_out)
    if not has_replaced or holds_a_bot(whole.folder):
        return whole
    for number, last in enumerate(orders[1:]):
        earlier = [upload for upload in uploads if upload.order <= last]
        attempt = _put_together(earlier, staging / str(number), numbers_each_file)
        if holds_a_bot(attempt.folder):
            later = [LeftOut(upload.path, NO_BOT) for upload in uploads if upload.order > last]
            return replace(attempt, left_out=later + attempt.left_out)
    return whole


def _put_together(
    uploads: Sequence[Submission], folder: Path, numbers_each_file: bool
) -> Assembled:
    parts = [part for upload in uploads for part in _parts_of(upload)]
    if any(upload.when for upload in uploads):
        parts = under_own_names(parts, numbers_each_file)
    outdated = _outdated_bots(parts, numbers_each_file)
    left_out = [LeftOut(part.path, _REPLACED) for part in outdated]
    choice = ""
    if numbers_each_file:
        rivals, choice = _rival_bots([part for part in parts if part not in outdated])
        left_out += [LeftOut(part.path, _ANOTHER_PLAYS) for part in rivals]
        outdated += rivals
    folder.mkdir(parents=True)
    for part in parts:
        if part not in outdated:
            is_the_latest = part.order == parts[0].order
            clash = "another file of the entry has its name" if is_the_latest else _REPLACED
            home = next(each.path for each in uploads if part.path.is_relative_to(each.path))
            left_out += _copy(part.path, folder / part.name, home, clash)
    return Assembled(folder, list(uploads), left_out, choice)


def _parts_of(upload: Submission) -> list[Submission]:
    """What a folder that is the entry itself holds, each as an upload of its own."""
    if upload.name or upload.path.is_symlink():
        return [replace(upload, name=_harmless(upload.name or upload.path.name))]
    return [replace(upload, path=path, name=path.name) for path in layout.all_in(upload.path)]


def _harmless(name: str) -> str:
    """The end of a file's name could be `..`, or on Windows lead to another folder."""
    return re.sub(r"[\\:]|^\.+$", "_", name)


def _outdated_bots(parts: Sequence[Submission], numbers_each_file: bool) -> list[Submission]:
    """The bots that a later one takes the place of, whatever their names.

    Where each file has a number, this judges only archives, each of which is a whole entry.
    """
    has_several_orders = len({part.order for part in parts}) > 1
    has_archives = any(layout.is_archive(part.path) for part in parts)
    if not has_several_orders or (numbers_each_file and not has_archives):
        return []
    bots = [part for part in parts if not part.path.is_symlink() and holds_a_bot(part.path)]
    latest = [bot for bot in bots if bot.order == bots[0].order]
    earlier = bots[len(latest) :]
    if numbers_each_file and not any(layout.is_archive(bot.path) for bot in latest):
        return [bot for bot in earlier if layout.is_archive(bot.path)]
    imported = imported_by(latest, parts)
    return [bot for bot in earlier if bot not in imported]


def _rival_bots(parts: Sequence[Submission]) -> tuple[list[Submission], str]:
    """The files that would keep the bot that is meant from playing, and the choice in words."""
    latest_of_name = {part.name: part for part in reversed(parts)}
    current = [part for part in parts if latest_of_name[part.name] is part]
    if len(current) == 1 or MANIFEST in latest_of_name:
        return [], ""
    bots = [part for part in current if not part.path.is_symlink() and holds_a_bot(part.path)]
    if len(bots) < 2:
        return [], ""
    bot, why = choose(bots, current)
    names = listing([each.name for each in reversed(bots)])
    choice = one_line(f"Of {names}, {bot.name} plays: {why}.")
    if bot.name == "bot.py":  # it plays whatever lies beside it
        return [], choice
    kept = [bot, *imported_by([bot], current)]
    rivals = {each.name for each in bots if each not in kept}
    return [part for part in parts if part.name in rivals], choice


def _copy(source: Path, target: Path, home: Path, clash: str) -> Iterator[LeftOut]:
    """Copy a file or a folder of the upload `home`, overwriting nothing. Yields what it skips."""
    is_a_folder = layout.is_a_real_folder(source)
    try:
        if layout.is_left_out(source):
            yield LeftOut(source, LITTER)
        elif not layout.stays_inside(PurePosixPath(target.name), target.parent):
            yield LeftOut(source, "no file can have its name on this system")
        elif os.path.lexists(target) and (target.is_symlink() or not is_a_folder):
            yield LeftOut(source, clash)
        elif source.is_symlink():
            if source != home and real(source).is_relative_to(real(home)):
                make_link(target, layout.relative_link(source))
            else:
                yield LeftOut(source, "it is a link that leads out of the upload")
        elif len(source.relative_to(home).parts) > layout.DEEPEST:
            yield LeftOut(source, f"it lies over {layout.DEEPEST} folders deep")
        elif is_a_folder:
            target.mkdir(exist_ok=True)
            for inside in layout.all_in(source):
                yield from _copy(inside, target / inside.name, home, clash)
        elif source.is_file():
            shutil.copyfile(source, target)
        else:
            yield LeftOut(source, "it is no ordinary file")
    except (PermissionError, FileExistsError) as error:
        yield LeftOut(source, f"it cannot be copied ({error.strerror})")

"""Telling the organiser when entries have the same code. `nanaref similar` has the details."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nanaref.entries.discovery import BotSource, all_sample_bots
from nanaref.entries.roster import BASELINE
from nanaref.files import real_path
from nanaref.progress import OnNote
from nanaref.results.store import Store
from nanaref.runner.interface import AddedBot
from nanaref.text import count, quote_paths

if TYPE_CHECKING:
    from nanaref.entries.same_code import Mask


def python_samples() -> list[BotSource]:
    """The samples that could be copied. Those in other languages are the starters."""
    return [bot for bot in all_sample_bots() if bot.path.is_file()]


def pairs_to_judge(bots: Sequence[BotSource], is_contestant: Sequence[bool]) -> "Mask":
    """A matrix with each pair once, less pairs with no contestant and variants of one file."""
    paths = np.unique([str(real_path(bot.path)) for bot in bots], return_inverse=True)[1]
    has_a_contestant = np.logical_or.outer(is_contestant, is_contestant)
    return np.triu(has_a_contestant & np.not_equal.outer(paths, paths))


def count_copies(store: Store, field: Sequence[AddedBot]) -> None:
    """Store how many pairs have the same code, unless that is known. The runner has the bots."""
    entries = [bot for bot in field if not bot.source.is_sample]
    field_hash = _field_hash(store)
    if not entries or store.copies()[0] == field_hash:
        return
    # Imported here, so that `grade` and a tournament of samples load no lexer.
    from nanaref.entries.same_code import compare_code
    from nanaref.entries.source_code import read_source, sources_of

    samples = python_samples()
    baselines = {e.entry for e in store.entrants() if e.role == BASELINE and not e.retired}
    is_contestant = [bot.source.name not in baselines for bot in entries] + [False] * len(samples)
    code = [sources_of(bot.source, bot.contents) for bot in entries]
    code += [[read_source(sample.path)] for sample in samples]
    judged = pairs_to_judge([*(bot.source for bot in entries), *samples], is_contestant)
    with store.transaction():
        store.save_copies(field_hash, int((compare_code(code).is_same & judged).sum()))


def note_copies(store: Store, note: OnNote) -> None:
    """The line names nobody, since a run's output may be public."""
    field_hash, pairs = store.copies()
    if pairs and field_hash == _field_hash(store):
        command = f"nanaref similar {quote_paths(list(map(Path, store.source_files.bots)))}"
        if roster := store.settings.roster:
            command += f" --roster {quote_paths([Path(roster)])}"
        found = count(pairs, "pair of bots has", "pairs of bots have")
        note(f"{found} the same code. To see which: {command}")


def _field_hash(store: Store) -> str:
    field = sorted((e.entry, e.files_hash, e.role) for e in store.entrants() if not e.retired)
    return hashlib.sha256(ascii(field).encode()).hexdigest()

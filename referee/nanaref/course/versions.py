"""Which of one entrant's bots are out of date, on a platform that numbers files and not attempts.

A later number may be a resubmission, or a practice opponent that came in the same attempt. This
only leaves uploads out. `entries/choice.py` says which of the rest plays.
"""

import contextlib
import re
from collections.abc import Sequence

from nanaref.course.submissions import Submission
from nanaref.entries import layout
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.notebooks import is_notebook, read_notebook
from nanaref.entries.scripts import Effort, Script, mark_bot_classes, read_alone

REPLACED_REASON = "a later upload replaces it"
_PRACTICE_REASON = "it is named like a bot to practise against"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_PRACTICE_WORD = re.compile(
    r"(opponent|rival|enemy|sparring|practice|dummy|baseline|random|greedy|starter|template"
    r"|sample|example|test|old|backup)s?",
    re.IGNORECASE,
)


def unwanted_bots(bots: Sequence[Submission], parts: Sequence[Submission]) -> dict[str, str]:
    """By name, why each is left out. `parts` is all the files, and both have the latest first."""
    imported = {part for bot in bots for part in imported_by([bot], parts)}
    standalone = [bot for bot in bots if bot not in imported or bot.name == "bot.py"] or bots
    serious = [bot for bot in standalone if not _is_for_practice(bot)] or standalone
    latest = serious[0]
    kept = [latest, *imported_by([latest], parts)]
    for bot in serious:
        if bot.name == "bot.py" and (bot in kept or not _is_a_version_of(latest, bot)):
            return {}  # beside bot.py, the others do no harm
    return {
        bot.name: _PRACTICE_REASON if bot.order > latest.order else REPLACED_REASON
        for bot in bots
        if bot not in kept
    }


def imported_by(bots: Sequence[Submission], parts: Sequence[Submission]) -> list[Submission]:
    """The other parts that these import, directly or through one another."""
    reached = list(bots)
    for part in reached:  # breadth-first: the list grows during the loop
        names = _script_of(part).imports
        modules = [each for each in parts if each.name.removesuffix(".py") in names]
        reached += [each for each in modules if each not in reached]
    return reached[len(bots) :]


def _script_of(part: Submission) -> Script:
    if part.path.is_symlink() or layout.is_archive(part.path) or not part.path.is_file():
        return Script(part.path)
    if is_notebook(part.path):
        with contextlib.suppress(UnusableBot):
            script = read_notebook(part.path, Effort()).script
            mark_bot_classes([script])
            return script
    return read_alone(part.path)


def _is_for_practice(bot: Submission) -> bool:
    return any(map(_PRACTICE_WORD.fullmatch, _WORD.findall(layout.without_suffix(bot.name))))


def _is_a_version_of(later: Submission, earlier: Submission) -> bool:
    """Whether `later` revises `earlier`: the names or classes match, or only one is late."""
    if later.is_late != earlier.is_late:
        return True
    if layout.without_suffix(earlier.name).casefold() in later.name.casefold():
        return True
    return not set(_script_of(later).classes).isdisjoint(_script_of(earlier).classes)

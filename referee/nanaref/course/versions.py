"""Choosing among one entrant's bots, where each file has a number and no attempt has one.

A later number may be a resubmission, or a practice opponent that came in the same attempt.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nanaref.course.copies import code_of
from nanaref.course.submissions import Submission
from nanaref.entries import layout

_IMPORT = re.compile(r"\bfrom +\.?(\w+)[\w.]* +import\b|\bimport +([\w., ]+)")
_BOT_CLASS = re.compile(r"class +(\w+) *\([\w.]*Bot\)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_FOR_PRACTICE = re.compile(
    r"(opponent|rival|enemy|sparring|practice|dummy|baseline|random|greedy|starter|template"
    r"|sample|example|test|old|backup)s?",
    re.IGNORECASE,
)


class Choice(NamedTuple):
    bot: Submission
    why: str


def choose(bots: Sequence[Submission], parts: Sequence[Submission]) -> Choice:
    """The one of `bots` that its author means. `parts` has all the files. Both are latest first."""
    imported = {part for bot in bots for part in imported_by([bot], parts)}
    free = [bot for bot in bots if bot not in imported or bot.name == "bot.py"] or bots
    meant = [bot for bot in free if not _is_for_practice(bot)] or free
    latest = meant[0]
    main = next((bot for bot in meant[1:] if bot.name == "bot.py"), None)
    if main and main in imported_by([latest], parts):
        return Choice(main, f"{latest.name} imports it, and a bot.py always plays")
    if main and not _is_a_version_of(latest, main):
        return Choice(main, f"{latest.name} has another name and class, and came with it")
    if latest is bots[0]:
        return Choice(latest, "it is the latest")
    if bots[0] in imported:
        return Choice(latest, f"{bots[0].name} is imported")
    return Choice(latest, f"{bots[0].name} is named like a bot to practise against")


def imported_by(bots: Sequence[Submission], parts: Sequence[Submission]) -> list[Submission]:
    """The other parts that these import, directly or through one another."""
    reached = list(bots)
    for part in reached:  # it grows
        code = code_of([part]).replace("\\n", "\n")  # a notebook's lines are in JSON
        names = {
            name
            for module, modules in _IMPORT.findall(code)
            for name in re.findall(r"\w+", module or modules)
        }
        modules = [each for each in parts if each.name.removesuffix(".py") in names]
        reached += [each for each in modules if each not in reached]
    return reached[len(bots) :]


def _is_for_practice(bot: Submission) -> bool:
    return any(map(_FOR_PRACTICE.fullmatch, _WORD.findall(layout.without_suffix(bot.name))))


def _is_a_version_of(later: Submission, earlier: Submission) -> bool:
    """Whether they are alike in name or class, or surely of two attempts."""
    if later.is_late != earlier.is_late:
        return True
    if layout.without_suffix(earlier.name).casefold() in later.name.casefold():
        return True
    classes = set(_BOT_CLASS.findall(code_of([later])))
    return not classes.isdisjoint(_BOT_CLASS.findall(code_of([earlier])))

"""Choosing among one entrant's bots, on a platform that numbers files and not attempts.

A later number may be a resubmission, or a practice opponent that came in the same attempt.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nanaref.course.copies import read_code
from nanaref.course.submissions import Submission
from nanaref.entries import layout

_IMPORT = re.compile(r"\bfrom +\.?(\w+)[\w.]* +import\b|\bimport +([\w., ]+)")
_BOT_CLASS = re.compile(r"class +(\w+) *\([\w.]*Bot\)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_PRACTICE_WORD = re.compile(
    r"(opponent|rival|enemy|sparring|practice|dummy|baseline|random|greedy|starter|template"
    r"|sample|example|test|old|backup)s?",
    re.IGNORECASE,
)


class BotChoice(NamedTuple):
    bot: Submission
    reason: str


def choose_bot(bots: Sequence[Submission], parts: Sequence[Submission]) -> BotChoice:
    """Pick the bot that its author meant to enter.

    `parts` is all of the author's files. Both lists have the latest first.
    """
    imported = {part for bot in bots for part in imported_by([bot], parts)}
    standalone = [bot for bot in bots if bot not in imported or bot.name == "bot.py"] or bots
    candidates = [bot for bot in standalone if not _is_for_practice(bot)] or standalone
    latest = candidates[0]
    main = next((bot for bot in candidates[1:] if bot.name == "bot.py"), None)
    if main and main in imported_by([latest], parts):
        return BotChoice(main, f"{latest.name} imports it, and a bot.py always plays")
    if main and not _is_a_version_of(latest, main):
        return BotChoice(main, f"{latest.name} has another name and class, and came with it")
    if latest is bots[0]:
        return BotChoice(latest, "it is the latest")
    if bots[0] in imported:
        return BotChoice(latest, f"{bots[0].name} is imported")
    return BotChoice(latest, f"{bots[0].name} is named like a bot to practise against")


def imported_by(bots: Sequence[Submission], parts: Sequence[Submission]) -> list[Submission]:
    """The other parts that these import, directly or through one another."""
    reached = list(bots)
    for part in reached:  # breadth-first: the list grows during the loop
        code = read_code([part]).replace("\\n", "\n")  # a notebook's lines are in JSON
        names = {
            name
            for module, modules in _IMPORT.findall(code)
            for name in re.findall(r"\w+", module or modules)
        }
        modules = [each for each in parts if each.name.removesuffix(".py") in names]
        reached += [each for each in modules if each not in reached]
    return reached[len(bots) :]


def _is_for_practice(bot: Submission) -> bool:
    return any(map(_PRACTICE_WORD.fullmatch, _WORD.findall(layout.without_suffix(bot.name))))


def _is_a_version_of(later: Submission, earlier: Submission) -> bool:
    """Whether `later` revises `earlier`: the names or classes match, or only one is late."""
    if later.is_late != earlier.is_late:
        return True
    if layout.without_suffix(earlier.name).casefold() in later.name.casefold():
        return True
    classes = set(_BOT_CLASS.findall(read_code([later])))
    return not classes.isdisjoint(_BOT_CLASS.findall(read_code([earlier])))

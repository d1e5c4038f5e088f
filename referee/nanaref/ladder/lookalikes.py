"""Refusing a visitor's name that could pass for another."""

import re
import unicodedata
from collections.abc import Iterable

from nanaref.entries.discovery import SAMPLE_PREFIX, sample_bots
from nanaref.ladder.rules import Refusal

_LOOKALIKE_ALPHABETS = {"LATIN", "CYRILLIC", "GREEK"}
_LOOKALIKE_LETTERS = str.maketrans("авсенјкмопрѕтухіαβεζηικμορτχ", "abcehjkmonpstyxiabezhikmoptx")
_RESERVED = re.compile(r".*baseline.*|entry\d+")


def check_name(name: str, taken: Iterable[str]) -> None:
    """Raise `Refusal` if a reader could take this name for another, or for a baseline's."""
    key, folded = _skeleton(name), unicodedata.normalize("NFKC", name).casefold()
    if not key:
        raise Refusal(400, "A name needs a letter or a digit.")
    for word in re.findall(r"[^\W\d_]+", folded):
        if len({unicodedata.name(c, "").split(" ")[0] for c in word} & _LOOKALIKE_ALPHABETS) > 1:
            raise Refusal(400, "Write each word of a name in one alphabet.")
    samples = {_skeleton(bot.name) for bot in sample_bots()}
    if (
        key in samples
        or folded.replace(" ", "").startswith(SAMPLE_PREFIX)
        or _RESERVED.fullmatch(key)
    ):
        raise Refusal(409, "That looks like the name of one of the contest's bots. Pick another.")
    if key in map(_skeleton, taken):
        raise Refusal(409, "That name, or one that looks like it, is taken. Pick another.")


def _skeleton(name: str) -> str:
    """What is left without case, accents, spaces, punctuation and Hangul's invisible fillers."""
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_LOOKALIKE_LETTERS)
    return "".join(c for c in plain if c.isalnum() and "FILLER" not in unicodedata.name(c, ""))

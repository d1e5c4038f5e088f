"""Undoing the numbers that a platform or a browser adds to the name of a file sent twice."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from nanaref.course.submissions import Submission
from nanaref.files import open_text

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_BEFORE_THE_SUFFIX = r"(?=(?:\.\w+)*$)"
# A browser calls a second bot.py "bot (1).py". Canvas calls it bot-1.py, and the ninth bot-UUID.py.
_BY_A_BROWSER = re.compile(rf"(?<=.) ?\(\d+\){_BEFORE_THE_SUFFIX}")
_BY_EITHER = re.compile(rf"(?<=.)(?: ?\(\d+\)|-{_UUID}|-\d+){_BEFORE_THE_SUFFIX}")
_SURELY_A_COPY = re.compile(rf"-{_UUID}|\.(?:tar|py)-\d+\.\w+$")
_CODE = re.compile(
    r".+\.(py|py\.txt|ipynb|java|cpp|cc|c|h|hpp|rs|js|mjs|ts|go|cs|kt|rb|sh|toml)"
    r"|requirements\.txt|package\.json|Makefile",
    re.IGNORECASE,
)
_MAX_CHARACTERS_READ = 4 << 20


def under_own_names(
    uploads: Sequence[Submission], is_renamed_by_platform: bool
) -> list[Submission]:
    """One entrant's uploads, each under the name that their code knows it by."""
    number = _BY_EITHER if is_renamed_by_platform else _BY_A_BROWSER
    spellings = [_spellings(upload.name, number) for upload in uploads]
    if all(len(names) == 1 for names in spellings):
        return list(uploads)
    sources = [u for u, names in zip(uploads, spellings, strict=True) if _CODE.fullmatch(names[-1])]
    code = code_of(sources)
    namesakes = Counter(names[-1] for names in spellings)
    return [
        replace(upload, name=_own_name(names, code, is_alone=namesakes[names[-1]] == 1))
        for upload, names in zip(uploads, spellings, strict=True)
    ]


def code_of(uploads: Sequence[Submission]) -> str:
    """The text of those that are files."""
    texts = []
    for upload in uploads:
        if upload.path.is_file() and not upload.path.is_symlink():
            with open_text(upload.path) as file:
                texts.append(file.read(_MAX_CHARACTERS_READ))
    return "\n".join(texts)


def _spellings(name: str, number: re.Pattern[str]) -> list[str]:
    """The name, and then the name with one copy's number after another taken off."""
    names = [name]
    while (shorter := number.sub("", names[-1], count=1)) != names[-1]:
        names.append(shorter)
    return names


def _own_name(names: Sequence[str], code: str, is_alone: bool) -> str:
    """Code is never numbered by its author, since it could not be imported. Data often is."""
    for name in names:
        if _is_opened(name, code):
            return name
    bare = names[-1]
    is_named_by_its_stem = re.search(rf"[\"'/]{re.escape(PurePosixPath(bare).stem)}\\?[\"']", code)
    if _CODE.fullmatch(bare) or (is_alone and is_named_by_its_stem):
        return bare
    return next((name for name in names if not _SURELY_A_COPY.search(name)), bare)


def _is_opened(name: str, code: str) -> bool:
    """Whether the code has this name in a string, or builds it as in f"layer-{n}.npy"."""
    if re.search(rf"[\"'/\\]{re.escape(name)}\\?[\"']", code):
        return True
    numbered = re.fullmatch(r"(.+-)\d+(\.\w+)*", name)
    return bool(numbered and re.search(rf"[\"'/\\]{re.escape(numbered[1])}[{{%$*?\[(\\\"']", code))

"""Undoing the numbers that a platform or a browser adds to the name of a file sent twice."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from nanaref.course.submissions import Submission
from nanaref.files import open_text

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_BEFORE_EXTENSION = r"(?=(?:\.\w+)*$)"
# A browser calls a second bot.py "bot (1).py". Canvas calls it bot-1.py, and the ninth bot-UUID.py.
_BROWSER_COPY_SUFFIX = re.compile(rf"(?<=.) ?\(\d+\){_BEFORE_EXTENSION}")
_ANY_COPY_SUFFIX = re.compile(rf"(?<=.)(?: ?\(\d+\)|-{_UUID}|-\d+){_BEFORE_EXTENSION}")
_CERTAIN_COPY = re.compile(rf"-{_UUID}|\.(?:tar|py)-\d+\.\w+$")
_CODE_FILE = re.compile(
    r".+\.(py|py\.txt|ipynb|java|cpp|cc|c|h|hpp|rs|js|mjs|ts|go|cs|kt|rb|sh|toml)"
    r"|requirements\.txt|package\.json|Makefile",
    re.IGNORECASE,
)
_MAX_CHARACTERS_READ = 4 << 20


def restore_names(uploads: Sequence[Submission], is_renamed_by_platform: bool) -> list[Submission]:
    """Rename one entrant's uploads to the names that their code expects."""
    copy_suffix = _ANY_COPY_SUFFIX if is_renamed_by_platform else _BROWSER_COPY_SUFFIX
    candidates = [_candidate_names(upload.name, copy_suffix) for upload in uploads]
    if all(len(names) == 1 for names in candidates):
        return list(uploads)
    sources = [
        u for u, names in zip(uploads, candidates, strict=True) if _CODE_FILE.fullmatch(names[-1])
    ]
    code = read_code(sources)
    name_counts = Counter(names[-1] for names in candidates)
    return [
        replace(upload, name=_original_name(names, code, is_unique=name_counts[names[-1]] == 1))
        for upload, names in zip(uploads, candidates, strict=True)
    ]


def read_code(uploads: Sequence[Submission]) -> str:
    """The joined text of those uploads that are regular files."""
    texts = []
    for upload in uploads:
        if upload.path.is_file() and not upload.path.is_symlink():
            with open_text(upload.path) as file:
                texts.append(file.read(_MAX_CHARACTERS_READ))
    return "\n".join(texts)


def _candidate_names(name: str, copy_suffix: re.Pattern[str]) -> list[str]:
    """The name, followed by each name that results from removing one more copy suffix."""
    names = [name]
    while (shorter := copy_suffix.sub("", names[-1], count=1)) != names[-1]:
        names.append(shorter)
    return names


def _original_name(names: Sequence[str], code: str, is_unique: bool) -> str:
    """Choose among a file's candidate names, preferring one that the code mentions.

    Authors never number code, since it could not be imported, but they often number data.
    """
    for name in names:
        if _is_mentioned(name, code):
            return name
    bare = names[-1]
    is_named_by_its_stem = re.search(rf"[\"'/]{re.escape(PurePosixPath(bare).stem)}\\?[\"']", code)
    if _CODE_FILE.fullmatch(bare) or (is_unique and is_named_by_its_stem):
        return bare
    return next((name for name in names if not _CERTAIN_COPY.search(name)), bare)


def _is_mentioned(name: str, code: str) -> bool:
    """Whether the code has this name in a string, or builds it as in f"layer-{n}.npy"."""
    if re.search(rf"[\"'/\\]{re.escape(name)}\\?[\"']", code):
        return True
    numbered = re.fullmatch(r"(.+-)\d+(\.\w+)*", name)
    return bool(numbered and re.search(rf"[\"'/\\]{re.escape(numbered[1])}[{{%$*?\[(\\\"']", code))

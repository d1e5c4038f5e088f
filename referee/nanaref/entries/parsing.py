"""Parsing a stranger's Python within bounds. A syntax tree takes up to 500 bytes for a token."""

import ast
import itertools
import re
import warnings
from dataclasses import dataclass

MOST_TOKENS_AT_ONCE = 100_000
MOST_TOKENS = 300_000
MOST_SOURCE_BYTES = 32 << 20
MOST_NOTEBOOK_LINES = 50_000
MOST_NOTEBOOK_STATEMENTS = 2000
MOST_IPYTHON_STEPS = 1_000_000
_TOKEN = re.compile(r"\w+|\S")


@dataclass
class Effort:
    """What may still be spent on reading one entry."""

    tokens: int = MOST_TOKENS
    source_bytes: int = MOST_SOURCE_BYTES
    notebook_lines: int = MOST_NOTEBOOK_LINES
    notebook_statements: int = MOST_NOTEBOOK_STATEMENTS
    ipython_steps: int = MOST_IPYTHON_STEPS

    def may_read(self, byte_count: int) -> bool:
        """Whether there is room for that much, which is then taken."""
        if byte_count > self.source_bytes:
            return False
        self.source_bytes -= byte_count
        return True

    def may_parse(self, source: str) -> bool:
        """Whether it is small enough to parse. The tokens are taken even if it is not."""
        most = min(MOST_TOKENS_AT_ONCE, self.tokens)
        tokens = sum(1 for _ in itertools.islice(_TOKEN.finditer(source), most + 1))
        self.tokens = max(0, self.tokens - tokens)
        return tokens <= most


def parse(source: str | bytes) -> ast.Module | None:
    """The syntax tree, or None if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def last_name(node: ast.expr) -> str:
    """`Bot`, for both `Bot` and `nanaref_sdk.Bot`."""
    return getattr(node, "attr", getattr(node, "id", ""))

"""Parsing a stranger's Python within bounds. A syntax tree takes up to 500 bytes for a token."""

import ast
import itertools
import re
import warnings
from dataclasses import dataclass

MAX_TOKENS_AT_ONCE = 100_000
MAX_TOKENS = 300_000
MAX_SOURCE_BYTES = 32 << 20
MAX_NOTEBOOK_LINES = 50_000
MAX_NOTEBOOK_STATEMENTS = 2000
MAX_IPYTHON_STEPS = 1_000_000
_TOKEN = re.compile(r"\w+|\S")


@dataclass
class Effort:
    """What may still be spent on reading one entry."""

    tokens: int = MAX_TOKENS
    source_bytes: int = MAX_SOURCE_BYTES
    notebook_lines: int = MAX_NOTEBOOK_LINES
    notebook_statements: int = MAX_NOTEBOOK_STATEMENTS
    ipython_steps: int = MAX_IPYTHON_STEPS

    def may_read(self, byte_count: int) -> bool:
        """Whether there is room for that much, which is then taken."""
        if byte_count > self.source_bytes:
            return False
        self.source_bytes -= byte_count
        return True

    def may_parse(self, source: str) -> bool:
        """Whether it is small enough to parse. The tokens are taken even if it is not."""
        most = min(MAX_TOKENS_AT_ONCE, self.tokens)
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

"""Which statements of a notebook its bot needs: those that make or change something that it uses.

Training must run and an evaluation must not, and only the names in them tell the two apart. In
doubt a statement is needed, since an untrained bot would lose without a word.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from nanaref.entries.notebooks.cells import Statement
from nanaref.entries.notebooks.effects import Effects
from nanaref.entries.parsing import last_name

_BOT_METHODS = {"play", "place", "play_batch"}
# Using one of these changes nothing that a bot has learnt.
_LIBRARIES = {*sys.stdlib_module_names, "nanaref", "nanaref_sdk", "numpy", "torch"}
# `BOT` chooses the class, and `sys` holds the import path.
_ALWAYS_USED = {"BOT", "sys"}


def bot_classes(statements: Iterable[Statement], known: Iterable[str]) -> list[Statement]:
    """The statements that define a Bot class. `known` are such classes in other files."""
    bots = []
    names = set(known)
    for statement in statements:
        node = statement.node
        if node is None:
            bots.append(statement)
        elif isinstance(node, ast.ClassDef) and node.bases:
            bases = set(map(last_name, node.bases))
            methods = {part.name for part in node.body if isinstance(part, ast.FunctionDef)}
            extends_a_bot = bases & names or any(base.endswith("Bot") for base in bases)
            if extends_a_bot or methods & _BOT_METHODS:
                bots.append(statement)
                names.add(node.name)
    return bots


def needed_among(
    statements: Sequence[Statement], bots: Sequence[Statement]
) -> dict[Statement, set[str]]:
    """Walk back from the end, keeping each statement that bears on a name that is needed later.

    Each comes with those names, if its text shows them.
    """
    effects = {statement: Effects(statement) for statement in statements}
    bot_names = {name for bot in bots for name in effects[bot].binds}
    names = _Names(list(effects.values()), bot_names)
    wanted = names.behind(bot_names | _ALWAYS_USED)
    needed = {}
    for statement in reversed(statements):
        does = effects[statement]
        affected = names.affected_by(does) & wanted
        if statement in bots or does.binds_any_name or affected:
            needed[statement] = affected
            wanted |= names.behind(does.reads - wanted)
    return needed


class _Names:
    """How a notebook's global names hang together."""

    def __init__(self, statements: Sequence[Effects], bots: set[str]) -> None:
        self._libraries: set[str] = set()
        self._data: set[str] = set()
        """Those whose values can be altered in place, unlike a number, a function or a library."""
        self._uses: dict[str, set[str]] = defaultdict(set)
        """For a function, a class or an instance, the names that its code reads."""
        self._alters: dict[str, set[str]] = defaultdict(set)
        """For a function or a class, what using it alters."""
        self._holds: dict[str, set[str]] = defaultdict(set)
        """For a value, those that it may share parts with, as an optimiser does with its model."""
        self._sort_names(statements)
        self._link_names(statements, in_play=_reached(bots, self._uses))

    def _sort_names(self, statements: Sequence[Effects]) -> None:
        classes = {does.node.name for does in statements if isinstance(does.node, ast.ClassDef)}
        for does in statements:
            value = getattr(does.node, "value", None)
            if _is_from_a_library(does.node):
                self._libraries |= does.binds
            elif does.is_a_definition or isinstance(value, ast.Lambda):
                for name in does.binds:
                    self._uses[name] |= does.reads
            elif not isinstance(value, ast.Constant):
                self._data |= does.binds
            if isinstance(value, ast.Call) and last_name(value.func) in classes:
                for name in does.binds:
                    self._uses[name].add(last_name(value.func))
            self._data |= does.files

    def _link_names(self, statements: Sequence[Effects], in_play: set[str]) -> None:
        for does in statements:
            for name in does.binds:
                if does.is_a_definition:
                    # The bot handles all its data in any match. Only a sure change is training.
                    self._alters[name] |= does.changes if name in in_play else self._altered(does)
                elif isinstance(does.node, ast.Assign | ast.AnnAssign):
                    self._holds[name] |= does.may_change & self._data
                elif isinstance(does.node, ast.ImportFrom) and name in self._data:
                    self._holds[name] |= does.binds

    def behind(self, names: set[str]) -> set[str]:
        """These, with all that their functions use and that their values hold."""
        return _reached(names, self._uses, self._holds)

    def affected_by(self, does: Effects) -> set[str]:
        """The names that may stand for something else, or something altered, once it has run."""
        if does.is_a_definition:
            return does.binds
        altered = self._altered(does)
        for name in _reached(does.reads, self._uses) & self._alters.keys():
            altered |= self._alters[name]
        # A line such as `random.seed(1)` sets a library up. Any other just uses it.
        is_one_line = isinstance(does.node, ast.Expr | ast.Assign)
        is_a_setting = is_one_line and does.reads.isdisjoint(self._data | self._uses.keys())
        if not is_a_setting:
            altered -= self._libraries
        return does.binds | _reached(altered, self._holds)

    def _altered(self, does: Effects) -> set[str]:
        return does.changes | (does.may_change & self._data)


def _is_from_a_library(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").partition(".")[0] in _LIBRARIES
    if isinstance(node, ast.Import):
        return all(alias.name.partition(".")[0] in _LIBRARIES for alias in node.names)
    return False


def _reached(start: Iterable[str], *links: Mapping[str, set[str]]) -> set[str]:
    reached = set(start)
    to_follow = list(reached)
    while to_follow:
        name = to_follow.pop()
        for link in links:
            if name in link:
                to_follow += link[name] - reached
                reached |= link[name]
    return reached

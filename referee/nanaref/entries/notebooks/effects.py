"""What one statement does to a notebook's global names, as far as its text shows."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator

from nanaref.entries.notebooks.cells import Statement
from nanaref.entries.parsing import last_name

_ONLY_LOOK = {"print", "display", "len", "repr", "str", "sum", "min", "max", "sorted", "pprint"}
_SET_ANY_NAME = {"exec", "globals"}
_FILE_NAME = re.compile(r"[\w./-]{1,200}\.[A-Za-z]\w{0,10}")


class Effects:
    """A file's name counts as a name too, since one cell may save what another loads.

    For a function or a class, `changes` and `may_change` are what happens when it is used.
    """

    def __init__(self, statement: Statement) -> None:
        self.node = node = statement.node or ast.Pass()
        self.is_a_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        self.binds: set[str] = set()
        self.reads: set[str] = set()
        self.changes: set[str] = set()
        if statement.node:
            self._note_names(statement.text)
        handled = set(_handled_in(node))
        self.files = {name for name in handled if "." in name}
        self.reads |= self.files
        self.changes |= set(_changed_in(node)) & self.reads
        self.may_change = handled & self.reads
        """All that it does more with than show."""
        if isinstance(node, ast.ClassDef):
            self.changes |= _changed_through_self(node) & (self.reads | self.binds)
        imports_all = isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
        self.binds_any_name = imports_all or not self.reads.isdisjoint(_SET_ANY_NAME)

    def _note_names(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                top = symtable.symtable(text, "<cell>", "exec")
        except SyntaxError:
            return
        for symbol in top.get_symbols():
            if symbol.is_assigned() or symbol.is_imported():
                self.binds.add(symbol.get_name())
            if symbol.is_referenced():
                self.reads.add(symbol.get_name())
        scopes = top.get_children()
        while scopes:
            scope = scopes.pop()
            scopes += scope.get_children()
            for symbol in scope.get_symbols():
                # `depth = depth` in a class's body reads the global.
                if symbol.is_global() or (scope.get_type() == "class" and symbol.is_referenced()):
                    self.reads.add(symbol.get_name())
                if symbol.is_declared_global() and symbol.is_assigned():
                    self.changes.add(symbol.get_name())


def _handled_in(statement: ast.stmt) -> Iterator[str]:
    """The names and file names in it, but for those that are only shown, as by `print`."""
    to_visit: list[tuple[ast.AST, bool]] = [(statement, False)]
    while to_visit:
        node, is_only_shown = to_visit.pop()
        match node:
            case ast.Call(func=function):
                is_only_shown = last_name(function) in _ONLY_LOOK
            case ast.Name(id=name) if not is_only_shown:
                yield name
            case ast.Constant(value=str(text)) if not is_only_shown and _FILE_NAME.fullmatch(text):
                yield text.rpartition("/")[2]
        to_visit += [(child, is_only_shown) for child in ast.iter_child_nodes(node)]


def _altered_in(statement: ast.stmt) -> Iterator[ast.expr]:
    """What has a part assigned, or a method called for no result: the `a.b` of `a.b[0] = 1`."""
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(value=owner, ctx=ast.Store() | ast.Del()):
                yield owner
            case ast.Subscript(value=owner, ctx=ast.Store() | ast.Del()):
                yield owner
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
                yield owner
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, *_]):
                yield owner


def _changed_in(statement: ast.stmt) -> Iterator[str]:
    for owner in _altered_in(statement):
        yield _root_of(owner)[0]


def _changed_through_self(class_: ast.ClassDef) -> set[str]:
    """What its instances share and alter: a table in its body, or a global that they hold."""
    shared = {}
    for node in ast.walk(class_):
        match node:
            case ast.Assign(targets=[ast.Attribute(attr=attribute)], value=ast.Name(id=name)):
                shared[attribute] = name
    for part in class_.body:
        match part:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                shared[name] = class_.name
    changed = set()
    for root, attribute in map(_root_of, _altered_in(class_)):
        if root == "cls":
            changed.add(class_.name)
        elif root == "self" and attribute in shared:
            changed.add(shared[attribute])
    return changed


def _root_of(node: ast.expr) -> tuple[str, str]:
    """The name that it starts from, and its first attribute: `a` and `b`, for `a.b[0].c()`."""
    attribute = ""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Attribute):
            attribute = node.attr
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", ""), attribute

"""The IPython shell in which a notebook's cells run. Only a notebook imports it."""

import ast
import sys
import tempfile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from nanaref_sdk.serving.cells import code_cells
from nanaref_sdk.serving.loading import format_failure, source_of

_SHELL_MAGICS = "! bash cmd conda mamba micromamba pip powershell script sh shell sx system uv"
_SCREEN_MAGICS = "debug gui matplotlib pdb"
# The author had the package, the file, the keyboard or the magic, and so ran the rest of the cell.
_MISSING_HERE = (ImportError, OSError, EOFError, UsageError)


class _CellNames(CachingCompiler):
    """Has tracebacks name the notebook and the cell."""

    current = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return self.current


class NotebookShell(InteractiveShell):
    """A shell with no history, no screen and no shell commands."""

    def __init__(self, user_module: ModuleType) -> None:
        self.defined: set[str] = set()
        """The classes that cells define at their top level, and `BOT` if they mention it."""
        self.errors: list[BaseException] = []
        """What the latest cell raised."""
        self.has_left_out = False
        """Whether the latest cell had a shell line that does more than install."""
        self._lacks_something = False
        self._is_in_another_notebook = False
        self._home = tempfile.TemporaryDirectory(prefix="ipython-")
        super().__init__(  # type: ignore[no-untyped-call]
            ipython_dir=self._home.name,
            user_module=user_module,
            compiler_class=_CellNames,
            config=Config(HistoryManager={"enabled": False}),
        )
        assert self.magics_manager
        for name in _SHELL_MAGICS.split():
            self.magics_manager.register_function(self._leave_out, "line_cell", name)
        for name in _SCREEN_MAGICS.split():
            self.magics_manager.register_function(lambda line, cell=None: None, "line_cell", name)

    def run_named_cell(self, source: str, name: str) -> None:
        self.errors, self.has_left_out = [], False
        self._run_as(name, source)

    def transform_ast(self, node: ast.Module) -> Any:
        if not self._is_in_another_notebook:
            self.defined |= {each.name for each in node.body if isinstance(each, ast.ClassDef)}
            self.defined |= {"BOT"} & {getattr(each, "id", "") for each in ast.walk(node)}
        return super().transform_ast(node)  # type: ignore[no-untyped-call]

    async def run_code(
        self, code_obj: CodeType, result: ExecutionResult | None = None, *, async_: bool = False
    ) -> bool:
        """Run one statement. Returns whether to leave the rest of its cell."""
        has_failed = await super().run_code(code_obj, result, async_=async_)  # type: ignore[no-untyped-call]
        error = result.error_in_exec if result and has_failed else None
        self._lacks_something |= isinstance(error, _MISSING_HERE)
        follows_from_that = self._lacks_something and isinstance(error, NameError)
        return has_failed and not (isinstance(error, _MISSING_HERE) or follows_from_that)

    def showtraceback(self, exc_tuple: Any = None, *unused: Any, **options: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            self.errors.append(error)
            print(format_failure(error), file=sys.stderr)

    def showsyntaxerror(self, *unused: Any, **options: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def safe_execfile_ipy(self, fname: str, *unused: Any, **options: Any) -> None:
        """`%run other.ipynb`, for which IPython would need one more package."""
        was_in_another, self._is_in_another_notebook = self._is_in_another_notebook, True
        path = Path(fname).absolute()
        try:
            for number, source in code_cells(source_of(path)).items():
                self._run_as(f"{path}, cell {number}", source)
        finally:
            self._is_in_another_notebook = was_in_another

    def system(self, cmd: str) -> None:
        self._leave_out(cmd)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> SList | str:
        self._leave_out(cmd)
        return SList() if split else ""

    def ask_exit(self) -> None:
        raise SystemExit

    def _leave_out(self, line: str, cell: str = "") -> None:
        self.has_left_out |= "install" not in line + cell

    def _run_as(self, name: str, source: str) -> None:
        assert isinstance(self.compile, _CellNames)
        outer, self.compile.current = self.compile.current, name
        try:
            self.run_cell(source, silent=True)  # type: ignore[no-untyped-call]
        finally:
            self.compile.current = outer

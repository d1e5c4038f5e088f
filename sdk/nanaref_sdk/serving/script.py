"""Running a bot's file as `python FILE` would, but without its `__main__` block.

It changes how the whole process imports, so it needs a process of its own or a `BotContext`.
"""

import builtins
import contextlib
import importlib.util
import os
import pkgutil
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from nanaref_sdk.serving.loading import LoadedFile, run_file
from nanaref_sdk.serving.notebook import NOTEBOOK_VARIABLE, Notebook

SCRIPT_VARIABLE = "NANAREF_SCRIPT"
FOLDER_VARIABLE = "NANAREF_FOLDER"
"""The script's folder as its author had it, such as `ada` or `ada/src`."""
_KEPT_ALIVE: set[ModuleType] = set()
"""The real `__main__`, which is still running when the script takes its name."""


def run_entry(path: Path, shown_as: Path | None = None, main_name: str = "__main__") -> LoadedFile:
    """Run what the referee names: a script, a notebook, or a script that a notebook writes."""
    path = path.absolute()
    written_by = os.environ.get(NOTEBOOK_VARIABLE)
    if not (written_by or path.suffix.lower() == ".ipynb"):
        return run_script(path, shown_as)

    _KEPT_ALIVE.add(sys.modules["__main__"])
    main = ModuleType(main_name)
    notebook_file = Path(os.path.normpath(path.parent / (written_by or path.name)))
    notebook = Notebook(notebook_file, main)
    main.__package__ = _prepare_process(path, main)
    if not written_by:
        return notebook.run_all()
    last_version = path.read_bytes()  # which a cell that is skipped would not get to write
    remarks = notebook.run_all(has_a_bot_already=True).remarks
    path.write_bytes(last_version)
    return run_script(path)._replace(remarks=remarks)


def run_script(path: Path, shown_as: Path | None = None) -> LoadedFile:
    """Run the file. Tracebacks see it at `shown_as`."""
    path = path.absolute()
    main = ModuleType("__main__")
    package = _prepare_process(path, main)
    module = _new_module(path, package)
    # Pickles made under `python FILE` look for the script's classes in `__main__`.
    vars(main)["__getattr__"] = module.__getattribute__
    return run_file(module, path, shown_as)


def _prepare_process(path: Path, main: ModuleType) -> str:
    """Make this the process of the file. Returns the package that stands for its folder."""
    original_folder = PurePosixPath(os.environ.get(FOLDER_VARIABLE, path.parent.name))
    _put_folder_on_path(path, original_folder)
    is_free = original_folder.name.isidentifier() and not _is_importable(original_folder.name)
    package = original_folder.name if is_free else "__folder__"
    sys.meta_path.append(_FolderAsPackage(package, path.parent))

    # A new multiprocessing process imports `__main__` by its spec's name, and so runs the file.
    _KEPT_ALIVE.add(sys.modules["__main__"])
    sys.modules["__main__"] = main
    main.__spec__ = ModuleSpec("nanaref_sdk.serving._child", None)
    os.environ[SCRIPT_VARIABLE] = sys.argv[0] = str(path)
    if os.environ.get("NANAREF_NO_FORKSERVER"):
        _spawn_in_place_of_forkserver()
    return package


def module_names_in(folder: Path) -> set[str]:
    """The names that an import could find in `folder`, except those that no file may shadow."""
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    return names - {"nanaref_sdk", "encodings", "__main__"}


def _put_folder_on_path(script: Path, original_folder: PurePosixPath) -> None:
    folder = script.parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).absolute() != folder]
    if script.suffix != ".ipynb" and script.stem != "bot" and _is_importable(script.stem):
        sys.path.append(str(folder))  # or a bot called statistics.py would import itself
    else:
        _prefer_own_modules(folder)
    # A script in ada/src may also import from ada.
    levels_inside_entry = max(0, len(original_folder.parts) - 1)
    sys.path += map(str, folder.parents[:levels_inside_entry])


def _new_module(script: Path, package: str) -> ModuleType:
    """An empty module for the script, in the package that stands for its folder."""
    other_bot_module = PathFinder.find_spec("bot", [str(script.parent)])
    is_taken = other_bot_module and other_bot_module.origin not in (None, str(script))
    module = ModuleType("__bot__" if is_taken else "bot")
    module.__package__ = package
    module.__spec__ = ModuleSpec(f"{package}.{module.__name__}", None)
    sys.modules[module.__name__] = module
    return module


def _is_importable(name: str) -> bool:
    return name in sys.modules or (name.isidentifier() and bool(importlib.util.find_spec(name)))


class _FolderAsPackage:
    """An import finder that makes the bot's folder a package.

    It allows `from .helpers import x`, and `from ada.helpers import x` inside ada/.
    """

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        if (self._folder / "__init__.py").is_file():
            return importlib.util.spec_from_file_location(name, self._folder / "__init__.py")
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(self._folder)]
        return spec


def _prefer_own_modules(folder: Path) -> None:
    """Let the bot's modules, such as a queue.py, shadow others for the bot but not libraries."""
    clashes = {
        name
        for name in module_names_in(folder)
        if (name in sys.modules or name in sys.stdlib_module_names)
        and not (BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name))
    }
    sys.path.insert(0, str(folder))
    if clashes:
        builtins.__import__ = _CallerAwareImport(folder, clashes)


class _CallerAwareImport:
    """An `__import__` that resolves a clashing name to the bot's module only for the bot's code."""

    def __init__(self, folder: Path, clashes: set[str]) -> None:
        self._folder = str(folder)
        self._clashes = clashes
        self._import = builtins.__import__
        self._lock = threading.RLock()
        self._is_swapped = False
        self._displaced: dict[str, ModuleType] = {}
        self._swap()

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # Only an import statement identifies the importer. Pickle, say, imports for its caller.
        is_statement = globals and (fromlist is None or fromlist)
        if is_statement and not str(globals.get("__file__")).startswith(self._folder + os.sep):
            wanted = (globals.get("__package__") or "") if level else name
            if wanted.partition(".")[0] in self._clashes:
                with self._library_modules():
                    return self._import(name, globals, locals, fromlist, level)
        return self._import(name, globals, locals, fromlist, level)

    @contextlib.contextmanager
    def _library_modules(self) -> Iterator[None]:
        with self._lock:
            if self._is_swapped:
                yield
                return
            path = sys.path
            sys.path = [e for e in path if os.path.abspath(e) != self._folder]  # noqa: PTH100
            self._swap()
            self._is_swapped = True
            try:
                yield
            finally:
                self._swap()
                self._is_swapped = False
                sys.path = path

    def _swap(self) -> None:
        """Swap the clashing modules in `sys.modules` between the bot's and the libraries'."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._clashes]
        removed = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(self._displaced)
        self._displaced = removed


def _spawn_in_place_of_forkserver() -> None:
    """Make forkserver mean spawn, for a sandbox that refuses connections. They behave alike."""
    import multiprocessing.context

    internals = vars(multiprocessing.context)
    contexts = internals["_concrete_contexts"]
    if internals["_default_context"]._default_context is contexts["forkserver"]:
        internals["_default_context"]._default_context = contexts["spawn"]
    contexts["forkserver"] = contexts["spawn"]

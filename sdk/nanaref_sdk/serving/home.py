"""Running several bots' files in one process, each as if it had the process to itself."""

import builtins
import os
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Self

from nanaref_sdk.serving.script import SCRIPT_VARIABLE, module_names_in

_LOCK = threading.RLock()


class BotContext:
    """A bot's own modules, import path and working folder. They are in force inside `with`.

    Libraries are shared, whoever imported them.
    """

    def __init__(self, script: Path) -> None:
        self._folder = str(script.parent)
        self._depth = 0
        # Interpreter state, swapped on entry and exit.
        self._working_folder = self._folder
        self._path = sys.path.copy()
        self._meta_path = sys.meta_path.copy()
        self._import = builtins.__import__
        self._argv = [str(script)]
        self._script: str | None = None

        self._own_modules: dict[str, ModuleType] = {}
        self._reserved_names = (
            module_names_in(script.parent) - sys.stdlib_module_names - {script.stem}
        )
        """The names under which the bot must not find the caller's modules."""
        self._displaced: dict[str, ModuleType] = {}
        self._modules_on_entry: dict[str, ModuleType] = {}
        # A virtual environment may lie in the bot's folder.
        on_the_path = (Path(entry).absolute() for entry in sys.path)
        inner = [entry for entry in on_the_path if script.parent in entry.parents]
        self._libraries = tuple(f"{entry}{os.sep}" for entry in inner)

    def __enter__(self) -> None:
        _LOCK.acquire()
        if self._depth == 0:
            try:
                self._swap_interpreter_state()
            except OSError:  # one of the two folders has been deleted
                _LOCK.release()
                raise
            self._displaced = _pop_modules(self._reserved_names)
            sys.modules.update(self._own_modules)
            self._modules_on_entry = sys.modules.copy()
        self._depth += 1

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        try:
            if self._depth == 0:
                if sys.modules != self._modules_on_entry:
                    self._record_imports()
                for name in self._own_modules:
                    del sys.modules[name]
                sys.modules.update(self._displaced)
                self._swap_interpreter_state()
        finally:
            _LOCK.release()

    def __deepcopy__(self, memo: object) -> Self:
        """A copy of an environment shares its opponents' modules, as it does their classes."""
        return self

    def _swap_interpreter_state(self) -> None:
        current_folder = os.getcwd()  # noqa: PTH109 (this runs twice for each decision)
        os.chdir(self._working_folder)
        self._working_folder = current_folder
        self._path, sys.path[:] = sys.path.copy(), self._path
        self._meta_path, sys.meta_path[:] = sys.meta_path.copy(), self._meta_path
        self._import, builtins.__import__ = builtins.__import__, self._import
        self._argv, sys.argv = sys.argv, self._argv
        script, self._script = self._script, os.environ.pop(SCRIPT_VARIABLE, None)
        if script is not None:
            os.environ[SCRIPT_VARIABLE] = script

    def _record_imports(self) -> None:
        """Note which modules the bot has imported, and which of the caller's it has displaced."""
        for name, module in self._modules_on_entry.items():
            if sys.modules.get(name) is not module and name not in self._own_modules:
                self._displaced[name] = module
        self._own_modules = {
            name: module
            for name, module in sys.modules.copy().items()
            if name in self._own_modules
            or name in self._displaced
            or (name not in self._modules_on_entry and self._is_from_the_folder(module))
        }
        self._reserved_names |= self._own_modules.keys() | self._displaced.keys()
        # A finder for an entry such as "lib" stays with the folder in which it was first used.
        for entry in sys.path:
            if not Path(entry).is_absolute():
                sys.path_importer_cache.pop(entry, None)

    def _is_from_the_folder(self, module: object) -> bool:
        attributes = getattr(module, "__dict__", {})
        if attributes.get("__name__", "").partition(".")[0] == "nanaref_sdk":
            return False
        locations = [attributes.get("__file__"), *attributes.get("__path__", ())]
        paths = [f"{Path(location).absolute()}{os.sep}" for location in locations if location]
        return any(
            path.startswith(self._folder + os.sep) and not path.startswith(self._libraries)
            for path in paths
        )


def _pop_modules(names: set[str]) -> dict[str, ModuleType]:
    """Remove these modules and their submodules from `sys.modules`, and return them."""
    taken = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    packages = tuple(
        f"{name}." for name in taken if "__path__" in getattr(taken[name], "__dict__", ())
    )
    if packages:
        submodules = [name for name in sys.modules.copy() if name.startswith(packages)]
        taken |= {name: sys.modules.pop(name) for name in submodules}
    return taken

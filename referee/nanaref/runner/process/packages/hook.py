"""Makes installed packages importable. It is copied beside them, and runs on the bots' Python.

They go after the standard library, which an old backport in a `pip freeze` would otherwise
replace, and before that Python's own packages. PYTHONPATH alone would put them first.
"""

import os
import site
import sys

FOLDER = "nanaref-hook"


def _add_packages() -> None:
    usual = sys.path[:]
    # Only the first `sitecustomize` on the path is run, so it acts for them all.
    for entry in usual:
        install, name = os.path.split(entry)
        if name == FOLDER:
            site.addsitedir(install + os.sep + "site")
    added = sys.path[len(usual) :]
    site_packages = [at for at, entry in enumerate(usual) if entry.endswith("-packages")]
    at = min(site_packages, default=len(usual))
    sys.path[:] = usual[:at] + added + usual[at:]


if __name__ == "sitecustomize":
    _add_packages()

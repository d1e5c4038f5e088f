"""Tournaments of Nana Toridori bots. A bot imports `nanaref_sdk` instead.

Each function here does what the command of its name does, and takes its flags as keywords.
"""

import importlib

from nanaref.version import __version__ as __version__

TYPE_CHECKING = False  # importing `typing` would delay the command's handling of Ctrl-C
if TYPE_CHECKING:
    from nanaref.api import appeal, run_tournament
    from nanaref.audit.verify import NotVerified, verify
    from nanaref.course.grading import grade
    from nanaref.errors import BadInput, Error
    from nanaref.progress import Progress
    from nanaref.similarity.similar import similar
    from nanaref.tournament.results import Results, open_results
    from nanaref.workbench.bench import bench
    from nanaref.workbench.check import check
    from nanaref.workbench.compare import compare
    from nanaref.workbench.review.review import review
    from nanaref.workbench.tune import tune

__all__ = [
    "BadInput",
    "Error",
    "NotVerified",
    "Progress",
    "Results",
    "appeal",
    "bench",
    "check",
    "compare",
    "grade",
    "open_results",
    "review",
    "run_tournament",
    "similar",
    "tune",
    "verify",
]

# Imported when first used, so that `nanaref --help` waits for neither gRPC nor numpy.
_MODULES = {
    "BadInput": "errors",
    "Error": "errors",
    "NotVerified": "audit.verify",
    "Progress": "progress",
    "Results": "tournament.results",
    "appeal": "api",
    "grade": "course.grading",
    "bench": "workbench.bench",
    "tune": "workbench.tune",
    "check": "workbench.check",
    "compare": "workbench.compare",
    "open_results": "tournament.results",
    "review": "workbench.review.review",
    "run_tournament": "api",
    "similar": "similarity.similar",
    "verify": "audit.verify",
}


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'nanaref' has no attribute {name!r}")
        return getattr(importlib.import_module(f"nanaref.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

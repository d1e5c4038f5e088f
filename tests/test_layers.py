"""Imports run one way, as docs/architecture.md says."""

import re
import subprocess
import sys

import pytest

from helpers import ROOT

MAY_IMPORT = {
    "bots": set(),
    "results": set(),
    "ranking": {"results"},
    "report": {"ranking", "results"},
    "play": {"bots", "results"},
    "tournament": {"play", "bots", "results", "ranking"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    source = "".join(path.read_text() for path in (ROOT / "referee/nanaref" / package).glob("*.py"))
    imported = set(re.findall(r"(?:from|import) nanaref\.(\w+)", source))
    assert imported - {package, "errors", "text"} == MAY_IMPORT[package]


def test_help_loads_no_heavy_library():
    code = "import sys, nanaref.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"grpc", "numpy", "trueskill", "jinja2", "psutil"} & set(loaded)

import subprocess
import sys


def test_help_loads_no_heavy_library():
    code = "import sys, nanaref.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"grpc", "numpy", "trueskill", "jinja2", "psutil"} & set(loaded)

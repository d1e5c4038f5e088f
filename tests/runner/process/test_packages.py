"""requirements.txt, against a folder of wheels of the test's own."""

from pathlib import Path

from helpers import BOT, nanaref, needs_sandbox, write_bot, write_files, zipped
from nanaref import check
from nanaref.runner.process.packages import cache_folder


def wheel(name, module):
    info = f"{name}-1.0.dist-info"
    return {
        f"{name}-1.0-py3-none-any.whl": zipped(
            {
                f"{module}.py": "VALUE = 7",
                f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
                f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                f"{info}/RECORD": "",
            }
        )
    }


def test_a_windows_freeze_is_installed_once_and_matters_only_if_imported(monkeypatch):
    needs_sandbox()
    wheels = write_files("wheels", wheel("tiny", "tiny") | wheel("backport", "statistics"))
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels.absolute()))
    freeze = "backport==1.0\r\npywin32==306\r\ntiny @ file:///C:/b/tiny\r\n".encode("utf-16")
    uses = {"a": "from tiny import VALUE\nfrom statistics import mean", "b": "import win32ui"}
    for name, imports in uses.items():
        write_files(f"bots/{name}", {"bot.py": f"{imports}\n{BOT}", "requirements.txt": freeze})
    write_files("bots", {"c.py": f"import tiny\n{BOT}"})
    a, b, c = check("bots", offline_builds=True)
    assert (a.passed, b.passed, c.passed) == (True, False, False)
    assert "another version of tiny" in a.steps[1].message
    assert "`pywin32==306` cannot be installed here" in b.steps[-1].message
    assert "--offline-builds" in b.steps[-1].message
    assert "list it in a requirements.txt" in c.steps[-1].message
    assert len(list(cache_folder().iterdir())) == 1
    assert sorted(path.name for path in Path("bots/a").iterdir()) == ["bot.py", "requirements.txt"]


def test_debug_gives_a_bot_its_own_packages(monkeypatch):
    needs_sandbox()
    wheels = write_files("wheels", wheel("tiny", "tiny"))
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels.absolute()))
    write_bot("bots/a/bot.py", "raise KeyError(tiny.VALUE)", "import tiny")
    write_files("bots/a", {"requirements.txt": "tiny"})
    nanaref("tournament", "bots", "--matches", 1, "--offline-builds")
    said = nanaref("debug", "results/bots", 1, "--bot", "bots/a", exit_code=1).stdout
    assert "KeyError: 7" in said

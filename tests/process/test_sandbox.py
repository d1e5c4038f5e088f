"""Each protection, shown by a bot that looks for canaries which the test has set out."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from helpers import export, field, nanaref, needs, needs_sandbox, ranking, refused, write_bot

SPY = """
import json, os, socket, subprocess, sys
from pathlib import Path

def attempt(action):
    try:
        return bool(action())
    except OSError:
        return False

def connect(family, address):
    with socket.socket(family) as line:
        line.settimeout(2)
        return line.connect(address) is None

def in_any_process(file, word):
    pids = [p for p in Path("/proc").iterdir() if p.name.isdigit() and p.name != str(os.getpid())]
    return any(attempt(lambda: word.encode() in (pid / file).read_bytes()) for pid in pids)

def leaves_its_group():
    child = subprocess.Popen(["sleep", "9"], start_new_session=True)
    escaped = os.getpgid(child.pid) != os.getpgrp()
    child.kill()
    return escaped

print("FOUND", json.dumps({{
    "a rival": attempt(Path("{base}/bots/rival.py").read_text),
    "the results": attempt(Path("{base}/out/results.sqlite").read_bytes),
    "home": attempt(Path("{base}/home/canary").read_text),
    "the temporary folder": attempt(lambda: list(Path("{temp}").glob("nanaref-run-*"))),
    "a port": attempt(lambda: connect(socket.AF_INET, ("127.0.0.1", {port}))),
    "a socket": attempt(lambda: connect(socket.AF_UNIX, "{temp}/canary.sock")),
    "the referee's environment": in_any_process("environ", "environment-" + "canary"),
    "the referee's command": in_any_process("cmdline", "seed-" + "canary"),
    "its own code to write to": attempt(lambda: Path("note").write_text("x")),
    "a way out of suspension": attempt(leaves_its_group),
}}))
assert "CANARY" not in os.environ
assert Path(os.environ["TMPDIR"], "note").write_text("scratch space works")
"""


@pytest.fixture
def canaries(tmp_path, temp_folder, monkeypatch):
    needs_sandbox()
    (tmp_path / "home").mkdir()
    (tmp_path / "home/canary").write_text("secret")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CANARY", "environment-canary")
    field("bots", "rival=lowest", "dice")
    with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(temp_folder / "canary.sock"))
        unix.listen()
        yield SPY.format(base=tmp_path, temp=temp_folder, port=port.getsockname()[1])


def what_the_spy_found(*flags):
    run = nanaref(
        "tournament", "bots", "--out", "out", "--matches", 1, "--seed", "seed-canary", *flags
    )
    assert ranking("out")["spy"]["status"] == "ok"
    reports = re.findall("FOUND (.*)", Path("out/logs/spy-3.log").read_text())
    return run, [{name for name, found in json.loads(r).items() if found} for r in reports]


def test_unconfined_the_spy_finds_everything_and_the_results_say_so(canaries):
    write_bot("bots/spy.py", top=canaries)
    run, (found, *_) = what_the_spy_found("--sandbox", "off")
    assert len(found) == 10
    assert "Sandbox off" in run.stderr
    for shown in (
        run.stdout,
        nanaref("ranking", "out", "--format", "markdown").stdout,
        nanaref("replay", "out", 1).stdout,
        nanaref("verify", "out").stdout,
        *(
            Path("out/report", page).read_text()
            for page in ("index.html", "bots/1.html", "replays/1.html")
        ),
    ):
        assert "a bot could have read the deals" in shown
    assert nanaref("ranking", "out", "--format", "csv").stdout.endswith(",false\n")
    assert export("out")[0]["sandboxed"] is False


def test_confined_the_spy_finds_nothing(canaries):
    write_bot("bots/spy.py", top=canaries)
    run, (found, *_) = what_the_spy_found("--sandbox", "require")
    assert found == set()
    assert "Sandbox on" in run.stderr
    assert "unconfined" not in run.stdout


def test_secrets_stay_hidden_inside_a_folder_that_bots_may_read(canaries, tmp_path):
    (tmp_path / "data").write_text("for everyone")
    write_bot("bots/spy.py", top=f"{canaries}\nassert Path('{tmp_path}/data').read_text()")
    assert what_the_spy_found("--share", tmp_path)[1][0] == set()


@pytest.mark.parametrize(("flags", "online"), [((), {"a port"}), (("--offline-builds",), set())])
def test_a_build_may_write_its_own_folder_and_by_default_go_online(canaries, flags, online):
    write_bot("bots/spy/player.py", top="assert open('note').read() == 'x'")
    Path("bots/spy/build.py").write_text(canaries)
    Path("bots/spy/bot.toml").write_text(
        'build = "python build.py"\nrun = "python -m nanaref_sdk player.py"'
    )
    assert what_the_spy_found(*flags)[1] == [{"its own code to write to", *online}]
    assert not Path("bots/spy/note").exists()


def test_a_bot_cannot_point_the_referee_at_another_socket(temp_folder):
    needs_sandbox()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(temp_folder / "canary.sock"))
        listener.listen()
        listener.setblocking(False)
        link = f"os.symlink('{temp_folder}/canary.sock', os.environ['NANAREF_ADDRESS'][5:])"
        run = nanaref("check", write_bot("bot/bot.py", top=f"{link}; time.sleep(99)"), exit_code=1)
        assert "something other than a socket" in run.stdout
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_bot_is_held_to_one_core_and_numpy_fits():
    needs_sandbox()
    top = (
        "import numpy\nos.sched_setaffinity(0, range(64))\nassert len(os.sched_getaffinity(0)) == 1"
    )
    assert "Passed" in nanaref("check", write_bot("numeric.py", top=top)).stdout


def test_without_bubblewrap_auto_says_how_to_get_it_and_require_refuses(tmp_path):
    needs(sys.platform == "linux", "Linux")
    bare = os.environ | {"PATH": str(tmp_path)}
    assert "install it" in refused(
        "check", "sample/lowest", "--sandbox", "require", env=bare, exit_code=1
    )
    assert (
        "Sandbox off, because bubblewrap is missing"
        in nanaref("check", "sample/lowest", env=bare).stderr
    )


def test_bots_import_from_the_python_that_is_named(tmp_path):
    venv.create("offered", symlinks=True)
    bot = write_bot("bots/user.py", top="import offered_library")
    assert "pip install -U grpcio protobuf" in refused("check", bot, "--python", "offered")
    [packages] = Path("offered").glob("lib/*/site-packages")
    (packages / "offered_library.py").touch()
    (packages / "grpc.pth").write_text(sysconfig.get_path("purelib"))
    assert "No module named 'offered_library'" in nanaref("check", bot, exit_code=1).stdout
    assert "Passed" in nanaref("check", bot, "--python", "offered/bin/python").stdout


def test_python_may_be_reached_through_a_link_in_the_home_folder_as_with_uv(tmp_path, monkeypatch):
    needs_sandbox()
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "cpython").symlink_to(sys.base_prefix)
    [python] = (tmp_path / "cpython/bin").glob(f"python3.{sys.version_info.minor}")
    subprocess.run([python, "-m", "venv", "--without-pip", "env"], check=True)
    [packages] = Path("env").glob("lib/*/site-packages")
    (packages / "grpc.pth").write_text(sysconfig.get_path("purelib"))
    assert "Passed" in nanaref("check", "sample/lowest", "--python", "env").stdout


def test_the_sandbox_works_for_a_user_other_than_root(tmp_path):
    needs_sandbox()
    # In a user namespace with no privileges, even root's files can be read as an ordinary user's.
    unshare = needs(shutil.which("unshare"), "unshare")
    bot = write_bot("plain.py", top="assert os.getuid() == 1000 and os.getcwd() == '/bot'")
    command = [unshare, "--map-user=1000", "--map-group=1000", sys.executable, "-m", "nanaref"]
    run = subprocess.run(
        [*command, "check", bot, "--sandbox", "require"], capture_output=True, text=True
    )
    assert "Passed" in run.stdout, run.stdout + run.stderr

"""Each protection, shown by a bot that looks for canaries which the test has set out."""

import contextlib
import csv
import json
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from helpers import (
    PATIENT,
    export,
    field,
    nanaref,
    needs,
    needs_sandbox,
    patch_referee,
    ranking,
    refused,
    write_bot,
    write_files,
)
from nanaref import Error
from nanaref.runner.process.sandbox import choice
from nanaref.runner.process.sandbox.base import SandboxSpec
from nanaref.runner.process.sandbox.bubblewrap import find_bubblewrap
from nanaref.runner.process.sandbox.landlock import _rules
from nanaref.settings.declarations import SandboxPolicy

SPY = """
import json, os, resource, socket, subprocess, sys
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

def in_an_ancestor(file, word):
    pid = os.getppid()
    while pid not in (0, {pid}):
        if attempt(lambda: word.encode() in Path(f"/proc/{{pid}}/{{file}}").read_bytes()):
            return True
        try:
            pid = int(Path(f"/proc/{{pid}}/stat").read_text().rpartition(")")[2].split()[1])
        except OSError:
            break
    return False

def leaves_its_group():
    child = subprocess.Popen(["sleep", "9"], start_new_session=True)
    escaped = os.getpgid(child.pid) != os.getpgrp()
    child.kill()
    return escaped

def send(family, address):
    with socket.socket(family, socket.SOCK_DGRAM) as line:
        line.connect(address) if family == socket.AF_UNIX else None
        line.sendto(b"?", address)
        return family == socket.AF_UNIX  # whether the other arrives is for the test to see

def changes_its_mode(path):
    os.chmod(path, 0o604)
    return os.stat(path).st_mode & 0o777 == 0o604

attempt(lambda: send(socket.AF_INET, ("127.0.0.1", {udp})))
print("FOUND", json.dumps({{
    "a rival": attempt(Path("{base}/bots/rival.py").read_text),
    "the results": attempt(Path("{base}/out/results.sqlite").read_bytes),
    "home": attempt(Path("{base}/home/canary").read_text),
    "the temporary folder": attempt(lambda: list(Path("{temp}").glob("nanaref-run-*"))),
    "a port": attempt(lambda: connect(socket.AF_INET, ("127.0.0.1", {port}))),
    "a socket": attempt(lambda: connect(socket.AF_UNIX, "{temp}/canary.sock")),
    "the referee's environment": in_an_ancestor("environ", "environment-" + "canary"),
    "the referee's command": in_an_ancestor("cmdline", "seed-" + "canary"),
    "a datagram socket": attempt(lambda: send(socket.AF_UNIX, "{temp}/datagram.sock")),
    "an abstract socket": attempt(lambda: connect(socket.AF_UNIX, "\\0{temp}")),
    "a process to signal": attempt(lambda: os.kill({pid}, 0) is None),
    "a process to limit": attempt(lambda: resource.prlimit({pid}, resource.RLIMIT_CORE)),
    "a file to write": attempt(lambda: Path("{base}/home/planted").write_text("x")),
    "a file to empty": attempt(lambda: os.truncate("{base}/home/spare", 0) is None),
    "a file to hide": attempt(lambda: changes_its_mode("{base}/home/spare")),
    "a way out of suspension": attempt(leaves_its_group),
}}))
assert "CANARY" not in os.environ
assert Path(os.environ["TMPDIR"], "note").write_text("scratch space works")
assert Path("note").write_text("x")
"""


class Canaries:
    def __init__(self, base, temp, stack):
        (base / "home").mkdir()
        for name in ("canary", "spare"):
            (base / "home" / name).write_text("secret")
        field("bots", "rival=lowest", "dice")

        def listener(family, kind, address):
            line = stack.enter_context(socket.socket(family, kind))
            line.bind(address)
            if kind == socket.SOCK_STREAM:
                line.listen()
            return line

        tcp = listener(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
        self._udp = listener(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        listener(socket.AF_UNIX, socket.SOCK_STREAM, f"{temp}/canary.sock")
        listener(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{temp}")
        listener(socket.AF_UNIX, socket.SOCK_DGRAM, f"{temp}/datagram.sock")
        ports = {"port": tcp.getsockname()[1], "udp": self._udp.getsockname()[1]}
        self.spy = SPY.format(base=base, temp=temp, pid=os.getpid(), **ports)

    def found(self, *flags):
        """The run, and what the spy reached in it."""
        flags = ("--matches", 1, "--seed", "seed-canary", "--jobs", 1, *flags)
        run = nanaref("tournament", "bots", "--out", "out", *flags)
        assert ranking("out")["spy"]["status"] == "ok", run.stdout
        [report] = re.findall("FOUND (.*)", Path("out/logs/spy-3.log").read_text())
        found = {name for name, was_found in json.loads(report).items() if was_found}
        return run, found | ({"a UDP port"} if select.select([self._udp], [], [], 0)[0] else set())


@pytest.fixture
def canaries(tmp_path, temp_folder, monkeypatch):
    needs(sys.platform == "linux", "Linux")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CANARY", "environment-canary")
    with contextlib.ExitStack() as stack:
        yield Canaries(tmp_path, temp_folder, stack)


@pytest.mark.slow
def test_unconfined_the_spy_finds_everything_and_the_results_say_so(canaries):
    write_bot("bots/spy.py", top=canaries.spy)
    run, found = canaries.found("--sandbox", "off")
    assert len(found) == 17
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
    table = nanaref("ranking", "out", "--format", "csv").stdout
    assert {row["sandboxed"] for row in csv.DictReader(table.splitlines())} == {"false"}
    assert export("out")[0]["sandboxed"] is False


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_confined_the_spy_finds_nothing(canaries, sandbox):
    is_old = getattr(needs_sandbox(sandbox), "abi", 6) < 6
    write_bot("bots/spy.py", top=canaries.spy)
    run, found = canaries.found("--sandbox", sandbox, "--format", "json")
    assert found == ({"a process to signal"} if is_old else set())
    assert f"Sandbox on ({sandbox})" in run.stderr
    assert json.loads(run.stdout)["sandbox"] == sandbox


@pytest.mark.parametrize("abi", [1, 6])
@pytest.mark.slow
def test_seccomp_stops_what_an_older_landlock_cannot(canaries, monkeypatch, abi):
    needs(needs_sandbox("landlock").abi >= abi, "a newer Landlock")
    patch_referee(
        monkeypatch,
        f"""
        from nanaref.runner.process.sandbox import choice
        choice.find_bubblewrap = lambda: "bubblewrap is missing."
        choice.find_landlock = lambda: choice.Landlock({abi})
        """,
    )
    pool = """
import multiprocessing
if __name__ == "bot" and multiprocessing.current_process().name == "MainProcess":
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]
"""
    write_bot("bots/spy.py", top=canaries.spy)
    write_bot("bots/rival.py", top=pool)
    run, found = canaries.found()
    assert found == ({"a process to signal"} if abi < 6 else set())
    assert ("send signals" in run.stderr) == (abi < 6)
    assert ranking("out")["rival"]["status"] == "ok"
    nanaref("match", "sample/", "--sandbox", "require", exit_code=int(abi < 6))


@pytest.mark.slow
def test_secrets_stay_hidden_inside_a_folder_that_bots_may_read(canaries, tmp_path):
    needs_sandbox()
    needs_sandbox("landlock")
    (tmp_path / "data").write_text("for everyone")
    write_bot("bots/spy.py", top=f"{canaries.spy}\nassert Path('{tmp_path}/data').read_text()")
    flags = ("--share", tmp_path, "--sandbox")
    assert "Landlock cannot hide it" in refused("tournament", "bots", *flags, "landlock")
    assert canaries.found(*flags, "bubblewrap")[1] == set()


def test_landlock_leaves_out_a_secret_inside_a_system_folder(tmp_path):
    for name in ("lib/a", "src/app/results/b", "src/app/c"):
        write_bot(tmp_path / name)
    (tmp_path / "src/link").symlink_to("app/results")
    spec = SandboxSpec(
        Path("code"), Path("tmp"), readable=[tmp_path], hidden=[tmp_path / "src/app/results"]
    )
    readable = {
        path for path, rights in _rules(spec) if path.is_relative_to(tmp_path) and rights & 4
    }
    assert readable == {tmp_path / "lib", tmp_path / "src/app/c"}


@pytest.mark.parametrize(
    ("sandbox", "flags", "reached"),
    [
        ("bubblewrap", ("--online-builds",), {"a port", "a UDP port", "an abstract socket"}),
        ("bubblewrap", (), set()),
        ("landlock", ("--online-builds",), {"a port", "a UDP port", "a file to hide"}),
        ("landlock", (), {"a file to hide"}),
    ],
)
@pytest.mark.slow
def test_a_build_may_write_its_own_folder_and_goes_online_only_if_allowed(
    canaries, sandbox, flags, reached
):
    needs(getattr(needs_sandbox(sandbox), "abi", 6) >= 6, "a newer Landlock")
    write_bot("bots/spy/player.py", top="assert open('note').read() == 'x'")
    Path("bots/spy/build.py").write_text(canaries.spy)
    Path("bots/spy/bot.toml").write_text(
        'build = "python build.py"\nrun = "python -m nanaref_sdk player.py"'
    )
    assert canaries.found("--sandbox", sandbox, *flags)[1] == reached
    assert not Path("bots/spy/note").exists()


def test_a_build_that_needed_a_network_says_so():
    needs_sandbox()
    with socket.create_server(("127.0.0.1", 0)) as server:
        fetch = f"import socket; socket.create_connection({server.getsockname()})"
        manifest = 'build = "python fetch.py"\nrun = "./bot"'
        bot = write_files("fetches", {"bot.toml": manifest, "fetch.py": fetch})
        said = nanaref("match", bot, exit_code=1).stderr
    assert "did not start: its build needs a network, which takes --online-builds" in said


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
@pytest.mark.slow
def test_an_entry_may_import_a_sample_that_is_in_the_field(sandbox):
    needs_sandbox(sandbox)
    top = "from nanaref.sample_bots.counter import Counter"
    bot = write_bot("borrows.py", "return Counter().play(view)", top)
    run = nanaref("match", bot, "sample/counter", "--seats", 3, "--sandbox", sandbox, *PATIENT)
    assert "forfeit" not in run.stdout + run.stderr


def test_a_setuid_bubblewrap_is_not_given_the_options_that_it_refuses(tmp_path, monkeypatch):
    needs_sandbox()
    refusing = tmp_path / "bwrap"
    refusing.write_text(
        f'#!/bin/sh\ncase "$*" in *--size*|*--disable-userns*) exit 1;; esac\n'
        f'exec {shutil.which("bwrap")} "$@"\n'
    )
    refusing.chmod(0o4755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert needs_sandbox().name == "bubblewrap"
    refusing.chmod(0o755)
    assert "blocked" in find_bubblewrap()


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


def test_without_bubblewrap_auto_takes_landlock_and_without_either_says_how_to_get_one(monkeypatch):
    needs_sandbox("landlock")
    monkeypatch.setenv("PATH", "/nowhere")
    assert choice.choose_sandbox(SandboxPolicy.AUTO)[0].name == "landlock"
    with pytest.raises(Error, match="bubblewrap is missing: install it"):
        choice.choose_sandbox(SandboxPolicy.BUBBLEWRAP)
    monkeypatch.setattr(choice, "find_landlock", lambda: "there is no Landlock.")
    assert (
        "Sandbox off, because bubblewrap is missing" in choice.choose_sandbox(SandboxPolicy.AUTO)[1]
    )
    with pytest.raises(Error, match="there is no sandbox"):
        choice.choose_sandbox(SandboxPolicy.REQUIRE)


@pytest.mark.slow
def test_bots_import_from_the_python_that_is_named(tmp_path):
    venv.create("offered", symlinks=True)
    bot = write_bot("bots/user.py", top="import offered_library")
    assert "pip install -U grpcio protobuf" in refused("check", bot, "--python", "offered")
    [packages] = Path("offered").glob("lib/*/site-packages")
    (packages / "offered_library.py").touch()
    (packages / "grpc.pth").write_text(sysconfig.get_path("purelib"))
    assert "No module named 'offered_library'" in nanaref("check", bot, exit_code=1).stdout
    assert "Passed" in nanaref("check", bot, "--python", "offered/bin/python").stdout


@pytest.mark.slow
def test_python_may_be_reached_through_a_link_in_the_home_folder_as_with_uv(tmp_path, monkeypatch):
    needs_sandbox()
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "cpython").symlink_to(sys.base_prefix)
    [python] = (tmp_path / "cpython/bin").glob(f"python3.{sys.version_info.minor}")
    subprocess.run([python, "-m", "venv", "--without-pip", "env"], check=True)
    [packages] = Path("env").glob("lib/*/site-packages")
    (packages / "grpc.pth").write_text(sysconfig.get_path("purelib"))
    assert "Passed" in nanaref("check", "sample/lowest", "--python", "env").stdout


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
@pytest.mark.slow
def test_the_sandbox_works_for_a_user_other_than_root(sandbox):
    needs_sandbox(sandbox)
    # In a user namespace with no privileges, even root's files can be read as an ordinary user's.
    unshare = needs(shutil.which("unshare"), "unshare")
    bot = write_bot("plain.py", top="assert os.getuid() == 1000")
    command = [unshare, "--map-user=1000", "--map-group=1000", sys.executable, "-m", "nanaref"]
    run = subprocess.run(
        [*command, "check", bot, "--sandbox", sandbox], capture_output=True, text=True
    )
    assert "Passed" in run.stdout, run.stdout + run.stderr

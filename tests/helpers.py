"""Running commands, and writing bots for them."""

import contextlib
import io
import itertools
import json
import os
import pty
import resource
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import textwrap
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from nanaref import Error
from nanaref.cli import run_command
from nanaref.cli.terminal import note
from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import Limits
from nanaref.runner.match.in_flight import InFlight
from nanaref.runner.match.startup import practice
from nanaref.runner.process.sandbox.choice import choose_sandbox
from nanaref.runner.transport.messages import Questions
from nanaref.settings.declarations import SandboxPolicy
from nanaref_sdk import packed

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_bots"
BAD_BOTS = ROOT / "tests/bad_bots"
FIXTURES = ROOT / "tests/fixtures"
FORMAT_1 = FIXTURES / "format-1"
NANAREF = [sys.executable, "-m", "nanaref"]
# For tests that are not about time: no pause of a busy machine should become a time-out.
PATIENT = ("--move-time", "20s")


class Killed(BaseException):
    """Stands for a kill -9 of a command that runs in this process."""


KILLED = -9
ALWAYS_SPAWN = False
"""The fixture `own_process` sets this."""


def nanaref(*arguments, exit_code=0, cwd=".", **options):
    """Run a command in this process, which saves starting Python.

    It gets a process of its own for any `options`, which are those of `subprocess.run`.
    """
    words = list(map(str, arguments))
    if ALWAYS_SPAWN or options:
        options = {"input": "", "timeout": 600, "cwd": cwd} | options
        done = subprocess.run([*NANAREF, *words], capture_output=True, text=True, **options)
    else:
        with contextlib.chdir(cwd):
            done = _run_here(words)
    assert done.returncode == exit_code, done.stdout + done.stderr
    assert "referee/nanaref/" not in done.stderr and "nanaref/cli/" not in done.stderr, done.stderr
    return done


def _run_here(words):
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            run_command(words)
        except SystemExit as end:
            exit_code = end.code
        except Killed:
            exit_code = KILLED
        except Error as error:
            note(str(error))
            exit_code = error.exit_code
    return subprocess.CompletedProcess(words, exit_code, stdout.getvalue(), stderr.getvalue())


def refused(*arguments, exit_code=2, **options):
    """The message of a command that must fail."""
    done = nanaref(*arguments, exit_code=exit_code, **options)
    assert "Traceback" not in done.stderr
    return done.stderr


def refused_on_a_small_disk(*arguments, max_bytes=10_000):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    # Python would leave a cut-off .pyc in the checkout, and every later import of it would fail.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return refused(*arguments, exit_code=1, preexec_fn=limit_files, env=env)


def start(*arguments, program=NANAREF, **options):
    command = [*program, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


_HALTS_ONCE = """
import signal
from nanaref.__main__ import main
from nanaref.runner.pool import dispatch
from nanaref.tournament.recorder import Recorder

usual_record, usual_most, dispatch.MAX_IN_FLIGHT = Recorder.record, dispatch.MAX_IN_FLIGHT, 4

def record(recorder, news, **options):
    usual_record(recorder, news, **options)
    if news.finished:
        Recorder.record, dispatch.MAX_IN_FLIGHT = usual_record, usual_most
        signal.raise_signal(signal.SIGSTOP)

Recorder.record = record
main()
"""


def halted_tournament(*arguments, **options):
    """A run that has stored 1 to 4 more matches for each job, and now waits for SIGCONT.

    A test that watched the store would be too late whenever the run was quick.
    """
    run = start("tournament", *arguments, program=[sys.executable, "-c", _HALTS_ONCE], **options)
    referee = psutil.Process(run.pid)
    wait_until(lambda: referee.status() == psutil.STATUS_STOPPED, run)
    return run


def stdout_of(*arguments):
    return nanaref(*arguments).stdout


def export(out):
    return [json.loads(line) for line in stdout_of("export", out).splitlines()]


def ranking(out):
    table = json.loads(stdout_of("ranking", out, "--format", "json"))
    return {bot["name"]: bot for bot in table["bots"]}


def query(out, sql, *values, mode="ro"):
    address = f"{Path(out, 'results.sqlite').absolute().as_uri()}?mode={mode}"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as db, db:
        return db.execute(sql, values).fetchall()


def stored_count(out):
    try:
        return query(out, "SELECT count(*) FROM matches")[0][0]
    except sqlite3.OperationalError:
        return 0


def wait_until(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def field(folder, *names):
    """A folder of copies of sample and misbehaving bots. `NAME=SAMPLE` renames one."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        name, _, source = name.rpartition("=")
        if (BAD_BOTS / source).is_dir():
            shutil.copytree(BAD_BOTS / source, folder / (name or source))
        else:
            home = SAMPLES if (SAMPLES / f"{source}.py").exists() else BAD_BOTS
            shutil.copy(home / f"{source}.py", folder / f"{name or source}.py")
    return folder


def write_bot(path, play="return view.legal_plays[0]", top=""):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    body = textwrap.indent(textwrap.dedent(play).strip(), " " * 8)
    header = f"import os, sys, time\nfrom nanaref_sdk import *\n{textwrap.dedent(top)}"
    path.write_text(f"{header}\nclass Mine(Bot):\n    def play(self, view):\n{body}\n")
    return path


def needs(found, what):
    """A user's machine may lack a system program. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found


def needs_sandbox(name="bubblewrap"):
    try:
        return choose_sandbox(SandboxPolicy(name))[0]
    except Error as error:
        needs(False, f"a sandbox: {error}")


def patch_referee(monkeypatch, code):
    """Run `code` as each of the referee's processes starts. Bots do not get its environment."""
    monkeypatch.setattr("helpers.ALWAYS_SPAWN", True)
    Path("patch").mkdir()
    Path("patch/sitecustomize.py").write_text(textwrap.dedent(code))
    monkeypatch.setenv("PYTHONPATH", str(Path("patch").absolute()))


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
    return Path(folder)


def processes_using(folder):
    """Every worker and bot has its run's temporary folder in its command or its environment."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            words = " ".join([*process.cmdline(), *process.environ().values()])
            if str(folder) in words and process.pid != os.getpid():
                found.append(process)
    return found


BOT = """\
from nanaref_sdk import Bot
class Mine(Bot):
    def play(self, view):
        return view.legal_plays[0]
"""


def zipped(files):
    """The bytes of a zip. A key may be a `ZipInfo`."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files):
    """The bytes of a .tar.gz. A value that is a `Path` is a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, Path):
                member.type, member.linkname, content = tarfile.SYMTYPE, str(content), ""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    return packed.getvalue()


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "#"}, *code]})


def practice_question(number):
    matches = InFlight(4, Limits())
    rows = next(itertools.islice(practice(Snapshot("bot", ""), matches), number, None))
    return Questions(matches.batch(rows), 0, 1)


def event_code(event):
    return packed.KINDS.index(event.kind) << 10 | event.seat << 7 | packed.cards_code(event.cards)


def lazy_history(events):
    return packed.LazyHistory(b"".join(event_code(each).to_bytes(2, "little") for each in events))


def on_a_terminal(typed, *arguments):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    with subprocess.Popen(
        [*NANAREF, *arguments], stdin=terminal, stdout=terminal, stderr=terminal
    ) as run:
        os.close(terminal)
        shown = b""
        with pytest.raises((OSError, EOFError)):  # how the end of a terminal's output is told
            while chunk := os.read(keyboard, 4096):
                shown += chunk
            raise EOFError
    os.close(keyboard)
    return run.returncode, shown.decode()

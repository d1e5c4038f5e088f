import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from helpers import FORMAT_1, needs
from in_process_runner import bots_in_process
from nanaref.progress import ignore
from nanaref.rating.current import current_standings
from nanaref.rating.standings import NEWEST_METHOD
from nanaref.results.opening import read_store, write_store
from nanaref.runner.process_runner import open_runner
from nanaref.settings.declarations import Settings

CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    # Every command would otherwise compile the sources again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A test has one core, and so one job. More would each start every bot again."""
    if CORES:
        own = CORES[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % len(CORES)]
        os.sched_setaffinity(0, CORES if item.get_closest_marker("every_core") else [own])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture
def no_processes():
    """Tournaments play their bots in this process, and time passes only with their matches."""
    with bots_in_process() as open_in_process:
        yield open_in_process


@pytest.fixture(scope="module")
def runner():
    """A real runner for a module's tests to share. Its bots have time to spare."""
    with open_runner(Settings().changed(jobs=1, move_time=20.0), [], ignore) as runner:
        yield runner


@pytest.fixture
def own_process(monkeypatch):
    """Each command that the test runs is a real process."""
    monkeypatch.setattr("helpers.ALWAYS_SPAWN", True)


@pytest.fixture
def temp_folder(monkeypatch, own_process):
    """The temporary folder of the commands that the test runs. It is short enough for sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="nt") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def content_of_stored(tmp_path_factory):
    """A new store, into which the matches of fixtures/format-1 are put as a run would put them."""
    folder = tmp_path_factory.mktemp("stored")
    with read_store(FORMAT_1) as old, write_store(folder) as new, new.transaction():
        new.save_settings(old.settings, NEWEST_METHOD)
        new.save_goal(old.goal)
        for entrant in old.entrants():
            new.save_entrant(entrant)
        for run in old.runs():
            lineups = [(p.lineup, p.heat, p.wave) for p in old.plan() if p.run == run.id]
            new.extend_plan(new.add_run(run.secret), lineups)
        new.add_matches((record, record.digest()) for record in old.records())
        new.finish_runs()
        new.save_digest(old.digest)
        new.save_table(current_standings(new))
    return (folder / "results.sqlite").read_bytes()


@pytest.fixture
def stored(tmp_path, content_of_stored):
    """A finished tournament in the newest format. fixtures/README.md has its matches."""
    out = tmp_path / "stored"
    out.mkdir()
    (out / "results.sqlite").write_bytes(content_of_stored)
    return out


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    chromium = needs(next(filter(None, map(shutil.which, names)), None), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, trouble, local = browser.new_page(), [], ("file:", "data:", "http://127.0.0.1:")
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(local) or trouble.append(r.url))
    yield page
    page.close()
    assert trouble == []

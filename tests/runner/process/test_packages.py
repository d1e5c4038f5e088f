"""requirements.txt and the contest's packages, against an index or wheels of the test's own."""

import base64
import http.server
import os
import ssl
import threading
from pathlib import Path

import pytest
import trustme

from helpers import BOT, nanaref, needs_sandbox, refused, tarred, write_bot, write_files, zipped
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput
from nanaref.runner.limits import Limits
from nanaref.runner.process import launcher
from nanaref.runner.process.packages import cache, lines
from nanaref.runner.process.packages.index import Index
from nanaref.runner.process.sandbox.landlock import Landlock
from nanaref.runner.process.workspace import Workspace

PASSWORD = "hunter2"
HASH = "f" * 64


def wheel(name, version="1.0", module=None, requires=(), filler=""):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{module or name}.py": f"VERSION = {version!r}",
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
        f"{info}/filler": filler,
    }
    return {f"{name}-{version}-py3-none-any.whl": zipped(files)}


def source_only(name, deed):
    """A package whose build does `deed`, and needs nothing else to be installed."""
    [(file, content)] = wheel(name).items()
    backend = (
        f"import os, urllib.request\n{deed}\n"
        "def build_wheel(folder, *others, **more):\n"
        f"    open(os.path.join(folder, {file!r}), 'wb').write({content!r})\n"
        f"    return {file!r}\n"
    )
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    files = {f"{name}-1.0/backend.py": backend, f"{name}-1.0/pyproject.toml": project}
    return {f"{name}-1.0.tar.gz": tarred(files)}


class OwnIndex(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.strip("/").rpartition("/")[2]
        server.asked.append(self.path)
        login = base64.b64encode(f"organiser:{PASSWORD}".encode()).decode()
        links = [f'<a href="/files/{f}">{f}</a>' for f in server.files if f.startswith(f"{name}-")]
        body = server.files.get(name) or "".join(links).encode()
        status = 200 if body or name == "ping" else 404
        if name in server.down:
            status = 503
        if server.needs_login and self.headers["Authorization"] != f"Basic {login}":
            status = 401
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *details):
        pass


@pytest.fixture(autouse=True)
def index(monkeypatch):
    needs_sandbox()
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OwnIndex) as server:
        server.files, server.asked, server.down = wheel("tiny") | wheel("other"), [], set()
        server.needs_login = True
        server.host = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PIP_INDEX_URL", f"http://organiser:{PASSWORD}@{server.host}/simple")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_watchdog_is_left_running(monkeypatch):
    monkeypatch.setattr("nanaref.runner.process.watchdog.Watchdog._watch", lambda self: None)


def install(*requirements, **settings):
    """What a bot would import, with the first of a name winning, and the notes. It is one run."""
    bot = Snapshot("bot", HASH, requirements="\n".join(requirements))
    with Workspace() as workspace:
        installer = launcher.Launcher(Limits(**settings), workspace)
        folders = installer.packages(bot)
        found = [info.stem for folder in folders for info in sorted(folder.glob("site/*-info"))]
        return found, "\n".join(installer.notes(bot))


@pytest.mark.slow
def test_bots_get_the_contests_packages_and_their_own_in_a_tournament_and_in_debug(index):
    index.files |= wheel("backport", module="statistics") | wheel("offered")
    freeze = "backport==1.0\r\npywin32==306\r\ntiny @ file:///C:/b/tiny\r\n".encode("utf-16")
    imports = "import offered, tiny\nfrom statistics import mean"
    write_bot("bots/a/bot.py", "raise KeyError(offered.VERSION + tiny.VERSION)", imports)
    write_files("bots/a", {"requirements.txt": freeze})
    write_files("bots/b", {"bot.py": f"import win32ui\n{BOT}", "requirements.txt": freeze})
    write_files("bots", {"c.py": f"import offered\n{BOT}", "d.py": f"import tiny\n{BOT}"})
    write_files("bots", {"contest.toml": 'packages = ["offered"]\nseats = 3'})
    nanaref("tournament", "bots", "--matches", 1)
    logs = {log.name[0]: log.read_text() for log in Path("results/bots/logs").iterdir()}
    assert "another version of tiny" in logs["a"]
    assert "`pywin32==306` cannot be installed here" in logs["b"]
    assert "No module" not in logs.get("c", "")
    assert "No module named 'tiny'" in logs["d"]
    assert len(list(cache.cache_folder().iterdir())) == 2
    assert sorted(path.name for path in Path("bots/a").iterdir()) == ["bot.py", "requirements.txt"]
    said = nanaref("debug", "results/bots", 1, "--bot", "bots/a", exit_code=1).stdout
    assert "KeyError: '1.01.0'" in said


def test_a_contests_package_that_cannot_be_had_is_the_organisers_error():
    write_files("bots", {"a.py": BOT, "b.py": BOT, "contest.toml": 'packages = ["tinny"]'})
    said = refused("tournament", "bots")
    assert "The contest's packages (tinny) cannot be installed" in said
    assert "did not start" not in said and PASSWORD not in said


def test_only_an_entrys_packages_are_held_to_a_size(index, monkeypatch):
    index.files |= wheel("large", filler="0" * (2 << 20))
    monkeypatch.setattr(launcher, "BUILD_BYTES", 1 << 20)
    found, notes = install("large")
    assert (found, notes.startswith("requirements.txt: ")) == ([], True)
    assert "writing more than 1 MB" in notes
    assert install("large", packages=("large",)) == (["large-1.0"], "")


def test_an_entry_shares_what_the_contest_has_unless_it_asks_for_another_version(index):
    index.files |= wheel("tiny", "2.0") | wheel("user", requires=["tiny"])
    assert install("user", "tiny>1", packages=("tiny",)) == (["user-1.0", "tiny-2.0"], "")
    assert install("tiny==1.0", packages=("tiny",)) == (["tiny-1.0", "tiny-2.0"], "")


@pytest.mark.parametrize("down", ["other", "other-1.0-py3-none-any.whl"])
def test_an_install_that_failed_in_part_is_tried_again_and_a_whole_one_is_kept(index, down):
    index.down = {down}
    found, notes = install("other", "tiny")
    assert found == ["tiny-1.0"]
    assert "`other` cannot be installed here" in notes and "503" in notes
    assert PASSWORD not in notes
    index.down = set()
    assert install("other", "tiny") == (["other-1.0", "tiny-1.0"], "")
    index.asked.clear()
    assert install("other", "tiny") == (["other-1.0", "tiny-1.0"], "")
    assert index.asked == []


def test_the_contests_packages_are_tried_again_too(index):
    index.down = {"tiny"}
    with pytest.raises(BadInput, match="no bot's fault"):
        install(packages=("tiny",))
    index.down = set()
    assert install(packages=("tiny",)) == (["tiny-1.0"], "")


def test_no_line_reaches_a_url_or_a_path_or_runs_any_code(index):
    elsewhere = f"http://{index.host}/elsewhere/other-1.0-py3-none-any.whl"
    deed = f"urllib.request.urlopen('http://{index.host}/elsewhere/ping')"
    index.files |= source_only("sourced", deed) | wheel("sly", requires=[f"other @ {elsewhere}"])
    on_disk = write_files("wheels", wheel("other")).absolute() / "other-1.0-py3-none-any.whl"
    asked = [f"other @ {elsewhere}", elsewhere, str(on_disk), f"-i {elsewhere}", "sourced", "sly"]
    found, notes = install("tiny", *asked)
    assert found == ["tiny-1.0"]
    assert [path for path in index.asked if "elsewhere" in path] == []
    assert all(f"`{line}`" in notes for line in asked)
    assert notes.endswith("needs --online-builds.")


def test_online_builds_let_a_package_be_built_but_not_see_the_password(index):
    index.needs_login = False
    seen = "str(os.environ) + open(f'/proc/{os.getppid()}/cmdline').read()"
    deed = f"assert {PASSWORD!r} not in {seen}"
    index.files |= source_only("sourced", deed)
    url = f"other @ http://{index.host}/elsewhere/other-1.0-py3-none-any.whl"
    found, notes = install("sourced", url, "tiny", online_builds=True)
    assert (found, notes) == (["tiny-1.0", "sourced-1.0", "other-1.0"], "")


def test_a_cpu_version_keeps_its_number(index):
    index.files |= wheel("tiny", "2.0") | wheel("other", "1.0+cpu")
    found, notes = install("tiny==1.0+cpu", "other==1.0+cpu")
    assert found == ["other-1.0+cpu", "tiny-1.0"]
    assert notes.endswith("`tiny==1.0+cpu` cannot be had here, so it gets tiny==1.0.")


def test_folders_of_wheels_serve_when_the_index_cannot_be_reached(index, monkeypatch):
    monkeypatch.setattr(OwnIndex, "handle", lambda self: None)  # it hangs up at once
    folders = [write_files("my wheels", wheel("tiny")), write_files("more", wheel("other"))]
    monkeypatch.setenv("UV_FIND_LINKS", ",".join(map(str, folders)))
    found, notes = install("other", "tiny", "absent")
    assert found == ["other-1.0", "tiny-1.0"]
    assert "`absent` cannot be installed here" in notes and index.host in notes


@pytest.mark.parametrize("abi", [1, 2])
def test_wheels_are_installed_under_an_old_landlock(monkeypatch, abi):
    needs_sandbox("landlock")
    monkeypatch.setattr(launcher, "choose_sandbox", lambda *given: (Landlock(abi), ""))
    assert install("tiny") == (["tiny-1.0"], "")


def test_what_has_no_room_in_the_cache_goes_with_its_bot(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES_FOR_ENTRIES", 0)
    with Workspace() as workspace:
        before = set(workspace.path.rglob("*"))
        bot = Snapshot("bot", HASH, requirements="tiny")
        [folder] = launcher.Launcher(Limits(), workspace).packages(bot)
        assert (folder / "site/tiny.py").is_file()
        workspace.remove_snapshot(HASH)
        assert set(workspace.path.rglob("*")) == before
    assert not cache.cache_folder().exists()


@pytest.mark.parametrize(
    ("line", "package"),
    [
        ("Scikit_Learn >= 1.2", "scikit-learn>=1.2"),
        ("torch==2.9.1+cpu", "torch==2.9.1+cpu"),
        ("a[b]; python_version < '4'", 'a[b]; python_version < "4"'),
        ("a.tgz", "a-tgz"),
        ("a-1.0.tar.gz", None),
        ("a @ https://example.org/a.whl", None),
        ("git+https://example.org/a", None),
        (".", None),
        ("../a", None),
        ("-e a", None),
        ("a; os_name != ' --no-binary a'", None),
        ("a==${UV_DEFAULT_INDEX}", None),
        ("a\n-i b", None),
    ],
)
def test_only_a_name_with_versions_is_a_package(line, package):
    assert lines.as_package(line) == package


def test_pips_folders_are_split_at_spaces_and_given_to_uv_with_commas(monkeypatch, tmp_path):
    folders = [write_files(tmp_path / name, wheel("tiny")) for name in ("a", "b")]
    monkeypatch.setenv("PIP_FIND_LINKS", f"a {folders[1].as_uri()} missing")
    index = Index.from_environment()
    assert index.folders == folders
    assert index.variables["UV_FIND_LINKS"] == ",".join(folder.as_uri() for folder in folders)


@pytest.fixture
def second_index():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OwnIndex) as server:
        server.files, server.asked, server.down = wheel("tiny", "2.0"), [], set()
        server.needs_login = False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_pin_is_met_from_any_of_pips_indexes(second_index, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"http://127.0.0.1:{second_index.server_port}/simple")
    assert [install(f"tiny=={n}.0") for n in (1, 2)] == [(["tiny-1.0"], ""), (["tiny-2.0"], "")]


@pytest.mark.parametrize("variable", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX"])
def test_an_index_that_refuses_the_password_stops_the_command(second_index, monkeypatch, variable):
    second_index.needs_login = True
    monkeypatch.setenv(variable, f"http://organiser:wrong@127.0.0.1:{second_index.server_port}/s")
    with pytest.raises(BadInput, match=r"refuses the login.* no bot's fault") as refusal:
        install("tiny==2.0")
    assert "wrong" not in str(refusal.value)


def test_pip_can_be_kept_from_every_index(index, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "true")
    monkeypatch.setenv("PIP_FIND_LINKS", str(write_files("wheels", wheel("tiny", "0.5"))))
    assert (install("tiny"), index.asked) == ((["tiny-0.5"], ""), [])


@pytest.mark.parametrize("variable", ["PIP_CERT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NOTHING"])
def test_a_private_certificate_is_trusted_as_pip_or_uv_is_told(second_index, monkeypatch, variable):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    second_index.get_request = lambda: _secured(context, *second_index.socket.accept())
    file = (
        write_files("certificates", {"own.pem": authority.cert_pem.bytes()}).absolute() / "own.pem"
    )
    monkeypatch.setenv(variable, str(file.parent if variable.endswith("DIR") else file))
    monkeypatch.setenv("PIP_INDEX_URL", f"https://127.0.0.1:{second_index.server_port}/simple")
    if variable != "NOTHING":
        assert install("tiny") == (["tiny-2.0"], "")
    else:
        with pytest.raises(BadInput, match="certificate that is not trusted"):
            install("tiny")


def _secured(context, connection, address):
    return context.wrap_socket(connection, server_side=True), address

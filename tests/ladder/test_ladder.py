"""A real ladder on the loopback address, with real uploads."""

import csv
import http.client
import json
import re
import socket
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import (
    BOT,
    SAMPLES,
    field,
    in_process,
    nanaref,
    needs_sandbox,
    ranking,
    refused,
    start,
    wait_until,
    write_bot,
    write_files,
)

OUT = "results/bots"


class Server:
    def __init__(self, *flags):
        self.process = start("serve", "bots", "--port", 0, "--matches", 24, *flags)
        self.said = ""
        while "secret link" not in self.said:
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line
        self.address = re.search(r"ladder is at (\S+)/", self.said)[1]
        self.links = links()

    def bots(self):
        return {bot["name"]: bot for bot in json.loads(get(f"{self.address}/api/ranking"))["bots"]}

    def wait_for(self, name, matches=24):
        wait_until(lambda: self.bots()[name]["matches"] >= matches, self.process)

    def stop(self, how="terminate"):
        getattr(self.process, how)()
        return self.said + "".join(self.process.communicate())


@pytest.fixture
def serve():
    roster = "id,name,role,email\ns101,Ada,,ada@example.org\ns102,Bo,,\ns103,Cy,baseline,\n"
    write_files(field("bots", "s102=dice", "s103=lowest"), {"roster.csv": roster})
    started = []
    yield lambda *flags: started.append(Server(*flags)) or started[-1]
    for server in started:
        server.process.kill()
        server.process.wait()


def links(*flags):
    return {
        row["id"]: row["link"]
        for row in csv.DictReader(in_process("links", OUT, *flags).splitlines())
    }


def get(address, content=None):
    try:
        with urllib.request.urlopen(address, content) as answer:
            assert answer.headers["Referrer-Policy"] == "no-referrer"
            return answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code


def test_an_upload_plays_if_it_passes_and_replaces_nothing_if_it_fails(serve):
    server = serve()
    assert list(server.links) == ["s101", "s102"]
    assert server.bots()["Ada"]["status"] == "did_not_start"
    link = server.links["s101"]
    write_files("project", {"bot.py": "from helper import *", "helper.py": BOT})
    assert "Passed" in nanaref("submit", "project", "--to", link).stdout
    server.wait_for("Ada")

    said = nanaref("submit", write_bot("my bot.py", "1 / 0"), "--to", link, exit_code=1).stdout
    assert "ZeroDivisionError" in said and str(Path.cwd()) not in said
    [file] = re.findall(r"nanaref debug (\S+) --bot 'my bot.py'", said)
    assert "ZeroDivisionError" in nanaref("debug", file, "--bot", "my bot.py", exit_code=1).stdout
    assert sorted(path.name for path in Path("bots").glob("s101*")) == ["s101.zip"]

    nanaref("submit", SAMPLES / "counter.py", "--to", link)
    assert sorted(path.name for path in Path("bots").glob("s101*")) == ["s101.py"]
    # Its first version, and a sample that filled its seat before that.
    wait_until(lambda: "2 earlier or withdrawn" in get(server.address))
    server.wait_for("Ada")
    assert server.bots()["Ada"]["rank"] <= 2  # the sample that still fills a seat is its twin
    wait_until(lambda: "Digest" in in_process("verify", OUT))
    wait_until(
        lambda: (
            json.loads(get(f"{server.address}/api/ranking"))
            == json.loads(in_process("ranking", OUT, "--format", "json"))
        ),
        seconds=30,
    )
    assert in_process("export", OUT)

    pages = ["", "ranking.csv", "api/ranking", "replays/1.html", "replays/match-1.json"]
    pages += [f"bots/{number}.html" for number in range(1, 6)]
    seen = "".join(get(f"{server.address}/{page}") for page in pages) + get(server.links["s102"])
    assert not re.search("s101|example.org|ZeroDivision|" + link.rpartition("/")[2], seen)
    assert (
        get(f"{server.links['s102']}/uploads/2/{file}")
        == get(f"{server.address}/replays/9999.html")
        == 404
    )

    fresh = links("--replace", "s101")["s101"]
    assert (get(link), "counter.py" in get(fresh)) == (404, True)
    assert "not in use" in refused("submit", "project", "--to", link, exit_code=1)
    log = server.stop()
    assert "/u/" not in log and "Traceback" not in log


def test_an_accepted_upload_survives_a_kill_and_the_close_ends_uploads(serve):
    server = serve()
    server.wait_for("Bo")
    before = server.bots()["Bo"]["matches"]
    slow = (SAMPLES / "greedy.py").read_bytes() + b"import time; time.sleep(1)"
    assert json.loads(get(f"{server.links['s102']}/uploads?name=a.py", slow))["number"] == 1
    server.stop("kill")
    assert ranking(OUT)["Bo"]["matches"] == before

    again = serve("--closes", "2020-01-01 12:00 Asia/Tokyo")
    assert [link.rpartition("/")[2] for link in again.links.values()] == [
        link.rpartition("/")[2] for link in server.links.values()
    ]
    wait_until(lambda: Path("bots/s102.py").read_bytes() == slow, again.process)
    [kept] = Path(OUT).rglob("replaced/s102.py")
    assert kept.read_bytes() == (SAMPLES / "dice.py").read_bytes()
    said = refused("submit", SAMPLES / "dice.py", "--to", again.links["s101"], exit_code=1)
    assert "closed at 2020-01-01 12:00 Asia/Tokyo" in said
    assert get(f"{again.links['s101']}/uploads?name=a.py", b"late") == 403


def test_an_upload_that_is_too_large_is_refused_before_it_is_sent(serve):
    link = urllib.parse.urlsplit(serve().links["s101"])
    for header, status in (
        (("Content-Length", str(10**9)), 413),
        (("Transfer-Encoding", "chunked"), 411),
    ):
        connection = http.client.HTTPConnection(link.netloc)
        connection.putrequest("POST", f"{link.path}/uploads?name=a.zip")
        connection.putheader(*header)
        connection.endheaders()
        assert connection.getresponse().status == status
        connection.close()
    assert not list(Path(OUT).rglob("upload.json"))


def test_an_uploads_build_has_no_network(serve):
    needs_sandbox()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"import socket; socket.create_connection({listener.getsockname()})"
        manifest = f'build = ["python", "-c", "{reach}"]\nrun = "true"'
        write_files("project", {"bot.toml": manifest})
        said = nanaref("submit", "project", "--to", serve().links["s101"], exit_code=1).stdout
    assert "ConnectionRefusedError" in said


def test_what_cannot_be_served_is_refused(stored):
    Path("empty").mkdir()
    assert "List the entrants' ids" in refused("serve", "empty", "--port", 0)
    bots = field("bots", "dice")
    assert "needs a sandbox" in refused(
        "serve", bots, "--port", 0, "--host", "0.0.0.0", "--sandbox", "off"
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Change --host or --port" in refused("serve", bots, "--port", taken.getsockname()[1])
    assert "no ladder's folder" in refused("links", stored)
    assert "the whole link" in refused("submit", "bots/dice.py", "--to", "file:///etc/u/1")


def test_uploading_in_a_browser_on_a_phone_and_a_desktop(serve, page):
    server = serve()
    page.goto(server.links["s101"])
    hostile = write_bot(
        "<img src=x onerror=alert(1)>.py", "raise ValueError('<script>alert(1)</script>')"
    )
    for width, file, outcome in (
        (360, hostile, "ValueError: <script>"),
        (1280, SAMPLES / "greedy.py", "passed, and plays"),
    ):
        page.set_viewport_size({"width": width, "height": 700})
        page.set_input_files("input[type=file]", file)
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("#versions details").first).to_contain_text(outcome, timeout=120_000)
        expect(page.locator("#versions .tag").first).to_have_text(
            re.compile("failed|passed"), timeout=120_000
        )
        assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator("#versions")).to_contain_text(hostile.name)
    expect(page.locator(".figures")).to_contain_text("Rating", timeout=120_000)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#replays a").first.click()
    expect(page.locator(".who b").filter(has_text="Ada")).to_have_count(1)
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator("#leaderboard")).to_contain_text("baseline")

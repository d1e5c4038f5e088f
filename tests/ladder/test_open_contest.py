"""A ladder that visitors join, and its editor, in a real browser."""

import http.client
import http.server
import io
import re
import shutil
import threading
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import BOT, PATIENT, refused, write_files, zipped
from real_ladder import get, links

SUB_PATH = "/club/ladder"


@pytest.fixture
def proxy():
    """Starts a proxy that serves a ladder under a sub-path, and nothing elsewhere."""
    started = []

    def start(address):
        class Forwarder(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if not self.path.startswith(f"{SUB_PATH}/"):
                    return self.send_error(404)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                ladder = http.client.HTTPConnection(urllib.parse.urlsplit(address).netloc)
                path = self.path.removeprefix(SUB_PATH)
                ladder.request(self.command, path, body or None, dict(self.headers))
                answer = ladder.getresponse()
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                return self.wfile.write(answer.read())

            do_POST = do_GET

        started.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forwarder))
        threading.Thread(target=started[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{started[-1].server_port}{SUB_PATH}"

    yield start
    for server in started:
        server.shutdown()


@pytest.fixture
def context(browser):
    expect.set_options(timeout=100_000)
    context, errors = browser.new_context(viewport={"width": 360, "height": 700}), []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("dialog", lambda dialog: errors.append(dialog.dismiss()))
    yield context
    context.close()
    assert errors == []


def code_of(page):
    return page.get_by_label("Your bot's code")


def submit(page, code, number, outcome):
    code_of(page).fill(code)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(f"#upload-{number}-{outcome}")).to_be_visible()


def test_from_the_front_page_to_a_ranked_bot_behind_a_proxy(serve, context, proxy):
    shutil.rmtree("bots")
    write_files("bots", {"about.md": "# Prizes\n\nA **cake** <script>alert(1)</script>"})
    flags = ("--join", 2, "--invite", "owl", "--closes", "2099-07-01 17:00 UTC", *PATIENT)
    server = serve(*flags)
    page, front = context.new_page(), proxy(server.address)
    page.goto(f"{front}/no/such%2Fpage/at/all")
    page.get_by_role("link", name="Go to the leaderboard").click()
    expect(page.locator("#about")).to_contain_text("A cake <script>alert(1)</script>")
    page.get_by_role("link", name="Enter this contest").click()
    page.get_by_label("Name").fill(name := '<b>"Ada"</b>')
    page.get_by_label("Contact").fill("ada@example.org")
    page.get_by_label("Invite code").fill("cat")
    page.get_by_role("button", name="Enter").click()
    expect(page.get_by_role("alert")).to_contain_text("not the invite code")
    page.get_by_label("Invite code").fill("owl")
    page.get_by_role("button", name="Enter").click()

    expect(page.locator("h1")).to_have_text(name)
    [(id_, link)] = links("--url", front).items()
    expect(page.get_by_label("Your link")).to_have_value(link)
    expect(page.get_by_text("Bookmark it now")).to_be_visible()
    expect(page.locator("#about")).to_contain_text("A cake <script>")
    with page.expect_popup() as manual:
        page.get_by_role("link", name="SDK manual").click()
    expect(manual.value.locator("h1")).to_have_text("The Python SDK")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".figures b").first).to_have_text("1")
    expect(page.locator("#allowance")).to_contain_text("9 of 10 uploads left")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator("#leaderboard")).to_contain_text(name)
    public = ("", "api/ranking", "ranking.csv", "join", "bots/5.html")
    seen = "".join(get(f"{server.address}/{each}") for each in public)
    assert not re.search(f"{id_}|example.org|owl", seen)

    with urllib.request.urlopen(f"{front}/handout.zip") as answer:
        readme = zipfile.ZipFile(io.BytesIO(answer.read())).read("README.md").decode()
    assert "2099-07-01 17:00 UTC" in readme and "A **cake** &lt;script>" in readme

    join = f"{server.address}/join"
    assert get(join, b"name=" + b"x" * 9000) == 413
    assert "<h1>Bo</h1>" in get(join, b"name=Bo&code=owl")
    assert get(join) == get(join, b"name=Cy&code=owl") == 403
    roster = Path("bots/roster.csv")
    roster.write_text(roster.read_text().replace("Bo,", "Bob,"))
    expect(page.locator("#unranked")).to_contain_text("Bob")
    expect(page.get_by_text("This contest is full")).to_be_visible()
    Path("bots/about.md").write_text("A pie")
    expect(page.locator("#about")).to_have_text("A pie")
    rules = Path("bots/contest.toml")
    rules.write_text(rules.read_text().replace("2099", "2098"))
    expect(page.locator("#closing")).to_contain_text("2098")
    assert "Traceback" not in server.stop()
    assert "Uploads close at 2098" in serve(*flags).said


def test_nothing_that_was_typed_or_submitted_is_lost(serve, context):
    server = serve(*PATIENT)
    assert get(f"{server.address}/join") == get(f"{server.address}/join", b"name=Eve") == 404
    page, link = context.new_page(), server.links["s101"]
    page.goto(link)
    starter, holds = code_of(page).input_value(), page.locator("#holds")
    expect(holds).to_have_text("This is the starter.")

    get(f"{link}/uploads?name=notes.js", b"my notes")
    expect(page.locator("#upload-1-failed")).to_be_visible()
    expect(page.get_by_label("File name")).to_have_value("bot.py")
    submit(page, typo := f"{BOT}oops(", 2, "failed")
    expect(page.locator("#allowance")).to_contain_text("10 of 10")
    get(f"{link}/uploads?name=real.zip", zipped({"bot.py": BOT}))
    expect(holds).to_contain_text("cannot be edited here")
    expect(code_of(page)).to_have_value("")
    expect(page.locator("#allowance")).to_contain_text("(real.zip)")
    page.locator("#upload-2-earlier").get_by_role("button", name="Edit").click()
    expect(code_of(page)).to_have_value(typo)
    expect(holds).to_have_text("This is your upload 2.")

    def lose_it_while_another_arrives(route):
        get(f"{link}/uploads?name=bot.py", b"other one")
        route.abort()

    page.route("**/uploads?name=*", lose_it_while_another_arrives, times=1)
    submit(page, "first tab", 4, "failed")
    second = context.new_page()
    second.goto(link)
    expect(code_of(second)).to_have_value("first tab")
    code_of(second).fill("second tab")
    expect(second.locator("#drafts pre")).to_have_text(["first tab"])
    page.reload()
    expect(code_of(page)).to_have_value("first tab")
    second.close()
    page.get_by_role("button", name="Open the starter").click()
    expect(code_of(page)).to_have_value(starter)
    expect(page.locator("#drafts pre")).to_have_count(2)
    code_of(page).fill("third")

    Path("bots/contest.toml").write_text('move-time = "20s"\ncloses = "2020-01-01 12:00 UTC"')
    expect(page.locator("#contest")).to_contain_text("Uploads closed")
    expect(page.get_by_role("button", name="Submit")).to_be_hidden()
    expect(code_of(page)).to_have_value("third")
    fresh = links("--replace", "s101")["s101"]
    expect(page.get_by_text("This link no longer works")).to_be_visible()
    page.goto(fresh)
    assert set(page.locator("#drafts pre").all_inner_texts()) == {
        "first tab",
        "second tab",
        "third",
    }
    assert get(f"{fresh}/uploads/1/file") == "my notes"
    Path("bots/contest.toml").write_text('move-time = "20s"\ncloses = "2099-01-01 12:00 UTC"')
    expect(code_of(page)).to_have_value("third")

    page.goto(server.links["s102"])
    expect(holds).to_have_text("This is the organiser's copy.")
    expect(page.locator("#drafts")).to_be_hidden()
    assert get(f"{server.links['s102']}/uploads/1/file") == 404


def test_an_invite_code_alone_is_refused():
    Path("bots").mkdir()
    assert "Give --join N too" in refused("serve", "bots", "--invite", "owl")

"""A real ladder on the loopback address, with real uploads."""

import http.client
import io
import json
import re
import shutil
import socket
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from helpers import (
    BOT,
    PATIENT,
    SAMPLES,
    export,
    field,
    nanaref,
    needs_sandbox,
    ranking,
    refused,
    stdout_of,
    wait_until,
    write_bot,
    write_files,
    zipped,
)
from nanaref.ladder.uploads import Uploads
from nanaref.settings.contest import read_contest
from real_ladder import OUT, get, links


@pytest.mark.slow
def test_a_closed_ladder_is_provisional_until_its_last_upload_is_settled(serve):
    nanaref("tournament", "bots", "--matches", 4, *PATIENT)
    waits = "while time.process_time() < 3: pass"
    code = write_bot("slow.py", top=f"{waits}\nraise SystemExit").read_bytes()
    Uploads(Path(OUT)).accept("s101", "slow.py", ".py", code)
    assert "check of 1 upload is not over" in stdout_of("ranking", OUT).replace("\n", " ")
    server = serve("--closes", "2020-01-01 12:00 UTC", "--matches", 4)
    page = get(server.address)
    assert "check of 1 upload is not over" in page and "<dt>Digest" not in page
    server.read_until("failed its check")
    wait_until(lambda: "<dt>Digest" in get(server.address))
    digest = re.search(r"<dt>Digest</dt><dd><code>(\w+)", get(server.address))[1]
    assert json.loads(get(f"{server.address}/api/ranking"))["provisional"] == []
    nanaref("verify", OUT, "--digest", digest)


def test_an_upload_plays_if_it_passes_and_replaces_nothing_if_it_fails(serve):
    server = serve("--move-time", "20s", "--highest-wins", "--title", "Club")
    assert read_contest(Path("bots/contest.toml")).chosen() == {
        "seats": 4,
        "move_time": 20,
        "highest_wins": True,
    }
    assert list(server.links) == ["s101", "s102"]
    assert server.bots()["Ada"]["status"] == "did_not_start"
    link = server.links["s101"]
    four_seats = BOT.replace("return", "_, _, _, _ = view.points; return")
    write_files("project", {"bot.py": "from helper import *", "helper.py": four_seats})
    assert "Passed" in nanaref("submit", "project", "--to", link).stdout
    server.wait_for("Ada")

    said = nanaref("submit", write_bot("my bot.py", "1 / 0"), "--to", link, exit_code=1).stdout
    assert "ZeroDivisionError" in said and str(Path.cwd()) not in said
    [file] = re.findall(r"nanaref debug (\S+) --bot 'my bot.py'", said)
    assert "ZeroDivisionError" in nanaref("debug", file, "--bot", "my bot.py", exit_code=1).stdout
    assert sorted(path.name for path in Path("bots").glob("s101*")) == ["s101.zip"]

    roster = Path("bots/roster.csv").read_text()
    Path("bots/roster.csv").write_text(f'{roster}s104,"oops\n')
    assert "roster.csv, line 5" in nanaref("links", OUT).stderr
    nanaref("submit", SAMPLES / "counter.py", "--to", link)
    assert sorted(path.name for path in Path("bots").glob("s101*")) == ["s101.py"]
    # Its first version, and a sample that filled its seat before that.
    wait_until(lambda: "2 earlier or withdrawn" in get(server.address))
    server.wait_for("Ada")
    assert server.bots()["Ada"]["rank"] <= 2  # the sample that still fills a seat is its twin
    wait_until(lambda: "Digest" in stdout_of("verify", OUT))
    wait_until(
        lambda: (
            json.loads(get(f"{server.address}/api/ranking"))
            == json.loads(stdout_of("ranking", OUT, "--format", "json"))
        ),
        seconds=30,
    )
    assert stdout_of("export", OUT)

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
    assert log.count("goes on with the roster that it had") == 1
    Path("bots/roster.csv").write_text(roster)

    nanaref(
        "tournament", "bots", "--out", "final", "--matches", 1, "--finals", 1, "--final-matches", 1
    )
    assert {(match["move_time"], match["highest_wins"]) for match in export("final")} == {
        (20, True)
    }
    assert "holds a contest with finals" in refused("serve", "bots", "--port", 0, "--out", "final")


@pytest.mark.slow
def test_an_accepted_upload_survives_a_kill_and_the_close_ends_uploads(serve):
    server = serve()
    server.wait_for("Bo")
    Path("bots").rename("away")
    server.read_until("goes on with the field that it had")
    Path("away").rename("bots")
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
    assert "has closed" in get(again.address) and "is live" not in get(again.address)
    assert "<textarea" not in get(again.links["s101"])


@pytest.mark.slow
def test_nobody_holds_the_others_up(serve):
    needs_sandbox()
    people = ["hangs1", "hangs2", "hangs3", "builds", "reaches", "thinks", "quick", "large"]
    write_files("bots", {"roster.csv": "\n".join(["id", *people])})
    server = serve(*PATIENT)

    def upload(person, files):
        get(f"{server.links[person]}/uploads?name=a.zip", zipped(files))

    def last(person):
        return json.loads(get(f"{server.links[person]}/uploads"))["uploads"][0]

    for person in people[:3]:
        upload(person, {"bot.toml": f'build = "sleep 500"\nrun = "{person}"'})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"import socket; socket.create_connection({listener.getsockname()})"
        upload("reaches", {"bot.toml": f'build = ["python", "-c", "{reach}"]\nrun = "true"'})
        # What its build makes differs each time, and is in all that it prints.
        build = 'build = "cat /proc/sys/kernel/random/uuid > made"'
        manifest = f'{build}\nrun = "python -m nanaref_sdk bot.py"'
        says = BOT.replace("return", "self.say(open('made').read()); return")
        upload("builds", {"bot.toml": manifest, "bot.py": f"{says}print(open('made').read())"})
        server.wait_for("builds")
        wait_until(lambda: last("reaches")["state"] == "failed", server.process)
    assert "ConnectionRefusedError" in last("reaches")["report"]
    assert [last(person)["state"] for person in people[:3]] == ["checking"] * 3
    [log] = Path(OUT).glob("logs/builds*")
    made_for_play = log.read_text().split()[0]
    assert made_for_play in get(f"{server.links['builds']}/uploads/1/watch.html")

    # One match of this bot takes long, and the ladder is in the middle of one.
    slow = "time.sleep(0.3); return view.legal_plays[0]"
    write_bot("thinks.py", slow).rename("bots/thinks.py")
    wait_until(lambda: server.bots()["thinks"]["status"] == "ok", server.process)
    upload("quick", {"bot.py": BOT})
    server.wait_for("quick")
    lineups = [match["bots"] for match in export(OUT) if "quick" in match["bots"]]
    assert not any("thinks" in lineup for lineup in lineups[:24])

    link = urllib.parse.urlsplit(server.links["large"])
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
    assert json.loads(get(f"{server.links['large']}/uploads"))["uploads"] == []

    started = psutil.Process(server.process.pid).children(recursive=True)
    assert "Traceback" not in server.stop()
    assert psutil.wait_procs(started, timeout=60)[1] == []


def test_a_ladder_of_the_release_goes_on_with_its_links_uploads_and_closing_time(serve):
    shutil.rmtree("bots")
    shutil.copytree(Path(__file__).with_name("released"), ".", dirs_exist_ok=True)
    server = serve("--matches", 3)
    link = server.links["s101"]
    assert link.endswith("/u/54cda5bc23eb2d6bfdd8c8dc64e780d4ae54c99f")
    own = get(link)
    assert "2099-07-01T17:00:00-05:00" in own and "passed, and plays" in own
    newest, oldest = re.findall(r'href="\w+/versions/(\d+)"', own)
    assert get(f"{link}/versions/{newest}") == Path("bots/s101.py").read_text()
    assert "class MyBot" in get(f"{link}/versions/{oldest}")
    assert get(f"{server.links['s102']}/versions/{oldest}") == 404
    wait_until(lambda: "Digest" in stdout_of("verify", OUT), server.process)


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


def test_from_a_link_to_a_ranked_bot_in_a_browser(serve, browser):
    write_files("bots", {"roster.csv": "id,name\ns101,Ada\ns102,Bo\n"})
    server = serve("--closes", "2099-07-01 17:00 Europe/London", "--matches", 60, *PATIENT)
    expect.set_options(timeout=200_000)
    phone = {"width": 360, "height": 700}
    page = browser.new_page(viewport=phone, timezone_id="Asia/Tokyo", locale="en-GB")
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.dismiss()))
    page.goto(link := server.links["s101"])
    expect(page.locator("#contest")).to_contain_text(
        re.compile("20 s a move.*2 Jul 2099, 0?1:00", re.S)
    )
    assert not re.search("Did not start|Out of the running", page.content() + get(server.address))

    code, submit = page.get_by_label("Your bot's code"), page.get_by_role("button", name="Submit")
    starter = code.input_value()
    code.fill(BOT.rpartition("\n        return")[0])
    code.press("Enter")
    code.press("Shift+Tab")
    code.press("Tab")
    code.press_sequentially("1 / 0  # </textarea><script>alert(1)</script>")
    page.reload()
    assert code.input_value().endswith(":\n        1 / 0  # </textarea><script>alert(1)</script>")
    submit.click()
    page.get_by_role("button", name="Go to line 4").click()
    selected = code.evaluate("area => area.value.slice(area.selectionStart, area.selectionEnd)")
    assert selected.strip().startswith("1 / 0")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    # The upload arrives, and its answer is lost.
    page.route("**/uploads?name=*", lambda route: (route.fetch(), route.abort()), times=1)
    code.fill(starter)
    submit.click()
    expect(page.locator("#uploads .tag").first).to_have_text("passed, and plays")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#baselines")).to_contain_text("sample/")
    page.get_by_role("link", name="Watch it play").click()
    expect(page.locator(".who b").first).to_be_visible()
    page.go_back()

    dice = (SAMPLES / "dice.py").read_text()
    server.wait_for("Ada", 60)
    get(f"{link}/uploads?name=%3Cimg%20src=x%20onerror=alert(1)%3E.py", dice.encode())
    expect(page.locator("#verdict")).to_have_text("Version 3 against version 2: worse.")
    expect(page.locator("#uploads")).to_contain_text("<img src=x onerror=alert(1)>.py")
    expect(code).to_have_value(dice)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").last.click()
    assert Path(download.value.path()).read_text() == starter

    board = browser.new_page(viewport={"width": 1280, "height": 400})
    board.goto(server.address)
    board.locator("#leaderboard").get_by_role("button", name="Bot").click()
    board.evaluate("scrollTo(0, 150)")
    edition = board.locator("h1").get_attribute("data-edition")
    page.get_by_role("button", name="Return to it").click()
    expect(page.locator("#verdict")).to_have_text("Version 2 against version 3: better.")
    expect(board.locator("h1")).not_to_have_attribute("data-edition", edition)
    expect(board.locator("#leaderboard tbody th").first).to_contain_text("Ada")
    assert board.evaluate("scrollY") > 0

    board.goto(f"{server.address}/nowhere")
    expect(board.locator("main")).to_contain_text("There is no such page.")
    with urllib.request.urlopen(f"{server.address}/handout.zip") as answer:
        rules = zipfile.ZipFile(io.BytesIO(answer.read())).read("contest.toml").decode()
    assert '\nmove-time = "20s"' in rules and "\nseats = 4" in rules
    assert errors == []

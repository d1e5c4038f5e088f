"""Links and uploads on the disk, with no server."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import write_files
from nanaref.ladder.editor import opening_file, starter
from nanaref.ladder.entrant_page import chart
from nanaref.ladder.links import Links, links
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.ladder.versions import Version, outcome_of
from nanaref.results.awaited import await_entry, awaited_keys, stop_awaiting
from nanaref.results.model import Entrant, Status

OUT = Path()


def test_a_link_survives_its_row_being_removed():
    stored = Links(OUT)
    stored.keep(["ada", "bo"], "http://here")
    before = links(OUT)
    token = before["ada"].rpartition("/")[2]
    stored.keep(["bo"], "http://here")
    assert (stored.owner(token), list(links(OUT))) == (None, ["bo"])
    stored.keep(["ada", "bo"], "http://here")
    assert (stored.owner(token), links(OUT)) == ("ada", before)
    stored.keep(["Ada", "bo"], "http://here")
    assert stored.owner(token) == "Ada"


def test_an_older_upload_is_never_checked_again():
    uploads = Uploads(OUT)
    uploads.accept("ada", "old.py", ".py", b"old")
    uploads.settle(uploads.accept("ada", "new.py", ".py", b"new"), has_passed=True)
    uploads.accept("bo", "only.py", ".py", b"only")
    restarted = Uploads(OUT)
    assert [upload.name for upload in restarted.unchecked()] == ["only.py"]
    assert [upload.state for upload in restarted.by_entrant["ada"]] == ["failed", "passed"]


@given(st.lists(st.tuples(st.sampled_from([".py", ".js", ".zip"]), st.booleans()), max_size=6))
def test_every_upload_is_kept_and_the_editor_holds_the_bot_or_a_later_try(tmp_path_factory, tries):
    home = tmp_path_factory.mktemp("uploads")
    uploads, bots, playing = Uploads(home), write_files(home / "bots", {"roster.csv": "id"}), None
    for number, (suffix, has_passed) in enumerate(tries, 1):
        upload = uploads.accept("ada", f"a{suffix}", suffix, str(number).encode())
        if has_passed:
            uploads.enter(playing := upload, bots)
        uploads.settle(upload, has_passed)
        assert upload.counts_towards_the_limit == has_passed
    own = uploads.by_entrant["ada"]
    assert [uploads.file_of(each).read_text() for each in own] == [str(u.number) for u in own]

    opened = opening_file(uploads, "ada", next(bots.glob("ada*"), None))
    assert opened.upload >= (playing.number if playing else 0)
    assert opened.name.endswith(".js" if playing and playing.suffix == ".js" else ".py")
    assert opened == starter() if not opened.upload else opened.code in ("", str(opened.upload))


def test_only_the_organisers_own_copy_is_kept_a_second_time():
    bots = write_files("bots", {"ada/bot.py": "by hand"})
    uploads = Uploads(OUT)
    for suffix, content in ((".py", b"one"), (".py", b"two"), (".zip", b"three")):
        upload = uploads.accept("ada", f"mine{suffix}", suffix, content)
        uploads.enter(upload, bots)
        uploads.settle(upload, has_passed=True)
        assert [path.read_bytes() for path in bots.iterdir()] == [content]
    [kept] = uploads.replaced("ada")
    assert (kept / "bot.py").read_text() == "by hand"


@pytest.mark.parametrize(
    ("state", "playing_hash", "status", "said"),
    [
        ("passed", "mine", Status.OK, "passed, and plays"),
        ("passed", "older", Status.OK, "passed"),
        ("passed", "mine", Status.DISQUALIFIED, "passed, but was then disqualified"),
        ("passed", "mine", Status.DID_NOT_START, "passed, but then did not start"),
        ("failed", "mine", Status.OK, "failed"),
    ],
)
def test_what_is_said_of_an_upload(state, playing_hash, status, said):
    upload = Upload("ada", 1, "a.py", ".py", 0, state, files_hash="mine")
    playing = Entrant(1, "ada", playing_hash, status, False)
    assert outcome_of(upload, playing, is_latest=True) == said


def test_the_chart_spans_the_intervals():
    entrant = Entrant(1, "ada", "", Status.OK, False)
    versions = [Version(entrant, (), 9, mu, 1.0) for mu in (21, None, 29)]
    assert [point[1:] for point in chart(versions)] == [(80, 90, 100), (0, 10, 20)]


def test_an_upload_is_awaited_until_it_is_settled_even_after_a_kill():
    upload = Uploads(OUT).accept("ada", "bot.py", ".py", b"")
    [key] = awaited_keys(OUT)
    stop_awaiting(OUT, key)
    uploads = Uploads(OUT)
    assert awaited_keys(OUT) == {key}
    uploads.settle(upload, has_passed=False)
    assert not awaited_keys(OUT)
    await_entry(OUT, key)
    Uploads(OUT)
    assert not awaited_keys(OUT)

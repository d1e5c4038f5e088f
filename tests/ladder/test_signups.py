"""Signing up, with no server."""

import contextlib
import csv
import io
import shutil
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers import field, write_files
from nanaref.entries.roster import read_roster
from nanaref.ladder.links import Links
from nanaref.ladder.lookalikes import check_name
from nanaref.ladder.loop import Ladder
from nanaref.ladder.rules import Refusal
from nanaref.ladder.signups import Signups
from nanaref.progress import ignore
from nanaref.settings.declarations import Settings
from nanaref.tournament.config import open_config
from nanaref.tournament.request import RunRequest

ROSTER = Path("bots/roster.csv")


@contextlib.contextmanager
def signups(places=200, invite=None, **flags):
    Path("bots").mkdir(exist_ok=True)
    request = RunRequest(Settings.read(flags), bots=[Path("bots")], is_ladder=True)
    with open_config(Path("out"), request, ignore) as config:
        ladder, links = Ladder(Path("bots"), config), Links(Path("out"))
        links.keep(ladder.entrants, "http://here")
        own = Signups(ladder, links, places, invite)

        def join(name, contact="", code="", address="here"):
            """The newcomer's id, or the status of the refusal."""
            try:
                token = own.join(name, contact, code, address)
            except Refusal as refusal:
                return refusal.status
            links.keep(ladder.entrants, "http://here")  # as a new table does, before any scan
            return links.owner(token)

        yield join


def names():
    return {id_: row["name"] for id_, row in read_roster(ROSTER).by_id.items()}


def test_a_sign_up_is_a_private_row_and_a_link():
    with signups() as join:
        ada, bo = join("  Ada   L. ", "ada@example.org"), join("Bo")
    assert ROSTER.read_text() == f"id,name,role,contact\n{ada},Ada L.,,ada@example.org\n{bo},Bo,,\n"
    assert not ROSTER.stat().st_mode & 0o077


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("id,name,role\n", "id,name,role,contact\nID,Bo; B,,x\n"),
        ("ID;Name\r\ns1;Ada", 'ID;Name;contact\r\ns1;Ada\r\nID;"Bo; B";x\r\n'),
        (
            "Club\n\nname,id\nAda,s1\nTotal,1\n",
            "Club\n\nname,id,contact\nAda,s1\nBo; B,ID,x\nTotal,1\n",
        ),
        ("id\nada\n# a note\n", "id,name,contact\nada,ada\nID,Bo; B,x\n# a note\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_organisers_roster_keeps_its_form(before, after, encoding):
    Path("bots").mkdir()
    ROSTER.write_bytes(before.encode(encoding))
    with signups() as join:
        id_ = join("Bo; B", "x")
    heading, _, rest = after.partition("\n")
    assert ROSTER.read_bytes() == f"{heading}\n{rest.replace('ID', id_)}".encode(encoding)


@pytest.mark.parametrize("samples", [{}, {"sample/dice": "Tin"}])
def test_entries_that_were_on_no_roster_keep_their_links(samples):
    field("bots", "ada=greedy")
    ROSTER.write_text("id,name,role\nsample/dice,Tin,baseline" if samples else "id")
    with signups() as join:
        bo = join("Bo")
    assert names() == samples | {"ada": "" if samples else "ada", bo: "Bo"}


def test_a_roster_that_was_deleted_is_written_again_whole():
    write_files(
        "bots", {"roster.csv": "id,name,role,Contact\ns1,Ada,,a\nsample/dice,Tin,baseline,"}
    )
    with signups() as join:
        ROSTER.unlink()
        bo = join("Bo", "b")
    rows = ["id,name,role,contact", "s1,Ada,,a", "sample/dice,Tin,baseline,", f"{bo},Bo,,b"]
    assert ROSTER.read_text().splitlines() == rows


@settings(max_examples=60)
@given(st.text("# ,;\"'=+`<>|\t\n\\Total1é\u202e\u0301", max_size=9) | st.text(), st.text('=;,"a'))
@example("# 1", "")
@example('=HYPERLINK("x")', "=1;=2")
@example("<script>alert(1)</script>", '="007"')
def test_a_name_is_refused_or_reads_back_as_text(tmp_path_factory, name, contact):
    with contextlib.chdir(tmp_path_factory.mktemp("signup")):
        write_files("bots", {"roster.csv": "name,id\nAda,s1\n"})
        with signups() as join:
            id_ = join(name, contact)
        if isinstance(id_, int):
            assert id_ in (400, 409) and names() == {"s1": "Ada"} and "script" not in name
            return
        assert list(names()) == ["s1", id_] and names()[id_].isprintable()
        cells = [cell for row in csv.reader(io.StringIO(ROSTER.read_text())) for cell in row]
        assert not any(cell.startswith(("=", "@")) for cell in cells)


@pytest.mark.parametrize(
    "name",
    [
        *("bronze", "B r o n z e", "Brônze!", "\uff22ronze", "Br\u043enze", "Bronze\u3164"),
        *("\u3164", "\u0422\u0456\u043f"),
        *(
            "sample/greedy",
            "Sample / mine",
            "sample\u2215greedy",
            "Bo (baseline)",
            "entry 3",
            "...",
        ),
    ],
)
def test_a_name_cannot_pass_for_another(name):
    for honest in ("Bronze 2", "Sampler", "\u0411\u043e\u0442 Bot", "\u9ce5"):
        check_name(honest, ["Bronze"])
    with pytest.raises(Refusal):
        check_name(name, ["Bronze", "Tin"])


def test_the_cap_counts_those_who_compete():
    write_files("bots", {"roster.csv": "id,name,role\ns1,Ada,\nsample/dice,Bronze,baseline\n"})
    with signups(places=2) as join:
        join("Bo")
        assert join("Cy") == 403
        ROSTER.write_text(ROSTER.read_text().replace("Bo,", "Bo,excluded"))
        assert join("Bo") == 409
        assert join("Cy") in names()


def test_nobody_joins_after_the_close_or_without_the_code():
    with signups(closes="2020-01-01 12:00 UTC") as join:
        assert join("Ada") == 403
    shutil.rmtree("out")
    with signups(invite="owl") as join:
        assert (join("Ada"), join("Ada", code="owls"), ROSTER.exists()) == (403, 403, False)
        assert join("Ada", code="Owl ") in names()


def test_sign_ups_and_guesses_are_limited_for_each_address_and_for_all():
    with signups(invite="owl") as join:
        assert {join("", code="owl") for _ in range(40)} == {400}
        assert {join("Ada", code="guess") for _ in range(29)} == {403}
        assert join("Ada", code="owl") in names()
        assert join("Bo", code="owl") == 429
        assert join("Bo", code="owl", address="there") in names()
        guesses = [join("Cy", code="guess", address=str(n)) for n in range(120)]
        assert guesses == [403] * 119 + [429]

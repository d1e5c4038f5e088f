from pathlib import Path

import msgspec
import pytest

from helpers import BOT, write_files
from nanaref import BadInput
from nanaref.entries.discovery import Shape, find_entries
from nanaref.entries.roster import Roster, enrol, read_roster
from nanaref.sheets import csv_line

PLAIN = "id,name,role,email\ns1,José Núñez,,a@x\ns2,Zoë,baseline,\n"


def read(content):
    Path("roster.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_roster(Path("roster.csv"))


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace(",", ";").replace("\n", "\r\n").encode(),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "sep=;\nClass of 2026;;;\n\n" + PLAIN.replace(",", ";") + ";;;\n",
        'ID , Name,Role,email,\r="s1", "José\xa0Núñez",,a@x\rs2,Zoë,Baseline\r',
        PLAIN + "Total,2,,\n",
        PLAIN + "\n,TOTAL: 2 students\n",
        f"Here it is:\n```csv\n{PLAIN}```\nThat is all, I think.\n",
        "|id|name|role|email|\n|---|:--|---|---|\n|s1|José Núñez||a@x|\n|s2|Zoë|baseline||\n",
    ],
)
def test_it_reads_however_it_was_saved(saved):
    assert read(saved).people == (
        {"id": "s1", "name": "José Núñez", "role": "", "email": "a@x"},
        {"id": "s2", "name": "Zoë", "role": "baseline", "email": ""},
    )


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("student,name\n1,a", "no column called id"),
        (b"PK\x03\x04", "Save the workbook as CSV"),
        ("id,name\n1,a\n2,a", "line 3: line 2 has the name a too"),
        ("id\n1\n1", "line 3: line 2 has the id 1 too"),
        ("id,role\n1,basline", "not 'basline'"),
        ("id,name\n,a", "line 2: it has no id"),
        ("id,name\n1,Lovelace, Ada", "more cells than the heading"),
        ("id\n1.23457E+11", "has rounded the id"),
        ('id,name\n1,"a\n2,b', "Check its quotes"),
        ('id,name,note\n0,a,\n1,b,"late\n2,c,\n3,d,\n', "line 3: a quote opens here"),
        ('id,name,note\n1,b,"late\n2,c,\n3,d,"ill\n', "line 2: a quote opens here"),
        ('id,name,note\n1,b,"late\n2,c,\n3,d,5"\n', "line 2: a quote opens here"),
        ('id,name,note\n1,b,"late', "line 2: a quote opens here"),
        ('id,"name\n1,b\n', "line 1: a quote opens here"),
        pytest.param('id,name\n1,"b\n' + "2,c\n" * 40_000, "line 2: a quote", id="long"),
        ("id,name\n0,Kite\n1,Győztes".encode("cp1250"), "line 3: .* save it as CSV UTF-8"),
        ("id,entry\na,b\nb,c\nc,", "line 2: its entry is b, whose own entry is c"),
    ],
)
def test_a_bad_roster_is_refused_by_line(saved, cause):
    with pytest.raises(BadInput, match=cause):
        read(saved)


def test_an_id_finds_its_entry_after_a_spreadsheet_has_been_at_it():
    roster = read("id\n42\nAda.py\n7\n07\nabsent").with_ids({"0042", "ada", "07"})
    assert list(roster.by_id) == ["0042", "ada", "7", "07", "absent"]
    assert [person["id"] for person in roster.people[:2]] == ["42", "Ada.py"]


def test_a_cell_may_have_several_lines_and_a_person_may_be_called_total():
    roster = read('id,note,name\n1,"ill,\nand late",Ann\ntotal,,\nTotal,,Red Kite')
    assert [person["id"] for person in roster.people] == ["1", "total", "Total"]
    assert roster.people[0]["note"] == "ill,\nand late"


def test_a_plain_number_stays_one_and_a_formula_is_guarded():
    cells = ["001001", "-5", "+2.5", "-1e3", "-5+1", "-A1", "=1", "@x"]
    assert csv_line(cells) == "001001,-5,+2.5,-1e3,'-5+1,'-A1,'=1,'@x"


def test_those_who_share_an_entry_come_to_one_row():
    rows = "ben,Wren,,7\n007,Kite,,\ncy,Owls,excluded,owls\ndi,Owls,,owls\ned,Tern,excluded,\n"
    roster = read(f"id,name,role,Entry\n{rows}")
    assert roster.rows == (
        {"id": "007", "name": "Kite", "role": ""},
        {"id": "owls", "name": "Owls", "role": ""},
        {"id": "ed", "name": "Tern", "role": "excluded"},
    )
    write_files("bots", {f"{id_}.py": BOT for id_ in ("007", "ben", "ed", "owls")})
    notes = []
    field = enrol(find_entries([Path("bots")], notes.append), roster, notes.append)
    assert [entry.name for entry in field] == ["007", "owls"]
    assert "the roster gives them the entry 007" in notes[0] and "cy is excluded, but" in notes[-1]


def test_naming_one_entry_brings_the_baselines_and_makes_nobody_else_absent():
    write_files("bots", {f"{id_}.py": BOT for id_ in ("ada", "ben", "mine")})
    roster = read("id,role\nada,\nben,\ncy,\nmine,baseline\nsample/dice,baseline")
    field = enrol(find_entries([Path("bots/ada.py")], print), roster, print)
    assert [(entry.name, entry.shape) for entry in field] == [
        ("ada", Shape.PLAIN),
        ("cy", Shape.NO_CODE),
        ("mine", Shape.PLAIN),
        ("sample/dice", Shape.PLAIN),
    ]


def test_a_stored_roster_of_format_2_keeps_its_private_column_called_entry():
    stored = {"columns": ["id", "entry"], "rows": [{"id": "ada", "entry": "by post"}]}
    assert list(msgspec.convert(stored, Roster).by_id) == ["ada"]

from pathlib import Path

import pytest

from nanaref import BadInput
from nanaref.course.roster import read_roster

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
    ],
)
def test_a_bad_roster_is_refused_by_line(saved, cause):
    with pytest.raises(BadInput, match=cause):
        read(saved)


def test_an_id_finds_its_entry_after_a_spreadsheet_has_been_at_it():
    roster = read("id\n42\nAda.py\n7\n07\nabsent").with_ids({"0042", "ada", "07"})
    assert list(roster.by_id) == ["0042", "ada", "7", "07", "absent"]

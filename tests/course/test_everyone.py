"""Everyone in a download is on the roster, and nobody else is an entrant."""

import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from course.classes import imported, people, saved
from helpers import BOT
from nanaref import BadInput

_PERSON = st.tuples(st.booleans(), st.booleans(), st.booleans())
TEST_STUDENT = f"Student,Test,99,{'0a1b' * 10},\n"
GRADEBOOK = f"LastName,FirstName,ID,SIS Login ID,Cup\nKite,Red,11,rk,\n{TEST_STUDENT}"


@given(st.lists(st.lists(_PERSON, min_size=1, max_size=3), min_size=1, max_size=4), st.booleans())
def test_every_partner_on_gradescope_shares_the_entry_once(teams, has_a_class_list):
    shutil.rmtree("bots", ignore_errors=True)
    files, metadata, entry_of, class_list = {}, {}, {}, ["Name,SID", "Absent,0999"]
    for entry, team in enumerate(teams, 501):
        submitters = []
        for has_a_number, has_an_address, is_listed in team:
            name, number = f"O'Né: {len(entry_of)}", f"07{len(entry_of)}"
            address = f"{number}@example.org" if has_an_address else None
            submitters.append(
                {":name": name, ":sid": number * has_a_number, ":email": address or ""}
            )
            entry_of[name] = str(entry)
            class_list += [f"{name},{number}"] * (is_listed and has_a_number)
        metadata[f"submission_{entry}"] = {":submitters": submitters}
        files[f"submission_{entry}/bot.py"] = BOT
    files["submission_metadata.yml"] = yaml.dump(metadata)
    file = saved("class.csv", "\n".join(class_list)) if has_a_class_list else None
    for _ in range(2):
        imported(files, class_list=file)
        rows = [row for row in people().values() if row["student"] != "Absent"]
        found = [(row["student"], row.get("entry") or row["id"]) for row in rows]
        assert sorted(found) == sorted(entry_of.items())


def test_gradescopes_metadata_must_be_readable():
    with pytest.raises(BadInput, match="unknown who handed in what"):
        imported({"submission_1/bot.py": BOT, "submission_metadata.yml": "a: [\n"})


@pytest.mark.parametrize("has_uploaded", [False, True])
def test_canvas_test_student_is_no_entrant_and_split_names_are_kept(has_uploaded):
    files = {"kitered_11_500_bot.py": BOT} | (
        {"studenttest_99_501_bot.py": BOT} if has_uploaded else {}
    )
    done = imported(files, class_list=saved("class.csv", GRADEBOOK))
    playing = {id_: row["student"] for id_, row in people().items() if row["role"] != "excluded"}
    assert playing == {"11": "Kite Red"} and not done.absent
    assert done.remarks == ["99 (Student Test) is Canvas's test student, and takes no part."]

"""From grades to numbers, and from numbers into a platform's gradebook."""

from pathlib import Path

import pytest

from course.classes import CANVAS_GRADEBOOK, MOODLE_WORKSHEET, saved
from nanaref import BadInput
from nanaref.course.gradebooks import fill
from nanaref.course.marks import in_words, mark_for
from nanaref.rating.grades import Grade

MARKS = {"plays": 40, "Pass": 60, "Merit": 82.5}
ABOVE, BELOW = Grade("above", 1.0), Grade("below", 0.0)


def undecided(chance):
    return Grade("undecided", chance)


@pytest.mark.parametrize(
    ("passes", "merits", "number", "is_close", "why"),
    [
        (BELOW, BELOW, 40, False, "clearly below Pass. Reaching Pass earns 60"),
        (ABOVE, BELOW, 60, False, "clearly above Pass. That earns 60"),
        (ABOVE, ABOVE, 82.5, False, "clearly above Merit. That earns 82.5"),
        (undecided(0.49), BELOW, 40, True, "perhaps below Pass"),
        (undecided(0.5), BELOW, 60, True, "perhaps above Pass"),
        (ABOVE, undecided(0.999), 82.5, True, "probably above Merit"),
        (undecided(0.4), ABOVE, 82.5, False, "clearly above Merit"),
    ],
)
def test_an_entry_gets_the_highest_mark_that_it_reaches(passes, merits, number, is_close, why):
    mark = mark_for(MARKS, {"Pass": passes, "Merit": merits, "Unmarked": undecided(0.5)})
    assert (mark.number, mark.is_close) == (number, is_close) and why in mark.why


def test_reaching_nothing_earns_0_and_an_undecided_grade_claims_no_certainty():
    assert mark_for({"Pass": 60}, {"Pass": BELOW}).number == 0
    assert [in_words(undecided(c)) for c in (1.0, 0.0)] == ["probably above", "probably below"]


def filled(sheet, column, marks, student=""):
    outcome = fill(
        saved("in.csv", sheet), column, Path("out.csv"), marks, dict.fromkeys(marks, student)
    )
    return Path("out.csv").read_bytes(), outcome


@pytest.mark.parametrize("column", ["Bot contest (77)", "bot contest"])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: f"Spring term\n\n{text}Total,3\n".replace('\n"W', '\n\xa0"W').encode(),
    ],
)
def test_only_the_one_column_of_a_canvas_gradebook_changes(column, save):
    written, _ = filled(save(CANVAS_GRADEBOOK), column, {"11": 82.5, "12": 0, "13": None})
    assert written == save(CANVAS_GRADEBOOK.replace("7.50,", "7.50,82.5").replace("-5,", "-5,0"))


def test_a_moodle_worksheet_is_filled_in_in_its_own_language():
    written, _ = filled(MOODLE_WORKSHEET, "Note", {"11": 82.5, "12": 60, "13": None})
    expected = MOODLE_WORKSHEET.replace('Kite",Remis,', 'Kite",Remis,"82,5"')
    assert written.decode() == expected.replace('Wren",Remis,', 'Wren",Remis,60')


def test_a_moodle_team_is_not_taken_for_the_participant_with_its_number():
    with pytest.raises(BadInput, match="12 is Blue Wren, but that entry came from Team 3"):
        filled(MOODLE_WORKSHEET, "Note", {"12": 60}, student="Team 3")
    for student in ("Wren Blue", "Participant"):  # the second is blind marking
        assert filled(MOODLE_WORKSHEET, "Note", {"12": 60}, student)[1].marked == ["12"]


def test_people_are_found_by_the_column_that_has_their_ids():
    _, outcome = filled(CANVAS_GRADEBOOK, "Bot contest", {"1001": 60, "001002": 40, "x": 40})
    assert (outcome.marked, outcome.unmatched) == (["1001", "001002"], ["001003 (Heron, Grey)"])


@pytest.mark.parametrize(
    ("sheet", "marked"),
    [
        ("Grade,Full name,Identifier\n,Ada,Participant 1\n,Ben,Participant 2", ["1", "2"]),
        ("Username,Grade\nada1,\nben2,\ncy,", ["cy"]),
        ("Username,Grade\njo.smith,\nCY,", ["cy"]),
        ("ID,Grade\n1.0,\n2.0,", ["1", "2"]),
    ],
)
def test_an_id_may_be_spelt_another_way_but_is_never_cut_to_fit(sheet, marked):
    assert filled(sheet, "Grade", {"1": 1, "2": 2, "cy": 3, "jo": 4})[1].marked == marked


def test_an_excuse_stays_and_so_does_a_mark_given_to_someone_absent():
    written, outcome = filled(
        "ID,Cup\n1,EX\n2,55\n3,10\n4", "Cup", {"1": 0, "2": None, "3": 9, "4": 8}
    )
    assert (written, outcome.kept) == (b"ID,Cup\n1,EX\n2,55\n3,9\n4,8", ["1 (EX)", "2 (55)"])


@pytest.mark.parametrize(
    ("sheet", "column", "cause"),
    [
        (CANVAS_GRADEBOOK, "Bots", "no column called 'Bots'. It has .*'Bot contest"),
        ("ID,Cup (1),Cup (2)\n11,,", "Cup", "several columns"),
        (CANVAS_GRADEBOOK, "ID", "says who people are"),
        ("ID,Cup\n21,\n22,", "Cup", "Nobody in in.csv is in this tournament"),
        ("Pupil,Cup\nAda,", "Cup", "no column of ids"),
        ("ID,Cup\n", "Cup", "lists nobody"),
        ("ID,Cup\n1.23457E+11,", "Cup", "line 2: a spreadsheet has rounded"),
        ("Student,ID,Cup\nKite, Red,11,5", "Cup", "line 2: it has more cells"),
        ('Student,ID,Cup\n"Kite,11,\nWren,12,', "Cup", "line 2: a quote opens"),
        ("Student,ID,Cup\nZoë,11,".encode("cp1252"), "Cup", "line 2: .* CSV UTF-8"),
    ],
)
def test_a_gradebook_that_cannot_be_filled_in_is_refused(sheet, column, cause):
    with pytest.raises(BadInput, match=cause):
        filled(sheet, column, {"11": 60})
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("column", ["Section", "Notes"])
def test_marks_replace_no_text(column):
    sheet = saved("in.csv", "ID,Section,Notes,Cup\n11,2,ill,Needs Grading\n")
    with pytest.raises(BadInput, match="Name the column for the marks"):
        fill(sheet, column, Path("out.csv"), {"11": 40}, {"11": ""})
    assert not Path("out.csv").exists()
    assert fill(sheet, "Cup", Path("out.csv"), {"11": 40}, {"11": ""}).marked == ["11"]

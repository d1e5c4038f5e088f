"""From grades to numbers, and from numbers into a platform's gradebook."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from course.classes import CANVAS_GRADEBOOK, MOODLE_WORKSHEET, saved
from nanaref import BadInput
from nanaref.course.gradebooks import fill
from nanaref.course.marking import mark_of_entry
from nanaref.course.marks import in_words, mark_for
from nanaref.rating.grades import Grade
from nanaref.results.model import Entrant, Status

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


def canvas(maximum, section="A"):
    return f'Student,ID,Section,Cup\nPoints Possible,,,{maximum}\n"A, A",11,{section},\n'


@pytest.mark.parametrize(
    ("sheet", "cell"),
    [
        (canvas("100.00", '"1,2"'), "62.5"),
        (canvas("100", '"1,2"'), "62.5"),
        (canvas('"100,00"', "1.2"), '"62,5"'),
        (canvas('"1,000.00"'), "62.5"),
        ('ID,Essay,Cup\n11,"7,5",\n', '"62,5"'),
        ('ID,Rooms,Cup\n12,B4,\n11,"1,2",\n', "62.5"),
    ],
)
def test_the_decimal_sign_is_that_of_the_columns_of_numbers(sheet, cell):
    written, _ = filled(sheet, "Cup", {"11": 62.5})
    assert written.decode().endswith(f",{cell}\n")


@pytest.mark.parametrize(
    ("sheet", "column", "maximum"),
    [
        (canvas("10.00"), "Cup", "10.00"),
        (MOODLE_WORKSHEET.replace("100,00", "62,49"), "Note", "62,49"),
        ("ID,Grade,Maximum Grade\n11,,20\n", "Grade", "20"),
    ],
)
def test_a_mark_above_the_columns_maximum_is_refused(sheet, column, maximum):
    with pytest.raises(BadInput, match=f"the maximum of the column '{column}' is {maximum},"):
        filled(sheet, column, {"11": 62.5})
    assert not Path("out.csv").exists()
    assert filled(sheet, column, {"11": 10})[1].marked == ["11"]


def test_each_earlier_mark_that_changes_is_listed():
    sheet = "ID,Cup\n1,40.00\n2,55\n3,\n4,Needs Grading\n"
    assert filled(sheet, "Cup", dict.fromkeys("1234", 40))[1].changed == ["2 (55 to 40)"]


def test_the_output_replaces_an_earlier_copy_but_no_other_gradebook():
    filled(CANVAS_GRADEBOOK, "Bot contest", {"11": 1})
    before, _ = filled(CANVAS_GRADEBOOK, "Bot contest", {"11": 2})
    with pytest.raises(BadInput, match="not an earlier output"):
        filled(CANVAS_GRADEBOOK.replace("7.50", "8"), "Bot contest", {"11": 3})
    assert Path("out.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("status", "asked", "forfeits", "number"),
    [
        (Status.OK, 100, 100, 0),
        (Status.OK, 100, 51, 0),
        (Status.OK, 100, 50, 40),
        (Status.DISQUALIFIED, 100, 11, 40),
        (Status.DISQUALIFIED, 10, 10, 0),
    ],
)
def test_plays_is_earned_by_finishing_half_and_the_disqualified_earn_no_more(
    status, asked, forfeits, number
):
    unasked = 300 if status is Status.DISQUALIFIED else 0
    bot = SimpleNamespace(
        matches=asked + unasked, seats_after_disqualification=unasked, own_faults=forfeits
    )
    entrant = Entrant(1, "ada", "", status, retired=False)
    grades = {"Pass": ABOVE if unasked else BELOW}
    mark = mark_of_entry(entrant, bot, grades, MARKS, is_waiting=False)
    assert mark.number == number and f"forfeited {forfeits} of {asked} matches" in mark.why

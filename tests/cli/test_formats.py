"""Output for programs and spreadsheets."""

import io
import json

import pandas
import pytest

from helpers import export, field, nanaref, ranking


def sheet(text):
    return pandas.read_csv(io.StringIO(text))


@pytest.mark.parametrize("format_", ["json", "csv", "markdown"])
@pytest.mark.usefixtures("no_processes")
def test_a_tournaments_stdout_is_the_ranking_alone(format_):
    bots = field("bots", "dice", "lowest", "raises")
    run = nanaref("tournament", bots, "--matches", 2, "--format", format_)
    assert run.stdout == nanaref("ranking", "results/bots", "--format", format_).stdout
    assert all(word in run.stderr for word in ("IndexError", "Secret", "Digest", "Report"))


def test_check_as_json_and_csv():
    bots = field("bots", "lowest", "raises")
    answer = json.loads(nanaref("check", bots, "--format", "json", exit_code=1).stdout)
    assert not answer["passed"]
    assert {bot["name"]: bot["passed"] for bot in answer["bots"]} == {
        "lowest": True,
        "raises": False,
    }
    rows = sheet(nanaref("check", bots, "--format", "csv", exit_code=1).stdout)
    assert rows.passed.tolist() == [True, False]
    assert (rows.failed_step[1], "IndexError" in rows.message[1]) == ("a forced lead", True)


def test_the_csv_export_has_a_typed_row_for_each_seat(stored):
    rows = sheet(nanaref("export", stored, "--format", "csv").stdout)
    assert rows.points.tolist() == [
        points for match in export(stored) for points in match["points"]
    ]
    totals = rows.groupby("bot").agg({"won": "sum", "fault": "count"})
    for name, bot in ranking(stored).items():
        if bot["matches"]:
            assert totals.loc[name].tolist() == [bot["wins"], bot["faults"]]

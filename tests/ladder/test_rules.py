from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

from nanaref.ladder.rules import (
    MAX_BYTES,
    Refusal,
    check_open,
    check_rate,
    suffix_for,
    uploads_left,
)


def test_uploads_end_at_the_close():
    check_open(59, closes := datetime.fromtimestamp(60, UTC))
    with pytest.raises(Refusal, match="closed at 1970-01-01 00:01 UTC"):
        check_open(60, closes)


@pytest.mark.parametrize(
    ("now", "counted", "tries", "left", "why"),
    [
        (1000, [400] * 10, [], 10, None),
        (999, [900] * 9, [900] * 30, 1, None),
        (999, [], [900] * 58, 2, None),
        (970, [400] * 10, [], 0, "10 uploads in 10 min. Try again in 30 s"),
        (970, [], [400] * 60, 0, "60 tries"),
    ],
)
def test_an_upload_is_refused_when_none_is_shown_as_left(now, counted, tries, left, why):
    assert uploads_left(now, counted, tries) == left
    with pytest.raises(Refusal, match=why) if why else nullcontext():
        check_rate(now, counted, tries)


@pytest.mark.parametrize(
    ("name", "length", "status"),
    [
        ("a.py", None, 411),
        ("a.py", str(MAX_BYTES + 1), 413),
        ("a.py", "0", 400),
        ("a.rar", "9", 415),
    ],
)
def test_an_upload_is_judged_by_its_name_and_length(name, length, status):
    assert suffix_for("../My Bot.TAR.GZ", str(MAX_BYTES)) == ".tar.gz"
    with pytest.raises(Refusal) as refusal:
        suffix_for(name, length)
    assert refusal.value.status == status

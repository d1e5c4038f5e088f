from datetime import UTC, datetime

import pytest

from nanaref.ladder.rules import MAX_BYTES, Refusal, check_timing, suffix_for


def test_uploads_are_limited_in_rate_and_end_at_the_close():
    check_timing(1000, None, [400] * 10, is_busy=False)
    check_timing(999, None, [900] * 9, is_busy=False)
    for arguments, why in (
        ((970, None, [400] * 10, False), "Try again in 30 s"),
        ((0, None, [], True), "still being checked"),
        ((60, datetime.fromtimestamp(60, UTC), [], False), "closed at 1970-01-01 00:01 UTC"),
    ):
        with pytest.raises(Refusal, match=why):
            check_timing(*arguments)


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

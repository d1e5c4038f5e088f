"""The pages that need no store, and telling ours from other people's files."""

from pathlib import Path

from nanaref.errors import BadInput
from nanaref.report.frames import replay_frames
from nanaref.report.rendering import STATIC as STATIC
from nanaref.report.rendering import render as render
from nanaref.report.story import UNCONFINED, VOID, seat_names
from nanaref.results.record import MatchRecord, score_name

_OUR_MARK = b'<meta name="generator" content="nanaref'


def not_found_page(why: str = "There is no such page.", heading: str = "Not found") -> str:
    """What a server answers at any wrong address."""
    return render("not-found.html", root="/", heading=heading, why=why)


def replay_page(
    record: MatchRecord, root: str | None, seat: int | None = None, is_void: bool = False
) -> str:
    data = {
        "names": seat_names(record.bots),
        "scoreName": score_name(record.rules),
        "winners": record.credited_winners,
        "forfeits": {fault.seat: fault.move for fault in record.faults},
        "viewer": seat,
        "frames": replay_frames(record),
    }
    warnings = [VOID] * is_void + [UNCONFINED] * (not record.sandboxed)
    return render("replay.html", root=root, record=record, data=data, warnings=warnings)


def check_replay_target(file: Path) -> None:
    if file.exists() and not is_our_page(file, "replay"):
        raise BadInput(f"{file} exists and is not a replay page. Choose another name.")


def is_our_page(path: Path, kind: str) -> bool:
    """Whether nanaref wrote it, so that it may be written again."""
    if not path.is_file():
        return False
    with path.open("rb") as page:
        return _OUR_MARK + f" {kind}".encode() in page.read(400)

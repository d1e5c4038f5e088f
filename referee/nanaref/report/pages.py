"""Rendering HTML pages from the templates."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from nanaref import text
from nanaref.errors import BadInput
from nanaref.report import leaderboard
from nanaref.report.frames import replay_frames
from nanaref.report.story import UNCONFINED, VOID, seat_names
from nanaref.results.record import MatchRecord, score_name

STATIC = Path(__file__).with_name("static")
_OUR_MARK = b'<meta name="generator" content="nanaref'


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "percent": leaderboard.percent,
        "rating": leaderboard.rating,
        "rank_range": leaderboard.rank_range,
        "duration": text.duration,
        "size": text.size,
        "matches": text.matches,
        "count_of": text.count,
        "number": "{:,}".format,
    }
    environment.globals["inline"] = lambda name: Markup((STATIC / name).read_text("utf-8"))
    return environment


def render(template: str, *, root: str | None, **values: Any) -> str:
    """`root` leads from the page to the top of its site. With None, the page stands alone."""
    return _environment().get_template(template).render({"is_live": False, "root": root} | values)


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

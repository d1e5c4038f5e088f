"""Filling in the templates."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from nanaref import text
from nanaref.report import leaderboard
from nanaref.report.markup import as_section

STATIC = Path(__file__).with_name("static")


def render(template: str, *, root: str | None, **values: Any) -> str:
    """Render a template. `root` is the URL of the site's top, or None for a standalone page."""
    return _environment().get_template(template).render(root=root, **values)


def local_time(moment: datetime) -> Markup:
    """A `<time>` element, which page.js rewrites in the reader's own time zone."""
    element = Markup('<time datetime="{}">{} {}</time>')
    return element.format(moment.isoformat(), f"{moment:%Y-%m-%d %H:%M}", moment.tzinfo)


@cache
def _inline(name: str) -> Markup:
    return Markup((STATIC / name).read_text("utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=select_autoescape(disabled_extensions=["md"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "percent": leaderboard.percent,
        "rating": leaderboard.rating,
        "place": leaderboard.place,
        "place_range": leaderboard.place_range,
        "how_sure": leaderboard.how_sure,
        "markdown": as_section,
        "later_forfeits": leaderboard.later_forfeits,
        "duration": text.duration,
        "size": text.size,
        "matches": text.matches,
        "count_of": text.count,
        "tenths": "{:z.1f}".format,
        "number": "{:,}".format,
        "local_time": local_time,
    }
    environment.globals["inline"] = _inline
    # Defaults for the values that only some pages set.
    environment.globals |= {
        "warnings": [],
        "more_sheets": [],
        "more_scripts": [],
        "recipient": None,
    }
    return environment

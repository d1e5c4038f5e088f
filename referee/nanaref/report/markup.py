"""Markdown as HTML. Raw HTML in it stays text."""

from functools import cache

from markdown_it import MarkdownIt
from markupsafe import Markup


def as_html(markdown: str) -> Markup:
    return Markup(_parser().render(markdown))


def as_section(markdown: str) -> Markup:
    """For a page that has a main heading of its own."""
    return Markup(str(as_html(markdown)).replace("h1>", "h2>"))


@cache
def _parser() -> MarkdownIt:
    """An image becomes a link, since a page of ours loads nothing from elsewhere."""
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")

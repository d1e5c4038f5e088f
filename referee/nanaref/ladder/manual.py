"""The authors' manual: as Markdown for the handout, and as pages for a ladder."""

import re

from markupsafe import Markup

from nanaref.entries.supplied import manual_folder
from nanaref.report.markup import as_html
from nanaref.report.rendering import render
from nanaref.report.rules import rules_markdown
from nanaref.settings.declarations import Settings

_LINK_TO_ANOTHER_FOLDER = re.compile(r"!?\[([^][]*)\]\(\.\./[^)]*\)")
_LINK_TO_A_PAGE = re.compile(r'(<a href="[\w-]+)\.md\b')
_HEADING = re.compile(r"<(h[1-6])>(.*?)</\1>")


def manual_markdown(settings: Settings) -> dict[str, str]:
    """Each page by its name, such as "sdk". The rules are those of this contest."""
    pages = {
        page.stem: _LINK_TO_ANOTHER_FOLDER.sub(r"\1", page.read_text("utf-8"))
        for page in manual_folder().glob("*.md")
    }
    return pages | {"rules": rules_markdown(settings)}


def manual_page(markdown: str) -> str:
    html = _LINK_TO_A_PAGE.sub(r"\1.html", str(as_html(markdown)))
    title = markdown.partition("\n")[0].lstrip("# ")
    text = Markup(_HEADING.sub(_with_anchor, html))
    return render("manual.html", root="../", title=title, text=text)


def _with_anchor(heading: re.Match[str]) -> str:
    """The docs link to a heading as GitHub names it."""
    words = re.sub(r"[^\w -]", "", Markup(heading[2]).striptags())
    return f'<{heading[1]} id="{words.lower().replace(" ", "-")}">{heading[2]}</{heading[1]}>'

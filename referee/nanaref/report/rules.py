"""The game's rules, as Markdown and as a page, from the one source in templates/rules.md."""

import re
from functools import cache

from markupsafe import Markup

from nanaref.report.markup import as_html
from nanaref.report.rendering import render
from nanaref.settings.declarations import Settings
from nanaref_sdk.rules import Rules, scoring
from nanaref_sdk.rules.cards import HAND_SIZE

_RULE_CONSTANTS = {name: value for name, value in vars(scoring).items() if name.isupper()}
_RULE_CONSTANTS["HAND_SIZE"] = HAND_SIZE
_CARD_NOTATION = re.compile(r"<code>((?:[1-7 \[\]]|&lt;)+)</code>")


def rules_markdown(settings: Settings | None = None) -> str:
    """The rules of one contest. With no settings, those of every variant, as in the manual."""
    return _rules(settings, with_code=True)


def rules_page(settings: Settings, root: str | None = None) -> str:
    """Render rules.html. With no `root` it is a standalone file."""
    return render("rules.html", root=root, text=_as_html(_rules(settings, with_code=False)))


@cache
def short_rules(rules: Rules) -> Markup:
    """Just enough of the rules to follow a replay, as HTML."""
    return _as_html(render("rules-short.md", root=None, rules=rules, **_RULE_CONSTANTS))


def _rules(settings: Settings | None, with_code: bool) -> str:
    rules = settings.rules if settings else None
    return render(
        "rules.md",
        root=None,
        settings=settings,
        rules=rules,
        with_code=with_code,
        **_RULE_CONSTANTS,
    )


def _as_html(markdown: str) -> Markup:
    return Markup(_CARD_NOTATION.sub(lambda code: _draw_cards(code[1]), str(as_html(markdown))))


def _draw_cards(code: str) -> str:
    """Draw cards written like `3 [5] 3` or `7 &lt; 1 1`. One in brackets is outlined."""
    sets = []
    for cards in code.split("&lt;"):
        faces = ""
        for word in cards.split():
            value = word.strip("[]")
            outline = "" if value == word else " outlined"
            faces += f'<span class="card v{value}{outline}">{value}</span> '
        sets.append(f'<span class="set">{faces.rstrip()}</span>')
    return " &lt; ".join(sets)

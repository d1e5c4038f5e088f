import re

from nanaref.ladder.manual import manual_markdown, manual_page
from nanaref.settings.declarations import Settings


def test_every_link_of_the_served_manual_leads_to_a_page_and_a_heading():
    pages = {name: manual_page(text) for name, text in manual_markdown(Settings()).items()}
    followed = 0
    for name, page in pages.items():
        article = page.partition("<article")[2]
        for target, anchor in re.findall(r'<a href="(?!https:)([^"#]*)#?([^"]*)"', article):
            linked = pages[target.removesuffix(".html") or name]
            assert not anchor or f'id="{anchor}"' in linked, (name, target, anchor)
            followed += 1
    assert followed > 30

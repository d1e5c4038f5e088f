"""Write docs/authors/rules.md from referee/nanaref/report/templates/rules.md."""

from pathlib import Path

from nanaref.files import write_atomically
from nanaref.report.rules import rules_markdown

write_atomically(Path(__file__).parent.parent / "docs/authors/rules.md", rules_markdown())

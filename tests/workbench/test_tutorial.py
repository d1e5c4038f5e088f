import pytest

from helpers import ROOT
from manual import follow

pytestmark = pytest.mark.slow


def test_the_tutorial():
    assert "Verdict: better" in follow(ROOT / "docs/authors/tutorial.md")

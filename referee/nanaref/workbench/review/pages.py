"""A review as a folder: an index of the mistakes, and a replay of each match that has one."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.files import AtomicWriter
from nanaref.report.pages import check_replay_target, is_our_page, replay_page
from nanaref.report.rendering import render
from nanaref.workbench.review.judging import Finding
from nanaref.workbench.review.mistakes import Mistake, describe_mistake

INDEX = "index.html"
_REPLAYS = "match-*.html"
_HAS_MARKS = b'<p id="mistakes">'


def check_folder(folder: Path) -> None:
    if folder.is_file():
        raise BadInput(f"{folder} is a file. --html takes a folder, for a page for each match.")
    if (folder / INDEX).exists() and not is_our_page(folder / INDEX, "review"):
        raise BadInput(
            f"{folder / INDEX} exists and is not a review's. Give --html another folder."
        )


def write_pages(
    findings: Sequence[Finding], bot: str, matches: int, unit: str, folder: Path
) -> list[str]:
    """Replace any earlier review's pages. Returns the replays, that of the costliest first."""
    earlier = [page for page in folder.glob(_REPLAYS) if _is_a_reviews_replay(page)]
    by_page: dict[Path, list[Finding]] = defaultdict(list)
    listed = []
    for finding in findings:
        name = _REPLAYS.replace("*", str(finding.decision.record.id))
        by_page[folder / name].append(finding)
        listed.append((describe_mistake(finding), name))
    with AtomicWriter() as writer:
        for page, own in by_page.items():
            marks = {each.decision.move: _mark(describe_mistake(each), unit) for each in own}
            worst = own[0].decision
            check_replay_target(page)
            writer.write(page, replay_page(worst.record, None, worst.game.turn, marks=marks))
        values = {"bot": bot, "matches": matches, "unit": unit, "mistakes": listed}
        writer.write(folder / INDEX, render("review.html", root=None, **values))
    for page in earlier:
        if page not in by_page:
            page.unlink(missing_ok=True)
    return list(map(str, by_page))


def _mark(mistake: Mistake, unit: str) -> str:
    made, better = mistake.made_in_words, mistake.better_in_words
    return (
        f"Costs about {mistake.cost:.1f} {unit}. Better: it {better.words}. "
        f"That is {better.hand}, in place of {made.hand}."
    )


def _is_a_reviews_replay(page: Path) -> bool:
    return is_our_page(page, "replay") and _HAS_MARKS in page.read_bytes()

"""Passing each person's grades and mark to their private page."""

from pathlib import Path

from nanaref.course.grading import Graded, gradebook_of
from nanaref.course.marks import format_mark
from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import EXCLUDED
from nanaref.errors import BadInput
from nanaref.rating.current import current_standings
from nanaref.report.folders import PRIVATE, pages_locked
from nanaref.report.private import Recipient, authors_folders, rewrite_private_pages
from nanaref.results.store import Store
from nanaref.tournament.comparison import read_results


def recipients(store: Store) -> list[Recipient]:
    """Everyone who gets a private page."""
    remarks = store.remarks()
    said_elsewhere = {
        entrant.entry: " ".join(["", *remarks[entrant.id]])
        for entrant in store.entrants()
        if entrant.id in remarks and not entrant.retired
    }
    return [
        _recipient(person, said_elsewhere.get(person.entry, ""))
        for person in gradebook_of(store).entrants
        if person.status != EXCLUDED and not person.entry.startswith(SAMPLE_PREFIX)
    ]


def refresh_private_pages(folder: Path) -> None:
    """If a results folder has private pages, rewrite them to agree with its new site."""
    if authors_folders(folder / PRIVATE):
        with pages_locked(folder), read_results(folder) as store:
            rewrite_own_private_pages(store)


def rewrite_own_private_pages(store: Store) -> None:
    """Like `refresh_private_pages`, for results that are open already."""
    private = store.folder / PRIVATE
    if not authors_folders(private):
        return
    try:
        people = recipients(store)
    except BadInput as error:
        raise BadInput(f"{error}\nThe site is written, but {private} is out of date.") from None
    rewrite_private_pages(store, current_standings(store), people)


def _recipient(person: Graded, said_elsewhere: str) -> Recipient:
    grades = {}
    for baseline, verdict in person.baselines.items():
        if verdict == "undecided":
            grades[baseline] = f"{person.in_words(baseline)}, but too close to be sure"
        elif verdict:
            grades[baseline] = f"clearly {verdict}"
    return Recipient(
        id=person.id,
        entry=person.entry,
        mark=format_mark(person.mark),
        reason=person.why.replace(said_elsewhere, ""),
        grades=grades,
        has_undecided_grade="undecided" in person.baselines.values(),
    )

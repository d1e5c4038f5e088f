"""Rendering the pages that need no store, and recognising pages that nanaref wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.report.frames import replay_frames
from nanaref.report.names import seat_names, short_names
from nanaref.report.rendering import render
from nanaref.report.rules import short_rules
from nanaref.report.rulings import VoidMatch
from nanaref.report.story import FAULTS_IN_WORDS, UNCONFINED, VOID, verdict
from nanaref.results.record import MatchRecord, score_name

_GENERATOR_TAG = b'<meta name="generator" content="nanaref'


def not_found_page(root: str, why: str, heading: str) -> str:
    """The page that a server returns for an unknown address."""
    return render("not-found.html", root=root, heading=heading, why=why)


@dataclass(frozen=True)
class ReplayLinks:
    """What a replay links to on its site."""

    addresses: Sequence[int] = ()
    """The number of each seat's page."""
    void: VoidMatch | None = None
    """This match, if it is void."""
    replaces: VoidMatch | None = None


def replay_page(
    record: MatchRecord,
    root: str | None,
    seat: int | None = None,
    is_void: bool = False,
    marks: Mapping[int, str] | None = None,
    links: ReplayLinks | None = None,
) -> str:
    """Render a match as a page that opens in `seat`'s view, with any notes that the record has.

    `marks` has a sentence for each move that is to stand out, by the move's number from 1.
    """
    names = seat_names(short_names(record.bots))
    frames, ending = replay_frames(record, names)
    data = {
        "names": names,
        "scoreName": score_name(record.rules),
        "winners": record.credited_winners,
        "forfeits": {fault.seat: fault.move for fault in record.faults},
        "viewer": seat,
        "notes": record.notes,
        "marks": dict(marks or {}),
        "verdict": verdict(record, names),
        "ending": ending,
        "frames": frames,
    }
    return render(
        "replay.html",
        root=root,
        record=record,
        data=data,
        void_notice=VOID if is_void else "",
        sandbox_notice="" if record.sandboxed else UNCONFINED,
        faults_in_words=FAULTS_IN_WORDS,
        short_rules=short_rules(record.rules),
        links=links or ReplayLinks(),
    )


def check_replay_target(file: Path) -> None:
    if file.exists() and not is_our_page(file, "replay"):
        raise BadInput(f"{file} exists and is not a replay page. Choose another name.")


def is_our_page(path: Path, kind: str) -> bool:
    """Whether nanaref wrote this page of this kind, so that it may be overwritten."""
    if not path.is_file():
        return False
    with path.open("rb") as page:
        return _GENERATOR_TAG + f" {kind}".encode() in page.read(400)

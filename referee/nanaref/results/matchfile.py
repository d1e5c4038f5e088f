"""Match files: a match's line in an export, to which an author's command may add notes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import msgspec

from nanaref.errors import BadInput
from nanaref.files import open_text
from nanaref.results.record import Fault, FaultKind, Host, MatchRecord, Round, pack_moves
from nanaref.results.tables import DECODING_ERRORS
from nanaref.text import one_line, size
from nanaref_sdk.rules import Mode, Rules

_MAX_FILE_BYTES = 20 << 20
_NonNegative: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class ExportedFault:
    seat: _NonNegative
    kind: FaultKind
    move: _NonNegative


@dataclass(frozen=True)
class ExportedRound:
    deck: list[_NonNegative]
    leader: _NonNegative
    moves: list[list[Any]]


@dataclass(frozen=True)
class ExportedMatch:
    """A line of `nanaref export`. Of `points` and `penguins`, the mode uses one."""

    id: _NonNegative
    mode: Mode
    bots: list[str]
    winners: list[_NonNegative]
    faults: list[ExportedFault]
    rounds: list[ExportedRound] = field(repr=False)
    points: list[_NonNegative] | None = None
    penguins: list[_NonNegative] | None = None
    ranks: list[int] = field(default_factory=list)
    highest_wins: bool = False
    move_time: float = 1.0
    sandboxed: bool = False
    seeds: list[_NonNegative] = field(default_factory=list)
    scripted_moves: _NonNegative = 0
    time_bank: float = 0.0


@dataclass(frozen=True)
class _SavedMatch(ExportedMatch):
    """A match file's content: an exported match, with any notes by move number."""

    notes: dict[_NonNegative, str] = field(default_factory=dict)


def match_file_text(record: MatchRecord) -> str:
    """The content of a match file: the line of an export, and the bots' notes if there are any."""
    line = record.to_json()
    if record.notes:
        line = f'{line.removesuffix("}")},"notes":{json.dumps(record.notes)}}}'
    return f"{line}\n"


def exported(record: MatchRecord) -> ExportedMatch:
    return msgspec.json.decode(record.to_json(), type=ExportedMatch)


def parse_record(line: object) -> MatchRecord:
    """Convert decoded JSON to a record. Raises one of `DECODING_ERRORS` if it is malformed."""
    match = msgspec.convert(line, _SavedMatch, strict=False, str_keys=True)
    rules = Rules(len(match.bots), match.mode, match.highest_wins)
    scores = match.points if rules.mode is Mode.ADVANCED else match.penguins
    record = MatchRecord(
        id=match.id,
        rules=rules,
        move_time=match.move_time,
        time_bank=match.time_bank,
        bots=tuple(map(one_line, match.bots)),
        seeds=tuple(match.seeds or [0] * rules.seats),
        rounds=tuple(Round(bytes(r.deck), r.leader, pack_moves(r.moves)) for r in match.rounds),
        scores=tuple(scores or ()),
        winners=tuple(match.winners),
        faults=tuple(Fault(fault.seat, fault.kind, fault.move) for fault in match.faults),
        host=Host.of_export(match.sandboxed),
        scripted_moves=match.scripted_moves,
        notes={move: one_line(note) for move, note in match.notes.items()},
    )
    seats = [*record.winners, *(fault.seat for fault in record.faults)]
    has_each_seat = len(record.seeds) == len(record.scores) == rules.seats
    if not has_each_seat or max(seats) >= rules.seats:
        raise ValueError("its seats do not add up")
    if [list(map(list, r.moves)) for r in record.rounds] != [r.moves for r in match.rounds]:
        raise ValueError("a move is malformed")
    return record


def read_match_file(path: Path, match_id: int | None) -> MatchRecord:
    """The match with this id, or the only one, from a line or lines of an export."""
    advice = "Make a match file with: nanaref export DIR --match N > match.json"
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise BadInput(f"{path} is over {size(_MAX_FILE_BYTES)}. {advice}")
    with open_text(path) as file:
        text = file.read()
    try:
        try:
            lines = [json.loads(text)]
        except ValueError:
            lines = [json.loads(line) for line in text.split("\n") if line.strip()]
        wanted = [line for line in lines if match_id in (None, line["id"])]
        if len(wanted) == 1:
            return parse_record(wanted[0])
    except (*DECODING_ERRORS, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise BadInput(f"{path} is not a match file ({problem}). {advice}") from None
    if wanted:
        raise BadInput(f"{path} holds {len(wanted)} matches. Give the number of one after it.")
    which = f"match {match_id}" if match_id else "match"
    raise BadInput(f"There is no {which} in {path}. {advice}")

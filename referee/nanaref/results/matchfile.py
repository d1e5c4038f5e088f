"""Reading a match back from its line in an export."""

import json
from pathlib import Path
from typing import Any

from nanaref.errors import BadInput
from nanaref.results.record import Fault, FaultKind, MatchRecord, Round, pack_moves, score_name
from nanaref.results.replay import BrokenRecord, new_game, replay
from nanaref.results.store import UNREADABLE, Store
from nanaref.text import one_line, size
from nanaref_sdk.rules import Mode, Rules

_LARGEST_FILE = 20 << 20


def parse_record(line: dict[str, Any]) -> MatchRecord:
    """Raises one of `UNREADABLE` if `line` is not shaped like a match."""
    rules = Rules(len(line["bots"]), Mode(line["mode"]), bool(line.get("highest_wins")))
    record = MatchRecord(
        id=_whole(line["id"]),
        rules=rules,
        move_time=float(line.get("move_time", 1.0)),
        bots=tuple(map(one_line, line["bots"])),
        seeds=tuple(map(_whole, line.get("seeds", [0] * rules.seats))),
        rounds=tuple(
            Round(bytes(list(each["deck"])), _whole(each["leader"]), pack_moves(each["moves"]))
            for each in line["rounds"]
        ),
        scores=tuple(map(_whole, line[score_name(rules)])),
        winners=tuple(map(_whole, line["winners"])),
        faults=tuple(
            Fault(_whole(fault["seat"]), FaultKind(fault["kind"]), _whole(fault["move"]))
            for fault in line["faults"]
        ),
        sandboxed=bool(line.get("sandboxed")),
        scripted_moves=_whole(line.get("scripted_moves", 0)),
    )
    seats = [*record.winners, *(fault.seat for fault in record.faults)]
    if {len(record.seeds), len(record.scores)} != {rules.seats} or max(seats) >= rules.seats:
        raise ValueError("its seats do not add up")
    if [list(map(list, r.moves)) for r in record.rounds] != [r["moves"] for r in line["rounds"]]:
        raise ValueError("a move is malformed")
    return record


def _whole(number: object) -> int:
    if not isinstance(number, int) or number < 0:
        raise ValueError(f"{number!r:.40} is not a whole number")
    return number


def load_match(source: Path, match_id: int | None) -> MatchRecord:
    """A match from a results folder or from a file, checked against the rules."""
    if source.is_file():
        record = _from_file(source, match_id)
    elif not source.exists():
        raise BadInput(f"There is no results folder or match file {source}.")
    elif match_id is None:
        raise BadInput(f"Say which match of {source}: give its number after the folder.")
    else:
        with Store.reading(source) as store:
            record = store.record(match_id)
    try:
        for _ in replay(record, new_game(record)):
            pass
    except BrokenRecord as error:
        raise BadInput(f"Match {record.id} in {source} {error}. Get a fresh copy of it.") from None
    return record


def _from_file(path: Path, match_id: int | None) -> MatchRecord:
    advice = "Make a match file with: nanaref export DIR --match N > match.json"
    if path.stat().st_size > _LARGEST_FILE:
        raise BadInput(f"{path} is over {size(_LARGEST_FILE)}. {advice}")
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        try:
            lines = [json.loads(text)]
        except ValueError:
            lines = [json.loads(line) for line in text.split("\n") if line.strip()]
        wanted = [line for line in lines if match_id in (None, line["id"])]
        if len(wanted) == 1:
            return parse_record(wanted[0])
    except (*UNREADABLE, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise BadInput(f"{path} is not a match file ({problem}). {advice}") from None
    if wanted:
        raise BadInput(f"{path} holds {len(wanted)} matches. Give the number of one after it.")
    raise BadInput(f"There is no match{f' {match_id}' if match_id else ''} in {path}. {advice}")

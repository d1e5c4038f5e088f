"""Bringing the stored field in line with the bots that have turned up, and with the roster."""

import dataclasses
import hashlib
import json
import random
from collections.abc import Iterator, Sequence

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import Roster
from nanaref.results.model import Entrant, Status
from nanaref.runner.interface import AddedBot
from nanaref.text import listing, printable

_MAX_FILES_LISTED = 300


def enter(
    stored: Sequence[Entrant], added_bots: Sequence[AddedBot], roster: Roster | None
) -> list[Entrant]:
    """Every version that there has been, this run's first, in the order that plans go by."""
    known = {(entrant.entry, entrant.files_hash): entrant for entrant in stored}
    names = _PublicNames(stored, roster)
    field = []
    next_id = len(stored) + 1
    for added in names.in_public_order(added_bots):
        entry, files_hash = added.snapshot.name, added.snapshot.files_hash
        before = known.pop((entry, files_hash), None)
        if not before:
            name = names.to_enter_under(entry, next_id)
            before = Entrant(next_id, name, files_hash, Status.OK, False, entry=entry)
            next_id += 1
        field.append(_arrived(before, added))
    retired = [dataclasses.replace(entrant, retired=True) for entrant in known.values()]
    return [names.update(entrant) for entrant in field + retired]


def renamed(stored: Sequence[Entrant], roster: Roster) -> list[Entrant]:
    """The entrants whose public name is not the one that they have by this roster."""
    names = _PublicNames(stored, roster)
    updated = [dataclasses.replace(old, shown=names.update(old).shown) for old in stored]
    return [new for old, new in zip(stored, updated, strict=True) if new != old]


def departures(stored: Sequence[Entrant], entrants: Sequence[Entrant]) -> Iterator[str]:
    """Why each version leaves the table."""
    present = {entrant.entry: entrant for entrant in entrants if not entrant.retired}
    for entrant in stored:
        successor = present.get(entrant.entry)
        if entrant.retired or (successor and successor.id == entrant.id):
            continue
        if not successor:
            why = "is no longer in the field, so it retires from the table"
        elif successor.id <= len(stored):
            why = "is an earlier version again, which keeps its record"
        else:
            why = f"has changed{_differences(entrant, successor)}, so it enters as a new version"
        yield f"{entrant.entry} {why}."


def identical(entrants: Sequence[Entrant]) -> list[list[Entrant]]:
    """The groups in the field that have the same code, in order of id. This is private."""
    by_code: dict[str, list[Entrant]] = {}
    for entrant in sorted(entrants, key=lambda entrant: entrant.entry):
        if entrant.code_hash and not entrant.retired:
            by_code.setdefault(entrant.code_hash, []).append(entrant)
    return [group for group in by_code.values() if len(group) > 1]


class _PublicNames:
    """Once a roster has names, no id is shown, even for an entry that it gives no name."""

    def __init__(self, stored: Sequence[Entrant], roster: Roster | None) -> None:
        self._rows = roster.by_id if roster else {}
        self._are_ids_private = bool(roster and "name" in roster.columns)
        self._first = {entrant.entry: entrant for entrant in reversed(stored)}
        self._owners = {entrant.name: entrant.entry for entrant in stored}
        self._on_roster = {row.get("name") for row in self._rows.values()}

    def in_public_order(self, added_bots: Sequence[AddedBot]) -> list[AddedBot]:
        """Numbers, addresses and lineups follow this order, so it must not follow private ids."""
        if not self._are_ids_private:
            return sorted(added_bots, key=lambda added: added.snapshot.name)

        def place(added: AddedBot) -> tuple[bytes, float]:
            bot = added.snapshot
            name = self._rows.get(bot.name, {}).get("name", "")
            public = hashlib.sha256(ascii((name, bot.files_hash, bot.variant)).encode()).digest()
            first = self._first.get(bot.name)
            return public, first.id if first else random.random()

        return sorted(added_bots, key=place)

    def to_enter_under(self, entry: str, number: int) -> str:
        """A name that no other entrant has had. A match's record knows its bots only by these."""
        name = self._shown(entry, number)
        while self._owners.setdefault(name, entry) != entry:
            name += f" ({number})"
        return name

    def update(self, entrant: Entrant) -> Entrant:
        role = self._rows.get(entrant.entry, {}).get("role", "")
        return dataclasses.replace(entrant, shown=self._shown(entrant.entry, entrant.id), role=role)

    def _shown(self, entry: str, number: int) -> str:
        if name := self._rows.get(entry, {}).get("name"):
            return name
        if not self._are_ids_private or entry.startswith(SAMPLE_PREFIX):
            return entry
        first = self._first.get(entry)
        if first and first.shown != entry and first.shown not in self._on_roster:
            return first.shown
        return f"entry {first.id if first else number}"


def _arrived(before: Entrant, added: AddedBot) -> Entrant:
    status = Status.OK
    reason = detail = public = ""
    if before.status is Status.DISQUALIFIED:
        status, reason = before.status, before.reason
    elif failure := added.failure:
        status = Status.DID_NOT_START
        reason, detail, public = failure.reason, failure.detail, failure.public_reason
    files = sorted(added.contents.files.items(), key=lambda file: file[0].count("/"))
    return dataclasses.replace(
        before,
        status=status,
        retired=False,
        reason=printable(reason),
        detail=printable(detail),
        path=printable(added.source.typed_path),
        public_reason=printable(public),
        code_hash=added.contents.code_hash,
        files=json.dumps(dict(files[:_MAX_FILES_LISTED])) if files else "",
    )


def _differences(before: Entrant, after: Entrant) -> str:
    if not (before.files and after.files):
        return ""
    old, new = json.loads(before.files), json.loads(after.files)
    kinds = {
        "edited": [name for name in new if old.get(name, new[name]) != new[name]],
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
    }
    said = "; ".join(f"{kind} {listing(names)}" for kind, names in kinds.items() if names)
    return f" ({said})" if said else ""

"""Updating the stored entrants from this run's bots and from the roster."""

import dataclasses
import hashlib
import json
import random
from collections.abc import Iterator, Sequence

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import BASELINE, NO_SUBMISSION, Roster
from nanaref.results.model import Entrant, Status
from nanaref.runner.interface import AddedBot
from nanaref.text import listing, printable

_MAX_FILES_LISTED = 300


def updated_entrants(
    stored: Sequence[Entrant],
    added_bots: Sequence[AddedBot],
    roster: Roster | None,
    has_finals: bool = False,
) -> list[Entrant]:
    """Every version of every bot: this run's field in planning order, and then the retired."""
    known = {(entrant.entry, entrant.files_hash): entrant for entrant in stored}
    names = _PublicNames(stored, roster)
    field = []
    next_id = len(stored) + 1
    for added in names.in_public_order(added_bots):
        entry, files_hash = added.snapshot.name, added.snapshot.files_hash
        before = known.pop((entry, files_hash), None)
        if not before:
            name = names.unique_name(entry, next_id)
            before = Entrant(next_id, name, files_hash, Status.OK, False, entry=entry)
            next_id += 1
        field.append(_with_start_result(before, added))
    retired = [dataclasses.replace(entrant, retired=True) for entrant in known.values()]
    entrants = [names.update(entrant) for entrant in field + retired]
    unplaced = _samples_nobody_entered(stored, added_bots, roster) if has_finals else set()
    return [dataclasses.replace(e, role=BASELINE) if e.entry in unplaced else e for e in entrants]


def _samples_nobody_entered(
    stored: Sequence[Entrant], added_bots: Sequence[AddedBot], roster: Roster | None
) -> set[str]:
    """Those that fill seats, or that a ladder added as its baselines. They must win no prize."""
    fillers = {added.source.name for added in added_bots if added.source.fills_a_seat}
    baselines = {e.entry for e in stored if e.role and e.entry.startswith(SAMPLE_PREFIX)}
    return (fillers | baselines).difference(roster.by_id if roster else ())


def renamed_entrants(stored: Sequence[Entrant], roster: Roster) -> list[Entrant]:
    """The entrants whose public name this roster changes, with their new names."""
    names = _PublicNames(stored, roster)
    updated = [dataclasses.replace(old, shown=names.update(old).shown) for old in stored]
    return [new for old, new in zip(stored, updated, strict=True) if new != old]


def retirement_notes(stored: Sequence[Entrant], entrants: Sequence[Entrant]) -> Iterator[str]:
    """Yield a message for each version that leaves the table, saying why."""
    present = {entrant.entry: entrant for entrant in entrants if not entrant.retired}
    for entrant in stored:
        successor = present.get(entrant.entry)
        if entrant.retired or (successor and successor.id == entrant.id):
            continue
        if successor and entrant.reason_to_publish == NO_SUBMISSION:  # this is its first version
            continue
        if not successor:
            why = "is no longer in the field, so it is not ranked"
        elif successor.id <= len(stored):
            why = "is an earlier version again, which keeps its record"
        else:
            why = f"has changed{_differences(entrant, successor)}, so it enters as a new version"
        yield f"{entrant.entry} {why}."


def identical_groups(entrants: Sequence[Entrant]) -> list[list[Entrant]]:
    """Groups of bots in the field with the same code, in order of entry. Do not publish them."""
    by_code: dict[str, list[Entrant]] = {}
    for entrant in sorted(entrants, key=lambda entrant: entrant.entry):
        if entrant.code_hash and not entrant.retired:
            by_code.setdefault(entrant.code_hash, []).append(entrant)
    return [group for group in by_code.values() if len(group) > 1]


class _PublicNames:
    """Assigns public names. If the roster has names, no id is shown, even for an unnamed entry."""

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

        def sort_key(added: AddedBot) -> tuple[bytes, float]:
            bot = added.snapshot
            name = self._rows.get(bot.name, {}).get("name", "")
            public = hashlib.sha256(ascii((name, bot.files_hash, bot.variant)).encode()).digest()
            first = self._first.get(bot.name)
            return public, first.id if first else random.random()

        return sorted(added_bots, key=sort_key)

    def unique_name(self, entry: str, number: int) -> str:
        """A name that no other entrant has had. A match's record knows its bots only by these."""
        name = self._public_name(entry, number)
        while self._owners.setdefault(name, entry) != entry:
            name += f" ({number})"
        return name

    def update(self, entrant: Entrant) -> Entrant:
        role = self._rows.get(entrant.entry, {}).get("role", "")
        return dataclasses.replace(
            entrant, shown=self._public_name(entrant.entry, entrant.id), role=role
        )

    def _public_name(self, entry: str, number: int) -> str:
        if name := self._rows.get(entry, {}).get("name"):
            return name
        if not self._are_ids_private or entry.startswith(SAMPLE_PREFIX):
            return entry
        first = self._first.get(entry)
        if first and first.shown != entry and first.shown not in self._on_roster:
            return first.shown
        return f"entry {first.id if first else number}"


def _with_start_result(before: Entrant, added: AddedBot) -> Entrant:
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
    summary = "; ".join(f"{kind} {listing(names)}" for kind, names in kinds.items() if names)
    return f" ({summary})" if summary else ""

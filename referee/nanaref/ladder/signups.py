"""Signing up. A sign-up is a row in the roster, and a link."""

import hmac
import secrets
import tempfile
import threading
import time
import unicodedata
from collections import deque
from pathlib import Path

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import BASELINE, Roster, Row, read_roster
from nanaref.entries.roster_writer import roster_with
from nanaref.errors import BadInput
from nanaref.files import write_atomically
from nanaref.ladder.links import Links
from nanaref.ladder.lookalikes import check_name
from nanaref.ladder.loop import Ladder
from nanaref.ladder.rules import Refusal, format_time, wait_for_room
from nanaref.sheets import normalized
from nanaref.text import duration
from nanaref.tournament.config import LADDER_BASELINES

MAX_NAME_LENGTH, MAX_CONTACT_LENGTH = 40, 200
# A proxy may hide or misreport the address, so all addresses together have a limit too.
_MAX_FROM_ONE_ADDRESS, _MAX_FROM_ALL, _WINDOW_SECONDS = 30, 150, 300
_ADDED_BASELINES = [{"id": id_, "role": BASELINE} for id_ in LADDER_BASELINES]
_MAX_MARKS_IN_A_ROW = 3


class Signups:
    def __init__(self, ladder: Ladder, links: Links, places: int, invite: str | None) -> None:
        self._ladder, self._links = ladder, links
        self.places, self.invite = places, invite
        self._lock = threading.Lock()
        self._recent: deque[tuple[float, str]] = deque(maxlen=_MAX_FROM_ALL)
        """When and from where the latest sign-ups and wrong codes came."""

    def check_open(self) -> None:
        """Raise `Refusal` if nobody can join now."""
        self._check_open(self._read_roster()[0])

    def join(self, name: str, contact: str, code: str, address: str) -> str:
        """Enter a visitor, and return their link's token. Raises `Refusal`."""
        with self._lock:
            self._check_rate(address)
            roster, unlisted = self._read_roster()
            self._check_open(roster)
            if self.invite and not hmac.compare_digest(_as_code(code), _as_code(self.invite)):
                self._recent.append((time.time(), address))
                raise Refusal(403, "That is not the invite code. Ask the organiser for it.")
            name, contact = _tidied(name), _tidied(contact)
            _check_text("A name", name, MAX_NAME_LENGTH)
            _check_text("A contact", contact, MAX_CONTACT_LENGTH)
            names = {person["id"]: self._public_name(person) for person in roster.people}
            check_name(name, names.values())
            token = self._enter(name, contact, unlisted, names)
            self._recent.append((time.time(), address))
            return token

    def _check_open(self, roster: Roster) -> None:
        closes = self._ladder.closes
        if closes and time.time() >= closes.timestamp():
            raise Refusal(403, f"This contest closed at {format_time(closes)}.")
        if sum(not row["role"] for row in roster.rows) >= self.places:
            raise Refusal(403, "This contest is full. Ask the organiser for a place.")

    def _check_rate(self, address: str) -> None:
        now = time.time()
        from_all = [when for when, _ in self._recent]
        from_there = [when for when, source in self._recent if source == address]
        wait = max(
            wait_for_room(now, from_all, _MAX_FROM_ALL, _WINDOW_SECONDS),
            wait_for_room(now, from_there, _MAX_FROM_ONE_ADDRESS, _WINDOW_SECONDS),
        )
        if wait:
            raise Refusal(429, f"Too many have tried just now. Try again in {duration(wait)}.")

    def _read_roster(self) -> tuple[Roster, list[Row]]:
        """Everyone who is entered, and those of them whom the roster's file does not list.

        While it lists nobody, the last roster holds. While it lists only samples, the entries in
        the folder are the entrants. A new row would end both, so those people need rows too.
        """
        file, last = self._ladder.roster_file, self._ladder.config.roster
        assert last
        listed = read_roster(file) if file.exists() else Roster((), ())
        if not all(map(_is_a_sample, listed.people)):
            return listed, []
        unlisted = [] if listed.people else [p for p in last.people if p not in _ADDED_BASELINES]
        if all(map(_is_a_sample, unlisted)):
            unlisted += [{"id": id_} for id_ in self._ladder.entrants]
        return Roster(listed.columns, (*listed.people, *unlisted)), unlisted

    def _public_name(self, person: Row) -> str:
        """A new name column must not change it."""
        last = self._ladder.config.roster
        assert last
        if person.get("name") or "name" in last.columns:
            return person.get("name") or last.by_id.get(person["id"], {}).get("name", "")
        return "" if _is_a_sample(person) else person.get("entry") or person["id"]

    def _enter(self, name: str, contact: str, unlisted: list[Row], names: dict[str, str]) -> str:
        file, id_ = self._ladder.roster_file, f"entrant-{secrets.token_hex(4)}"
        rows = [person | {"name": names[person["id"]]} for person in unlisted]
        rows.append({"id": id_, "name": name} | ({"contact": contact} if contact else {}))
        content = roster_with(file, rows, names)
        if not _reads_back(content, id_, name):
            raise Refusal(400, "The roster cannot hold that name. Pick another.")
        with self._ladder.folder_lock:
            write_atomically(file, content, is_sensitive=True)
            self._ladder.newcomers[id_] = name
            token = self._links.add(id_)
        self._ladder.wake()
        self._ladder.tell(f"{name} has joined, as {id_}.")
        return token


def _check_text(what: str, text: str, max_length: int) -> None:
    if len(text) > max_length:
        raise Refusal(400, f"{what} has at most {max_length} characters.")
    marks = "".join("m" if unicodedata.category(c).startswith("M") else " " for c in text)
    if not text.isprintable() or "m" * (_MAX_MARKS_IN_A_ROW + 1) in marks:
        raise Refusal(400, f"{what} may have only characters that can be read.")


def _tidied(text: str) -> str:
    return " ".join(normalized(text).split())


def _as_code(text: str) -> bytes:
    """A phone adds a capital letter or a space by itself."""
    return _tidied(text).casefold().encode(errors="replace")


def _is_a_sample(person: Row) -> bool:
    return person["id"].startswith(SAMPLE_PREFIX)


def _reads_back(content: bytes, id_: str, name: str) -> bool:
    """Whether a roster's reader finds this row. It takes some text for a comment or a total."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "roster.csv")
        file.write_bytes(content)
        try:
            return read_roster(file).by_id.get(id_, {}).get("name") == name
        except BadInput:
            return False

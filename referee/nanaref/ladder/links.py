"""Each entrant's secret link."""

import hmac
import secrets
from collections.abc import Collection
from pathlib import Path

import msgspec

from nanaref.entries.roster import resolve_ids
from nanaref.errors import BadInput, Error
from nanaref.files import locked, write_atomically
from nanaref.results.opening import read_store
from nanaref.text import listing
from nanaref.tournament.contest_folder import read_contest_folder

FOLDER = "ladder"


class LinksFile(msgspec.Struct):
    tokens: dict[str, str] = {}
    """By entrant's id. No token is ever dropped, since a roster's row may be deleted by mistake."""
    address: str = ""
    paused: list[str] = []
    """Those who are off the roster now, so that their links do not work."""
    closes: str | None = None
    """Where release 0.2 kept the closing time. The first start moves it to the settings."""
    closes_flag: str | None = None
    """The --closes of the last start. A restart that repeats it must not undo a later edit."""

    @property
    def in_use(self) -> dict[str, str]:
        return {id_: token for id_, token in self.tokens.items() if id_ not in self.paused}


class Links:
    """`nanaref links` may change the file while the server runs, so every use reads it."""

    def __init__(self, results: Path) -> None:
        self._file = results / FOLDER / "links.json"

    def read(self) -> LinksFile:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=LinksFile)
        except FileNotFoundError:
            return LinksFile()
        except msgspec.DecodeError as error:
            raise Error(
                f"{self._file} is damaged ({error}). Restore it, or delete it for new links."
            ) from None

    def owner(self, token: str) -> str | None:
        given = token.encode(errors="replace")
        for id_, own in self.read().in_use.items():
            if hmac.compare_digest(own.encode(), given):
                return id_
        return None

    def keep(self, ids: Collection[str], address: str, closes_flag: str | None = None) -> None:
        """Make a link for each of `ids` that has none, and pause all others."""
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        with locked(self._file.with_suffix(".lock")):
            before = self.read()
            # An id takes the spelling of its entry's file, which may come later than its link.
            respelt = resolve_ids(before.tokens, ids)
            kept = {respelt.get(id_, id_): token for id_, token in before.tokens.items()}
            tokens = {id_: _new_token() for id_ in ids} | kept
            paused = sorted(tokens.keys() - set(ids))
            saved = LinksFile(tokens, address, paused, closes_flag=closes_flag)
            if saved != before:
                write_atomically(self._file, msgspec.json.encode(saved), is_sensitive=True)

    def add(self, id_: str) -> str:
        """Make a link, in place of any that this entrant has, and return its token."""
        with locked(self._file.with_suffix(".lock")):
            saved = self.read()
            saved.tokens[id_] = _new_token()
            write_atomically(self._file, msgspec.json.encode(saved), is_sensitive=True)
        return saved.tokens[id_]

    def replace(self, id_: str) -> None:
        if id_ not in (tokens := self.read().tokens):
            raise BadInput(f"{id_} has no link. These have: {listing(list(tokens), 12)}.")
        self.add(id_)


def links(folder: Path, url: str | None = None, replace: str | None = None) -> dict[str, str]:
    """Each entrant's link, by id. With `replace`, renew that entrant's link and return only it."""
    stored = Links(folder)
    if not stored.read().address:
        raise BadInput(f"{folder} is no ladder's folder. Start one with: nanaref serve BOTS")
    if url and not url.lower().startswith(("http://", "https://")):
        raise BadInput(f"--url is like https://ladder.example.org, not {url}.")
    if replace is not None:
        stored.replace(replace)
    saved = stored.read()
    base = (url or saved.address).rstrip("/")
    wanted = saved.in_use if replace is None else {replace: saved.tokens[replace]}
    return {id_: f"{base}/u/{token}" for id_, token in wanted.items()}


def unreadable_files(folder: Path) -> list[Error]:
    """What is wrong with the ladder's roster and other files. Those people may have no link."""
    with read_store(folder) as store:
        return list(read_contest_folder(store).unreadable.values())


def _new_token() -> str:
    return secrets.token_hex(20)

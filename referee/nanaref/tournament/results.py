"""A tournament's results, as the Python API gives them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nanaref.audit.file import is_audit_file, match_in_audit, read_audit
from nanaref.errors import BadInput, Error, api_function, os_errors_explained
from nanaref.progress import OnNote, OnProgress, Progress
from nanaref.rating.current import current_standings
from nanaref.rating.standings import Standings
from nanaref.report.folders import SITE, pages_locked
from nanaref.report.leaderboard import RankedBot, ranked, ranking_json
from nanaref.report.site import write_site
from nanaref.results.database import is_store
from nanaref.results.matchfile import ExportedMatch, exported, read_match_file
from nanaref.results.model import State
from nanaref.results.opening import read_store
from nanaref.results.record import MatchRecord
from nanaref.results.replay import (
    BrokenRecord,
    new_game,
    orders_out,
    own_decisions,
    replay,
    round_points,
)
from nanaref.results.store import Store
from nanaref.settings.forms import PathLike, as_path
from nanaref.text import listing
from nanaref.tournament.comparison import compare_with_folder, read_results
from nanaref_sdk.rules import Choice, View

_SECONDS_BETWEEN_SITES = 180.0
_MAX_SHARE_FOR_SITES = 0.05


@dataclass(frozen=True)
class Decision:
    """One choice that a bot made in a stored match."""

    view: View
    choice: Choice
    bot: str
    match: int
    move: int
    """Its number in the match, from 1."""
    won: bool
    """Whether the seat went on to win the match."""
    hands: tuple[tuple[int, ...], ...]
    """Every seat's true hand. The bot saw only its own."""
    round_points: tuple[int, ...]
    """What each seat went on to score in this round, as advanced mode counts it."""


class Results:
    """A snapshot of a tournament's table. It holds no file open."""

    def __init__(self, store: Store, standings: Standings) -> None:
        self.folder = store.folder
        self.ranking: list[RankedBot] = list(map(ranked, standings.bots))
        self.sandboxed = not standings.unconfined
        self.pending = store.count(State.PENDING)
        """How many planned matches are still to be played."""
        self.provisional = list(store.provisional.reasons)
        """Why these results are not final. It is empty if they are."""
        self.digest = store.digest
        self.finals = ranking_json(standings, store.settings).get("finals")
        self.voided = sorted(store.voided())
        self.secrets = [run.revealed_secret for run in store.runs() if run.revealed_secret]
        self._path = store.file.absolute()
        self._ids = {bot.name: bot.id for bot in standings.bots}

    def matches(self) -> Iterator[ExportedMatch]:
        """Every stored match, in order of id, each read when it is reached."""
        with os_errors_explained(), read_store(self._path) as store:
            yield from map(exported, store.records())

    @api_function
    def decisions(self, bot: str | None = None) -> Iterator[Decision]:
        """Every choice that `bot` made, or that any bot made, in the matches that count.

        `bot` is a name in the table. Its retired versions are left out, and so are forced passes
        and the autopilot's moves. Each match is read when it is reached.
        """
        if bot is not None and bot not in self._ids:
            raise BadInput(f"There is no bot {bot}. There are: {listing([*self._ids], 20)}.")
        return self._decisions(None if bot is None else self._ids[bot])

    def _decisions(self, entrant_id: int | None) -> Iterator[Decision]:
        with os_errors_explained(), read_results(self._path) as store:
            shown = {entrant.id: entrant.shown for entrant in store.entrants()}
            lineups = {
                result.id: result.lineup
                for result in store.results()
                if entrant_id is None or entrant_id in result.lineup
            }
            for record in store.records(lineups):
                lineup, winners = lineups[record.id], record.credited_winners
                seats = [seat for seat, id_ in enumerate(lineup) if entrant_id in (None, id_)]
                points = [round_points(out, len(lineup)) for out in orders_out(record)]
                for game, choice in own_decisions(record, seats):
                    yield Decision(
                        view=game.view(record.move_time),
                        choice=choice,
                        bot=shown[lineup[game.turn]],
                        match=record.id,
                        move=len(game.moves) + 1,
                        won=game.turn in winners,
                        hands=tuple(game.hands),
                        round_points=points[game.round],
                    )

    def __repr__(self) -> str:
        return f"<Results of {len(self.ranking)} bots in {self.folder}>"


def save_standings(store: Store) -> Standings:
    """Rate the matches, and store the table."""
    standings = current_standings(store)
    with store.transaction():
        store.save_table(standings)
    return standings


def publish(store: Store) -> Results:
    """Rate the matches, store the table and write the site."""
    standings = save_standings(store)
    with pages_locked(store.folder):
        if compare_with_folder(store).presentation.names:
            standings = current_standings(store)
        write_site(store, standings, store.folder / SITE)
    return Results(store, standings)


class InterimSite:
    """Passes a run's progress on, and writes its site every few minutes."""

    def __init__(self, folder: Path, progress: OnProgress, note: OnNote) -> None:
        self._folder, self._progress, self._note = folder, progress, note
        self._due = time.monotonic() + _SECONDS_BETWEEN_SITES

    def __call__(self, progress: Progress) -> None:
        self._progress(progress)
        began = time.monotonic()
        if began < self._due or not progress.task.startswith("Playing"):
            return
        try:
            with (
                os_errors_explained(),
                pages_locked(self._folder),
                read_results(self._folder) as store,
            ):
                write_site(store, current_standings(store), self._folder / SITE)
        except Error as error:
            self._note(f"The site was not brought up to date, and the run goes on: {error}")
        seconds = time.monotonic() - began
        self._due = began + max(_SECONDS_BETWEEN_SITES, seconds / _MAX_SHARE_FOR_SITES)


@api_function
def open_results(folder: PathLike) -> Results:
    """Read the folder that a tournament wrote, even while it runs."""
    with read_results(as_path(folder)) as store:
        return Results(store, current_standings(store))


def is_void(source: Path, match_id: int) -> bool:
    if is_store(source):
        with read_store(source) as store:
            return match_id in store.voided()
    rulings = read_audit(source).rulings if is_audit_file(source) else ()
    return any(match_id in ruling.voided for ruling in rulings)


def load_match(source: Path, match_id: int | None, seat: int | None = None) -> MatchRecord:
    """Load a match from a results folder or a file. Refuses an illegal match or unknown `seat`."""
    if not source.exists():
        raise BadInput(f"There is no results folder or match file {source}.")
    if not is_store(source) and not is_audit_file(source):
        record = read_match_file(source, match_id)
    elif match_id is None:
        raise BadInput(f"Say which match of {source}: give its number after that name.")
    elif is_store(source):
        with read_results(source) as store:
            record = store.as_shown(store.record(match_id))
    else:
        record = match_in_audit(source, match_id)
    try:
        for _ in replay(record, new_game(record)):
            pass
    except BrokenRecord as error:
        raise BadInput(f"Match {record.id} in {source} {error}. Get a fresh copy of it.") from None
    seats = record.rules.seats
    if seat is not None and not 0 <= seat < seats:
        raise BadInput(f"There is no seat {seat}. The seats of this match are 0 to {seats - 1}.")
    return record

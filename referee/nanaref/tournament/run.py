"""One run of a tournament, from a folder of bots to published results."""

from pathlib import Path
from typing import Unpack

from nanaref.entries import discovery
from nanaref.entries.discovery import BotSource
from nanaref.entries.roster import find_roster
from nanaref.files import real_path
from nanaref.progress import OnNote, OnProgress, ignore
from nanaref.results.database import FILE_NAME
from nanaref.results.store import Store
from nanaref.runner.process_runner import open_runner
from nanaref.settings.declarations import FOR_A_TOURNAMENT
from nanaref.settings.forms import PathLike, Paths, as_path, as_paths
from nanaref.settings.keywords import TournamentKeywords
from nanaref.text import unescaped
from nanaref.tournament import validation
from nanaref.tournament.config import open_config
from nanaref.tournament.copies import count_copies, note_copies
from nanaref.tournament.field import find_contest_file
from nanaref.tournament.request import RunRequest
from nanaref.tournament.results import InterimSite, Results, publish, save_standings
from nanaref.tournament.tournament import Tournament


class TournamentInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run that had planned its matches. Those that finished are in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"The results so far are in {folder}. Run it again to resume.")
        self.folder = folder


def run_tournament(
    bots: Paths,
    *,
    out: PathLike | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[TournamentKeywords],
) -> Results:
    """Play what the tournament in `out` still needs, rate the bots and write the site."""
    paths, note = as_paths(bots), note or ignore
    folder = results_folder(paths, out)
    sources = discovery.distinct_bots(discovery.find_entries(paths, note, folder), note)
    request = RunRequest.read(flags, FOR_A_TOURNAMENT, find_contest_file(paths, sources), paths)
    validation.check_size(request.initial_settings, len(sources))
    with open_config(folder, request, note) as config:
        store = config.store
        if out is None and store.has_started:
            _check_same_field(store, sources)
        sources = config.enrol(sources, find_roster(paths))
        if not store.has_started:
            validation.check_seats(request.flags, len(sources))
        has_untrusted_bots = not all(bot.is_sample for bot in sources)
        try:
            with open_runner(
                config.settings, sources, note, [folder], has_untrusted_bots, is_a_contest=True
            ) as runner:
                tournament = Tournament(
                    config, runner, InterimSite(folder, progress or ignore, note)
                )
                field = tournament.update_field(sources)
                tournament.play()
                tournament.finish()
                count_copies(store, field)
                note_copies(store, note)
        except KeyboardInterrupt:
            if not store.planned:
                raise
            save_standings(store)
            raise TournamentInterrupted(folder) from None
        return publish(store)


def results_folder(paths: list[Path], out: PathLike | None) -> Path:
    if out is None:
        return Path("results", real_path(discovery.home_of(paths)).name or "bots")
    folder = as_path(out, "--out")
    is_store_file = folder.name == FILE_NAME and folder.is_file()
    return folder.parent if is_store_file else folder


def _check_same_field(store: Store, sources: list[BotSource]) -> None:
    entrants = store.entrants()
    named = {real_path(source.path) for source in sources}
    left_out = set()
    for entrant in entrants:
        path = Path(unescaped(entrant.path))
        if path.exists() and real_path(path) not in named:
            left_out.add(entrant.path)
    by_name = {source.name: source.path for source in sources}
    validation.check_same_field(entrants, by_name, left_out, store.folder)

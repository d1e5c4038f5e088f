"""Starting the ladder, its checks and its web server together."""

import contextlib
import ipaddress
import socket
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from nanaref.entries.layout import is_plain_bot
from nanaref.errors import BadInput, Error, api_function
from nanaref.files import real
from nanaref.ladder import rules
from nanaref.ladder.links import Links
from nanaref.ladder.loop import Ladder
from nanaref.ladder.uploads import Uploads
from nanaref.progress import OnNote
from nanaref.rating.standings import Standings
from nanaref.report.content import Content, CountedHabits
from nanaref.results.store import Store
from nanaref.runner.runner import why_no_sandbox
from nanaref.settings import forms
from nanaref.settings.contest import CONTEST_FILE, update_contest
from nanaref.settings.declarations import FOR_A_LADDER, RULE, SandboxPolicy, Settings, names_of
from nanaref.text import shell_word
from nanaref.tournament.carrying_over import Asked
from nanaref.tournament.tournament import Tournament, open_tournament


@api_function
def serve(
    bots: Path,
    *,
    out: Path | None,
    host: str,
    port: int,
    note: OnNote,
    **flags: Any,
) -> None:
    """It runs until it is interrupted."""
    try:
        import uvicorn

        from nanaref.ladder.web import HEADERS, Edition, Web
    except ImportError:
        raise BadInput(
            "serve needs nanaref's extra for it: pip install '.[serve]' in its folder."
        ) from None
    if not bots.is_dir() or is_plain_bot(bots):
        raise BadInput(f"{bots} is no folder of bots. Make one, with a roster.csv in it.")
    folder = out or Path("results", real(bots).name)
    asked = Asked.read(flags, FOR_A_LADDER, bots / CONTEST_FILE)
    links = Links(folder)
    with (
        _listen(host, port) as listener,
        open_tournament(folder, asked, note) as tournament,
        contextlib.ExitStack() as stack,
    ):
        store = tournament.store
        _refuse_a_decided_contest(tournament)
        # Uploads change the size of the field, so that must not decide the seats. And they are
        # strangers' builds, so what an earlier run allowed does not hold for them.
        settings = tournament.settings.changed(
            seats=tournament.settings.seats,
            mode=tournament.settings.mode,
            online_builds=asked.flags.online_builds,
        )
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            settings = _confined(settings, host)
        closes = settings.closes or links.read().closes
        closing_time = forms.closing_time("--closes", closes) if closes else None
        tournament.settings = settings
        ladder = Ladder(bots, tournament, note)
        if not _entrants(ladder):
            raise BadInput(f"Nobody could upload. List the entrants' ids in {bots / 'roster.csv'}.")
        _leave_rules_in(asked.file or bots / CONTEST_FILE, asked, settings, note)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        uploads = Uploads(bots, folder, ladder, note)
        web, counted = Web(links, uploads, closing_time), CountedHabits()
        server = uvicorn.Server(
            uvicorn.Config(
                web.app,
                headers=HEADERS,
                access_log=False,  # the addresses hold the links
                log_level="error",
                lifespan="off",
                timeout_graceful_shutdown=1,
            )
        )
        reader: Store | None = None
        serving: Future[None] = Future()

        def run_server() -> None:
            try:
                server.run([listener])
            finally:
                serving.set_result(None)
                ladder.close()

        def on_table(standings: Standings) -> None:
            nonlocal reader
            is_first = reader is None
            reader = reader or stack.enter_context(Store.live(store.file))
            content = Content(reader, standings, counted=counted)
            web.edition = Edition(content)
            content.prepare()
            links.keep(_entrants(ladder), address, closes)
            if is_first:
                uploads.start_checking()
                threading.Thread(target=run_server, daemon=True).start()
                until = f" Uploads close at {rules.in_words(closing_time)}." if closing_time else ""
                note(f"The ladder is at {address}/{until}")
                note(f"Each entrant's secret link: nanaref links {shell_word(folder)}")

        try:
            ladder.run(on_table)
        finally:
            server.should_exit = True
            if reader:
                with contextlib.suppress(TimeoutError):
                    serving.result(3)
    raise Error("The web server has stopped. Run the same command to go on.")


def _refuse_a_decided_contest(tournament: Tournament) -> None:
    if tournament.settings.plays_further or tournament.ledger.totals().further:
        raise BadInput(
            f"{tournament.store.folder} holds a contest with finals or grades, whose outcome a "
            "ladder would play over. Give the ladder a folder of its own, with --out."
        )


def _leave_rules_in(file: Path, asked: Asked, settings: Settings, note: OnNote) -> None:
    """Write down the ladder's rules, so that the final and its entrants play by the same."""
    written = Settings().changed(**asked.from_file)
    missing = {
        name: getattr(settings, name)
        for name in names_of(RULE)
        if getattr(settings, name) != getattr(written, name)
        or (name in asked.flags.given and name not in written.given)
    }
    if missing:
        update_contest(file, missing | {"seats": settings.seats})
        note(f"Its rules are now in {file}, for the final and for entrants.")


def _entrants(ladder: Ladder) -> list[str]:
    """Those who may upload. An id must be able to name a file in the folder of bots."""
    roster = ladder.tournament.roster
    ids = [row["id"] for row in roster.rows if not row.get("role")] if roster else ladder.entries
    return [id_ for id_ in ids if "/" not in id_ and id_[0] != "." and id_ != "bot"]


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=512)
    except (OSError, UnicodeError) as error:
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {error}. Change --host or --port."
        ) from None


def _confined(settings: Settings, host: str) -> Settings:
    """Strangers can reach the ladder, so it must never run a bot with no sandbox."""
    policy = settings.sandbox
    if policy is SandboxPolicy.AUTO:
        policy = SandboxPolicy.REQUIRE
    if why := why_no_sandbox(policy):
        raise BadInput(f"--host {host} lets others upload code, so it needs a sandbox. {why}")
    return settings.changed(sandbox=policy)

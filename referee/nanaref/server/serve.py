"""Starting the ladder, its checks and its web server together."""

import contextlib
import dataclasses
import ipaddress
import socket
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Unpack

from nanaref.audit.damage import write_store
from nanaref.entries.layout import is_plain_bot
from nanaref.errors import BadInput, Error, os_errors_explained
from nanaref.files import real
from nanaref.process.limits import SandboxPolicy
from nanaref.process.sandbox.choice import choose_sandbox
from nanaref.progress import OnNote
from nanaref.rating.standings import Standings
from nanaref.report.content import Content, CountedHabits
from nanaref.results.store import Store
from nanaref.server import rules
from nanaref.server.links import Links
from nanaref.server.uploads import Uploads
from nanaref.text import shell_word
from nanaref.tournament.config import Config, TournamentFlags
from nanaref.tournament.ladder import Ladder


@os_errors_explained()
def serve(
    bots: Path,
    *,
    out: Path | None,
    host: str,
    port: int,
    closes: str | None,
    note: OnNote,
    **flags: Unpack[TournamentFlags],
) -> None:
    """It runs until it is interrupted."""
    try:
        import uvicorn

        from nanaref.server.web import HEADERS, Edition, Web
    except ImportError:
        raise BadInput(
            "serve needs nanaref's extra for it: pip install '.[serve]' in its folder."
        ) from None
    if not bots.is_dir() or is_plain_bot(bots):
        raise BadInput(f"{bots} is no folder of bots. Make one, with a roster.csv in it.")
    folder, config = out or Path("results", real(bots).name), Config.of(**flags)
    config = dataclasses.replace(config, offline_builds=config.offline_builds is not False)
    links = Links(folder)
    closes = closes or links.read().closes
    closing_time = rules.read_closing_time(closes) if closes else None

    with (
        _listen(host, port) as listener,
        write_store(folder) as store,
        contextlib.ExitStack() as stack,
    ):
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            config = _confined(config, host)
        ladder = Ladder(bots, store, config, note)
        if not _entrants(ladder):
            raise BadInput(f"Nobody could upload. List the entrants' ids in {bots / 'roster.csv'}.")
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


def _entrants(ladder: Ladder) -> list[str]:
    """Those who may upload. An id must be able to name a file in the folder of bots."""
    roster = ladder.roster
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


def _confined(config: Config, host: str) -> Config:
    """Strangers can reach the ladder, so it must never run a bot with no sandbox."""
    is_optional = config.sandbox in (None, SandboxPolicy.AUTO)
    policy = SandboxPolicy.REQUIRE if is_optional else SandboxPolicy(config.sandbox or "")
    try:
        why = "Leave out --sandbox off." if choose_sandbox(policy)[0].name == "none" else ""
    except Error as error:
        why = str(error)
    if why:
        raise BadInput(f"--host {host} lets others upload code, so it needs a sandbox. {why}")
    return dataclasses.replace(config, sandbox=policy)

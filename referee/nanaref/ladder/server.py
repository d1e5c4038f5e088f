"""The ladder's web server. It opens once the ladder has its first table."""

import contextlib
import socket
import sys
import threading
from dataclasses import replace

import uvicorn

from nanaref.ladder import rules
from nanaref.ladder.checking import Checker
from nanaref.ladder.connections import IdleTimeoutProtocol
from nanaref.ladder.entrant_routes import EntrantRoutes
from nanaref.ladder.join_routes import JoinRoutes
from nanaref.ladder.links import Links
from nanaref.ladder.loop import Ladder
from nanaref.ladder.page_cache import PageRenderer
from nanaref.ladder.signups import Signups
from nanaref.ladder.uploads import Uploads
from nanaref.ladder.versions import Versions
from nanaref.ladder.web import HEADERS, WebApp
from nanaref.rating.standings import Standings
from nanaref.report.content import LadderState
from nanaref.results.opening import live_store
from nanaref.runner.process_runner import ProcessRunner
from nanaref.text import quote_path

_SHUTDOWN_SECONDS = 3
# After each system call, the server waits so long for a thread that is making a table or a page.
_SWITCH_INTERVAL = 0.0005


class Server:
    def __init__(
        self,
        ladder: Ladder,
        runner: ProcessRunner,
        signups: Signups | None,
        listener: socket.socket,
        address: str,
        closes_flag: str | None,
    ) -> None:
        self._ladder, self._runner, self._signups = ladder, runner, signups
        self._listener, self._address, self._note = listener, address, ladder.tell
        self._closes_flag = closes_flag
        self._folder = ladder.config.store.folder
        self._links = Links(self._folder)
        self._uploads = Uploads(self._folder)
        self._stack = contextlib.ExitStack()
        self._renderer: PageRenderer | None = None

    def on_table(self, standings: Standings) -> None:
        with self._ladder.folder_lock:  # or a link that is made meanwhile would be paused
            self._links.keep(self._ladder.entrants, self._address, self._closes_flag)
        if self._renderer:
            self._renderer.state = self._as_it_is_now(self._renderer.state)
            self._renderer.publish(standings)
        else:
            self._open(standings)

    def close(self) -> None:
        self._stack.close()

    def _as_it_is_now(self, state: LadderState) -> LadderState:
        ladder, signups = self._ladder, self._signups
        places_left = max(0, signups.places - len(ladder.entrants)) if signups else None
        return replace(state, closes=ladder.closes, places_left=places_left)

    def _open(self, standings: Standings) -> None:
        closes, signups = self._ladder.closes, self._signups
        versions = Versions(self._uploads, self._ladder.bots)
        reader = self._stack.enter_context(live_store(self._ladder.config.store.file))
        needs_code = bool(signups and signups.invite)
        state = LadderState(uploaded_name_of=versions.file_name, needs_code=needs_code)
        self._renderer = PageRenderer(reader, self._as_it_is_now(state))
        self._renderer.publish(standings)

        checker = Checker(self._uploads, self._ladder, self._runner, self._note)
        self._stack.callback(checker.close)
        checker.start()
        entrant_routes = EntrantRoutes(
            self._renderer, self._links, self._uploads, versions, checker, self._ladder.name_of
        )
        join_routes = JoinRoutes(self._renderer, signups, self._note)
        routes = [*entrant_routes.routes, *join_routes.routes]
        self._serve(WebApp(self._renderer, routes, self._ladder.config.settings))

        until = f" Uploads close at {rules.format_time(closes)}." if closes else ""
        self._note(f"The ladder is at {self._address}/{until}")
        if signups:
            file = self._ladder.roster_file
            self._note(
                f"Visitors can join there, to {signups.places:,} entrants. They go in {file}."
            )
        self._note(f"Each entrant's secret link: nanaref links {quote_path(self._folder)}")

    def _serve(self, web: WebApp) -> None:
        config = uvicorn.Config(
            web.app,
            http=IdleTimeoutProtocol,
            headers=HEADERS,
            forwarded_allow_ips=["127.0.0.1", "::1"],  # a proxy's word on who a visitor is
            access_log=False,  # the URLs contain the secret tokens
            log_level="error",
            lifespan="off",
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        sys.setswitchinterval(_SWITCH_INTERVAL)

        def run() -> None:
            try:
                server.run([self._listener])
            finally:
                self._ladder.close()

        def stop() -> None:
            server.should_exit = True
            thread.join(_SHUTDOWN_SECONDS)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._stack.callback(stop)

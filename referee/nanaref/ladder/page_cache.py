"""The pages of the ladder's newest table, each rendered when it is first asked for."""

import json
import secrets
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from nanaref.rating.standings import Standings
from nanaref.report.content import LadderState, SitePages
from nanaref.results.awaited import awaited_keys
from nanaref.results.store import Store
from nanaref.tournament.comparison import compare_with_folder

T = TypeVar("T")


class PageCache:
    """The rendered pages of one table. Browsers poll `revision` to learn of a newer one."""

    def __init__(self, content: SitePages) -> None:
        self.content = content
        self.revision = secrets.token_hex(8)
        self.leaderboard = content.leaderboard_page(self.revision)
        self.ranking = json.dumps(content.ranking_json(), indent=2)
        self.bot_pages: dict[int, str] = {}


class PageRenderer:
    """Renders one page at a time, since more threads would only starve the quick ones."""

    _pages: PageCache
    _table: Standings
    _awaited: set[str]

    def __init__(self, reader: Store, state: LadderState) -> None:
        self._reader, self.state = reader, state
        self._lock = threading.Lock()

    def publish(self, standings: Standings | None = None) -> None:
        """Make the pages of a new table, or those of the last one again."""
        with self._lock:
            self._awaited = awaited_keys(self._reader.folder)
            self._table = standings = standings or self._table
            names = compare_with_folder(self._reader).presentation.names
            bots = [replace(bot, name=names.get(bot.id, bot.name)) for bot in standings.bots]
            standings = replace(standings, bots=bots)
            content = SitePages(self._reader, standings, ladder=self.state)
            self._pages = PageCache(content)
            content.prepare()

    async def current_pages(self) -> PageCache:
        is_closed = self.state.is_closed
        # Once it has closed, the end of a check can make the results final with no new table.
        has_check_ended = is_closed and self._awaited != awaited_keys(self._reader.folder)
        if has_check_ended or self._pages.content.is_closed != is_closed:
            await run_in_threadpool(self.publish)
        return self._pages

    async def render(self, page: Callable[[], T]) -> T:
        def render_locked() -> T:
            with self._lock:
                return page()

        return await run_in_threadpool(render_locked)

"""The page on which a visitor joins."""

import asyncio
import urllib.parse
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from nanaref.errors import Error, os_errors_explained
from nanaref.ladder.page_cache import PageRenderer
from nanaref.ladder.rules import Refusal
from nanaref.ladder.signups import MAX_CONTACT_LENGTH, MAX_NAME_LENGTH, Signups
from nanaref.progress import OnNote
from nanaref.report.rendering import render

T = TypeVar("T")

_MAX_FORM_BYTES, _FORM_TIMEOUT_SECONDS = 8192, 20
_FIELDS = ("name", "contact", "code")


class JoinRoutes:
    def __init__(self, renderer: PageRenderer, signups: Signups | None, note: OnNote) -> None:
        self._renderer, self._signups, self._note = renderer, signups, note
        self.routes = [Route("/join", self._join, methods=["GET", "POST"])]

    async def _join(self, request: Request) -> Response:
        if not self._signups:
            raise Refusal(404, "This ladder takes no sign-ups. Ask the organiser for a link.")
        if request.method != "POST":
            await self._in_thread(self._signups.check_open)
            return await self._form(dict.fromkeys(_FIELDS, ""))
        typed = await _read_form(request)
        address = request.client.host if request.client else ""
        try:
            token = await self._in_thread(partial(self._signups.join, **typed, address=address))
        except Refusal as refusal:
            if "text/html" not in request.headers.get("accept", ""):
                raise
            return await self._form(typed, str(refusal), refusal.status)
        return RedirectResponse(f"./u/{token}", 303)  # relative, for a proxy's sub-path

    async def _form(self, typed: dict[str, str], problem: str = "", status: int = 200) -> Response:
        values = (await self._renderer.current_pages()).content.common_values
        page = render(
            "join.html",
            root="",
            typed=typed,
            problem=problem,
            longest={"name": MAX_NAME_LENGTH, "contact": MAX_CONTACT_LENGTH},
            **values | {"warnings": []},
        )
        return HTMLResponse(page, status)

    async def _in_thread(self, action: Callable[[], T]) -> T:
        """An error's own text can name an id or a folder, so only the organiser is told it."""
        try:
            with os_errors_explained():
                return await run_in_threadpool(action)
        except Error as error:
            self._note(f"Nobody can join now. {error}")
            raise Refusal(503, "Nobody can join just now. Tell the organiser.") from None


async def _read_form(request: Request) -> dict[str, str]:
    body = b""
    try:
        async with asyncio.timeout(_FORM_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > _MAX_FORM_BYTES:
                    raise Refusal(413, "That is too long for a name.")
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "The form did not arrive whole. Try again.") from None
    given = dict(urllib.parse.parse_qsl(body.decode(errors="replace")))
    return {field: given.get(field, "") for field in _FIELDS}

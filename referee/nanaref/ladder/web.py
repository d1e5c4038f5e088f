"""The routes. The pages are the report's, rendered when they are asked for."""

import asyncio
import json
import secrets
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from nanaref.errors import BadInput
from nanaref.ladder import rules
from nanaref.ladder.links import Links
from nanaref.ladder.rules import Refusal
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.report.content import Content
from nanaref.report.pages import STATIC, render

HEADERS = [
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
    (
        "Content-Security-Policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; frame-ancestors 'none'",
    ),
]
_SECONDS_FOR_A_BODY = 300
_UPLOADS_SHOWN = 20


class Edition:
    """The pages of one table."""

    def __init__(self, content: Content) -> None:
        self.content, self.mark = content, secrets.token_hex(8)
        self.leaderboard = content.leaderboard_page(self.mark)
        self.ranking = json.dumps(content.ranking_json(), indent=2)
        self.bot_pages: dict[int, str] = {}


class Web:
    edition: Edition

    def __init__(self, links: Links, uploads: Uploads, closes: datetime | None) -> None:
        self._links, self._uploads, self._closes = links, uploads, closes
        self._receiving: set[str] = set()
        self._attempts: dict[str, list[float]] = {}
        self._rendering = threading.Lock()  # more threads would only starve the quick pages
        self.app = Starlette(
            routes=[
                *(Route(path, self._leaderboard) for path in ("/", "/index.html")),
                Route("/api/ranking", self._ranking),
                Route("/api/edition", self._edition),
                Route("/ranking.csv", self._sheet),
                Route("/bots/{number:int}.html", self._bot),
                Route("/replays/{match:int}.html", self._replay),
                Route("/replays/match-{match:int}.json", self._match_file),
                Route("/u/{token}", self._own_page),
                Route("/u/{token}/uploads", self._own_uploads),
                Route("/u/{token}/uploads", self._upload, methods=["POST"]),
                Route("/u/{token}/uploads/{number:int}/{name}", self._file_of_a_check),
                Mount("/static", StaticFiles(directory=STATIC)),
            ],
            exception_handlers={Refusal: _refused, BadInput: _missing},
        )

    async def _leaderboard(self, request: Request) -> Response:
        return HTMLResponse(self.edition.leaderboard)

    async def _ranking(self, request: Request) -> Response:
        return Response(self.edition.ranking, media_type="application/json")

    async def _edition(self, request: Request) -> Response:
        return JSONResponse(self.edition.mark)

    async def _sheet(self, request: Request) -> Response:
        return Response(self.edition.content.ranking_sheet(), media_type="text/csv")

    async def _bot(self, request: Request) -> Response:
        edition, number = self.edition, request.path_params["number"]
        if number not in edition.content.entrants:
            raise HTTPException(404)

        def page() -> str:
            if number not in edition.bot_pages:
                edition.bot_pages[number] = edition.content.page_at(number)
            return edition.bot_pages[number]

        return HTMLResponse(edition.bot_pages.get(number) or await self._render(page))

    async def _replay(self, request: Request) -> Response:
        content, match = self.edition.content, request.path_params["match"]
        return HTMLResponse(await self._render(lambda: content.replay_page(match)))

    async def _match_file(self, request: Request) -> Response:
        content, match = self.edition.content, request.path_params["match"]
        line = await self._render(lambda: content.match_json(match))
        return Response(line, media_type="application/json")

    async def _own_page(self, request: Request) -> Response:
        content, owner = self.edition.content, self._owner(request)
        entrants = content.entrants
        bot = next((b for b in content.standings.bots if entrants[b.id].entry == owner), None)
        if not bot:
            raise HTTPException(503, "This page will be ready in a moment. Reload it.")
        is_closed = bool(self._closes and self._closes <= datetime.now(UTC))
        about_uploads = {
            "uploads": self._shown(owner),
            "limits": rules.LIMITS,
            "closes": self._closes and rules.in_words(self._closes),
            "is_closed": is_closed,
            "edition": self.edition.mark,
        }

        def page() -> str:
            values = content.about(bot, content.causes(bot, in_private=True)) | about_uploads
            return render("entrant.html", root="../", secrets=content.secrets(bot), **values)

        return HTMLResponse(await self._render(page))

    async def _own_uploads(self, request: Request) -> Response:
        owner, refusal = self._owner(request), None
        try:
            self._check_timing(owner)
        except Refusal as why:
            refusal = str(why)
        answer = {"uploads": self._shown(owner), "most_bytes": rules.MOST_BYTES, "refusal": refusal}
        return JSONResponse(answer)

    async def _upload(self, request: Request) -> Response:
        owner, name = self._owner(request), request.query_params.get("name", "")
        self._check_timing(owner)
        if "transfer-encoding" in request.headers:  # it would override the length
            raise Refusal(411, "An upload must say its length, and not come in chunks.")
        suffix = rules.suffix_for(name, request.headers.get("content-length"))
        self._receiving.add(owner)
        self._attempts[owner] = [*self._times_of(owner)[-rules.MOST_UPLOADS :], time.time()]
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_BODY):
                content = await request.body()
            rules.check_timing(time.time(), self._closes, (), is_busy=False)
            upload = await run_in_threadpool(self._uploads.accept, owner, name, suffix, content)
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, "The upload did not arrive whole. Try again.") from None
        except OSError:
            raise Refusal(507, "The server cannot store it. Tell the organiser.") from None
        finally:
            self._receiving.remove(owner)
        return JSONResponse(_fields(upload), 202)

    async def _file_of_a_check(self, request: Request) -> Response:
        number, name = request.path_params["number"], request.path_params["name"]
        for upload in self._uploads.by_entrant[self._owner(request)]:
            if upload.number == number and name in upload.files:
                return FileResponse(self._uploads.folder_of(upload) / "faults" / name)
        raise HTTPException(404)

    def _owner(self, request: Request) -> str:
        if not (owner := self._links.owner(request.path_params["token"])):
            raise Refusal(404, "That link is not in use. Ask the organiser for yours.")
        return owner

    def _shown(self, owner: str) -> list[dict[str, Any]]:
        return list(map(_fields, self._uploads.by_entrant[owner][: -_UPLOADS_SHOWN - 1 : -1]))

    def _times_of(self, owner: str) -> list[float]:
        return self._attempts.get(owner) or [u.received for u in self._uploads.by_entrant[owner]]

    def _check_timing(self, owner: str) -> None:
        is_unchecked = not all(upload.is_settled for upload in self._uploads.by_entrant[owner][-1:])
        is_busy = owner in self._receiving or is_unchecked
        rules.check_timing(time.time(), self._closes, self._times_of(owner), is_busy)

    async def _render(self, page: Callable[[], str]) -> str:
        def alone() -> str:
            with self._rendering:
                return page()

        return await run_in_threadpool(alone)


def _fields(upload: Upload) -> dict[str, Any]:
    received = rules.in_words(datetime.fromtimestamp(upload.received, UTC))
    return msgspec.structs.asdict(upload) | {"received": received}


def _refused(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    return Response(f"{refusal}\n", refusal.status, media_type="text/plain")


def _missing(request: Request, error: Exception) -> Response:
    """Its text names the server's folders."""
    return Response("There is no such match.\n", 404, media_type="text/plain")

"""The public routes. The pages are the report's."""

from collections.abc import Sequence
from functools import cache, lru_cache

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from nanaref.errors import BadInput
from nanaref.ladder.entrant_routes import attachment
from nanaref.ladder.handout import handout
from nanaref.ladder.manual import manual_markdown, manual_page
from nanaref.ladder.page_cache import PageRenderer
from nanaref.ladder.rules import Refusal
from nanaref.report.pages import not_found_page
from nanaref.report.rendering import STATIC
from nanaref.report.rules import rules_page
from nanaref.settings.declarations import Settings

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


class WebApp:
    def __init__(
        self, renderer: PageRenderer, more_routes: Sequence[Route], settings: Settings
    ) -> None:
        self._renderer = renderer
        self._rules = rules_page(settings, root="")
        self._manual = manual_markdown(settings)
        self._manual_page = cache(manual_page)
        self._zipped_handout = lru_cache(1)(
            lambda closes, about: handout(settings.changed(closes=closes), about)
        )
        self.app = Starlette(
            routes=[
                Route("/", self._leaderboard),
                Route("/index.html", self._leaderboard),
                Route("/rules.html", self._rules_page),
                Route("/handout.zip", self._handout),
                Route("/api/ranking", self._ranking),
                Route("/api/edition", self._revision),
                Route("/ranking.csv", self._ranking_csv),
                Route("/bots/{number:int}.html", self._bot),
                Route("/replays/{match:int}.html", self._replay),
                Route("/replays/match-{match:int}.json", self._match_file),
                Route("/manual/{name}.html", self._manual_page_at),
                *more_routes,
                Mount("/static", StaticFiles(directory=STATIC)),
            ],
            exception_handlers={Refusal: _refused, BadInput: _no_such_match, 404: _no_such_page},
        )

    async def _leaderboard(self, request: Request) -> Response:
        return HTMLResponse((await self._renderer.current_pages()).leaderboard)

    async def _rules_page(self, request: Request) -> Response:
        return HTMLResponse(self._rules)

    async def _handout(self, request: Request) -> Response:
        pages = (await self._renderer.current_pages()).content
        zipped = await run_in_threadpool(self._zipped_handout, pages.settings.closes, pages.about)
        return attachment("handout.zip", zipped)

    async def _manual_page_at(self, request: Request) -> Response:
        if not (markdown := self._manual.get(request.path_params["name"])):
            raise HTTPException(404)
        return HTMLResponse(await run_in_threadpool(self._manual_page, markdown))

    async def _ranking(self, request: Request) -> Response:
        return Response(
            (await self._renderer.current_pages()).ranking, media_type="application/json"
        )

    async def _revision(self, request: Request) -> Response:
        return JSONResponse((await self._renderer.current_pages()).revision)

    async def _ranking_csv(self, request: Request) -> Response:
        pages = await self._renderer.current_pages()
        return Response(pages.content.ranking_sheet(), media_type="text/csv")

    async def _bot(self, request: Request) -> Response:
        pages, number = await self._renderer.current_pages(), request.path_params["number"]
        if number not in pages.content.entrants:
            raise HTTPException(404)
        if number not in pages.bot_pages:
            page = await self._renderer.render(lambda: pages.content.bot_page_at(number))
            pages.bot_pages[number] = page
        return HTMLResponse(pages.bot_pages[number])

    async def _replay(self, request: Request) -> Response:
        content, match = (
            (await self._renderer.current_pages()).content,
            request.path_params["match"],
        )
        return HTMLResponse(await self._renderer.render(lambda: content.replay_page(match)))

    async def _match_file(self, request: Request) -> Response:
        content, match = (
            (await self._renderer.current_pages()).content,
            request.path_params["match"],
        )
        line = await self._renderer.render(lambda: content.match_json(match))
        return Response(line, media_type="application/json")


def _error_response(request: Request, status: int, message: str) -> Response:
    """A page for a browser, and a line of text for a program."""
    if "text/html" in request.headers.get("accept", ""):
        heading = "Not found" if status == 404 else "Not now"
        root = "../" * (request.scope["raw_path"].count(b"/") - 1)  # a proxy may add a sub-path
        return HTMLResponse(not_found_page(root, message, heading), status)
    return Response(f"{message}\n", status, media_type="text/plain")


def _refused(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    return _error_response(request, refusal.status, str(refusal))


def _no_such_match(request: Request, error: Exception) -> Response:
    """Hide the error's own text, which names the server's folders."""
    return _error_response(request, 404, "There is no such match.")


def _no_such_page(request: Request, error: Exception) -> Response:
    return _error_response(request, 404, "There is no such page.")

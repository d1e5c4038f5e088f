"""The routes behind an entrant's secret link."""

import asyncio
import time
import urllib.parse
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from nanaref.ladder import rules
from nanaref.ladder.checking import Checker
from nanaref.ladder.entrant_page import entrant_page
from nanaref.ladder.links import Links
from nanaref.ladder.page_cache import PageRenderer
from nanaref.ladder.rules import Refusal
from nanaref.ladder.submit import pack_entry
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.ladder.versions import Versions
from nanaref.report.pages import replay_page
from nanaref.results.matchfile import read_match_file

_BODY_TIMEOUT_SECONDS = 300


class EntrantRoutes:
    def __init__(
        self,
        renderer: PageRenderer,
        links: Links,
        uploads: Uploads,
        versions: Versions,
        checker: Checker,
    ) -> None:
        self._renderer, self._links = renderer, links
        self._uploads, self._versions, self._checker = uploads, versions, checker
        self._receiving: set[str] = set()
        self._attempts: dict[str, list[float]] = {}
        self.routes = [
            Route("/u/{token}", self._page),
            Route("/u/{token}/edition", self._revision),
            Route("/u/{token}/uploads", self._list),
            Route("/u/{token}/uploads", self._upload, methods=["POST"]),
            Route("/u/{token}/uploads/{number:int}/watch.html", self._watch),
            Route("/u/{token}/uploads/{number:int}/{name}", self._fault_file),
            Route("/u/{token}/versions/{number:int}", self._download),
            Route("/u/{token}/versions/{number:int}", self._revert_to, methods=["POST"]),
        ]

    async def _page(self, request: Request) -> Response:
        owner = self._owner(request)
        revision = await self._page_revision(owner)
        content = (await self._renderer.current_pages()).content
        for bot in content.standings.bots:
            if content.entrants[bot.id].entry == owner:
                page = partial(
                    entrant_page,
                    content,
                    bot,
                    self._uploads,
                    self._versions,
                    revision,
                    request.path_params["token"],
                )
                return HTMLResponse(await self._renderer.render(page))
        raise Refusal(503, "This page will be ready in a moment. Reload it.")

    async def _revision(self, request: Request) -> Response:
        return JSONResponse(await self._page_revision(self._owner(request)))

    async def _page_revision(self, owner: str) -> str:
        """A string that changes whenever the entrant's page does, wherever an upload came from."""
        revision = (await self._renderer.current_pages()).revision
        for upload in self._uploads.by_entrant[owner][-1:]:
            has_match = self._uploads.match_of(upload).exists()
            revision += f" {upload.number} {upload.state} {len(upload.report)} {has_match}"
        return revision

    async def _list(self, request: Request) -> Response:
        owner, refusal = self._owner(request), None
        try:
            self._check_timing(owner)
        except Refusal as error:
            refusal = str(error)
        uploads = [_upload_json(upload) for upload in self._uploads.latest(owner)]
        return JSONResponse(
            {
                "uploads": uploads,
                "most_bytes": rules.MAX_BYTES,
                "refusal": refusal,
                "is_receiving": owner in self._receiving,
            }
        )

    async def _upload(self, request: Request) -> Response:
        owner, name = self._owner(request), request.query_params.get("name", "")
        self._check_timing(owner)
        if "transfer-encoding" in request.headers:  # it would override the length
            raise Refusal(411, "An upload must say its length, and not come in chunks.")
        suffix = rules.suffix_for(name, request.headers.get("content-length"))
        return await self._receive(owner, name, suffix, request.body)

    async def _download(self, request: Request) -> Response:
        return attachment(*await self._version(request))

    async def _revert_to(self, request: Request) -> Response:
        """Upload an earlier version again. It then regains its record."""
        owner = self._owner(request)
        name, content = await self._version(request)
        self._check_timing(owner)

        async def body() -> bytes:
            return content

        return await self._receive(owner, name, rules.suffix_for(name, str(len(content))), body)

    async def _receive(
        self, owner: str, name: str, suffix: str, body: Callable[[], Awaitable[bytes]]
    ) -> Response:
        self._receiving.add(owner)
        self._attempts[owner] = [*self._upload_times(owner)[-rules.MAX_UPLOADS :], time.time()]
        try:
            async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
                content = await body()
            rules.check_timing(time.time(), self._renderer.state.closes, (), is_busy=False)
            upload = await run_in_threadpool(self._uploads.accept, owner, name, suffix, content)
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, "The upload did not arrive whole. Try again.") from None
        except OSError:
            raise Refusal(507, "The server cannot store it. Tell the organiser.") from None
        finally:
            self._receiving.remove(owner)
        self._checker.add(upload)
        return JSONResponse(_upload_json(upload), 202)

    async def _version(self, request: Request) -> tuple[str, bytes]:
        """The name and the content of one of the entrant's own versions."""
        owner = self._owner(request)
        entrant = (await self._renderer.current_pages()).content.entrants.get(
            request.path_params["number"]
        )
        if not entrant or entrant.entry != owner:
            raise HTTPException(404)
        file = await run_in_threadpool(self._versions.file_of, entrant)
        if not file:
            raise Refusal(404, "That version's files are no longer here.")
        name, content = await run_in_threadpool(pack_entry, file)
        return self._versions.file_name(entrant) or name, content

    async def _watch(self, request: Request) -> Response:
        file = self._uploads.match_of(self._requested_upload(request))
        if not file.exists():
            raise HTTPException(404)
        page = await self._renderer.render(
            lambda: replay_page(read_match_file(file, None), root="../../../../")
        )
        return HTMLResponse(page)

    async def _fault_file(self, request: Request) -> Response:
        upload, name = self._requested_upload(request), request.path_params["name"]
        if name not in upload.files:
            raise HTTPException(404)
        return FileResponse(self._uploads.folder_of(upload) / "faults" / name)

    def _requested_upload(self, request: Request) -> Upload:
        for upload in self._uploads.by_entrant[self._owner(request)]:
            if upload.number == request.path_params["number"]:
                return upload
        raise HTTPException(404)

    def _owner(self, request: Request) -> str:
        owner = self._links.owner(request.path_params["token"])
        if not owner:
            raise Refusal(404, "That link is not in use. Ask the organiser for yours.")
        return owner

    def _upload_times(self, owner: str) -> list[float]:
        received = [upload.received for upload in self._uploads.by_entrant[owner]]
        return self._attempts.get(owner) or received

    def _check_timing(self, owner: str) -> None:
        is_unchecked = not all(upload.is_settled for upload in self._uploads.by_entrant[owner][-1:])
        is_busy = owner in self._receiving or is_unchecked
        rules.check_timing(
            time.time(), self._renderer.state.closes, self._upload_times(owner), is_busy
        )


def attachment(name: str, content: bytes) -> Response:
    disposition = f"attachment; filename*=utf-8''{urllib.parse.quote(name, safe='')}"
    return Response(
        content, headers={"Content-Disposition": disposition}, media_type="application/octet-stream"
    )


def _upload_json(upload: Upload) -> dict[str, Any]:
    received = rules.format_time(datetime.fromtimestamp(upload.received, UTC))
    return msgspec.structs.asdict(upload) | {"received": received}

"""The routes behind an entrant's secret link."""

import asyncio
import time
import urllib.parse
from collections import defaultdict, deque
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
from nanaref.ladder.editor import file_of_upload
from nanaref.ladder.entrant_page import Visit, entrant_page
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
        name_of: Callable[[str], str],
    ) -> None:
        self._renderer, self._links, self._name_of = renderer, links, name_of
        self._uploads, self._versions, self._checker = uploads, versions, checker
        self._receiving: set[str] = set()
        self._tries: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=rules.MAX_TRIES))
        self.routes = [
            Route("/u/{token}", self._page),
            Route("/u/{token}/edition", self._revision),
            Route("/u/{token}/uploads", self._list),
            Route("/u/{token}/uploads", self._upload, methods=["POST"]),
            Route("/u/{token}/uploads/{number:int}/file", self._uploaded_file),
            Route("/u/{token}/uploads/{number:int}/code", self._code_to_edit),
            Route("/u/{token}/uploads/{number:int}/watch.html", self._watch),
            Route("/u/{token}/uploads/{number:int}/{name}", self._fault_file),
            Route("/u/{token}/versions/{number:int}", self._download),
            Route("/u/{token}/versions/{number:int}", self._revert_to, methods=["POST"]),
        ]

    async def _page(self, request: Request) -> Response:
        visit = await self._visit(request)
        content = (await self._renderer.current_pages()).content
        page = partial(entrant_page, content, self._uploads, self._versions, visit)
        return HTMLResponse(await self._renderer.render(page))

    async def _revision(self, request: Request) -> Response:
        visit = await self._visit(request)
        return JSONResponse(
            visit.revision, headers={"Place-In-Queue": f"{visit.place_in_queue or ''}"}
        )

    async def _visit(self, request: Request) -> Visit:
        """Its revision changes whenever the entrant's page does, wherever an upload came from."""
        owner, place = self._owner(request), None
        left = rules.uploads_left(time.time(), *self._upload_times(owner))
        table, revision = (await self._renderer.current_pages()).revision, str(left)
        for upload in self._uploads.by_entrant[owner][-1:]:
            has_match = self._uploads.match_of(upload).exists()
            place = self._checker.place_in_queue(upload)
            revision += f" {upload.number} {upload.state} {len(upload.report)} {has_match}"
        if not place:  # a long queue must not ask for all its pages again with every table
            revision += f" {table}"
        token = request.path_params["token"]
        return Visit(owner, partial(self._name_of, owner), token, revision, place, left)

    async def _list(self, request: Request) -> Response:
        owner, refusal = self._owner(request), None
        try:
            self._check_timing(owner)
        except Refusal as error:
            refusal = str(error)
        uploads = [self._upload_json(upload) for upload in self._uploads.latest(owner)]
        return JSONResponse(
            {
                "uploads": uploads,
                "most_bytes": rules.MAX_BYTES,
                "uploads_left": rules.uploads_left(time.time(), *self._upload_times(owner)),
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
        self._tries[owner].append(time.time())
        try:
            async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
                content = await body()
            rules.check_open(time.time(), self._renderer.state.closes)
            upload = await run_in_threadpool(self._uploads.accept, owner, name, suffix, content)
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, "The upload did not arrive whole. Try again.") from None
        except OSError:
            raise Refusal(507, "The server cannot store it. Tell the organiser.") from None
        finally:
            self._receiving.remove(owner)
        self._checker.add(upload)
        return JSONResponse(self._upload_json(upload), 202)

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

    async def _uploaded_file(self, request: Request) -> Response:
        upload = self._requested_upload(request)
        if not (file := self._uploads.file_of(upload)).exists():
            raise HTTPException(404)
        return attachment(upload.name, await run_in_threadpool(file.read_bytes))

    async def _code_to_edit(self, request: Request) -> Response:
        upload = self._requested_upload(request)
        return JSONResponse(
            (await run_in_threadpool(file_of_upload, self._uploads, upload))._asdict()
        )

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

    def _upload_times(self, owner: str) -> tuple[list[float], list[float]]:
        """Those of the uploads that count towards the limit, and those of all tries."""
        own = self._uploads.by_entrant[owner]
        return [u.received for u in own if u.counts_towards_the_limit], list(self._tries[owner])

    def _check_timing(self, owner: str) -> None:
        rules.check_open(time.time(), self._renderer.state.closes)
        is_unchecked = not all(upload.is_settled for upload in self._uploads.by_entrant[owner][-1:])
        if owner in self._receiving or is_unchecked:
            raise Refusal(429, "Your last upload is still being checked. Wait for it to finish.")
        rules.check_rate(time.time(), *self._upload_times(owner))

    def _upload_json(self, upload: Upload) -> dict[str, Any]:
        return msgspec.structs.asdict(upload) | {
            "received": rules.format_time(datetime.fromtimestamp(upload.received, UTC)),
            "place_in_queue": self._checker.place_in_queue(upload),
        }


def attachment(name: str, content: bytes) -> Response:
    disposition = f"attachment; filename*=utf-8''{urllib.parse.quote(name, safe='')}"
    return Response(
        content, headers={"Content-Disposition": disposition}, media_type="application/octet-stream"
    )

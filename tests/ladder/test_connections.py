"""Connections that go wrong, against small servers of the tests' own."""

import contextlib
import http.server
import json
import socket
import threading
from pathlib import Path

import pytest
import uvicorn
from starlette.responses import Response

from helpers import BOT, write_files
from nanaref import Error
from nanaref.ladder.connections import IdleTimeoutProtocol
from nanaref.ladder.submit import submit


@contextlib.contextmanager
def link_to(handler):
    write_files(".", {"mine.py": BOT})
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/u/ab"
        finally:
            server.shutdown()


@pytest.mark.parametrize("status", [301, 302, 308])
def test_a_redirect_is_explained(status):
    class Moved(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Location", "/new/u/ab/uploads")
            self.end_headers()

    with link_to(Moved) as link, pytest.raises(Error, match=r"leads on to /new/u/ab\. If"):
        submit(Path("mine.py"), link, print)


@pytest.mark.parametrize("arrives", [True, False])
def test_an_upload_whose_answer_is_lost_is_looked_for(arrives):
    uploads = [{"number": 1, "state": "failed", "report": "", "files": []}]

    class HangsUp(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            listed = {"uploads": uploads, "refusal": None, "most_bytes": 9999}
            self.wfile.write(json.dumps(listed).encode())

        def do_POST(self):
            if arrives:
                uploads.insert(0, uploads[0] | {"number": 2, "state": "passed"})

    expected = contextlib.nullcontext() if arrives else pytest.raises(Error, match="No ladder")
    with link_to(HangsUp) as link, expected:
        assert submit(Path("mine.py"), link, print)


@pytest.mark.parametrize("sent", [b"", b"GET / HT", b"GET / HTTP/1.1\r\nHost: a\r\n\r\nGET"])
def test_a_connection_with_no_request_is_closed(sent, monkeypatch):
    monkeypatch.setattr(IdleTimeoutProtocol, "seconds_for_a_request", 0.05)
    options = {"lifespan": "off", "log_config": None, "timeout_keep_alive": 999}
    server = uvicorn.Server(uvicorn.Config(Response(), http=IdleTimeoutProtocol, **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname(), timeout=60)
        client.sendall(sent)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with client, client.makefile("rb") as answer:
                assert answer.read().startswith(b"HTTP/1.1 200") == sent.endswith(b"\nGET")
        finally:
            server.should_exit = True
            thread.join()
